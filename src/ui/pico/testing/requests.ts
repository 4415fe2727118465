// Requests as the pico stores them, and as text to paste elsewhere.
import type { Json, JsonMap } from '../../../json.ts';
import { isSecretName, MASK, Masker } from '../../../masking.ts';
import { shellQuote } from '../../lib/format.ts';
import type { RuleOutcome } from '../../lib/ops.ts';
import { maskAssignments, namesSecret } from '../../lib/secrets.ts';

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

/** Leaves out the attributes with a well-known secret name or one of `declared`, at any depth. */
export function dropSecrets(payload: JsonMap, declared: string[] = []): JsonMap {
  const without = (value: Json): Json => {
    if (Array.isArray(value)) return value.map(without);
    return typeof value === 'object' && value !== null ? dropSecrets(value, declared) : value;
  };
  const kept = Object.entries(payload).filter(([key]) => !isSecretName(key) && !declared.includes(key));
  return Object.fromEntries(kept.map(([key, value]) => [key, without(value)]));
}

type Exchange = Pick<HistoryEntry, 'label' | 'payload' | 'error' | 'result'>;

/** What the history keeps of a request and its answer, in which a ruleset may have echoed a secret under any name. */
export function maskExchange(
  { kind, label, payload }: Request,
  { result, error }: { result?: Json; error?: string },
  declared: string[] = [],
): Exchange {
  const masker = new Masker().declare(declared).learn(payload);
  const givesSecret = kind !== 'event' && namesSecret(label, kind === 'console' ? declared : []);
  return {
    label: masker.text(maskAssignments(label)),
    payload: payload && masker.map(payload),
    error: error && masker.text(error),
    result: result === undefined ? undefined : JSON.stringify(givesSecret ? MASK : masker.json(result)),
  };
}

export function asExample(name: string, payload: JsonMap, declared?: string[]): string {
  const example = `${JSON.stringify(name)} ${JSON.stringify(dropSecrets(payload, declared))}`;
  // `*/` would end the doc comment; JSON may escape the slash, and so may an example's name.
  return ` * @example ${example.replaceAll('*/', '*\\/')}`;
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
