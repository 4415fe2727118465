// The engine as a whole.
import { z } from 'zod';
import { ownsMesh } from '../auth/api.ts';
import type { EngineStats } from '../engine/records.ts';
import { VERSION } from '../package.ts';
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

const engineStats = defineOperation({
  name: 'engine_stats',
  description:
    'Give the load on the engine: busy, stuck and paused picos, queue depths, event counts and latency, and MCP calls by tool.',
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
    storeBacklog: count('Commits waiting for the disk.'),
    latency: record<EngineStats['latency']>(
      '{buckets: [{upToMs, count}], sumMs}: a cumulative histogram of event times.',
    ),
    busy: z
      .array(
        record<EngineStats['busy'][number] & { name: string; eci: string }>(
          '{eci, name, queued, paused, running?, runningMs?, waitingOn?}',
        ),
      )
      .describe('The 50 busiest picos.'),
    mcpCalls: z
      .array(z.object({ tool: z.string(), calls: z.int(), errors: z.int() }))
      .describe('The 50 most called tools.'),
  }),
  run(_, { engine, owner, mcpCalls }) {
    const stats = engine.stats();
    const busy = stats.busy.flatMap((work) => {
      const pico = engine.pico(work.picoId);
      return pico && ownsMesh(owner, pico.meshId) ? [{ ...work, name: pico.name, eci: pico.uiEci }] : [];
    });
    return {
      ...stats,
      version: VERSION,
      time: engine.clock.now(),
      uptimeMs: Math.round(process.uptime() * 1000),
      memoryBytes: process.memoryUsage.rss(),
      busy: busy.slice(0, 50),
      mcpCalls: (mcpCalls?.() ?? [])
        .filter(({ meshId }) => ownsMesh(owner, meshId))
        .toSorted((a, b) => b.calls - a.calls)
        .slice(0, 50)
        .map(({ tool, calls, errors }) => ({ tool, calls, errors })),
    };
  },
});

export const statusOperations = [engineStatus, engineStats];
