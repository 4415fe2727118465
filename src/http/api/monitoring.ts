// Health and Prometheus metrics. An account sees the engine's totals, and by name only the picos of its own mesh.
import { type Owner, ownsMesh } from '../../auth/api.ts';
import { troubledPicos } from '../../engine/trouble.ts';
import { VERSION } from '../../package.ts';
import type { HttpContext } from '../context.ts';
import { type Exchange, listOf, type Route, shape } from '../route.ts';

/** Keeps the number of Prometheus series, and the health report, small. */
const MOST_PICOS = 20;

function report({ engine }: HttpContext, owner: Owner) {
  const stats = engine.stats();
  const picos = troubledPicos(engine, stats).filter((pico) => ownsMesh(owner, pico.meshId));
  return { stats, picos: picos.slice(0, MOST_PICOS), stuck: picos.filter((pico) => pico.state === 'stuck').length };
}

function health(context: HttpContext, { owner }: Exchange) {
  if (!owner) return { status: 'ok', version: VERSION };
  const { stats, picos, stuck } = report(context, owner);
  const { queued, outbox, failedTasks, setAside, storeBacklog, unheardFaults } = stats;
  const status = stuck > 0 || picos.some(({ reason }) => reason !== undefined) ? 'degraded' : 'ok';
  return {
    status,
    version: VERSION,
    uptimeSeconds: Math.round(process.uptime()),
    queued,
    outbox,
    failedTasks,
    setAside,
    storeBacklog,
    unheardFaults,
    picos,
  };
}

type Sample = [labels: Record<string, string>, value: number, suffix?: string];

function metric(name: string, type: string, help: string, samples: number | Sample[]): string {
  const quoted = (text: string) => `"${text.replace(/[\\"]/g, '\\$&').replaceAll('\n', '\\n')}"`;
  const lines = (typeof samples === 'number' ? [[{}, samples] as Sample] : samples).map(
    ([labels, value, suffix = '']) => {
      const pairs = Object.entries(labels).map(([label, text]) => `${label}=${quoted(text)}`);
      return `${name}${suffix}${pairs.length > 0 ? `{${pairs.join(',')}}` : ''} ${value}\n`;
    },
  );
  return `# HELP ${name} ${help}\n# TYPE ${name} ${type}\n${lines.join('')}`;
}

function metrics(context: HttpContext, { owner }: Exchange): string {
  const { stats, picos, stuck } = report(context, owner!);
  const buckets = stats.latency.buckets.filter(({ upToMs }) => Number.isFinite(upToMs));
  const timed = Math.max(stats.events, stats.latency.buckets.at(-1)?.count ?? 0);
  const latency: Sample[] = [
    ...buckets.map(({ upToMs, count }): Sample => [{ le: String(upToMs / 1000) }, count, '_bucket']),
    [{ le: '+Inf' }, timed, '_bucket'],
    [{}, stats.latency.sumMs / 1000, '_sum'],
    [{}, timed, '_count'],
  ];
  const byPico = (value: (pico: (typeof picos)[number]) => number) =>
    picos.map((pico): Sample => [{ pico: pico.picoId, name: pico.name }, value(pico)]);
  const tools = (context.mcpCalls?.() ?? []).filter(({ meshId }) => ownsMesh(owner!, meshId));
  const byTool = (field: 'calls' | 'errors') =>
    tools.map((each): Sample => [{ mesh: each.meshId, tool: each.tool }, each[field]]);
  const { user, system } = process.cpuUsage();
  return [
    metric('picomesh_build_info', 'gauge', 'The release.', [[{ version: VERSION }, 1]]),
    metric('picomesh_events_total', 'counter', 'Events handled.', stats.events),
    metric('picomesh_queries_total', 'counter', 'Queries answered.', stats.queries),
    metric('picomesh_faults_total', 'counter', 'Transactions in which KRL failed.', stats.faults),
    metric('picomesh_unheard_faults_total', 'counter', 'Faults in events that nobody waited for.', stats.unheardFaults),
    metric('picomesh_event_duration_seconds', 'histogram', "From an event's arrival to its commit.", latency),
    metric('picomesh_queued', 'gauge', 'Events and queries waiting in all mailboxes.', stats.queued),
    metric('picomesh_outbox', 'gauge', 'Messages waiting for delivery to other engines.', stats.outbox),
    metric('picomesh_set_aside', 'gauge', 'Events set aside because the engine kept dying on them.', stats.setAside),
    metric('picomesh_store_backlog', 'gauge', 'Characters committed but not yet on disk.', stats.storeBacklog),
    metric('picomesh_stuck_picos', 'gauge', 'Picos whose transaction has run unusually long.', stuck),
    metric(
      'picomesh_pico_queued',
      'gauge',
      'Mailbox length of the busiest picos.',
      byPico((pico) => pico.queued),
    ),
    metric(
      'picomesh_pico_running_seconds',
      'gauge',
      'Age of the transaction in progress on the busiest picos.',
      byPico((pico) => (pico.runningMs ?? 0) / 1000),
    ),
    metric('picomesh_mcp_calls_total', 'counter', 'Calls of channel tools.', byTool('calls')),
    metric('picomesh_mcp_errors_total', 'counter', 'Calls of channel tools that failed.', byTool('errors')),
    metric('process_resident_memory_bytes', 'gauge', 'Resident memory.', process.memoryUsage.rss()),
    metric('process_cpu_seconds_total', 'counter', 'Processor time used.', (user + system) / 1e6),
    metric(
      'process_start_time_seconds',
      'gauge',
      'When the process started.',
      Math.round(performance.timeOrigin / 1000),
    ),
  ].join('');
}

export const monitoringRoutes: Route[] = [
  {
    methods: ['get'],
    path: '/api/health',
    credential: 'none',
    summary: 'Whether the engine is up. The owner also gets its queues, and the picos that are stuck, paused or busy.',
    gives: shape({
      status: { enum: ['ok', 'degraded'] },
      version: 'string',
      'uptimeSeconds?': 'integer',
      'queued?': 'integer',
      'outbox?': 'integer',
      'failedTasks?': 'integer',
      'unheardFaults?': 'integer',
      'setAside?': 'integer',
      'storeBacklog?': 'integer',
      'picos?': listOf(
        shape({
          picoId: 'string',
          meshId: 'string',
          name: 'string',
          state: { enum: ['stuck', 'paused', 'busy'] },
          queued: 'integer',
          'reason?': 'string',
          'running?': 'string',
          'runningMs?': 'number',
          'waitingOn?': 'string',
        }),
      ),
    }),
    handle: health,
  },
  {
    methods: ['get'],
    path: '/metrics',
    credential: 'owner',
    summary: "Metrics in Prometheus's text format.",
    gives: 'text/plain; version=0.0.4',
    handle: metrics,
  },
];
