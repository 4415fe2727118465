import type { LogEntry } from '../../engine/records.ts';

/** The workspace's own writes of history, which would drown the pico's events in the log and on the map. */
export function isBookkeeping({ call, error }: LogEntry): boolean {
  return call?.kind === 'event' && call.domain === 'engine_ui' && call.name.startsWith('testing_') && !error;
}

/** Whether it tells of a failed attempt at an outside call that was tried again, and so may have arrived since. */
export const isRetried = ({ error }: LogEntry): boolean => error?.retried === true;

/** A send to another engine, or a request with `retry`, fails later, in an entry of its own among `others`. */
const laterFailures = ({ txnId }: LogEntry, others: LogEntry[]) =>
  others.filter(({ cause, error }) => cause?.txnId === txnId && error?.code === 'delivery_failed');

const reasonsOf = (failures: Pick<LogEntry, 'error'>[]) => failures.flatMap(({ error }) => error?.error ?? []);

/** Why an entry's sends did not arrive, and never will. */
export function undelivered(entry: LogEntry, others: LogEntry[]): string[] {
  return reasonsOf([...(entry.sent ?? []), ...laterFailures(entry, others).filter((each) => !isRetried(each))]);
}

/** Why an entry's outside calls had to be tried again. */
export function retried(entry: LogEntry, others: LogEntry[]): string[] {
  return reasonsOf(laterFailures(entry, others).filter(isRetried));
}
