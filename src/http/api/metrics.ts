// Prometheus's text format. No label takes its value from a caller, and each has a bounded number of values.
import { type Owner, ownsMesh } from '../../auth/api.ts';
import type { EngineStats, RulesetCounts } from '../../engine/records.ts';
import { OTHER_RULESETS } from '../../engine/run/ruleset-counters.ts';
import type { busyPicos } from '../../engine/busy-picos.ts';
import { VERSION } from '../../package.ts';
import { groupBy } from '../../surface/collections.ts';
import type { HttpContext, MqttStats } from '../context.ts';

const MAX_RULESETS = 100;

interface Report {
  stats: EngineStats;
  picos: ReturnType<typeof busyPicos>;
  stuck: number;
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

function rulesetMetrics({ rulesets }: EngineStats, owner: Owner): string[] {
  const own = rulesets.filter(({ meshId }) => ownsMesh(owner, meshId));
  const named = new Set([...new Set(own.map(({ rid }) => rid))].slice(0, MAX_RULESETS));
  const groups = [...groupBy(own, ({ rid }) => (named.has(rid) ? rid : OTHER_RULESETS))];
  const counter = (name: string, field: Exclude<keyof RulesetCounts, 'meshId' | 'rid'>, help: string) => {
    const samples = groups.map(([rid, rows]): Sample => [{ rid }, rows.reduce((sum, row) => sum + row[field], 0)]);
    return metric(`picomesh_ruleset_${name}_total`, 'counter', help, samples);
  };
  return [
    counter('events', 'events', "Events that selected one of the ruleset's rules."),
    counter('rules_fired', 'rulesFired', "The ruleset's rules that fired, each counted once in an event."),
    counter('queries', 'queries', "Queries of the ruleset's functions."),
    counter('faults', 'faults', 'Transactions that failed in the ruleset.'),
  ];
}

function taskMetrics({ taskKinds, taskAttempts }: EngineStats, now: number): string[] {
  const seen = groupBy(taskKinds, ({ kind }) => kind);
  // An alert needs its series before the first failure.
  const groups = [...new Set(['http', 'send', 'mqtt', ...seen.keys()])].map(
    (kind) => [kind, seen.get(kind) ?? []] as const,
  );
  const gauge = (name: string, help: string, value: (rows: EngineStats['taskKinds']) => number) =>
    metric(
      name,
      'gauge',
      help,
      groups.map(([kind, rows]): Sample => [{ kind }, value(rows)]),
    );
  const total = (field: 'waiting' | 'failed') => (rows: EngineStats['taskKinds']) =>
    rows.reduce((sum, row) => sum + row[field], 0);
  const attempts = groups.flatMap(([kind]) =>
    (['done', 'retry', 'failed'] as const).map(
      (outcome): Sample => [{ kind, outcome }, taskAttempts[kind]?.[outcome] ?? 0],
    ),
  );
  return [
    gauge('picomesh_tasks_waiting', 'Tasks that wait or run.', total('waiting')),
    gauge('picomesh_tasks_failed', 'Tasks that were given up, and are kept for the owner.', total('failed')),
    gauge('picomesh_task_oldest_seconds', 'Age of the oldest task that waits or runs.', (rows) =>
      Math.max(0, ...rows.map(({ oldestAt = now }) => (now - oldestAt) / 1000)),
    ),
    metric('picomesh_task_attempts_total', 'counter', 'Attempts at tasks, by how they ended.', attempts),
  ];
}

function mqttMetrics(brokers: MqttStats[]): string[] {
  const by = (field: Exclude<keyof MqttStats, 'broker'>) =>
    brokers.map((each): Sample => [{ broker: each.broker }, each[field]]);
  return [
    metric(
      'picomesh_mqtt_connections',
      'gauge',
      "The embedded broker's clients, or connections to another.",
      by('connections'),
    ),
    metric('picomesh_mqtt_taken_total', 'counter', 'Messages that became events or queries.', by('taken')),
    metric('picomesh_mqtt_refused_total', 'counter', 'Messages and subscriptions that were refused.', by('refused')),
    metric('picomesh_mqtt_sent_total', 'counter', 'Messages that picos published, and answers.', by('sent')),
    metric(
      'picomesh_mqtt_dropped_total',
      'counter',
      "Messages dropped from an absent client's full queue.",
      by('dropped'),
    ),
  ];
}

export function metrics(context: HttpContext, owner: Owner, { stats, picos, stuck }: Report): string {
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
  const tools = (context.mcpCalls?.() ?? []).filter(({ meshId }) => ownsMesh(owner, meshId));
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
    metric('picomesh_outbox', 'gauge', 'Tasks of every kind that wait or run.', stats.outbox),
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
    ...rulesetMetrics(stats, owner),
    ...taskMetrics(stats, context.engine.clock.now()),
    ...mqttMetrics(context.mqttStats?.() ?? []),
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
