/** Each pico's log: a ring of its latest transactions, written in the same batch as their effects. */
import type { Limits } from '../../config/limits.ts';
import type { JsonMap } from '../../json.ts';
import type { Call } from '../../policy/index.ts';
import { Encoded } from '../../store/encode.ts';
import type { Reader, Writer } from '../../store/store.ts';
import { newId } from '../ids.ts';
import type { LogEntry } from '../records.ts';
import { keys } from './keys.ts';

const CUT_FIRST = ['directives', 'attrs', 'outcomes', 'sent', 'raised', 'wrote', 'lines'] as const;

/** How a call is shown to people. Nothing reads it back. */
export const titleOf = (call: Call): string =>
  call.kind === 'event' ? `${call.domain}:${call.name}` : `${call.rid}/${call.name}`;

export function withoutHeaders(attrs: JsonMap): JsonMap {
  if (!('_headers' in attrs)) return attrs;
  const { _headers, ...rest } = attrs;
  return rest;
}

/** Cuts the entry to size, numbers it and writes it. */
export function appendEntry(writer: Writer, limits: Limits, picoId: string, entry: LogEntry): void {
  const { logEntries, logEntrySize } = limits;
  entry.seq = (writer.read(keys.logHead(picoId)) ?? 0) + 1;
  let text = '';
  const fits = (): boolean => (text = JSON.stringify(entry)).length <= logEntrySize;
  for (const part of fits() ? [] : CUT_FIRST) {
    if (entry[part] === undefined || JSON.stringify(entry[part]).length < logEntrySize / CUT_FIRST.length) continue;
    entry.cut = [...(entry.cut ?? []), part];
    if (part !== 'lines') delete entry[part];
    else while (entry.lines?.length && !fits()) entry.lines = entry.lines.slice(0, entry.lines.length >> 1);
    if (fits()) break;
  }
  writer.write(keys.logHead(picoId), entry.seq);
  writer.write<unknown>(keys.logSlot(picoId, entry.seq % logEntries), new Encoded(text));
}

/** An entry for something that was no transaction of the pico's. */
export function bareEntry(time: number, caller: LogEntry['caller'], title: string): LogEntry {
  return { seq: 0, txnId: newId(), time, durationMs: 0, kind: 'operation', caller, title };
}

/** Newest first. */
export function readLog(
  reader: Reader,
  ringSize: number,
  picoId: string,
  limit: number,
  before = Number.POSITIVE_INFINITY,
): LogEntry[] {
  const entries: LogEntry[] = [];
  const newest = Math.min(reader.read(keys.logHead(picoId)) ?? 0, before - 1);
  for (let seq = newest; seq > 0 && entries.length < limit; seq--) {
    const entry = reader.read(keys.logSlot(picoId, seq % ringSize));
    if (entry?.seq !== seq) break;
    entries.push(withCall(entry));
  }
  return entries;
}

/** In an entry of store format 1, only the title says what was called. */
function withCall(entry: LogEntry): LogEntry {
  const { call, kind, title } = entry;
  if (call || kind === 'operation') return entry;
  const at = title.indexOf(kind === 'event' ? ':' : '/');
  const [scope, name] = [title.slice(0, at), title.slice(at + 1)];
  return { ...entry, call: kind === 'event' ? { kind, domain: scope, name } : { kind, rid: scope, name } };
}
