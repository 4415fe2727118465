/**
 * Import and restore, whole or not at all. The picos concerned are held while the saved image is checked. Then a note of
 * the rebuild is committed, and from there it only goes forward, in small commits: after a crash it is finished before
 * anything else runs. New picos stay hidden until the last commit lists the top one with its parent.
 */
import { PicoError } from '../../errors.ts';
import { scanAll } from '../../store/scan.ts';
import { BULK_BACKLOG } from '../../store/store.ts';
import { timeSlices } from '../../time-slices.ts';
import { PackedKeys } from '../commit/reservations.ts';
import type { ImageStream, Rebuilt } from '../images.ts';
import type { PicoImage } from '../export.generated.ts';
import { platformEvents, subscriptionsIn } from '../platform.ts';
import type { PicoRecord, Rebuild } from '../state/documents.ts';
import { keys } from '../state/keys.ts';
import { engineMail } from '../state/mail.ts';
import { readPico, requirePico } from '../state/picos.ts';
import { holdWhenQuiet } from './hold.ts';
import { damaged, inTurnOf, type SubtreeParts } from './parts.ts';
import { type PicoPlan, Planner } from './plan.ts';
import type { SavedImages } from './saved-images.ts';
import { PicoWriter } from './write.ts';

const NOTICES_AT_ONCE = 100;

export function rebuildSubtree(parts: SubtreeParts, images: SavedImages, rebuild: Rebuild): Promise<Rebuilt> {
  return images.read(rebuild.image, async (image) => {
    const ids = await idsIn(image);
    return new Rebuilding(parts, rebuild, image).run(ids, await holdWhenQuiet(parts, ids));
  });
}

/** Takes the holds before any pico has run. The function it gives does the rest, once older mail is queued. */
export async function resumeRebuilds(parts: SubtreeParts, images: SavedImages): Promise<() => Promise<void>> {
  const resumed: (() => Promise<unknown>)[] = [];
  for await (const [, rebuild] of scanAll(parts.store, keys.rebuildPrefix)) {
    const ids = await images.read(rebuild.image, idsIn);
    const release = parts.scheduler.hold(ids);
    const show = rebuild.isTopNew ? parts.deletions.hide(firstOf(ids)) : undefined;
    resumed.push(() =>
      images.read(rebuild.image, (image) => new Rebuilding(parts, rebuild, image, show).run(ids, release)),
    );
  }
  return async () => {
    for (const finish of resumed) await finish().catch(parts.activity.logFailure);
  };
}

const firstOf = (ids: Set<string>): string => ids.values().next().value as string;

/** The image's picos must form one tree, with parents first. */
async function idsIn(image: ImageStream): Promise<Set<string>> {
  const seen = new Set<string>();
  for await (const { id, parentId, name } of image.picos()) {
    if (seen.has(id) || (parentId === null ? seen.size > 0 : !seen.has(parentId))) {
      throw damaged(`the pico "${name}" is repeated or has no parent before it`);
    }
    seen.add(id);
  }
  if (seen.size === 0) throw damaged('it holds no pico');
  return seen;
}

class Rebuilding {
  private readonly pause = timeSlices();
  /** The keys of the picos and channels that it will make. */
  private readonly claimed = new PackedKeys();
  private readonly changed: [picoId: string, change: 'created' | 'changed'][] = [];
  private readonly result: Rebuilt = { picos: 0, revived: [], endedSubscriptions: [] };
  private readonly isResumed: boolean;

  constructor(
    private readonly parts: SubtreeParts,
    private rebuild: Rebuild,
    private readonly image: ImageStream,
    /** Ends the hiding of a new top pico. */
    private show?: () => void,
  ) {
    this.isResumed = rebuild.written !== undefined;
  }

  async run(ids: Set<string>, release: () => void): Promise<Rebuilt> {
    const { reserved } = this.parts;
    reserved.hold(this.claimed);
    try {
      await this.check();
      await this.write(firstOf(ids));
      await this.announce();
    } catch (error) {
      if (this.rebuild.written !== undefined && !this.parts.activity.closing) this.abandon(firstOf(ids));
      throw error;
    } finally {
      release();
      reserved.release(this.claimed);
    }
    await this.parts.store.durable();
    return { ...this.result, picos: ids.size };
  }

  private async check(): Promise<void> {
    const planner = new Planner(this.parts, this.rebuild, this.image);
    let passed = 0;
    for await (const pico of this.image.picos()) {
      if (passed++ < (this.rebuild.written ?? 0)) continue;
      const plan = planner.plan(pico);
      if (!this.isResumed) await planner.check(plan);
      if (!plan.living) await this.claimChannels(plan);
    }
  }

  private async claimChannels({ record, channels }: PicoPlan): Promise<void> {
    const { store, reserved } = this.parts;
    for (const eci of [...channels.keys(), ...(record.parentEci === null ? [] : [record.parentEci])]) {
      const key = keys.channel(eci);
      if (reserved.has(key) || (!this.isResumed && store.read(key) !== undefined)) {
        const message = `The ECI ${eci} of the pico "${record.name}" is already in use on this engine. Delete that channel first.`;
        throw new PicoError('conflict', 'id_clash', message);
      }
      this.claimed.add(key);
      const turn = this.pause();
      if (turn) await turn;
    }
  }

  private readonly willOpen = (eci: string): boolean => this.claimed.has(keys.channel(eci));

  private async write(topId: string): Promise<void> {
    const { store, deletions } = this.parts;
    const { written: skipped = 0, isTopNew = store.read(keys.pico(topId)) === undefined } = this.rebuild;
    const key = keys.rebuild(this.rebuild.meshId, topId);
    const planner = new Planner(this.parts, this.rebuild, this.image);
    const writer = new PicoWriter(this.parts, this.rebuild, this.image, this.willOpen);
    const living = new Set<string>();
    let written = 0;
    const flush = (): void => {
      writer.commit.write(key, (this.rebuild = { ...this.rebuild, written: Math.max(written, skipped), isTopNew }));
      writer.flush();
    };
    if (isTopNew) this.show ??= deletions.hide(topId);
    flush();
    for await (const pico of this.image.picos()) {
      if (written < skipped) {
        writer.pass(pico);
        written++;
        continue;
      }
      const plan = planner.plan(pico);
      for (const _ of writer.write(pico, plan, this.isResumed && written === skipped)) {
        const turn = this.pause();
        if (!turn) continue;
        flush();
        await turn;
        if (store.backlog > BULK_BACKLOG) await store.durable();
      }
      if (!plan.living) this.endDeadSubscriptions(writer, pico);
      if (plan.living) living.add(pico.id);
      else if (living.has(pico.parentId ?? '')) this.result.revived.push(pico.id);
      this.changed.push([pico.id, plan.living ? 'changed' : 'created']);
      written++;
      flush();
      if (store.backlog > BULK_BACKLOG) await store.durable();
    }
    const top = requirePico(store, topId);
    const finish = (): void => {
      this.show?.();
      if (isTopNew) this.publish(writer, top);
      writer.commit.write(key, undefined);
      writer.flush();
    };
    // The parent's lists of children and channels change, so it must not be in a transaction.
    if (isTopNew && top.parentId !== null) await inTurnOf(this.parts, top.parentId, this.rebuild.kind, finish);
    else finish();
  }

  /** For a write that fails although it was checked, as when the config changed across a crash. It must not stop every start. */
  private abandon(topId: string): void {
    const { begin, store, deletions } = this.parts;
    const commit = begin();
    const top = this.rebuild.isTopNew ? readPico(store, topId) : undefined;
    if (top) deletions.markDeleted(commit, top);
    commit.write(keys.rebuild(this.rebuild.meshId, topId), undefined);
    commit.apply();
    this.show?.();
  }

  private publish(writer: PicoWriter, top: PicoRecord): void {
    const { deletions, clock } = this.parts;
    // Had the rebuild been quicker, the pico would have been deleted with its parent.
    if (top.parentId !== null && !deletions.findLiving(top.parentId)) return deletions.markDeleted(writer.commit, top);
    const isImport = this.rebuild.kind === 'import';
    writer.link(top, isImport ? undefined : (this.image.after ?? []));
    if (isImport && top.parentId !== null) {
      writer.commit.send(engineMail(clock.now(), top.id, top.id, platformEvents.imported(top.familyEci)));
    }
  }

  /** A subscription lives on only if both its channels are on this engine. A peer elsewhere has ended it, or has the old address. */
  private endDeadSubscriptions({ commit }: PicoWriter, pico: PicoImage): void {
    if (this.rebuild.keepSubscriptions) return;
    const isOpen = (eci: string): boolean => this.willOpen(eci) || commit.read(keys.channel(eci)) !== undefined;
    for (const { id, ecis, host, ending } of subscriptionsIn(pico)) {
      if (host === undefined && ecis.every(isOpen)) continue;
      commit.send(engineMail(this.parts.clock.now(), pico.id, pico.id, ending));
      this.result.endedSubscriptions.push({ picoId: pico.id, name: pico.name, id });
    }
  }

  /** Listeners look the picos up, so they are told only once those can be seen. */
  private async announce(): Promise<void> {
    const { meshId } = this.rebuild;
    for (let start = 0; start < this.changed.length; start += NOTICES_AT_ONCE) {
      const commit = this.parts.begin();
      for (const [picoId, change] of this.changed.slice(start, start + NOTICES_AT_ONCE)) {
        commit.notify({ type: 'pico', meshId, picoId, change });
        commit.notify({ type: 'rulesets', meshId, picoId });
      }
      commit.apply();
      await this.parts.store.durable();
      await this.pause();
    }
  }
}
