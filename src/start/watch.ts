// What the engine's log says about picos. Each function gives one that ends its watch.
import type { Engine } from '../engine/api.ts';
import type { Logger } from '../engine/options.ts';
import { STUCK_MS, busyPicos } from '../engine/busy-picos.ts';

const LONG_QUEUE = 1_000;
const MAX_PICOS = 10;

export function logTroubledPicos(engine: Engine, logger: Logger): () => void {
  const timer = setInterval(() => {
    const worrying = busyPicos(engine).filter(
      ({ state, queued }) => state === 'stuck' || (state === 'busy' && queued >= LONG_QUEUE),
    );
    for (const { state, ...pico } of worrying.slice(0, MAX_PICOS)) logger.warn(pico, `pico is ${state}`);
  }, STUCK_MS).unref();
  return () => clearInterval(timer);
}

/** Copies what KRL wrote with `log` and `klog`. */
export function mirrorKrlLog(engine: Engine, logger: Logger): () => void {
  return engine.subscribe((notice) => {
    if (notice.type !== 'log' || !notice.entry.lines) return;
    for (const { level, text, ...place } of notice.entry.lines) {
      const method = level === 'error' || level === 'warn' || level === 'debug' ? level : 'info';
      logger[method]({ picoId: notice.picoId, txnId: notice.entry.txnId, ...place }, text);
    }
  });
}
