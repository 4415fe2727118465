// An old pico's channels. There a channel's role followed from its tags; here it is the channel's kind.
import type { ChannelImage } from '../../engine/export.generated.ts';
import { CHANNEL_DEFAULTS } from '../../engine/state/channels.ts';
import type { JsonMap } from '../../json.ts';
import { type Ceiling, exceedsCeiling, PERMIT_ALL, parseCeiling, trimToCeiling } from '../../policy/index.ts';
import type { Member } from './family.ts';
import type { OldDatabase } from './old-home.ts';
import type { Note } from './report.ts';

type Kind = ChannelImage['kind'];

/** The first channel with just these tags was the one that the bundled rulesets used. */
const STANDARD_KINDS = new Map<string, Kind>([
  ['engine,ui', 'ui'],
  ['tx_rx,wellknown_rx', 'wellKnown'],
  ['discovery', 'discovery'],
  ['pds', 'pds'],
]);

const usual = (id: string, kind: Kind): ChannelImage => ({ id, kind, ...CHANNEL_DEFAULTS[kind] });

export interface ChannelContext {
  ceiling: Ceiling | null;
  /** The pico's own ends of its subscriptions. */
  subscribed: Set<unknown>;
  note: Note;
}

/** In the order of their ids, as pico-engine lists them. */
export function channelsOf(
  db: OldDatabase,
  member: Member,
  { ceiling, subscribed, note }: ChannelContext,
): ChannelImage[] {
  const channels = [usual(member.id, 'self')];
  const taken = new Set<Kind>();
  for (const id of member.ecis) {
    const old = db.map('pico-channel', id) as JsonMap;
    const tags = Array.isArray(old.tags) ? old.tags.map(String) : [];
    if (old.familyChannelPicoID) {
      if (id !== member.id) channels.push(usual(id, tags.includes('parent') ? 'parent' : 'child'));
      continue;
    }
    if (tags.includes('didcomm') && tags.includes('ingress')) {
      note('didcomm', 'DIDComm is not supported, so the channel that received its messages is left out.');
      continue;
    }
    const standard = STANDARD_KINDS.get(tags.toSorted().join());
    const kind = subscribed.has(id) ? 'subscription' : standard && !taken.has(standard) ? standard : 'ordinary';
    taken.add(kind);
    if (kind === 'ui') {
      channels.push(usual(id, kind));
      continue;
    }
    const { eventPolicy = PERMIT_ALL.eventPolicy, queryPolicy = PERMIT_ALL.queryPolicy, mcpPolicy } = old;
    let policies = parseCeiling({ eventPolicy, queryPolicy, mcpPolicy }, `The channel ${id}`);
    const isExempt = kind === 'wellKnown' || kind === 'discovery';
    if (ceiling && !isExempt && exceedsCeiling(policies, ceiling)) {
      policies = trimToCeiling(policies, ceiling);
      const which = `A channel tagged ${JSON.stringify(tags)}`;
      note('channel_trimmed', `${which} allowed more than its pico's ceiling, and is cut down to that.`);
    }
    channels.push({ id, kind, tags, ...policies });
  }
  return channels.sort((a, b) => (a.id < b.id ? -1 : 1));
}
