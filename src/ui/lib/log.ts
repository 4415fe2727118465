import type { LogEntry } from '../../engine/records.ts';

/** The workspace's own writes of history, which would drown the pico's events in the log and on the map. */
export function isBookkeeping({ call, error }: LogEntry): boolean {
  return call?.kind === 'event' && call.domain === 'engine_ui' && call.name.startsWith('testing_') && !error;
}

/** Why an entry's sends did not arrive. A send to another engine fails later, in an entry of its own among `others`. */
export function undelivered({ txnId, sent = [] }: LogEntry, others: LogEntry[]): string[] {
  const later = others.filter(({ cause, error }) => cause?.txnId === txnId && error?.code === 'delivery_failed');
  return [...sent, ...later].flatMap(({ error }) => error?.error ?? []);
}
