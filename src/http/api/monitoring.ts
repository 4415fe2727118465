// Health and Prometheus metrics. An account sees the engine's totals, and by name only the picos of its own mesh.
import { type Owner, ownsMesh } from '../../auth/api.ts';
import { busyPicos } from '../../engine/busy-picos.ts';
import { VERSION } from '../../package.ts';
import type { HttpContext } from '../context.ts';
import { type Exchange, listOf, type Route, shape } from '../route.ts';
import { metrics } from './metrics.ts';

/** Keeps the number of Prometheus series, and the health report, small. */
const MAX_PICOS = 20;

function report({ engine }: HttpContext, owner: Owner) {
  const stats = engine.stats();
  const picos = busyPicos(engine, stats).filter((pico) => ownsMesh(owner, pico.meshId));
  return { stats, picos: picos.slice(0, MAX_PICOS), stuck: picos.filter((pico) => pico.state === 'stuck').length };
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
    credential: 'ownerOrMetrics',
    summary: "Metrics in Prometheus's text format. It also takes a bearer token for the surface `metrics`.",
    gives: 'text/plain; version=0.0.4',
    handle: (context, { owner }) => metrics(context, owner!, report(context, owner!)),
  },
];
