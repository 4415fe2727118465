// Topics, and the calls that they name.
import { PicoError } from '../errors.ts';
import type { Call } from '../policy/index.ts';

/** Whether a subscription's filter covers the topic. A wildcard at the start does not cover `$` (MQTT-4.7.2-1). */
export function covers(filter: string, topic: string): boolean {
  if (filter === topic) return true;
  if (topic.startsWith('$') && /^[+#]/.test(filter)) return false;
  const [wanted, levels] = [filter.split('/'), topic.split('/')];
  for (const [i, level] of wanted.entries()) {
    if (level === '#') return true;
    if (i >= levels.length || (level !== '+' && level !== levels[i])) return false;
  }
  return wanted.length === levels.length;
}

export const queryTopic = ({ rid, name }: { rid: string; name: string }): string => `query/${rid}/${name}`;

/** Reads the levels of `<domain>/<name>` or `query/<rid>/<name>`. */
export function callIn(levels: string[]): Call | undefined {
  const [first = '', second = '', third = ''] = levels;
  if (levels.includes('')) return undefined;
  if (levels.length === 2) return { kind: 'event', domain: first, name: second };
  return levels.length === 3 && first === 'query' ? { kind: 'query', rid: second, name: third } : undefined;
}

export const badTopic = (advice: string): PicoError => new PicoError('invalid', 'invalid_topic', advice);
