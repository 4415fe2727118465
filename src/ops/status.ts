// The engine as a whole.
import { z } from 'zod';
import { ownsMesh } from '../auth/api.ts';
import type { EngineStats, PicoLoad } from '../engine/records.ts';
import { VERSION } from '../package.ts';
import { pathOf } from '../tools/paths.ts';
import type { OperationContext } from './context.ts';
import { defineOperation } from './define.ts';
import { record } from './fields.ts';

const engineStatus = defineOperation({
  name: 'engine_status',
  description: "Say where the engine listens, and give the root pico's UI channel.",
  effect: 'read',
  listing: 'everyday',
  input: {},
  output: z.object({
    version: z.string(),
    baseUrl: z.string(),
    uiEci: z.string().nullable().describe("The root pico's UI channel."),
    devLocal: record('{version, hasRoots, rootUiEci, baseUrl}'),
    uiContext: record('{version, hasRoots, eci}'),
    env: record('The PICO_ENGINE_ variables that steer the developer server.'),
    home: z.string().optional().describe("The engine's home. Only the developer server gives it."),
  }),
  show: ({ version, baseUrl, uiEci }) => `picomesh ${version} at ${baseUrl}\nRoot pico: ${uiEci}`,
  run(_, { engine, pico }) {
    const { baseUrl } = engine.settings;
    return {
      version: VERSION,
      baseUrl,
      uiEci: pico.uiEci,
      devLocal: { version: VERSION, hasRoots: true, rootUiEci: pico.uiEci, baseUrl },
      uiContext: { version: VERSION, hasRoots: true, eci: pico.uiEci },
      env: {},
    };
  },
});

const count = (description: string) => z.number().describe(description);

/** The rows that are about the owner's own picos. */
export function ownRows<Row extends { picoId: string }>({ engine, owner }: OperationContext, rows: Row[]): Row[] {
  return rows.filter(({ picoId }) => {
    const pico = engine.pico(picoId);
    return pico !== undefined && ownsMesh(owner, pico.meshId);
  });
}

type Addressed<Row> = Row & { name: string; eci: string; path: string };

const engineStats = defineOperation({
  name: 'engine_stats',
  description:
    'Give the load on the engine: the picos busiest lately, stuck and paused picos, queue depths, event counts and latency, and MCP calls by tool.',
  effect: 'read',
  input: {},
  output: z.object({
    version: z.string(),
    time: count('Now, in epoch milliseconds. Two readings give a rate.'),
    uptimeMs: z.number(),
    memoryBytes: count('Resident memory.'),
    events: count('Events handled since the start.'),
    queries: z.number(),
    faults: z.number(),
    queued: count('Calls waiting in all mailboxes.'),
    outbox: count('Messages waiting for other engines.'),
    setAside: count('Mailbox entries set aside because the engine kept dying on them.'),
    storeBacklog: count('Characters that are committed and not yet on the disk.'),
    latency: record<EngineStats['latency']>(
      '{buckets: [{upToMs, count}], sumMs}: a cumulative histogram of event times.',
    ),
    busy: z
      .array(
        record<Addressed<EngineStats['busy'][number]>>(
          '{eci, name, path, queued, paused, reason?, running?, runningMs?, waitingOn?}',
        ),
      )
      .describe('The 50 picos with the most work now.'),
    load: z
      .array(record<Addressed<PicoLoad>>('{eci, name, path, events, queries, faults, busyMs}'))
      .describe('The 50 picos that were busiest in about the last minute.'),
    unheard: z
      .array(record<Addressed<EngineStats['unheard'][number]>>('{eci, name, path, txnId, time, title, code}'))
      .describe('The latest faults in events that nobody waited for.'),
    mcpCalls: z
      .array(z.object({ tool: z.string(), calls: z.int(), errors: z.int() }))
      .describe('The 50 most called tools.'),
  }),
  run(_, context) {
    const { engine, owner, mcpCalls } = context;
    // These have rows for other accounts' meshes, and /metrics is the place for them.
    const { rulesets: _rulesets, ...stats } = engine.stats();
    const listed = <Row extends { picoId: string }>(rows: Row[]): Addressed<Row>[] =>
      ownRows(context, rows)
        .slice(0, 50)
        .map((row) => {
          const { name = '', uiEci: eci = '' } = engine.pico(row.picoId) ?? {};
          return { ...row, name, eci, path: pathOf(context.cluster?.engineOf(row.picoId) ?? engine, row.picoId) };
        });
    return {
      ...stats,
      version: VERSION,
      time: engine.clock.now(),
      uptimeMs: Math.round(process.uptime() * 1000),
      memoryBytes: process.memoryUsage.rss(),
      busy: listed(stats.busy),
      load: listed(engine.load().toSorted((a, b) => b.busyMs - a.busyMs)),
      unheard: listed(stats.unheard),
      mcpCalls: (mcpCalls?.() ?? [])
        .filter(({ meshId }) => ownsMesh(owner, meshId))
        .toSorted((a, b) => b.calls - a.calls)
        .slice(0, 50)
        .map(({ tool, calls, errors }) => ({ tool, calls, errors })),
    };
  },
});

export const statusOperations = [engineStatus, engineStats];
