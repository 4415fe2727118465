/** Writing planned picos in small steps. A pico's record comes last, so one that was cut short can be written again. */
import { WritableTable } from '../../store/table.ts';
import type { ImageStream } from '../images.ts';
import type { Commit } from '../commit/commit.ts';
import type { PicoImage, RulesetImage } from '../export.generated.ts';
import { storeChannel } from '../state/channels.ts';
import type { PicoRecord, Rebuild } from '../state/documents.ts';
import { storeEntityInSteps } from '../state/entities-in-steps.ts';
import { linkToParent } from '../state/family.ts';
import { keys } from '../state/keys.ts';
import { bareEntry } from '../state/log.ts';
import { readPico, requirePico, writePico } from '../state/picos.ts';
import { addVersion, eraseState } from '../state/rulesets.ts';
import { nextDue, removeTimer, timersOf } from '../state/timers.ts';
import { setUrlUser } from '../state/urls.ts';
import type { SubtreeParts } from './parts.ts';
import type { PicoPlan } from './plan.ts';

/** A pico that returns passes at most this many older siblings on the way to its place. */
const MAX_PASSED = 1_000;

export class PicoWriter {
  commit: Commit;
  /** For each parent, its child that came last in the image. */
  private readonly lastChild = new Map<string, string>();

  /** `willOpen` says whether this rebuild is going to open a channel. */
  constructor(
    private readonly parts: SubtreeParts,
    private readonly rebuild: Rebuild,
    private readonly image: ImageStream,
    private readonly willOpen: (eci: string) => boolean,
  ) {
    this.commit = parts.begin();
  }

  /** Applies what is written so far. It may be called at any `yield`. */
  flush(): void {
    this.commit.apply();
    this.commit = this.parts.begin();
  }

  /** Notes the order of a pico that needs no writing. */
  pass({ id, parentId }: PicoImage): void {
    if (parentId !== null) this.lastChild.set(parentId, id);
  }

  /** The top pico is not listed with its parent here: see `link`. */
  *write(image: PicoImage, { record, living, channels, taken }: PicoPlan, isRepeat: boolean): Generator<void, void> {
    const { id } = record;
    const isStaying = (rid: string) =>
      record.rulesets.some((each) => each.rid === rid) && !taken.some((each) => each.rid === rid);
    const replaced = [...(living?.rulesets ?? []), ...(isRepeat ? taken : [])].filter(({ rid }) => !isStaying(rid));
    for (const { rid } of replaced) yield* this.erase(id, rid);
    // KRL can see the order of channels, so those for its children get their places now.
    for (const { id: eci, kind } of living ? [] : image.channels) {
      const isForChild = (kind === 'parent' || kind === 'confinedParent') && this.willOpen(eci);
      if (isForChild || channels.has(eci)) new WritableTable(this.commit, keys.channels(id)).set(eci, 1);
      if (isForChild) yield;
    }
    for (const [eci, channel] of channels) {
      storeChannel(this.commit, eci, channel);
      if (channels.size > 100) yield;
    }
    for (const ruleset of taken) yield* this.putState(id, ruleset);

    const { commit, parts } = this;
    const now = parts.clock.now();
    for (const old of living?.rulesets ?? []) setUrlUser(commit, record, old, false);
    for (const next of record.rulesets) setUrlUser(commit, record, next, true);
    for (const { rid, hash, url } of taken) {
      if (hash !== null)
        addVersion(
          commit,
          record,
          { rid, hash, source: this.image.source(hash) ?? '' },
          url,
          now,
          parts.limits.rulesetVersions,
        );
    }
    writePico(commit, record);
    commit.log(id, bareEntry(now, 'owner', this.rebuild.kind));
    if (!living && image.parentId !== null) {
      const previous = this.lastChild.get(image.parentId);
      this.link(record, previous === undefined ? [] : [previous]);
    }
    this.pass(image);
  }

  /** Lists the pico with its parent: after the nearest of these siblings that is left, or without any at the end. */
  link(pico: PicoRecord, after: string[] | undefined): void {
    const { commit } = this;
    if (pico.parentId === null) return new WritableTable(commit, keys.roots).set(pico.id, 1);
    const children = new WritableTable(commit, keys.children(pico.parentId));
    if (after) {
      let previous = after.find((id) => children.get(id) !== undefined);
      let passed = 0;
      // An older sibling may have come back since.
      for (const id of children.keys({ after: previous })) {
        if (++passed > MAX_PASSED || (readPico(commit, id)?.createdAt ?? 0) >= pico.createdAt) break;
        previous = id;
      }
      children.insert(pico.id, 1, previous);
    }
    linkToParent(commit, this.parts.settings, requirePico(commit, pico.parentId), pico);
  }

  private *erase(picoId: string, rid: string): Generator<void, void> {
    for (const id of timersOf(this.parts.store, picoId, rid).keys()) {
      removeTimer(this.commit, picoId, rid, id);
      yield;
    }
    eraseState(this.commit, picoId, rid);
  }

  private *putState(picoId: string, { rid, entities, selectors, timers }: RulesetImage): Generator<void, void> {
    const { clock } = this.parts;
    for (const [name, value] of Object.entries(entities))
      yield* storeEntityInSteps(() => this.commit, picoId, rid, name, value);
    if (Object.keys(selectors).length > 0)
      new WritableTable(this.commit, keys.selectors(picoId, rid)).assign(selectors);
    for (const record of timers) {
      this.parts.timers.add(this.commit, picoId, rid, { record, dueAt: nextDue(record, clock.now()) });
      yield;
    }
  }
}
