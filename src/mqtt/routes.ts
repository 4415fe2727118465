// Where a message from an outside broker goes: to which channel, as which call, and with which parts of its topic.
import type { MqttRouteConfig } from '../config/config.generated.ts';
import { fillIn, filterOf, wildcardsIn } from '../config/mqtt.ts';
import type { Engine } from '../engine/api.ts';
import { PicoError } from '../errors.ts';
import { type Call, normalizeTags } from '../policy/index.ts';
import { escapeName, findPico } from '../tools/paths.ts';
import { badTopic, callIn, covers } from './topics.ts';

export interface Routed {
  eci: string;
  call: Call;
  /** What the named wildcards stood for. */
  parts: Record<string, string>;
}

function callOf({ event, query }: MqttRouteConfig, levels: string[], parts: Routed['parts']): Call {
  const filled = (texts: string[]) => texts.map((text) => fillIn(text, parts));
  const call = event
    ? callIn(filled(event.split(':')))
    : query
      ? callIn(['query', ...filled(query.split('/'))])
      : callIn(levels.slice(levels.at(-3) === 'query' ? -3 : -2));
  if (call) return call;
  throw badTopic(
    'The topic names no call. End it in <domain>/<name> or query/<rid>/<name>, or give its route an event.',
  );
}

async function channelOf(engine: Engine, { pico, channel }: MqttRouteConfig, parts: Routed['parts']): Promise<string> {
  if (pico === undefined) return channel;
  // An empty level would drop out of the path, and name the pico above.
  const path = fillIn(pico, parts, (part) =>
    part
      .split('/')
      .map((name) => escapeName(name) || '%2F')
      .join('/'),
  );
  const { id } = await findPico({ engine, tops: [engine.roots()[0]?.id ?? ''], shows: () => true }, path);
  const [tag = ''] = normalizeTags([channel]);
  for (const each of engine.eachChannel(id)) if (each.tags.includes(tag)) return each.id;
  throw new PicoError('notFound', 'unknown_eci', `The pico ${path} has no channel with the tag "${tag}".`);
}

export async function route(engine: Engine, routes: MqttRouteConfig[], topic: string): Promise<Routed> {
  const found = routes.find((each) => covers(filterOf(each.topic), topic));
  if (!found) throw badTopic('No route in the config has this topic.');
  const levels = topic.split('/');
  const parts = Object.fromEntries(
    wildcardsIn(found.topic).map(({ name, at, isRest }) => [
      name,
      levels.slice(at, isRest ? undefined : at + 1).join('/'),
    ]),
  );
  return { call: callOf(found, levels, parts), parts, eci: await channelOf(engine, found, parts) };
}
