/** Writes picos from their images into one batch. An image has passed schema/export.schema.json, and gets no right that it merely claims. */
import { isDeepStrictEqual } from 'node:util';
import { messageOf, PicoError } from '../../errors.ts';
import { limitError } from '../../krl/runtime/limits.ts';
import {
  type Ceiling,
  exceedsCeiling,
  normalizeTags,
  parseCeiling,
  STANDARD_CHANNELS,
  trimToCeiling,
} from '../../policy/index.ts';
import { WritableTable } from '../../store/table.ts';
import type { CompiledRuleset, SourceSwap } from '../api.ts';
import type { Commit } from '../commit/commit.ts';
import type { ChannelImage, PicoImage, RulesetImage } from '../export.generated.ts';
import { newId } from '../ids.ts';
import { keepsStateOnRestore, OAUTH_RID } from '../platform.ts';
import { checkSourceSize } from '../rulesets/sources.ts';
import { channelIds, standardRecord, storeChannel, switchesOf, underCeiling } from '../state/channels.ts';
import type { ChannelRecord, Mail, PicoRecord, StandardKind } from '../state/documents.ts';
import { storeEntity } from '../state/entities.ts';
import { linkToParent } from '../state/family.ts';
import { keys } from '../state/keys.ts';
import { bareEntry } from '../state/log.ts';
import { ceilingOf, readPico, requirePico, writePico } from '../state/picos.ts';
import { addVersion, eraseState, recordFor, withRuleset } from '../state/rulesets.ts';
import { withSwap } from '../state/swaps.ts';
import { nextDue } from '../state/timers.ts';
import { setUrlUser } from '../state/urls.ts';
import type { SubtreeParts } from './parts.ts';

export function damaged(why: string): PicoError {
  return new PicoError(
    'invalid',
    'archive_damaged',
    `The archive is damaged: ${why}. Export it again; nothing was changed.`,
  );
}

export class Rebuilder {
  readonly commit: Commit;
  private readonly revived: PicoImage[] = [];

  /** `title` is what the log of each pico calls the change. */
  constructor(
    private readonly parts: SubtreeParts,
    private readonly title: 'import' | 'restore' | 'rename',
    private readonly sources: Record<string, string> = {},
  ) {
    this.commit = parts.begin();
  }

  /** Makes the pico anew, with its old ids, under the parent's ceiling. */
  revive(image: PicoImage, parentId: string): PicoRecord {
    const { parts, commit } = this;
    const { id, name } = image;
    const parent = requirePico(commit, parentId);
    if (readPico(commit, id)) {
      const message = `The pico "${name}" (${id}) already exists on this engine. Delete it first, or import into another engine.`;
      throw new PicoError('conflict', 'id_clash', message);
    }
    const inherited = ceilingOf(parts.settings, parent);
    const own = image.ceiling && parseCeiling(image.ceiling);
    const ceiling = own && inherited ? trimToCeiling(own, inherited) : (own ?? inherited);
    const eciOf = (kind: string): string => image.channels.findLast((channel) => channel.kind === kind)?.id ?? newId();
    let pico: PicoRecord = {
      id,
      meshId: parent.meshId,
      parentId,
      name,
      createdAt: image.createdAt,
      ceiling,
      familyEci: eciOf('child'),
      parentEci: image.parentEci ?? newId(),
      standard: { ui: eciOf('ui'), discovery: eciOf('discovery'), pds: eciOf('pds'), wellKnown: eciOf('wellKnown') },
      rulesets: [],
    };
    this.openChannels(pico, image);
    this.revived.push(image);
    this.claim(pico.parentEci as string, name);
    linkToParent(commit, parts.settings, parent, pico);
    for (const ruleset of image.rulesets) pico = this.putRuleset(pico, ruleset);
    this.finish(pico, 'created');
    return pico;
  }

  /** Gives a living pico the image's rulesets and state, or with `rid` just that one. Its channels stay as they are. */
  rewind(living: PicoRecord, image: PicoImage, rid: string | undefined): void {
    let pico = living;
    if (rid !== undefined && !image.rulesets.some((ruleset) => ruleset.rid === rid)) {
      throw new PicoError('notFound', 'unknown_ruleset', `The snapshot does not hold the ruleset ${rid}.`);
    }
    // Subscriptions have two ends and own channels, neither of which is rewound, so their records stay too.
    const keepsSubscriptions = living.rulesets.some((record) => keepsStateOnRestore(record.rid));
    for (const ruleset of image.rulesets) {
      if (rid === undefined ? keepsStateOnRestore(ruleset.rid) && keepsSubscriptions : ruleset.rid !== rid) continue;
      eraseState(this.commit, pico.id, ruleset.rid);
      pico = this.putRuleset(pico, ruleset);
    }
    if (rid === undefined) {
      // Without the OAuth ruleset a mesh's channels would stop asking for tokens.
      const order = [...new Set([...image.rulesets.map((ruleset) => ruleset.rid), OAUTH_RID])];
      for (const record of pico.rulesets.filter((each) => !order.includes(each.rid))) {
        eraseState(this.commit, pico.id, record.rid);
        setUrlUser(this.commit, pico, record, false);
      }
      pico = {
        ...pico,
        name: image.name,
        rulesets: order.flatMap((each) => pico.rulesets.find((record) => record.rid === each) ?? []),
      };
    }
    this.finish(pico, 'changed');
  }

  swap({ picoId, source, ...swap }: SourceSwap): void {
    const { parts, commit } = this;
    const pico = requirePico(commit, picoId);
    checkSourceSize(parts.limits, Buffer.byteLength(source));
    const { compiled } = parts.registry.compile(source);
    this.finish(withSwap(commit, pico, swap, compiled, parts.clock.now(), parts.limits), 'changed');
  }

  send(mail: Mail): void {
    this.commit.send(mail);
  }

  apply(): void {
    for (const image of this.revived) this.orderChannels(image);
    this.commit.apply();
  }

  private finish(pico: PicoRecord, change: 'created' | 'changed'): void {
    const { id: picoId, meshId } = pico;
    const code = this.parts.registry.codeOf(this.commit, pico);
    for (const { rid, compiled } of code.slots)
      if (compiled) naming(`The pico "${pico.name}"`, () => code.withModules(rid));
    writePico(this.commit, pico);
    this.commit.notify({ type: 'pico', meshId, picoId, change });
    this.commit.notify({ type: 'rulesets', meshId, picoId });
    this.commit.log(picoId, bareEntry(this.parts.clock.now(), 'owner', this.title));
  }

  private openChannels(pico: PicoRecord, image: PicoImage): void {
    const picoId = pico.id;
    const records = new Map<string, ChannelRecord>([
      [picoId, { picoId, kind: 'self', user: picoId }],
      [pico.familyEci, { picoId, kind: 'child', user: pico.parentId as string }],
      [pico.standard.ui, { picoId, kind: 'ui' }],
    ]);
    for (const channel of image.channels) {
      if (records.has(channel.id) || ['self', 'child', 'parent', 'confinedParent', 'ui'].includes(channel.kind))
        continue;
      const fate = this.commit.read(keys.channelEdit(channel.id));
      // Where this engine knows the channel better than the image does, what it knows holds.
      if (fate === 'deleted' || (this.title === 'restore' && fate && fate.picoId !== picoId)) continue;
      const latest = fate?.picoId === picoId ? { ...channel, requireToken: false, strict: false, ...fate } : channel;
      records.set(
        channel.id,
        naming(`The channel ${channel.id} of "${pico.name}"`, () => recordUnder(picoId, latest, pico.ceiling)),
      );
    }
    for (const [eci, record] of records) {
      this.claim(eci, pico.name);
      storeChannel(this.commit, eci, record);
    }
  }

  /** The channels by which its children reach a pico are opened last, and KRL can see the order. */
  private orderChannels({ id, channels }: PicoImage): void {
    const open = new Set(channelIds(this.commit, id));
    const ordered = new Set([...channels.map((channel) => channel.id).filter((eci) => open.has(eci)), ...open]);
    const table = new WritableTable(this.commit, keys.channels(id));
    table.assign(Object.fromEntries([...ordered].map((eci) => [eci, 1])));
  }

  private claim(eci: string, picoName: string): void {
    if (this.commit.reserve(keys.channel(eci))) return;
    throw new PicoError(
      'conflict',
      'id_clash',
      `The ECI ${eci} of the pico "${picoName}" is already in use on this engine. Delete that channel first.`,
    );
  }

  private putRuleset(pico: PicoRecord, image: RulesetImage): PicoRecord {
    const { parts, commit } = this;
    const { rid, url, config } = image;
    const now = parts.clock.now();
    const compiled = this.compile(image);
    if (image.timers.length > parts.limits.timers)
      throw limitError('timers', parts.limits.timers, `${rid} has too many timers`);
    for (const [name, value] of Object.entries(image.entities)) storeEntity(commit, pico.id, rid, name, value);
    if (Object.keys(image.selectors).length > 0)
      new WritableTable(commit, keys.selectors(pico.id, rid)).assign(image.selectors);
    for (const record of image.timers) {
      const dueAt = naming(`A timer of ${rid}`, () => nextDue(record, now));
      parts.timers.add(commit, pico.id, rid, { record, dueAt });
    }
    if (!compiled.bundled) addVersion(commit, pico.id, compiled, url, now, parts.limits.rulesetVersions);
    return withRuleset(commit, pico, recordFor(commit, compiled, url, config, image.installedAt));
  }

  private compile({ rid, url, hash }: RulesetImage): CompiledRuleset {
    const { registry } = this.parts;
    if (url.startsWith('bundled:') !== (hash === null)) throw damaged(`the URL of ${rid} does not fit its source`);
    if (hash === null) {
      const bundled = registry.bundled(rid);
      if (!bundled) throw damaged(`${rid} is not a bundled ruleset of this engine`);
      return bundled;
    }
    const source = Object.hasOwn(this.sources, hash) ? (this.sources[hash] as string) : '';
    checkSourceSize(this.parts.limits, Buffer.byteLength(source));
    const { compiled } = registry.compile(source);
    if (compiled?.hash !== hash || compiled.rid !== rid)
      throw damaged(`the source of ${rid} is missing, altered or does not compile`);
    return compiled;
  }
}

/** The engine's own channels are trimmed to the ceiling; one that somebody made must fit as it is. */
function recordUnder(picoId: string, channel: ChannelImage, ceiling: Ceiling | null): ChannelRecord {
  const { kind, eventPolicy, queryPolicy, mcpPolicy } = channel;
  const tags = normalizeTags(channel.tags);
  const policies = parseCeiling({ eventPolicy, queryPolicy, ...(mcpPolicy && { mcpPolicy }) }, 'policies');
  if (
    Object.hasOwn(STANDARD_CHANNELS, kind) &&
    isDeepStrictEqual({ tags, ...policies, ...switchesOf(channel) }, STANDARD_CHANNELS[kind as StandardKind])
  ) {
    return standardRecord(picoId, kind as StandardKind, ceiling);
  }
  const isTrimmed = kind !== 'ordinary' && ceiling !== null && exceedsCeiling(policies, ceiling);
  return {
    picoId,
    kind,
    tags,
    ...underCeiling(isTrimmed ? trimToCeiling(policies, ceiling) : policies, ceiling),
    ...switchesOf(channel),
  };
}

function naming<T>(what: string, attempt: () => T): T {
  try {
    return attempt();
  } catch (error) {
    if (!(error instanceof PicoError)) throw error;
    throw new PicoError(
      error.kind,
      error.code,
      `${what} cannot be made, so nothing was changed. ${messageOf(error)}`,
      error.details,
    );
  }
}
