/** Events with an idempotency key. The first answer commits with the event, and a repeat gets it back and runs nothing. */
import { type ErrorKind, foreignCode, PicoError } from '../errors.ts';
import { isJsonMap } from '../json.ts';
import { sourceOf } from '../large-json/notes.ts';
import { scanAll } from '../store/scan.ts';
import type { Key } from '../store/store.ts';
import type { EventCall } from './api.ts';
import type { Basics } from './background/basics.ts';
import type { Commit } from './commit/commit.ts';
import { sha256 } from './ids.ts';
import type { EventReport } from './records.ts';
import type { FirstAnswer } from './state/documents.ts';
import { keys, numberIn } from './state/keys.ts';
import { withoutHeaders } from './state/log.ts';

const DAY_MS = 86_400_000;
const MAX_KEY_LENGTH = 255;

/** Writes the first answer into the commit that takes the event. */
export type Remember = (commit: Commit, answer: Pick<FirstAnswer, 'picoId' | 'txnId' | 'report' | 'fault'>) => void;

/** What a caller is told again: enough for the public answer, and none of the pico's values. */
export function toRemember(report: EventReport, fault: PicoError | undefined): Parameters<Remember>[1] {
  const { eid: txnId, picoId } = report;
  const brief = { ...report, raised: [], sent: [], timers: [], changes: [], lines: [] };
  return { picoId, txnId, report: brief, fault: fault && { kind: fault.kind, body: fault.toJSON() } };
}

/** Of an event that was only queued, nothing is known but its id. */
export function rememberedReport({ report, txnId: eid, picoId }: FirstAnswer): EventReport {
  const lists = { directives: [], outcomes: [], raised: [], sent: [], timers: [], changes: [], lines: [] };
  return report ?? { eid, picoId, ...lists, applied: false };
}

export function rememberedFault({ fault }: FirstAnswer): PicoError | undefined {
  if (!fault) return undefined;
  const { error, code, ...details } = fault.body;
  return new PicoError(fault.kind as ErrorKind, foreignCode(code), error, details);
}

export class FirstAnswers {
  /** Calls that are not yet committed, by their hash. */
  private readonly pending = new Map<string, Promise<unknown>>();
  private sweptDay: number | undefined;

  constructor(private readonly basics: Pick<Basics, 'store' | 'begin' | 'clock' | 'limits' | 'activity'>) {}

  /** Calls `first`, unless this key has been used on the channel: then it waits for that call to end, and calls `repeat`. */
  async once<T>(
    call: EventCall,
    key: string,
    first: (remember: Remember) => Promise<T>,
    repeat: (answer: FirstAnswer) => T,
  ): Promise<T> {
    const { store, clock } = this.basics;
    if (key === '' || key.length > MAX_KEY_LENGTH) {
      throw new PicoError(
        'invalid',
        'bad_idempotency_key',
        `An idempotency key has 1 to ${MAX_KEY_LENGTH} characters.`,
      );
    }
    const hash = sha256(`${call.eci} ${key}`).slice(0, 32);
    const fingerprint = fingerprintOf(call);
    for (let earlier = this.pending.get(hash); earlier; earlier = this.pending.get(hash)) await earlier;
    const known = this.find(hash);
    if (known) {
      await store.durable();
      if (known.fingerprint === fingerprint) return repeat(known);
      const message = `The idempotency key ${JSON.stringify(key)} was already used on this channel for a different call. Use a new key for each event.`;
      throw new PicoError('conflict', 'idempotency_key_reused', message);
    }
    const result = first((commit, answer) => {
      const time = clock.now();
      commit.write(keys.firstAnswer(Math.floor(time / DAY_MS), hash), { ...answer, fingerprint, time });
    });
    const forget = (): void => void this.pending.delete(hash);
    this.pending.set(hash, result.then(forget, forget));
    return result;
  }

  private find(hash: string): FirstAnswer | undefined {
    const { store, clock, limits, activity } = this.basics;
    const now = clock.now();
    const since = now - limits.idempotencyMs;
    const firstDay = Math.max(0, Math.floor(since / DAY_MS));
    if (this.sweptDay !== firstDay) activity.track(this.sweep((this.sweptDay = firstDay)));
    for (let day = Math.floor(now / DAY_MS); day >= firstDay; day--) {
      const answer = store.read(keys.firstAnswer(day, hash));
      if (answer) return answer.time >= since ? answer : undefined;
    }
    return undefined;
  }

  private async sweep(firstKeptDay: number): Promise<void> {
    const { store, begin, activity } = this.basics;
    const isOld = (key: Key<FirstAnswer>): boolean => numberIn(key, keys.firstAnswerPrefix) < firstKeptDay;
    for await (const [key] of scanAll(store, keys.firstAnswerPrefix)) {
      if (!isOld(key) || activity.closing) return;
      const commit = begin();
      commit.write(key, undefined);
      commit.apply();
    }
  }
}

/** A retry may come with other headers, another `eid` or its attributes in another order, unless its body is large. */
function fingerprintOf({ domain, name, attrs }: EventCall): string {
  const source = sourceOf(attrs);
  const { __eid: _, ...content } = withoutHeaders(source?.added ?? attrs);
  const sorted = (_key: string, value: unknown) =>
    isJsonMap(value) ? Object.fromEntries(Object.entries(value).sort(([a], [b]) => (a < b ? -1 : 1))) : value;
  return sha256(JSON.stringify([domain, name, content], sorted) + (source?.text ?? '')).slice(0, 32);
}
