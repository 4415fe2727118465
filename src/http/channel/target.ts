import { PicoError } from '../../errors.ts';
import { Cache } from '../../store/cache.ts';

/** What a channel route's path asks for. With both an event and a query, the query runs right after the event. */
export interface Target {
  eci: string;
  /** `queue` answers at once, `wait` when the event has run, and `sky` also honours `_cookie` and `_redirect`. */
  event?: { domain: string; name: string; mode: 'queue' | 'wait' | 'sky'; eid?: string };
  /** The events are in the body. */
  isBatch?: true;
  query?: { rid: string; name: string; suffix?: string };
}

function decodePart(part: string): string {
  try {
    return decodeURIComponent(part);
  } catch {
    throw new PicoError('invalid', 'invalid_path', 'The path has a % that starts no UTF-8 escape. Write a % as %25.');
  }
}

function queryOf(rid: string, name: string): Target['query'] {
  const dot = name.indexOf('.');
  return dot < 0 ? { rid, name } : { rid, name: name.slice(0, dot), suffix: name.slice(dot + 1) };
}

/** Callers repeat their paths, and names that were looked up before are quicker to look up again. */
const recent = new Cache<Target>(200_000);

/** Reads a path under `/c/` or `/sky/`. The result is shared, so nobody may change it. */
export function parseTarget(path: string): Target | undefined {
  const known = recent.get(path);
  if (known) return known;
  const target = targetOf(path);
  if (target) recent.set(path, target, path.length);
  return target;
}

function targetOf(path: string): Target | undefined {
  let parts = path.slice(1, path.endsWith('/') ? -1 : undefined).split('/');
  if (parts.includes('')) return undefined;
  if (path.includes('%')) parts = parts.map(decodePart);
  const { length } = parts;

  if (parts[0] === 'sky') {
    const kind = parts[1];
    const eci = parts[2]!;
    if (kind === 'event' && length === 6) {
      return { eci, event: { domain: parts[4]!, name: parts[5]!, mode: 'sky', eid: parts[3] } };
    }
    const isQuery = (kind === 'cloud' || kind === 'query') && length === 5;
    return isQuery ? { eci, query: queryOf(parts[3]!, parts[4]!) } : undefined;
  }

  const eci = parts[1]!;
  const kind = parts[2];
  if (kind === 'query' && length === 5) return { eci, query: queryOf(parts[3]!, parts[4]!) };
  if (kind === 'events' && length === 3) return { eci, isBatch: true };
  if (kind !== 'event' && kind !== 'event-wait') return undefined;
  const event = { domain: parts[3]!, name: parts[4]!, mode: kind === 'event' ? 'queue' : 'wait' } as const;
  if (length === 5) return { eci, event };
  const thenQuery = kind === 'event' && length === 8 && parts[5] === 'query';
  return thenQuery ? { eci, event, query: queryOf(parts[6]!, parts[7]!) } : undefined;
}
