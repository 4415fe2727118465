/**
 * Deletion. A tombstone closes a whole subtree at once. Each pico then handles what was already sent to it and its
 * clean-up event, passes tombstones to its children, and is erased. Every step is small, and resumes after a crash.
 */
import type { Work } from '../../krl/runtime/types.ts';
import { scanAll } from '../../store/scan.ts';
import { timeSlices } from '../../time-slices.ts';
import type { Commit } from '../commit/commit.ts';
import { platformEvents } from '../platform.ts';
import type { Cause, RulesetVersion } from '../records.ts';
import { Queue } from '../scheduling/queue.ts';
import { channelIds } from '../state/channels.ts';
import type { PicoRecord } from '../state/documents.ts';
import { keys } from '../state/keys.ts';
import { engineMail } from '../state/mail.ts';
import { childIds, picoGone, readPico } from '../state/picos.ts';
import { timersOf } from '../state/timers.ts';
import { setUrlUser } from '../state/urls.ts';
import type { Basics } from './basics.ts';

/** Documents erased in one commit. */
const PAGE = 200;
/** Children, channels or timers dealt with in one commit. */
const BATCH = 50;
/** Picos being erased at one time. Each mostly waits for the disk. */
const MAX_ERASING = 16;

export class Deletions {
  /** Picos erased since the start. */
  erased = 0;
  private readonly tombstones = new Set<string>();
  private readonly hidden = new Set<string>();
  /** Picos that have handled their last event. */
  private readonly finished = new Queue<string>();
  private erasing = 0;
  /** One for all that are being erased, since the disk lets them go on together. */
  private readonly pause = timeSlices();

  constructor(private readonly basics: Basics) {}

  /** True when the pico or one of its ancestors has been deleted and is not yet erased. */
  isDeleted(picoId: string): boolean {
    if (this.tombstones.size + this.hidden.size === 0) return false;
    for (let id: string | null | undefined = picoId; id; id = readPico(this.basics.store, id)?.parentId) {
      if (this.tombstones.has(id) || this.hidden.has(id)) return true;
    }
    return false;
  }

  findLiving(picoId: string): PicoRecord | undefined {
    return this.isDeleted(picoId) ? undefined : readPico(this.basics.store, picoId);
  }

  requireLiving(picoId: string): PicoRecord {
    const pico = this.findLiving(picoId);
    if (!pico) throw picoGone();
    return pico;
  }

  /** Makes a subtree that is still being written count as absent, until the function that it gives is called. */
  hide(picoId: string): () => void {
    this.hidden.add(picoId);
    return () => this.hidden.delete(picoId);
  }

  markDeleted(commit: Commit, { id, meshId, familyEci }: PicoRecord, cause?: Cause): void {
    const mail = engineMail(this.basics.clock.now(), id, familyEci, platformEvents.cleanUp(), cause);
    commit.write(keys.tombstone(id), { picoId: id, meshId });
    commit.send({ ...mail, isCleanUp: true });
    commit.notify({ type: 'pico', meshId, picoId: id, change: 'deleted' });
    commit.afterwards(() => this.eraseAfterMail(id));
  }

  /** Loads the tombstones. The function it gives resumes their work, and must be called after mail is queued. */
  async recover(): Promise<() => void> {
    for await (const [, tombstone] of scanAll(this.basics.store, keys.tombstone())) {
      this.tombstones.add(typeof tombstone === 'string' ? tombstone : tombstone.picoId);
    }
    return () => this.tombstones.forEach((picoId) => this.eraseAfterMail(picoId));
  }

  private eraseAfterMail(picoId: string): void {
    const { scheduler, activity } = this.basics;
    this.tombstones.add(picoId);
    scheduler.resume(picoId);
    const run = () => this.noteFinished(picoId);
    scheduler.submit(picoId, { title: 'erase', stored: true, bulk: true, run, fail: activity.logFailure });
  }

  private *noteFinished(picoId: string): Work<void> {
    this.finished.push(picoId);
    if (this.erasing < MAX_ERASING) this.basics.activity.track(this.eraseFinished());
  }

  private async eraseFinished(): Promise<void> {
    this.erasing++;
    try {
      while (this.finished.length > 0 && !this.basics.activity.closing)
        await this.erase(this.finished.shift() as string);
    } finally {
      this.erasing--;
    }
  }

  private async erase(picoId: string): Promise<void> {
    const { store, begin } = this.basics;
    const pico = readPico(store, picoId);
    const tombstone = store.read(keys.tombstone(picoId));
    const meshId = typeof tombstone === 'object' ? tombstone.meshId : pico?.meshId;
    if (pico) await this.inBatches(this.unlinking(pico));
    for (let after: string | undefined; ; ) {
      const found = await store.scan({ prefix: keys.ofPico(picoId), after, limit: PAGE });
      await this.pause();
      const commit = begin();
      for (const [key, document] of found) {
        commit.write(key, undefined);
        if (meshId === undefined || !key.startsWith(keys.versions(picoId))) continue;
        for (const { hash } of document as RulesetVersion[]) commit.useSource({ meshId, hash, change: -1 });
      }
      // Each scan leaves the garbage collector a native object, and those of a large subtree add up to a pause.
      const isLast = found.isLast ?? found.length === 0;
      if (isLast) commit.write(keys.tombstone(picoId), undefined);
      commit.apply();
      if (isLast) break;
      after = found.at(-1)?.[0];
    }
    this.tombstones.delete(picoId);
    this.erased++;
  }

  private async inBatches(steps: Iterable<(commit: Commit) => void>): Promise<void> {
    let commit = this.basics.begin();
    let count = 0;
    for (const step of steps) {
      step(commit);
      if (++count % BATCH !== 0) continue;
      commit.apply();
      await this.pause();
      commit = this.basics.begin();
    }
    commit.apply();
  }

  /** Marks the children deleted, removes all that points at the pico, and last its record. Any step may be repeated. */
  private *unlinking(pico: PicoRecord): Iterable<(commit: Commit) => void> {
    const { store } = this.basics;
    const { id: picoId, meshId } = pico;
    for (const childId of childIds(store, picoId)) {
      yield (commit) => {
        const child = readPico(commit, childId);
        if (child?.parentId === picoId && !this.tombstones.has(childId)) this.markDeleted(commit, child);
      };
    }
    for (const eci of channelIds(store, picoId)) {
      yield (commit) => {
        if (commit.read(keys.channel(eci))?.picoId !== picoId) return;
        commit.write(keys.channel(eci), undefined);
        commit.notify({ type: 'channel', meshId, picoId, eci, change: 'deleted' });
      };
    }
    for (const record of pico.rulesets) {
      for (const [id, { dueAt }] of timersOf(store, picoId, record.rid).entries()) {
        yield (commit) => commit.write(keys.due(dueAt, id), undefined);
      }
      yield (commit) => setUrlUser(commit, pico, record, false);
    }
    yield (commit) => {
      commit.write(keys.pause(picoId), undefined);
      commit.write(keys.pico(picoId), undefined);
    };
  }
}
