// The syntax of MQTT routes. A wildcard may have a name, as in `cold/+site/#rest`, which `{site}` then stands for.
import type { JsonMap } from '../json.ts';
import type { MqttBrokerConfig, MqttRouteConfig } from './config.generated.ts';

const PLACEHOLDER = /\{([^{}]*)\}/g;
const LEVEL = /^([+#]([a-z_]\w*)?|[^+#\0]*)$/i;

/** The filter as a broker knows it, without the names. */
export const filterOf = (topic: string): string => topic.replace(/([+#])\w+/g, '$1');

/** The named wildcards. `at` counts levels from 0. */
export function wildcardsIn(topic: string): { name: string; at: number; isRest: boolean }[] {
  return topic
    .split('/')
    .flatMap((level, at) => (/^[+#]./.test(level) ? { name: level.slice(1), at, isRest: level[0] === '#' } : []));
}

export function fillIn(template: string, parts: Record<string, string>, escape = (part: string) => part): string {
  return template.replace(PLACEHOLDER, (_, name: string) => escape(parts[name] ?? ''));
}

function filterFormat(topic: string): string | undefined {
  const levels = topic.split('/');
  const isSound = levels.every((level, i) => LEVEL.test(level) && (level[0] !== '#' || i === levels.length - 1));
  if (topic.startsWith('$share/')) return 'a topic filter that is not shared';
  return isSound
    ? undefined
    : 'a topic filter like "cold/+site/#", with each wildcard a whole level and # only at the end';
}

function urlFormat(text: string): string | undefined {
  const url = URL.parse(text);
  const isSound = url && /^(mqtts?|wss?):$/.test(url.protocol) && url.hostname !== '' && url.username === '';
  return isSound ? undefined : 'a URL like "mqtts://broker.example:8883", with no user name';
}

const like = (pattern: RegExp, form: string) => (text: string) => (pattern.test(text) ? undefined : form);

/** By config key: what its text must be, if it is not that. */
export const MQTT_FORMATS = {
  'mqtt.brokers.*.url': urlFormat,
  'mqtt.brokers.*.responseTopics': (text: string) =>
    text === filterOf(text) ? filterFormat(text) : 'a plain topic filter',
  'mqtt.brokers.*.errorTopic': like(/^[^$+#][^+#]*$/, 'a topic with no wildcard'),
  'mqtt.brokers.*.routes.topic': filterFormat,
  'mqtt.brokers.*.routes.event': like(/^[^:]+:[^:]+$/, 'an event like "freezer:reading"'),
  'mqtt.brokers.*.routes.query': like(/^[^/]+\/[^/]+$/, 'a query like "cold.freezer/status"'),
};

export function routeProblem(entry: JsonMap): string | false {
  const { topic, pico = '', channel = '', event = '', query = '' } = entry as Partial<MqttRouteConfig>;
  if (typeof topic !== 'string') return false;
  if (event && query) return 'has both an "event" and a "query". Give each a route of its own';
  if (String(channel).includes('{'))
    return 'has a wildcard in its "channel". Put it in "pico", and name the channel by its tag';
  const names = wildcardsIn(topic).map(({ name }) => name);
  const twice = names.find((name, i) => names.indexOf(name) !== i);
  if (twice) return `names two wildcards "${twice}"`;
  const unknown = [...`${pico} ${event} ${query}`.matchAll(PLACEHOLDER)].find(([, name = '']) => !names.includes(name));
  return unknown ? `uses ${unknown[0]}, but its topic has no wildcard +${unknown[1]}` : false;
}

function overlap([a, ...restOfA]: string[], [b, ...restOfB]: string[]): boolean {
  if (a === '#' || b === '#') return true;
  if (a === undefined || b === undefined) return a === b;
  return (a === b || a === '+' || b === '+') && overlap(restOfA, restOfB);
}

/** A broker may send a message once for each filter that covers it, so overlapping routes would count it twice. */
export function brokerProblem(entry: JsonMap): string | false {
  const { routes, username, passwordEnv } = entry as Partial<MqttBrokerConfig>;
  if (passwordEnv !== undefined && username === undefined) return 'has a "passwordEnv", so it needs a "username"';
  const topics = (Array.isArray(routes) ? routes : [])
    .map((route) => route?.topic)
    .filter((each) => typeof each === 'string');
  const levelsOf = (topic: string) => filterOf(topic).split('/');
  for (const [i, topic] of topics.entries()) {
    const other = topics.slice(0, i).find((earlier) => overlap(levelsOf(earlier), levelsOf(topic)));
    if (other !== undefined) return `has routes that overlap, "${other}" and "${topic}". Give each topic one route`;
  }
  return false;
}
