/** Storing, making, changing and deleting channels. */
import { PicoError } from '../../errors.ts';
import type { JsonMap } from '../../json.ts';
import {
  type Ceiling,
  type Channel,
  type ChannelKind,
  exceedsCeiling,
  normalizeTags,
  PERMIT_ALL,
  parseEventPolicy,
  parseMcpPolicy,
  parseQueryPolicy,
  STANDARD_CHANNELS,
  trimToCeiling,
} from '../../policy/index.ts';
import { keys } from '../state/keys.ts';
import type { Reader, Writer } from '../../store/store.ts';
import { Table, WritableTable } from '../../store/table.ts';
import type { ChannelRequest } from '../api.ts';
import type { Core } from '../core.ts';
import { newId } from '../ids.ts';
import type { Turn } from '../run/turn.ts';
import { ceilingOf, type StandardKind, writePico } from '../state/picos.ts';

/** What is left out comes from the kind, so the engine's own channels follow the package when that is upgraded. */
export interface ChannelRecord extends Partial<Ceiling> {
  picoId: string;
  kind: ChannelKind;
  tags?: string[];
  /** The one pico that may use a family channel. */
  user?: string;
}

/** What became of a channel on its own: its last edit, or `deleted`. */
export type ChannelFate = ChannelRecord | 'deleted';

const family = (role: string): Ceiling & { tags: string[] } => ({ tags: ['system', role], ...PERMIT_ALL });

const DEFAULTS: Record<ChannelKind, Ceiling & { tags: string[] }> = {
  ...STANDARD_CHANNELS,
  self: family('self'),
  child: family('child'),
  parent: family('parent'),
  confinedParent: family('parent'),
  ordinary: { tags: [], ...PERMIT_ALL },
  subscription: { tags: [], ...PERMIT_ALL },
};

const expanded = new WeakMap<ChannelRecord, Channel>();

export function readChannel(reader: Reader, eci: string): Channel | undefined {
  const record = reader.read<ChannelRecord>(keys.channel(eci));
  if (!record) return undefined;
  let channel = expanded.get(record);
  if (!channel) {
    const { user, ...stored } = record;
    channel = { id: eci, ...DEFAULTS[record.kind], ...stored, familyChannelPicoID: user ?? null };
    expanded.set(record, channel);
  }
  return channel;
}

/** Oldest first. */
export function channelIds(reader: Reader, picoId: string): string[] {
  return new Table(reader, keys.channels(picoId)).names();
}

export function listChannels(reader: Reader, picoId: string): Channel[] {
  return channelIds(reader, picoId).map((eci) => readChannel(reader, eci) as Channel);
}

export function storeChannel(writer: Writer, eci: string, record: ChannelRecord): void {
  writer.write(keys.channel(eci), record);
  new WritableTable<1>(writer, keys.channels(record.picoId)).set(eci, 1);
}

export function removeChannel(writer: Writer, picoId: string, eci: string): void {
  writer.write(keys.channel(eci), undefined);
  new WritableTable(writer, keys.channels(picoId)).delete(eci);
}

/** The channel as KRL sees it. */
export function channelValue({ id, tags, eventPolicy, queryPolicy, mcpPolicy, familyChannelPicoID }: Channel): JsonMap {
  return {
    id,
    tags,
    eventPolicy,
    queryPolicy,
    familyChannelPicoID,
    ...(mcpPolicy && { mcpPolicy }),
  } as unknown as JsonMap;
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

function requested(turn: Turn, request: ChannelRequest, current?: Channel): Ceiling & { tags: string[] } {
  const policies = {
    eventPolicy: parseEventPolicy(request.eventPolicy ?? current?.eventPolicy),
    queryPolicy: parseQueryPolicy(request.queryPolicy ?? current?.queryPolicy),
    mcpPolicy: parseMcpPolicy(request.mcpPolicy ?? current?.mcpPolicy),
  };
  const tags = normalizeTags(request.tags ?? current?.tags ?? []);
  return { tags, ...underCeiling(policies, ceilingOf(turn.core, turn.pico)) };
}

function add(turn: Turn, eci: string, record: ChannelRecord): Channel {
  turn.txn.countEffect();
  storeChannel(turn.overlay, eci, record);
  announce(turn, eci, 'created');
  return readChannel(turn.overlay, eci) as Channel;
}

function announce(turn: Turn, eci: string, change: 'created' | 'changed' | 'deleted'): void {
  turn.txn.notify({ type: 'channel', meshId: turn.pico.meshId, picoId: turn.picoId, eci, change });
}

export function createChannel(turn: Turn, request: ChannelRequest): Channel {
  const record: ChannelRecord = { picoId: turn.picoId, kind: 'ordinary', ...requested(turn, request) };
  if (request.id === undefined || request.id === null) return add(turn, newId(), record);
  const eci = claimId(turn, request.id);
  // A chosen id may have had an earlier life, whose policies no restore may bring back.
  turn.overlay.write(keys.channelFate(eci), record satisfies ChannelFate);
  return add(turn, eci, record);
}

/** True also while some other transaction is about to commit a channel with this id, or its deletion. */
export function isEciTaken({ scheduler }: Core, own: Reader, eci: string): boolean {
  const key = keys.channel(eci);
  if (own.read(key) !== undefined) return true;
  for (const { metered } of scheduler.running)
    if (metered?.overlay !== own && metered?.overlay.changes.has(key)) return true;
  return false;
}

function claimId(turn: Turn, id: unknown): string {
  if (typeof id !== 'string' || !/^[\w-]{12,200}$/.test(id)) {
    throw new PicoError('invalid', 'bad_channel_id', 'A channel id needs 12 to 200 of the characters A-Z a-z 0-9 _ -.');
  }
  if (isEciTaken(turn.core, turn.overlay, id)) {
    throw new PicoError(
      'conflict',
      'channel_id_taken',
      `The channel id ${id} is in use. Choose another, or leave it out.`,
    );
  }
  return id;
}

export function createSubscriptionChannel(turn: Turn, tags: unknown): Channel {
  const ceiling = ceilingOf(turn.core, turn.pico);
  const policies = ceiling ? trimToCeiling(PERMIT_ALL, ceiling) : {};
  return add(turn, newId(), { picoId: turn.picoId, kind: 'subscription', tags: normalizeTags(tags), ...policies });
}

export function standardChannel(turn: Turn, kind: StandardKind): Channel | undefined {
  const channel = readChannel(turn.overlay, turn.pico.standard[kind]);
  return channel?.kind === kind ? channel : undefined;
}

export function ensureStandardChannel(turn: Turn, kind: StandardKind): Channel {
  const { pico } = turn;
  const existing = standardChannel(turn, kind);
  if (existing) return existing;
  const channel = add(turn, newId(), standardRecord(pico.id, kind, ceilingOf(turn.core, pico)));
  writePico(turn.overlay, { ...pico, standard: { ...pico.standard, [kind]: channel.id } });
  return channel;
}

export function ownChannel(turn: Turn, eci: string): Channel | undefined {
  const channel = readChannel(turn.overlay, eci);
  return channel?.picoId === turn.picoId ? channel : undefined;
}

const isEditable = (channel: Channel): boolean => channel.familyChannelPicoID === null && channel.kind !== 'ui';

function editable(turn: Turn, eci: string): Channel {
  const channel = ownChannel(turn, eci);
  if (!channel)
    throw new PicoError('notFound', 'unknown_eci', `ECI not found: this pico has no channel ${eci.slice(0, 80)}.`);
  if (isEditable(channel)) return channel;
  const what = channel.kind === 'ui' ? "A pico's UI channel" : 'A family channel';
  throw new PicoError(
    'forbidden',
    'channel_fixed',
    `${what} cannot be changed or deleted. It goes when its pico is deleted.`,
  );
}

export function updateChannel(turn: Turn, eci: string, request: ChannelRequest): Channel {
  const current = editable(turn, eci);
  const record: ChannelRecord = { picoId: turn.picoId, kind: current.kind, ...requested(turn, request, current) };
  turn.overlay.write(keys.channel(eci), record);
  turn.overlay.write(keys.channelFate(eci), record satisfies ChannelFate);
  announce(turn, eci, 'changed');
  return readChannel(turn.overlay, eci) as Channel;
}

/** Updates the channel that has exactly these tags, or creates it. */
export function upsertChannel(turn: Turn, request: ChannelRequest): Channel {
  const tagSet = (tags: string[]): string => [...new Set(tags)].sort().join();
  const wanted = tagSet(normalizeTags(request.tags));
  const found = listChannels(turn.overlay, turn.picoId).find(
    (channel) => isEditable(channel) && tagSet(channel.tags) === wanted,
  );
  return found ? updateChannel(turn, found.id, request) : createChannel(turn, request);
}

export function deleteChannel(turn: Turn, eci: string): void {
  editable(turn, eci);
  removeChannel(turn.overlay, turn.picoId, eci);
  // What a pico closes while it is being deleted comes back if the deletion is undone.
  if (!turn.core.reaper.isDoomed(turn.picoId))
    turn.overlay.write(keys.channelFate(eci), 'deleted' satisfies ChannelFate);
  announce(turn, eci, 'deleted');
}
