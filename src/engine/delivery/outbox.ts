/** Requests that leave after their transaction is durable. Each is stored until it is done, so it is made at least once. */
import { messageOf, PicoError } from '../../errors.ts';
import type { JsonMap } from '../../json.ts';
import { limitError } from '../../krl/runtime/limits.ts';
import { keys } from '../state/keys.ts';
import { Overlay } from '../../store/overlay.ts';
import { scanAll } from '../../store/scan.ts';
import type { Writer } from '../../store/store.ts';
import type { Core } from '../core.ts';
import { responseValue } from '../modules/http-message.ts';
import type { OutsideRequest, OutsideResponse } from '../options.ts';
import { Queue } from '../queue.ts';
import type { SentEvent } from '../records.ts';
import { logMishap } from '../run/log.ts';
import { fetchForKrl } from '../run/outside.ts';
import type { Turn } from '../run/turn.ts';
import type { Mail } from './mail.ts';

const MAX_IN_FLIGHT = 256;
const FIRST_RETRY_MS = 500;
const LONGEST_RETRY_MS = 60_000;

export interface Parcel {
  cause: { picoId: string; txnId: string };
  createdAt: number;
  /** Parcels of one lane go one at a time, in order. */
  lane: string;
  title: string;
  request: OutsideRequest;
  /** `autosend`: the event that carries the result. Such a request is not retried. */
  reply?: { mail: Mail; parseJson: boolean };
}

interface Lane {
  name: string;
  keys: Queue<string>;
  retryMs: number;
}

export function addParcel(turn: Turn, parcel: Omit<Parcel, 'cause' | 'createdAt'>, sent?: SentEvent): void {
  const { outboxLength } = turn.core.limits;
  if (turn.core.outbox.length >= outboxLength) {
    throw limitError('outboxLength', outboxLength, 'too many messages are waiting for other hosts');
  }
  turn.txn.countSize(JSON.stringify(parcel).length);
  turn.txn.effects.push({ type: 'parcel', parcel: { ...parcel, cause: turn.cause, createdAt: turn.now() }, sent });
}

export class Outbox {
  length = 0;
  private seq = 0;
  private inFlight = 0;
  private readonly lanes = new Map<string, Lane>();
  private readonly ready = new Queue<Lane>();

  constructor(private readonly core: Core) {}

  /** Writes the parcel. Call the function it gives once the write is committed. */
  stage(writer: Writer, parcel: Parcel): () => void {
    const key = keys.outbox(++this.seq);
    writer.write(key, parcel);
    return () => this.enqueue(key, parcel.lane);
  }

  /** Reads the stored parcels. The function it gives sends them. */
  async recover(): Promise<() => void> {
    const found: [key: string, lane: string][] = [];
    for await (const [key, { lane }] of scanAll<Parcel>(this.core.store, keys.outboxPrefix)) found.push([key, lane]);
    this.seq = Number(found.at(-1)?.[0].slice(keys.outboxPrefix.length) ?? 0);
    return () => found.forEach(([key, lane]) => this.enqueue(key, lane));
  }

  private enqueue(key: string, name: string): void {
    this.length++;
    const existing = this.lanes.get(name);
    const lane = existing ?? { name, keys: new Queue<string>(), retryMs: FIRST_RETRY_MS };
    lane.keys.push(key);
    if (existing) return;
    this.lanes.set(name, lane);
    this.wake(lane);
  }

  private wake(lane?: Lane): void {
    if (lane) this.ready.push(lane);
    while (this.inFlight < MAX_IN_FLIGHT && this.ready.length > 0 && !this.core.closing) {
      this.inFlight++;
      const attempt = this.attempt(this.ready.shift() as Lane).finally(() => {
        this.inFlight--;
        this.wake();
      });
      this.core.startChore(attempt);
    }
  }

  private async attempt(lane: Lane): Promise<void> {
    const { core } = this;
    const key = lane.keys.peek() as string;
    await core.store.durable();
    const parcel = core.store.read(key) as Parcel;
    const result = await fetchForKrl(core, parcel.request).catch((error: unknown) =>
      error instanceof PicoError ? error : new PicoError('unavailable', 'outside_failed', messageOf(error)),
    );
    core.assertRunning();
    const mayRetry = !parcel.reply && core.clock.now() - parcel.createdAt < core.limits.deliveryMs;
    if (mayRetry && isPassing(result)) {
      if (lane.retryMs === FIRST_RETRY_MS) this.complain(parcel, result, 'It will be tried again.');
      core.clock.after(lane.retryMs, () => this.wake(lane));
      lane.retryMs = Math.min(lane.retryMs * 2, LONGEST_RETRY_MS);
      return;
    }
    this.finish(key, parcel, result);
    this.length--;
    lane.keys.shift();
    lane.retryMs = FIRST_RETRY_MS;
    if (lane.keys.length > 0) this.ready.push(lane);
    else this.lanes.delete(lane.name);
  }

  private finish(key: string, parcel: Parcel, result: OutsideResponse | PicoError): void {
    const { store, mail: postOffice, clock } = this.core;
    const overlay = new Overlay(store);
    overlay.write(key, undefined);
    let deliver: (() => void) | undefined;
    if (parcel.reply) {
      const { mail, parseJson } = parcel.reply;
      const attrs =
        result instanceof PicoError
          ? ({ ...result.toJSON(), status_code: 0 } as JsonMap)
          : responseValue(result, parseJson);
      const event = { ...mail.event, attrs: { ...mail.event.attrs, ...attrs } };
      deliver = postOffice.stage(overlay, { ...mail, event, time: clock.now() });
    } else if (result instanceof PicoError || result.status >= 300 || refusalIn(result)) {
      this.complain(parcel, result, 'It was given up.');
    }
    store.commit(overlay.changes);
    deliver?.();
  }

  private complain({ cause, title }: Parcel, result: OutsideResponse | PicoError, outlook: string): void {
    const why =
      result instanceof PicoError ? result.message : `It answered ${result.status}. ${refusalIn(result) ?? ''}`;
    const error = { error: `The event was not delivered. ${why.trim()} ${outlook}`, code: 'delivery_failed' as const };
    logMishap(this.core, cause.picoId, { title: `send ${title}`, error, cause });
  }
}

/** True for a failure that may be gone at the next try. */
function isPassing(result: OutsideResponse | PicoError): boolean {
  if (result instanceof PicoError) return !['invalid', 'forbidden', 'tooLarge'].includes(result.kind);
  return [429, 502, 503, 504].includes(result.status);
}

/** pico-engine refuses with status 200 and an `error` in the body. */
function refusalIn(response: OutsideResponse): string | undefined {
  const error = (responseValue(response, true).content as { error?: unknown } | null)?.error;
  return typeof error === 'string' ? error.slice(0, 500) : undefined;
}
