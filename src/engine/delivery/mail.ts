/** Events that nobody waits for. Each is stored until the transaction that handles it commits, so it runs exactly once. */
import { PicoError } from '../../errors.ts';
import type { KrlEvent, Work } from '../../krl/runtime/types.ts';
import { keys } from '../state/keys.ts';
import type { Writer } from '../../store/store.ts';
import type { Core } from '../core.ts';
import { newId } from '../ids.ts';
import { readPico } from '../state/picos.ts';
import { applyUpdate, type Update } from '../rulesets/flush.ts';
import { runAgenda } from '../run/dispatch.ts';
import { logMishap, withoutHeaders } from '../run/log.ts';
import type { Actor } from '../run/scheduler.ts';
import { transact } from '../run/transact.ts';
import { ENGINE, NORMAL, type Origin, type TransactionSpec } from '../run/transaction.ts';
import type { Turn } from '../run/turn.ts';
import { scanAll } from '../../store/scan.ts';

/** An entry that the engine died on this often is set aside. */
const MAX_ATTEMPTS = 3;

export interface Mail {
  picoId: string;
  txnId: string;
  time: number;
  eci?: string;
  origin: Origin;
  event: KrlEvent;
  forRid?: string;
  /** The last event of a deleted pico: one ruleset's fault does not end it for the others. */
  isCleanUp?: boolean;
  /** New code from another pico's flush, to apply in place of the event. */
  update?: Update;
  attempts?: number;
}

/** An event that the engine itself sends to a pico. */
export function engineMail(
  core: Core,
  picoId: string,
  eci: string | undefined,
  event: KrlEvent,
  cause?: Origin['cause'],
): Mail {
  return { picoId, txnId: newId(), time: core.clock.now(), eci, origin: { ...ENGINE, cause }, event };
}

export class PostOffice {
  setAside = 0;
  private seq = 0;
  /** Settles when the entries now under suspicion have run. */
  private suspects: Promise<void> = Promise.resolve();

  constructor(private readonly core: Core) {}

  /** Writes the entry. Call the function it gives once the write is committed. */
  stage(writer: Writer, mail: Mail): () => void {
    const key = keys.mail(++this.seq);
    writer.write(key, mail);
    return () => this.enqueue(key, mail, false);
  }

  /** Commits one entry on its own. */
  post(mail: Mail): void {
    const key = keys.mail(++this.seq);
    this.core.store.commit([[key, mail]]);
    this.enqueue(key, mail, false);
  }

  /** Drops a pico's queued events, and gives how many. */
  clear(picoId: string): number {
    const { store, scheduler } = this.core;
    const isEvent = (key: string | undefined): boolean => key !== undefined && !store.read<Mail>(key)?.update;
    const dropped = scheduler.remove(picoId, ({ mailKey }) => isEvent(mailKey));
    store.commit(dropped.map(({ mailKey }) => [mailKey as string, undefined]));
    return dropped.length;
  }

  /** Reads the stored entries. The function it gives queues them. */
  async recover(): Promise<() => void> {
    const { store } = this.core;
    const previous = store.read<string>(keys.mailAtStart) ?? '';
    const found: [string, Pick<Mail, 'picoId' | 'event'>][] = [];
    for await (const [key, { picoId, event }] of scanAll<Mail>(store, keys.mailPrefix)) {
      found.push([key, { picoId, event: { ...event, attrs: {} } }]);
    }
    for await (const _ of scanAll(store, keys.setAsidePrefix)) this.setAside++;
    const newest = found.at(-1)?.[0];
    this.seq = Number(newest?.slice(keys.mailPrefix.length) ?? 0);
    if (newest !== undefined || previous !== '') store.commit([[keys.mailAtStart, newest]]);
    await store.durable();
    // An entry that has outlived a whole run of the engine may be what ended that run.
    return () => found.forEach(([key, mail]) => this.enqueue(key, mail, key <= previous));
  }

  // Only the key waits in memory, so a long mailbox costs little however large its events are.
  private enqueue(mailKey: string, { picoId, event }: Pick<Mail, 'picoId' | 'event'>, isSuspect: boolean): void {
    this.core.scheduler.submit(picoId, {
      title: `${event.domain}:${event.name}`,
      stored: true,
      mailKey,
      run: (actor) => (isSuspect ? this.deliverWarily(actor, mailKey) : this.deliver(actor, mailKey)),
      fail: this.core.logFailure,
    });
  }

  private *deliver(actor: Actor, key: string): Work<void> {
    const { core } = this;
    const mail = core.store.read(key) as Mail;
    const { picoId, txnId, time, eci, origin, event } = mail;
    if (!readPico(core.store, picoId)) return core.store.commit([[key, undefined]]);
    const title = `${event.domain}:${event.name}`;
    const spec: TransactionSpec = {
      id: txnId,
      picoId,
      kind: 'event',
      title,
      origin,
      mode: NORMAL,
      time,
      eci,
      attrs: event.attrs,
    };
    yield* transact(core, actor, spec, function* (turn: Turn) {
      turn.overlay.write(key, undefined);
      turn.checkpoint();
      if (mail.update) yield* applyUpdate(turn, mail.update);
      else turn.receive(event, mail.forRid);
      yield* runAgenda(turn, mail.isCleanUp);
    });
  }

  /** Counts the attempt on disk first. Entries already counted once run alone, so that only the guilty one is blamed again. */
  private *deliverWarily(actor: Actor, key: string): Work<void> {
    const { store } = this.core;
    const mail = store.read(key) as Mail;
    const attempts = mail.attempts ?? 0;
    if (attempts >= MAX_ATTEMPTS) return this.putAside(key, mail);
    let release = (): void => {};
    try {
      if (attempts > 0) {
        const earlier = this.suspects;
        this.suspects = new Promise((resolve) => {
          release = resolve;
        });
        yield earlier;
      }
      store.commit([[key, { ...mail, attempts: attempts + 1 }]]);
      yield store.durable();
      yield* this.deliver(actor, key);
      if (attempts > 0) yield store.durable();
    } finally {
      release();
    }
  }

  private putAside(key: string, mail: Mail): void {
    const { domain, name, attrs } = mail.event;
    this.setAside++;
    this.core.store.commit([
      [key, undefined],
      [keys.setAsidePrefix + mail.txnId, mail],
    ]);
    const message =
      'The engine kept stopping while it handled this event, so it was set aside. Send it again once the cause is mended.';
    const error = new PicoError('failed', 'set_aside', message).toJSON();
    logMishap(this.core, mail.picoId, { title: `${domain}:${name}`, attrs: withoutHeaders(attrs), error });
  }
}
