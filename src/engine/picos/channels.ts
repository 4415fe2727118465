/** Making, changing and deleting a pico's channels, in its own turn. */
import { PicoError } from '../../errors.ts';
import {
  type Channel,
  type ChannelSwitches,
  normalizeTags,
  PERMIT_ALL,
  parseEventPolicy,
  parseMcpPolicy,
  parseQueryPolicy,
  trimToCeiling,
} from '../../policy/index.ts';
import type { ChannelRequest } from '../api.ts';
import { newId } from '../ids.ts';
import type { Turn } from '../run/turn.ts';
import {
  channelsOf,
  readChannel,
  removeChannel,
  standardRecord,
  storeChannel,
  switchesOf,
  underCeiling,
} from '../state/channels.ts';
import type { ChannelRecord, StandardKind } from '../state/documents.ts';
import { keys } from '../state/keys.ts';
import { writePico } from '../state/picos.ts';

function requested(turn: Turn, request: ChannelRequest, current?: Channel): Omit<ChannelRecord, 'picoId' | 'kind'> {
  const policies = {
    eventPolicy: parseEventPolicy(request.eventPolicy ?? current?.eventPolicy),
    queryPolicy: parseQueryPolicy(request.queryPolicy ?? current?.queryPolicy),
    mcpPolicy: parseMcpPolicy(request.mcpPolicy ?? current?.mcpPolicy),
  };
  const tags = normalizeTags(request.tags ?? current?.tags ?? []);
  const switches = switchesOf({
    requireToken: parseSwitch('requireToken', request.requireToken ?? current?.requireToken),
    strict: parseSwitch('strict', request.strict ?? current?.strict),
  });
  return { tags, ...underCeiling(policies, turn.ceiling), ...switches };
}

function parseSwitch(name: keyof ChannelSwitches, given: unknown): boolean {
  if (given === undefined || typeof given === 'boolean') return given === true;
  throw new PicoError('invalid', 'bad_value', `A channel's ${name} must be true or false.`);
}

function add(turn: Turn, eci: string, record: ChannelRecord): Channel {
  turn.txn.countEffect();
  storeChannel(turn.commit, eci, record, true);
  announce(turn, eci, 'created');
  return readChannel(turn.commit, eci) as Channel;
}

function announce(turn: Turn, eci: string, change: 'created' | 'changed' | 'deleted'): void {
  turn.commit.notify({ type: 'channel', meshId: turn.pico.meshId, picoId: turn.picoId, eci, change });
}

export function createChannel(turn: Turn, request: ChannelRequest): Channel {
  const record: ChannelRecord = { picoId: turn.picoId, kind: 'ordinary', ...requested(turn, request) };
  if (request.id === undefined || request.id === null) return add(turn, newId(), record);
  const eci = claimId(turn, request.id);
  // A deleted channel may have had this id. Noting the new one keeps a restore from bringing back the old policies.
  turn.commit.write(keys.channelEdit(eci), record);
  return add(turn, eci, record);
}

function claimId(turn: Turn, id: unknown): string {
  if (typeof id !== 'string' || !/^[\w-]{12,200}$/.test(id)) {
    throw new PicoError('invalid', 'bad_channel_id', 'A channel id needs 12 to 200 of the characters A-Z a-z 0-9 _ -.');
  }
  if (!turn.commit.reserve(keys.channel(id))) {
    throw new PicoError(
      'conflict',
      'channel_id_taken',
      `The channel id ${id} is in use. Choose another, or leave it out.`,
    );
  }
  return id;
}

export function createSubscriptionChannel(turn: Turn, tags: unknown): Channel {
  const { ceiling } = turn;
  const policies = ceiling ? trimToCeiling(PERMIT_ALL, ceiling) : {};
  return add(turn, newId(), { picoId: turn.picoId, kind: 'subscription', tags: normalizeTags(tags), ...policies });
}

export function standardChannel(turn: Turn, kind: StandardKind): Channel | undefined {
  const channel = readChannel(turn.commit, turn.pico.standard[kind]);
  return channel?.kind === kind ? channel : undefined;
}

export function ensureStandardChannel(turn: Turn, kind: StandardKind): Channel {
  const { pico } = turn;
  const existing = standardChannel(turn, kind);
  if (existing) return existing;
  const channel = add(turn, newId(), standardRecord(pico.id, kind, turn.ceiling));
  writePico(turn.commit, { ...pico, standard: { ...pico.standard, [kind]: channel.id } });
  return channel;
}

export function ownChannel(turn: Turn, eci: string): Channel | undefined {
  const channel = readChannel(turn.commit, eci);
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
  turn.commit.write(keys.channel(eci), record);
  turn.commit.write(keys.channelEdit(eci), record);
  announce(turn, eci, 'changed');
  return readChannel(turn.commit, eci) as Channel;
}

/** Updates the channel that has exactly these tags, or creates it. */
export function upsertChannel(turn: Turn, request: ChannelRequest): Channel {
  const tagSet = (tags: string[]): string => [...new Set(tags)].sort().join();
  const wanted = tagSet(normalizeTags(request.tags));
  const found = [...channelsOf(turn.commit, turn.picoId)].find(
    (channel) => isEditable(channel) && tagSet(channel.tags) === wanted,
  );
  return found ? updateChannel(turn, found.id, request) : createChannel(turn, request);
}

export function deleteChannel(turn: Turn, eci: string): void {
  editable(turn, eci);
  removeChannel(turn.commit, turn.picoId, eci);
  // What a pico closes while it is being deleted comes back if the deletion is undone.
  if (!turn.isDeleted) turn.commit.write(keys.channelEdit(eci), 'deleted');
  announce(turn, eci, 'deleted');
}
