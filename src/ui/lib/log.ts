import type { LogEntry } from '../../engine/records.ts';

/** The workspace's own writes of history, which would drown the pico's events in the log and on the map. */
export function isBookkeeping({ call, error }: LogEntry): boolean {
  return call?.kind === 'event' && call.domain === 'engine_ui' && call.name.startsWith('testing_') && !error;
}

/** Whether it tells of a failed attempt at an outside call that was tried again, and so may have arrived since. */
export const isRetried = ({ error }: LogEntry): boolean => error?.retried === true;

/** Why an entry's sends did not arrive. A send to another engine fails later, in an entry of its own among `others`. */
export function undelivered({ txnId, sent = [] }: LogEntry, others: LogEntry[]): string[] {
  const later = others.filter(({ cause, error }) => cause?.txnId === txnId && error?.code === 'delivery_failed');
  return [...sent, ...later.filter((entry) => !isRetried(entry))].flatMap(({ error }) => error?.error ?? []);
}
