/** Following an event to all that it leads to, as it really runs or in a dry run across picos. */
import { setTimeout as sleep } from 'node:timers/promises';
import { PicoError } from '../errors.ts';
import type { Overlay } from '../store/overlay.ts';
import type { Basics } from './background/basics.ts';
import { bodyOfMail, specOfMail } from './mail-handling.ts';
import type { Consequence, SentEvent } from './records.ts';
import { maskedEvent } from './run/masks.ts';
import type { Ending } from './run/runner.ts';
import type { Runtime } from './run/runtime.ts';
import type { Mode, TransactionSpec } from './run/transaction.ts';
import type { Mail, Task } from './state/documents.ts';
import { readPico } from './state/picos.ts';

const MAX_FOLLOWED = 2_000;
const MAX_DEPTH = 50;
/** It gives up when nothing has ended for this long, or after the longer time in all. */
const QUIET_MS = 5_000;
const MAX_MS = 30_000;
const POLL_MS = 5;

const undelivered = ({ eci, domain, name, error }: SentEvent): Consequence => ({
  status: 'undelivered',
  event: { domain, name, attrs: {} },
  eci,
  error,
  children: [],
});

export class Follower {
  readonly tree: Consequence;
  private readonly meshId: string | undefined;
  private count = 0;
  private lastEndAt = performance.now();
  /** Mail that has not been handled, in the order it was sent. */
  private readonly awaited = new Map<Consequence, Mail>();
  private readonly tasks = new Map<Consequence, Task>();
  private readonly watchedIds: string[] = [];
  /** In a dry run: what its transactions have written, which the later ones read. */
  private readonly world: Overlay | undefined;
  private readonly mode: Mode;

  /** Make it before the transaction is queued, and call `finish` whatever becomes of that. */
  constructor(
    private readonly basics: Basics,
    private readonly runtime: Runtime,
    { id, picoId, eci, call, attrs = {}, mode }: TransactionSpec,
  ) {
    const event = call.kind === 'event' ? { domain: call.domain, name: call.name, attrs } : undefined;
    this.tree = { status: 'pending', event, picoId, txnId: id, eci, children: [] };
    this.meshId = readPico(basics.store, picoId)?.meshId;
    this.mode = mode;
    this.world = mode.dryRun?.world;
    this.watch(id, (ending) => this.record(this.tree, 0, ending));
  }

  /** Waits for what is still to come. What does not come in time stays `pending`. */
  async finish(): Promise<Consequence> {
    const deadline = performance.now() + MAX_MS;
    const hasTime = () => performance.now() < Math.min(deadline, this.lastEndAt + QUIET_MS);
    this.lastEndAt = performance.now();
    try {
      if (this.world) await this.rehearseMail(hasTime);
      else while (this.isWaiting() && hasTime() && !this.basics.activity.closing) await sleep(POLL_MS);
    } finally {
      for (const id of this.watchedIds) this.runtime.runner.followers.delete(id);
    }
    await this.basics.store.durable();
    return this.tree;
  }

  private watch(txnId: string, follower: (ending: Ending) => void): void {
    this.watchedIds.push(txnId);
    this.runtime.runner.followers.set(txnId, follower);
  }

  private record(node: Consequence, depth: number, { report, fault, commit, masker }: Ending): void {
    const error = fault?.toJSON() ?? report.failure;
    Object.assign(node, { status: error ? 'faulted' : 'done', report, error });
    if (node.event) node.event = maskedEvent(masker, node.event);
    this.awaited.delete(node);
    this.lastEndAt = performance.now();
    for (const [key, document] of this.world ? commit.changes : []) this.world?.changes.set(key, document);

    const hasRoom = () =>
      (depth < MAX_DEPTH && ++this.count <= MAX_FOLLOWED) || void (node.more = (node.more ?? 0) + 1);
    for (const mail of commit.mail) {
      if (!hasRoom()) continue;
      const child = this.nodeOf(mail, readPico(commit, mail.picoId)?.meshId === this.meshId, depth + 1);
      if (child.event) child.event = maskedEvent(masker, child.event);
      if (child.status === 'pending') this.awaited.set(child, mail);
      node.children.push(child);
    }
    const remote = report.sent.filter(({ host }) => host !== undefined);
    for (const task of commit.tasks) {
      const sent = task.kind === 'send' ? remote.shift() : undefined;
      if (hasRoom()) node.children.push(this.taskNodeOf(task, sent, depth + 1));
    }
    for (const sent of report.sent) if (sent.error && hasRoom()) node.children.push(undelivered(sent));
  }

  /** What happens in another mesh is its owner's to see. */
  private nodeOf({ picoId, txnId, eci, event }: Mail, isOurs: boolean, depth: number): Consequence {
    if (!isOurs) return { status: 'outside', event, eci, children: [] };
    const node: Consequence = { status: 'pending', event, picoId, txnId, eci, children: [] };
    this.watch(txnId, (ending) => this.record(node, depth, ending));
    return node;
  }

  private taskNodeOf(task: Task, sent: SentEvent | undefined, depth: number): Consequence {
    const { id, title, reply } = task;
    const about = { task: { id, title }, ...(sent && { event: sent, eci: sent.eci, host: sent.host }) };
    if (this.world) return { status: 'outside', ...about, children: [] };
    const answer =
      reply && this.nodeOf(reply, readPico(this.basics.store, reply.picoId)?.meshId === this.meshId, depth);
    const node: Consequence = { status: 'pending', ...about, children: answer ? [answer] : [] };
    this.tasks.set(node, task);
    return node;
  }

  /** A task is followed to the end of its first attempt. */
  private isWaiting(): boolean {
    const { scheduler, store } = this.basics;
    for (const [node, { id, reply }] of this.tasks) {
      const task = this.runtime.tasks.find(id);
      if (task && !task.error) continue;
      Object.assign(node, { status: task ? 'undelivered' : 'done', error: task?.error });
      this.tasks.delete(node);
      const [answer] = node.children;
      if (reply && answer?.status === 'pending' && task?.state !== 'retrying') this.awaited.set(answer, reply);
    }
    for (const [node, { picoId }] of this.awaited) {
      if (!readPico(store, picoId)) node.status = 'undelivered';
      else if (scheduler.paused.has(picoId)) node.status = 'held';
      if (node.status !== 'pending') this.awaited.delete(node);
    }
    return this.awaited.size + this.tasks.size > 0;
  }

  /** One at a time, in the order sent. A stuck pico costs only its own branch. */
  private async rehearseMail(hasTime: () => boolean): Promise<void> {
    const stuck = new Set<string>();
    for (const mail of this.awaited.values()) {
      if (stuck.has(mail.picoId)) continue;
      const signal = AbortSignal.timeout(QUIET_MS);
      await this.runtime.runner
        .queue({ ...specOfMail(mail, this.mode), signal }, bodyOfMail(mail))
        .catch((error: unknown) => {
          if (!(error instanceof PicoError) || error.code !== 'cancelled') throw error;
          stuck.add(mail.picoId);
          this.lastEndAt = performance.now();
        });
      if (!hasTime()) return;
    }
  }
}
