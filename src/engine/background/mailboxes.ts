/** Stored mail waits here for its pico's turn. */
import { PicoError } from '../../errors.ts';
import { Masker } from '../../masking.ts';
import type { Work } from '../../krl/runtime/types.ts';
import { scanAll } from '../../store/scan.ts';
import type { Key } from '../../store/store.ts';
import type { StoredQueue } from '../commit/commit.ts';
import type { Actor, Job } from '../scheduling/actor.ts';
import type { Mail } from '../state/documents.ts';
import { keys, numberIn } from '../state/keys.ts';
import { withoutHeaders } from '../state/log.ts';
import { readPico } from '../state/picos.ts';
import { type Basics, logProblem } from './basics.ts';

/** Counting starts once an entry has outlived two runs of the engine, so it is set aside after five in all. */
const MAX_ATTEMPTS = 3;

/** Runs the mail as a transaction that also removes it from the store. */
export type HandleMail = (actor: Actor, key: Key<Mail>, mail: Mail) => Work<void>;

/** Only the key waits in memory, so a long mailbox costs little however large its events are. */
class MailJob implements Job {
  readonly stored = true;
  readonly title: string;
  readonly bulk: boolean;
  readonly isUpdate: boolean;

  constructor(
    private readonly mailboxes: Mailboxes,
    readonly key: Key<Mail>,
    { event, fanOuts, isCleanUp, update, swaps }: Mail,
    /** It has outlived a whole run of the engine, and may be what ended that run. */
    readonly isSuspect = false,
  ) {
    this.title = `${event.domain}:${event.name}`;
    this.isUpdate = (update ?? swaps) !== undefined;
    this.bulk = fanOuts !== undefined || isCleanUp === true;
  }

  run(actor: Actor): Work<void> {
    return this.isSuspect ? this.mailboxes.deliverSuspect(actor, this.key) : this.mailboxes.deliver(actor, this.key);
  }

  fail(error: unknown): void {
    this.mailboxes.basics.activity.logFailure(error);
  }
}

export class Mailboxes implements StoredQueue<Mail> {
  /** Entries that the engine kept dying on. */
  setAside = 0;
  private seq = 0;
  /** Settles when the entries now under suspicion have run. */
  private suspects: Promise<void> = Promise.resolve();

  constructor(
    readonly basics: Basics,
    private readonly handle: HandleMail,
  ) {}

  keyFor({ picoId }: Mail): Key<Mail> {
    return keys.mail(++this.seq, picoId);
  }

  enqueue(key: Key<Mail>, mail: Mail): void {
    this.basics.scheduler.submit(mail.picoId, new MailJob(this, key, mail));
  }

  /** Drops a pico's queued events, and gives how many. New code on its way there is kept. */
  clear(picoId: string): number {
    const { begin, scheduler } = this.basics;
    const dropped = scheduler.remove(picoId, (job) => job instanceof MailJob && !job.isUpdate) as MailJob[];
    const commit = begin();
    for (const { key } of dropped) commit.write(key, undefined);
    commit.apply();
    return dropped.length;
  }

  /** Reads the stored entries. The function it gives queues them. */
  async recover(): Promise<() => void> {
    const { store, begin, scheduler } = this.basics;
    const previous = store.read(keys.mailAtStart) ?? '';
    const found: [picoId: string, job: MailJob][] = [];
    const commit = begin();
    for await (const [key] of scanAll(store, keys.unsentMail())) commit.write(key, undefined);
    for await (const [key, mail] of scanAll(store, keys.mailPrefix)) {
      if (mail.sentIn && store.read(keys.unsentMail(mail.sentIn))) commit.write(key, undefined);
      else found.push([mail.picoId, new MailJob(this, key, mail, key <= previous)]);
    }
    for await (const _ of scanAll(store, keys.setAside())) this.setAside++;
    const newest = found.at(-1)?.[1].key;
    this.seq = newest === undefined ? 0 : numberIn(newest, keys.mailPrefix);
    if (newest !== undefined || previous !== '') commit.write(keys.mailAtStart, newest);
    commit.apply();
    await store.durable();
    return () => found.forEach(([picoId, job]) => scheduler.submit(picoId, job));
  }

  *deliver(actor: Actor, key: Key<Mail>): Work<void> {
    const { store, begin } = this.basics;
    const mail = store.read(key) as Mail;
    if (readPico(store, mail.picoId)) return yield* this.handle(actor, key, mail);
    const commit = begin();
    commit.write(key, undefined);
    commit.apply();
  }

  /** Counts the attempt on disk first. Entries already counted once run alone, so that only the guilty one is blamed again. */
  *deliverSuspect(actor: Actor, key: Key<Mail>): Work<void> {
    const { store, begin } = this.basics;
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
      const commit = begin();
      commit.write(key, { ...mail, attempts: attempts + 1 });
      commit.apply();
      yield store.durable();
      yield* this.deliver(actor, key);
      if (attempts > 0) yield store.durable();
    } finally {
      release();
    }
  }

  private putAside(key: Key<Mail>, mail: Mail): void {
    const { domain, name, attrs } = mail.event;
    const message =
      'The engine kept stopping while it handled this event, so it was set aside. Send it again once the cause is mended.';
    const error = new PicoError('failed', 'set_aside', message).toJSON();
    const commit = this.basics.begin();
    commit.removeMail(key, mail);
    commit.write(keys.setAside(mail.txnId), mail);
    // Compiling may be what stops the engine. So if any source declares a secret, every attribute is taken for one.
    const declaresSecrets = readPico(commit, mail.picoId)?.rulesets.some(
      ({ hash }) => hash && commit.read(keys.source(hash))?.includes('@secret'),
    );
    const masker = new Masker().declare(declaresSecrets ? Object.keys(attrs) : mail.origin.secrets).learn(attrs);
    const shown = masker.map(withoutHeaders(attrs));
    logProblem(this.basics, commit, mail.picoId, { title: `${domain}:${name}`, attrs: shown, error });
    commit.apply();
    this.setAside++;
  }
}
