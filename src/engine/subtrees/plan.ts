/** What an image of a pico becomes on this engine. An image gets no right that it merely claims. Nothing is written here. */
import { PicoError } from '../../errors.ts';
import { limitError } from '../../krl/runtime/limits.ts';
import {
  type Ceiling,
  exceedsCeiling,
  normalizeTags,
  parseCeiling,
  STANDARD_CHANNELS,
  trimToCeiling,
} from '../../policy/index.ts';
import type { Key, Reader } from '../../store/store.ts';
import type { ImageStream } from '../images.ts';
import type { ChannelImage, PicoImage, RulesetImage } from '../export.generated.ts';
import { newId, sha256 } from '../ids.ts';
import { demandsTokens, keepsStateOnRestore } from '../platform.ts';
import { checkSourceSize } from '../rulesets/sources.ts';
import { standardRecord, switchesOf, underCeiling } from '../state/channels.ts';
import type { ChannelRecord, InstallRecord, PicoRecord, Rebuild, StandardKind } from '../state/documents.ts';
import { keys } from '../state/keys.ts';
import { ceilingOf, readPico } from '../state/picos.ts';
import { nextDue } from '../state/timers.ts';
import { damaged, type SubtreeParts } from './parts.ts';
import { hasDefaults } from './saved-images.ts';

const FAMILY_KINDS = new Set(['self', 'child', 'parent', 'confinedParent', 'ui']);

export interface PicoPlan {
  /** The record as it will be. */
  record: PicoRecord;
  /** Absent for a pico that is made anew. A living one keeps its channels. */
  living?: PicoRecord;
  channels: Map<string, ChannelRecord>;
  /** The rulesets whose code and state come from the image. */
  taken: RulesetImage[];
}

export class Planner {
  /** The ceilings of the picos planned so far, which their children inherit. */
  private readonly ceilings = new Map<string, Ceiling | null>();
  private readonly checked = new Set<string>();
  /** Reads sources from the image, where the store may not have them yet. */
  private readonly sources: Reader;

  constructor(
    private readonly parts: SubtreeParts,
    private readonly rebuild: Rebuild,
    private readonly image: ImageStream,
  ) {
    const sourceAt = (key: string) => image.source(key.slice(keys.sourcePrefix.length));
    this.sources = { read: <T>(key: Key<T>) => parts.store.read(key) ?? (sourceAt(key) as T | undefined) };
  }

  plan(pico: PicoImage): PicoPlan {
    const { kind, meshId, parentId, rid } = this.rebuild;
    const { store } = this.parts;
    const living = readPico(store, pico.id);
    if (living && kind === 'import') {
      const message = `The pico "${pico.name}" (${pico.id}) already exists on this engine. Delete it first, or import into another engine.`;
      throw new PicoError('conflict', 'id_clash', message);
    }
    if (living && living.meshId !== meshId) {
      throw new PicoError(
        'conflict',
        'id_clash',
        `The pico "${pico.name}" now lives in another mesh, so it cannot be restored here.`,
      );
    }
    if (living) return this.rewound(living, pico);
    if (rid === undefined) return this.revived(pico, pico.parentId ?? parentId);
    throw deleted(`The pico "${pico.name}"`);
  }

  /** Throws for whatever in the plan could not be written or could not run. */
  async check({ record, living, taken }: PicoPlan): Promise<void> {
    const { registry, limits, clock, deletions } = this.parts;
    const { kind, meshId, parentId } = this.rebuild;
    const needsParent = !living && record.parentId === parentId && !(parentId === null && kind === 'import');
    if (needsParent && deletions.findLiving(parentId ?? '')?.meshId !== meshId)
      throw deleted(`The parent of "${record.name}"`);
    for (const ruleset of taken) {
      const { rid, url, hash, timers } = ruleset;
      if (url.startsWith('bundled:') !== (hash === null)) throw damaged(`the URL of ${rid} does not fit its source`);
      if (timers.length > limits.timers) throw limitError('timers', limits.timers, `${rid} has too many timers`);
      const timespecs = new Map(
        timers.flatMap((timer) => (timer.type === 'repeat' ? [[timer.timespec, timer] as const] : [])),
      );
      for (const timer of timespecs.values()) naming(`A timer of ${rid}`, () => nextDue(timer, clock.now()));
      if (!this.checked.has(`${rid} ${hash}`)) await this.checkSource(ruleset);
    }
    // A whole pico comes back as it was, even if some ruleset could not run then.
    if (this.rebuild.keepUnavailable || (kind === 'restore' && this.rebuild.rid === undefined)) return;
    await registry.prepareFor(this.sources, record);
    const code = registry.codeOf(this.sources, record);
    for (const { rid, compiled } of code.slots)
      if (compiled) naming(`The pico "${record.name}"`, () => code.withModules(rid));
  }

  private async checkSource({ rid, hash }: RulesetImage): Promise<void> {
    const { registry, limits } = this.parts;
    if (hash === null) {
      if (!registry.bundled(rid)) throw damaged(`${rid} is not a bundled ruleset of this engine`);
    } else {
      const source = this.image.source(hash) ?? '';
      checkSourceSize(limits, Buffer.byteLength(source));
      if (sha256(source) !== hash) throw damaged(`the source of ${rid} is missing or altered`);
      await registry.prepare(source);
      const mustRun = this.rebuild.kind === 'import' && !this.rebuild.keepUnavailable;
      if (mustRun && registry.compile(source).compiled?.rid !== rid)
        throw damaged(`the source of ${rid} does not compile`);
    }
    this.checked.add(`${rid} ${hash}`);
  }

  private inheritedFrom(parentId: string | null): Ceiling | null {
    const { store, settings } = this.parts;
    const parent = parentId === null || this.ceilings.has(parentId) ? undefined : readPico(store, parentId);
    return parent ? ceilingOf(settings, parent) : (this.ceilings.get(parentId ?? '') ?? null);
  }

  /** The pico made anew, with its old ids, under its parent's ceiling. */
  private revived(image: PicoImage, parentId: string | null): PicoPlan {
    const { id, name, createdAt } = image;
    const inherited = this.inheritedFrom(parentId);
    const own = image.ceiling && parseCeiling(image.ceiling);
    const ceiling = own && inherited ? trimToCeiling(own, inherited) : (own ?? inherited);
    const eciOf = (kind: string): string => image.channels.findLast((channel) => channel.kind === kind)?.id ?? newId();
    const record: PicoRecord = {
      id,
      meshId: this.rebuild.meshId,
      parentId,
      name,
      createdAt,
      ceiling,
      familyEci: parentId === null ? id : eciOf('child'),
      parentEci: parentId === null ? null : (image.parentEci ?? newId()),
      standard: { ui: eciOf('ui'), discovery: eciOf('discovery'), pds: eciOf('pds'), wellKnown: eciOf('wellKnown') },
      rulesets: image.rulesets.map(installRecord),
    };
    this.ceilings.set(id, ceilingOf(this.parts.settings, record));
    return { record, channels: this.channelsOf(record, image), taken: image.rulesets };
  }

  /** A living pico with the image's rulesets and state, or with just one ruleset's. */
  private rewound(living: PicoRecord, image: PicoImage): PicoPlan {
    const { rid } = this.rebuild;
    const present = (wanted: string) => living.rulesets.find((record) => record.rid === wanted);
    if (rid === undefined) {
      const kept = (ruleset: RulesetImage) => (keepsStateOnRestore(ruleset.rid) ? present(ruleset.rid) : undefined);
      // A restore must not make a mesh's channels stop asking for tokens.
      const guards = living.rulesets.filter(
        (each) => demandsTokens(each.rid) && !image.rulesets.some((other) => other.rid === each.rid),
      );
      const rulesets = [...image.rulesets.map((ruleset) => kept(ruleset) ?? installRecord(ruleset)), ...guards];
      const taken = image.rulesets.filter((ruleset) => !kept(ruleset));
      return { record: { ...living, name: image.name, rulesets }, living, channels: new Map(), taken };
    }
    const ruleset = image.rulesets.find((each) => each.rid === rid);
    if (!ruleset) throw new PicoError('notFound', 'unknown_ruleset', `The snapshot does not hold the ruleset ${rid}.`);
    const rids = living.rulesets.map((record) => record.rid);
    const { after } = this.image;
    const place = present(rid) ? rids.indexOf(rid) : after ? rids.indexOf(after.find(present) ?? '') + 1 : rids.length;
    const rulesets = living.rulesets.toSpliced(place, present(rid) ? 1 : 0, installRecord(ruleset));
    return { record: { ...living, rulesets }, living, channels: new Map(), taken: [ruleset] };
  }

  /** All but those by which its children reach it, which are opened with each child. */
  private channelsOf(pico: PicoRecord, image: PicoImage): Map<string, ChannelRecord> {
    const { id: picoId, parentId } = pico;
    const records = new Map<string, ChannelRecord>([[picoId, { picoId, kind: 'self', user: picoId }]]);
    if (parentId !== null) records.set(pico.familyEci, { picoId, kind: 'child', user: parentId });
    records.set(pico.standard.ui, { picoId, kind: 'ui' });
    for (const channel of image.channels) {
      if (FAMILY_KINDS.has(channel.kind) || records.has(channel.id)) continue;
      // Where this engine knows the channel better than the image does, what it knows holds.
      const edit = this.parts.store.read(keys.channelEdit(channel.id));
      if (edit === 'deleted' || (this.rebuild.kind === 'restore' && edit && edit.picoId !== picoId)) continue;
      const latest = edit?.picoId === picoId ? { ...channel, requireToken: false, strict: false, ...edit } : channel;
      records.set(
        channel.id,
        naming(`The channel ${channel.id} of "${pico.name}"`, () => recordUnder(picoId, latest, pico.ceiling)),
      );
    }
    return records;
  }
}

const deleted = (who: string) =>
  new PicoError('notFound', 'unknown_pico', `${who} has been deleted. Restore that first.`);

function installRecord({ rid, url, hash, config, installedAt }: RulesetImage): InstallRecord {
  return { rid, ...(hash !== null && { url, hash }), config, installedAt, stamp: newId() };
}

/** The engine's own channels are trimmed to the ceiling; one that somebody made must fit as it is. */
function recordUnder(picoId: string, channel: ChannelImage, ceiling: Ceiling | null): ChannelRecord {
  const { kind, eventPolicy, queryPolicy, mcpPolicy } = channel;
  if (Object.hasOwn(STANDARD_CHANNELS, kind) && hasDefaults(channel))
    return standardRecord(picoId, kind as StandardKind, ceiling);
  const policies = parseCeiling({ eventPolicy, queryPolicy, ...(mcpPolicy && { mcpPolicy }) }, 'policies');
  const isTrimmed = kind !== 'ordinary' && ceiling !== null && exceedsCeiling(policies, ceiling);
  const allowed = underCeiling(isTrimmed ? trimToCeiling(policies, ceiling) : policies, ceiling);
  return { picoId, kind, tags: normalizeTags(channel.tags), ...allowed, ...switchesOf(channel) };
}

function naming<T>(what: string, attempt: () => T): T {
  try {
    return attempt();
  } catch (error) {
    if (!(error instanceof PicoError)) throw error;
    throw new PicoError(
      error.kind,
      error.code,
      `${what} cannot be made, so nothing was changed. ${error.message}`,
      error.details,
    );
  }
}
