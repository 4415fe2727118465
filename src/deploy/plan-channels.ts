// How a pico's channels differ from those that a manifest wants.
import { isDeepStrictEqual } from 'node:util';
import type { ChannelRequest, Engine } from '../engine/api.ts';
import { PicoError } from '../errors.ts';
import { type Ceiling, type Channel, exceedsCeiling, normalizeTags, PERMIT_ALL } from '../policy/index.ts';
import type { WantedChannel } from './expand.ts';
import type { Made } from './ledger.ts';

const SETTINGS = ['tags', 'eventPolicy', 'queryPolicy', 'mcpPolicy', 'requireToken', 'strict'] as const;

export interface ChannelStep {
  wanted: WantedChannel;
  live?: Channel;
  request: ChannelRequest;
  /** The settings that change on a live channel. */
  differs: string[];
}

/** What follows a # only tells apart channels with one tag. */
export const tagOfName = (name: string): string[] => normalizeTags([name.replace(/#\d+$/, '')].filter(Boolean));

export const tagsOf = ({ name, tags = [] }: WantedChannel): string[] => [
  ...new Set([...tagOfName(name), ...normalizeTags(tags)]),
];

/** Each wanted channel's live one: the one that was made for it, or has its id, or else has its name as first tag. */
export function matchChannels(wanted: WantedChannel[], channels: Channel[], made: Made): Map<WantedChannel, Channel> {
  const free = new Set(channels.filter(({ kind }) => kind === 'ordinary'));
  const found = new Map<WantedChannel, Channel>();
  const isMadeForAnother = ({ id }: Channel) => Object.values(made.channels ?? {}).includes(id);
  const tests: ((each: WantedChannel, channel: Channel) => boolean)[] = [
    (each, { id }) => id === each.id,
    (each, { id }) => id === made.channels?.[each.name],
    (each, channel) => !isMadeForAnother(channel) && isDeepStrictEqual(channel.tags, tagsOf(each)),
    (each, channel) => !isMadeForAnother(channel) && channel.tags[0] === tagOfName(each.name)[0],
  ];
  for (const test of tests) {
    for (const each of wanted.filter((one) => !found.has(one))) {
      const channel = [...free].find((candidate) => test(each, candidate));
      if (channel && free.delete(channel)) found.set(each, channel);
    }
  }
  return found;
}

function checkId(engine: Engine, { id }: WantedChannel, live: Channel | undefined, ids: Set<string>): void {
  const refuse = (message: string) => new PicoError('invalid', 'bad_channel_id', message);
  if (id === undefined) return;
  if (!/^[\w-]{12,200}$/.test(id)) throw refuse('A channel id needs 12 to 200 of the characters A-Z a-z 0-9 _ -.');
  if (ids.has(id)) throw refuse(`Two channels would have the id ${id}. Put {n} in it, or leave it out.`);
  ids.add(id);
  if (live && live.id !== id) throw refuse("This channel has another id, and a channel's id cannot change. Rename it.");
  if (!live && engine.channel(id)) throw refuse(`The channel id ${id} is in use. Choose another, or leave it out.`);
}

/** A setting that is left out stays as it is. `ids` collects the chosen ids of the whole manifest. */
export function channelStep(
  engine: Engine,
  wanted: WantedChannel,
  live: Channel | undefined,
  { ceiling, ids }: { ceiling: Ceiling | null; ids: Set<string> },
): ChannelStep {
  checkId(engine, wanted, live, ids);
  const { id, requireToken, strict, mcpPolicy } = wanted;
  const { eventPolicy, queryPolicy } = live ?? ceiling ?? PERMIT_ALL;
  const policies = { eventPolicy: wanted.eventPolicy ?? eventPolicy, queryPolicy: wanted.queryPolicy ?? queryPolicy };
  const excess = ceiling && exceedsCeiling({ ...policies, mcpPolicy }, ceiling);
  if (excess) throw new PicoError('forbidden', 'exceeds_ceiling', excess.sentence);
  const tags = live && !wanted.tags && live.tags[0] === tagOfName(wanted.name)[0] ? live.tags : tagsOf(wanted);
  const settings = { tags, ...policies, mcpPolicy, requireToken, strict };
  const present: Record<string, unknown> = { ...live };
  const differs = SETTINGS.filter(
    (key) => settings[key] !== undefined && !isDeepStrictEqual(settings[key], present[key] ?? false),
  );
  return { wanted, live, request: live ? settings : { ...settings, id }, differs };
}
