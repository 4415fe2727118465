// Requests as the pico stores them, and as text to paste elsewhere.
import type { Json, JsonMap } from '../../../json.ts';
import { shellQuote } from '../../lib/format.ts';
import type { RuleOutcome } from '../../lib/ops.ts';
import { isSecret, MASK, maskValues } from '../../lib/secrets.ts';

export interface Request {
  kind: 'event' | 'query' | 'console';
  rid: string;
  /** For the console, the expression. */
  label: string;
  domain?: string;
  eventName?: string;
  queryName?: string;
  exampleName?: string;
  payload?: JsonMap;
}

export interface HistoryEntry extends Request {
  id: string;
  time: string | number;
  eci: string;
  ok: boolean;
  error?: string;
  /** JSON text, which may be cut short. */
  result?: string;
  eid?: string;
  ruleOutcomes?: RuleOutcome[];
}

export interface SavedRequest extends Request {
  id: string;
  name: string;
  savedAt: string | number;
}

function scrubMap(map: JsonMap, mode: 'mask' | 'drop'): JsonMap {
  const kept = Object.entries(map).filter(([key]) => mode === 'mask' || !isSecret(key));
  return Object.fromEntries(kept.map(([key, value]) => [key, isSecret(key) ? MASK : scrub(value, mode)]));
}

function scrub(value: Json, mode: 'mask' | 'drop'): Json {
  if (Array.isArray(value)) return value.map((item) => scrub(item, mode));
  return typeof value === 'object' && value !== null ? scrubMap(value, mode) : value;
}

export const maskSecrets = (payload: JsonMap) => scrubMap(payload, 'mask');
export const dropSecrets = (payload: JsonMap) => scrubMap(payload, 'drop');

function secretsIn(value: Json, inside = false): string[] {
  if (typeof value !== 'object') return inside && value !== '' ? [String(value)] : [];
  return Object.entries(value ?? {}).flatMap(([key, item]) => secretsIn(item, inside || isSecret(key)));
}

/** Masks text made from a request, in which a ruleset may have echoed its secrets under any name. */
export function maskEchoes(text: string, payload: JsonMap): string {
  return maskValues(text, secretsIn(payload));
}

export function maskedJson(value: Json, payload: JsonMap): string {
  return maskEchoes(JSON.stringify(scrub(value, 'mask')), payload);
}

export function asExample(name: string, payload: JsonMap): string {
  // `*/` would end the doc comment; JSON may escape the slash, and so may an example's name.
  return ` * @example ${`${JSON.stringify(name)} ${JSON.stringify(dropSecrets(payload))}`.replaceAll('*/', '*\\/')}`;
}

interface Destination {
  base: string;
  eci: string;
  /** Absent for a request made as the owner, which over HTTP is an operation. */
  channel?: { needsToken?: boolean };
  /** Where the internal token is, if known. */
  home?: string;
}

export function asCurl(request: Request, { base, eci, channel, home }: Destination): string {
  const { kind, rid, domain = '', eventName = '', queryName = '', payload = {} } = request;
  const isEvent = kind === 'event';
  const command = (path: string, body: object, credential?: string) =>
    [
      `curl ${shellQuote(`${base}/${path}`)}`,
      ...(credential ? [`-H "${credential}"`] : []),
      `-H 'Content-Type: application/json'`,
      `-d ${shellQuote(JSON.stringify(body))}`,
    ].join(' \\\n  ');

  if (channel) {
    const parts = isEvent ? ['event', eci, 'none', domain, eventName] : ['query', eci, rid, queryName];
    const path = `sky/${parts.map(encodeURIComponent).join('/')}`;
    return command(path, payload, channel.needsToken ? 'Authorization: Bearer $TOKEN' : undefined);
  }
  const owner = `X-Pico-Internal: ${home ? `$(cat ${shellQuote(`${home}/internal-token`)})` : '$INTERNAL_TOKEN'}`;
  return isEvent
    ? command('api/ops/raise_event', { eci, domain, name: eventName, attrs: payload }, owner)
    : command('api/ops/query', { eci, rid, name: queryName, args: payload }, owner);
}
