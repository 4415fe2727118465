/** Reading and writing channels' records. */
import { PicoError } from '../../errors.ts';
import type { JsonMap } from '../../json.ts';
import {
  type Ceiling,
  type Channel,
  type ChannelKind,
  type ChannelSwitches,
  exceedsCeiling,
  PERMIT_ALL,
  STANDARD_CHANNELS,
  trimToCeiling,
} from '../../policy/index.ts';
import { fetchingAhead } from '../../store/loading.ts';
import type { Reader, Writer } from '../../store/store.ts';
import { Table, WritableTable } from '../../store/table.ts';
import type { ChannelRecord, StandardKind } from './documents.ts';
import { keys } from './keys.ts';

const family = (role: string): Ceiling & { tags: string[] } => ({ tags: ['system', role], ...PERMIT_ALL });

/** What a channel of each kind has unless its record says otherwise. */
export const CHANNEL_DEFAULTS: Record<ChannelKind, Ceiling & { tags: string[] }> = {
  ...STANDARD_CHANNELS,
  self: family('self'),
  child: family('child'),
  parent: family('parent'),
  confinedParent: family('parent'),
  ordinary: { tags: [], ...PERMIT_ALL },
  subscription: { tags: [], ...PERMIT_ALL },
};

/** A WeakMap grows and is swept in one step, which takes long after a walk of a large mesh. So it begins anew at this many. */
const MAX_EXPANDED = 30_000;
let expanded = new WeakMap<ChannelRecord, Channel>();
let expansions = 0;

export function readChannel(reader: Reader, eci: string): Channel | undefined {
  const record = reader.read(keys.channel(eci));
  if (!record) return undefined;
  let channel = expanded.get(record);
  if (!channel) {
    const { user, ...stored } = record;
    channel = { id: eci, ...CHANNEL_DEFAULTS[record.kind], ...stored, familyChannelPicoID: user ?? null };
    if (++expansions % MAX_EXPANDED === 0) expanded = new WeakMap();
    expanded.set(record, channel);
  }
  return channel;
}

/** Oldest first, read as they are asked for. */
export function* channelsOf(reader: Reader, picoId: string): Generator<Channel> {
  for (const eci of channelIds(reader, picoId)) {
    const channel = readChannel(reader, eci);
    if (channel) yield channel;
  }
}

/** For someone who will read their records. */
export function channelIds(reader: Reader, picoId: string): Iterable<string> {
  return fetchingAhead(reader, new Table(reader, keys.channels(picoId)).keys(), keys.channel);
}

export function storeChannel(writer: Writer, eci: string, record: ChannelRecord, isNew = false): void {
  writer.write(keys.channel(eci), record);
  new WritableTable(writer, keys.channels(record.picoId)).set(eci, 1, isNew);
}

export function removeChannel(writer: Writer, picoId: string, eci: string): void {
  writer.write(keys.channel(eci), undefined);
  new WritableTable(writer, keys.channels(picoId)).delete(eci);
}

/** Only those that are on, so that a channel without any keeps the shape that it has in pico-engine. */
export function switchesOf({ requireToken, strict }: ChannelSwitches): ChannelSwitches {
  return { ...(requireToken && { requireToken }), ...(strict && { strict }) };
}

/** The channel as KRL sees it. */
export function channelValue(channel: Channel): JsonMap {
  const { id, tags, eventPolicy, queryPolicy, mcpPolicy, familyChannelPicoID } = channel;
  const policies = { eventPolicy, queryPolicy, familyChannelPicoID, ...(mcpPolicy && { mcpPolicy }) };
  return { id, tags, ...policies, ...switchesOf(channel) } as unknown as JsonMap;
}

export function unknownEci(eci: string): PicoError {
  const message = eci.startsWith('did:')
    ? 'DIDs and DIDComm are not supported. Use the ECI of a channel.'
    : `ECI not found: no channel has the id ${JSON.stringify(eci.slice(0, 80))}. It is mistyped, or the channel was deleted.`;
  return new PicoError('notFound', 'unknown_eci', message);
}

/** The other standard channels are exempt from a ceiling: none of them gives a caller any of the pico's data. */
export function standardRecord(picoId: string, kind: StandardKind, ceiling: Ceiling | null): ChannelRecord {
  return { picoId, kind, ...(kind === 'pds' && ceiling ? trimToCeiling(STANDARD_CHANNELS.pds, ceiling) : {}) };
}

/** Refuses policies wider than the ceiling. Without an `mcpPolicy` of their own they take the ceiling's. */
export function underCeiling(
  policies: Ceiling,
  ceiling: Ceiling | null,
  what: 'channel' | 'child' = 'channel',
): Ceiling {
  const excess = ceiling && exceedsCeiling(policies, ceiling, what);
  if (excess) throw new PicoError('forbidden', 'exceeds_ceiling', excess.sentence, { example: excess.example });
  const { eventPolicy, queryPolicy, mcpPolicy = ceiling?.mcpPolicy } = policies;
  return { eventPolicy, queryPolicy, ...(mcpPolicy && { mcpPolicy }) };
}
