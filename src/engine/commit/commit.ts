/** The one way to write. A commit gathers documents, mail, tasks, log entries and notices, and applies them as one. */
import type { Limits } from '../../config/limits.ts';
import { PAUSE, type Work } from '../../krl/runtime/types.ts';
import { cannotRepeat } from '../../store/loading.ts';
import { Overlay } from '../../store/overlay.ts';
import { BULK_BACKLOG, type Key, type Reader, type Store } from '../../store/store.ts';
import type { OtherMeshes } from '../options.ts';
import type { LogEntry, Notice } from '../records.ts';
import type { Activity } from '../scheduling/activity.ts';
import type { Scheduler } from '../scheduling/scheduler.ts';
import type { Mail, Task } from '../state/documents.ts';
import { keys } from '../state/keys.ts';
import { appendEntry } from '../state/log.ts';
import { readPico } from '../state/picos.ts';
import { countUses, type SourceUse, type SourceWriter, sourcesInMail } from '../state/sources.ts';
import type { Reservations } from './reservations.ts';

export const MAIL_IN_A_BATCH = 500;

/** Where mail or tasks wait for their turn. */
export interface StoredQueue<T> {
  /** A key that sorts after every earlier one. */
  keyFor(item: T): Key<T>;
  /** Called once the item is in the store. */
  enqueue(key: Key<T>, item: T): void;
}

/** What all commits of one engine share. */
export interface CommitTargets {
  store: Store;
  limits: Limits;
  activity: Activity;
  scheduler: Pick<Scheduler, 'hold'>;
  mailboxes: StoredQueue<Mail>;
  tasks: StoredQueue<Task>;
  announce: (notices: readonly Notice[]) => void;
  reserved: Reservations;
  otherMeshes?: OtherMeshes;
}

/** With `base` it reads that in place of the store, and is then only for a dry run. */
export type BeginCommit = (base?: Reader) => Commit;

type Action =
  | { type: 'mail'; mail: Mail }
  | { type: 'post'; meshId: string; mail: Mail }
  | { type: 'task'; task: Task }
  | { type: 'log'; picoId: string; entry: LogEntry }
  | { type: 'notice'; notice: Notice }
  | { type: 'source'; use: SourceUse }
  | { type: 'atApply' | 'afterwards'; run: () => void };

/** Reads see its own writes. Until `apply`, nobody else sees anything, and `rollback` undoes all since `checkpoint`. */
export class Commit extends Overlay implements SourceWriter {
  private readonly actions: Action[] = [];
  private standingActions = 0;
  private hasSentMail = false;
  private claimed: Set<string> | undefined;

  constructor(
    private readonly targets: CommitTargets,
    base: Reader = targets.store,
  ) {
    super(base);
  }

  send(mail: Mail): void {
    const { otherMeshes } = this.targets;
    const mayLeave = otherMeshes && mail.origin.kind === 'pico' && !readPico(this, mail.picoId);
    const meshId = mayLeave ? otherMeshes.meshOf(mail.picoId) : undefined;
    this.actions.push(meshId === undefined ? { type: 'mail', mail } : { type: 'post', meshId, mail });
    this.useSourcesIn(mail, 1);
  }

  /** Takes in mail that another mesh has sent. */
  receive(mail: Mail): void {
    this.actions.push({ type: 'mail', mail });
  }

  /** Takes mail out of the store, once it is handled. */
  removeMail(key: Key<Mail>, mail: Mail): void {
    this.write(key, undefined);
    this.useSourcesIn(mail, -1);
  }

  private useSourcesIn(mail: Mail, change: number): void {
    const meshId = (mail.update ?? mail.swaps) && readPico(this, mail.picoId)?.meshId;
    if (meshId) for (const hash of sourcesInMail(mail)) this.useSource({ meshId, hash, change });
  }

  useSource(use: SourceUse): void {
    this.actions.push({ type: 'source', use });
  }

  addTask(task: Task): void {
    this.actions.push({ type: 'task', task });
  }

  /** The entry is numbered only when it is applied, so that anyone may add to the log of a busy pico. */
  log(picoId: string, entry: LogEntry): void {
    this.actions.push({ type: 'log', picoId, entry });
  }

  /** Listeners are told once the commit is durable. */
  notify(notice: Notice): void {
    this.actions.push({ type: 'notice', notice });
  }

  /** For a write to a document that other open commits may change too. It runs just before the batch is made. */
  atApply(run: () => void): void {
    this.actions.push({ type: 'atApply', run });
  }

  /** Runs once the commit is applied, and its mail and tasks are queued. */
  afterwards(run: () => void): void {
    this.actions.push({ type: 'afterwards', run });
  }

  /** Claims a key that must be new. False if the store has it, or another open commit has claimed it. */
  reserve(key: Key<unknown>): boolean {
    const { reserved, otherMeshes } = this.targets;
    if (otherMeshes?.meshOf(key.slice(keys.channel('').length)) && otherMeshes.current.read(key)) return false;
    if (this.read(key) !== undefined || reserved.has(key, this.claimed)) return false;
    (this.claimed ??= reserved.hold(new Set<string>())).add(key);
    return true;
  }

  /** The mail that it will send. */
  get mail(): Mail[] {
    const mail: Mail[] = [];
    for (const action of this.actions) if (action.type === 'mail') mail.push(action.mail);
    return mail;
  }

  get tasks(): Task[] {
    return this.actions.flatMap((action) => (action.type === 'task' ? action.task : []));
  }

  get isEmpty(): boolean {
    return this.changes.size === 0 && this.actions.length === 0;
  }

  override checkpoint(): void {
    super.checkpoint();
    this.standingActions = this.actions.length;
  }

  override rollback(): void {
    super.rollback();
    this.actions.length = this.standingActions;
  }

  /**
   * Stores and queues the mail of a large broadcast in small batches, since one large batch would hold up every pico.
   * It bears a mark that only `apply` removes, and the next start drops mail whose mark is still there.
   * Its receivers are held from when it is queued until then. The commit must be applied after this.
   */
  *sendMailAhead(picoId: string, txnId: string): Work<void> {
    const { store, mailboxes, scheduler } = this.targets;
    const batches: [Key<Mail>, Mail][][] = [];
    const { mail } = this;
    store.commit([[keys.unsentMail(txnId), { picoId }]]);
    for (let start = 0; start < mail.length; start += MAIL_IN_A_BATCH) {
      const marked = mail.slice(start, start + MAIL_IN_A_BATCH).map((each) => ({ ...each, sentIn: txnId }));
      const batch = marked.map((each): [Key<Mail>, Mail] => [mailboxes.keyFor(each), each]);
      batches.push(batch);
      store.commit(batch);
      yield store.backlog > BULK_BACKLOG ? store.durable() : PAUSE;
    }
    const receivers = new Set<string>();
    this.hasSentMail = true;
    this.write(keys.unsentMail(txnId), undefined);
    this.afterwards(scheduler.hold(receivers));
    for (const batch of batches) {
      for (const [key, each] of batch) {
        receivers.add(each.picoId);
        mailboxes.enqueue(key, each);
      }
      yield PAUSE;
    }
  }

  /** Everything goes to the store in one batch, and only then to the queues and listeners that wait for it. */
  apply(): void {
    const { store, limits, activity, mailboxes, tasks, announce } = this.targets;
    const followUps: (() => void)[] = [];
    const notices: Notice[] = [];
    const queued: (() => void)[] = [];
    const uses: SourceUse[] = [];
    const stage = <T>(queue: StoredQueue<T>, item: T): void => {
      const key = queue.keyFor(item);
      this.changes.set(key, item);
      queued.push(() => queue.enqueue(key, item));
    };
    cannotRepeat();
    this.close();
    activity.assertRunning();
    for (const action of this.actions) {
      if (action.type === 'mail' && this.hasSentMail) continue;
      if (action.type === 'mail') stage(mailboxes, action.mail);
      else if (action.type === 'post') this.changes.set(`post/${action.meshId}/${action.mail.txnId}`, action.mail);
      else if (action.type === 'task') stage(tasks, action.task);
      else if (action.type === 'notice') notices.push(action.notice);
      else if (action.type === 'source') uses.push(action.use);
      else if (action.type === 'log') {
        const pico = readPico(this, action.picoId);
        if (!pico) continue;
        appendEntry(this, limits, pico.id, action.entry);
        notices.push({ type: 'log', meshId: pico.meshId, picoId: pico.id, entry: action.entry });
      } else if (action.type === 'atApply') action.run();
      else followUps.push(action.run);
    }
    if (uses.length > 0) countUses(this, uses);
    store.commit(this.changes);
    for (const run of queued) run();
    for (const run of followUps) run();
    announce(notices);
  }

  /** Gives up its claims. A commit that has made any must be applied or closed. */
  close(): void {
    if (this.claimed) this.targets.reserved.release(this.claimed);
    this.claimed = undefined;
  }
}
