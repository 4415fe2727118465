// Sending a request, and what came of it.
import type { RehearseOptions } from '../../../engine/api.ts';
import type { ErrorBody } from '../../../errors.ts';
import type { Json } from '../../../json.ts';
import { errorBody } from '../../lib/http.ts';
import { type Output, op } from '../../lib/ops.ts';
import { MAX_STEPS, type Trace } from '../steps.tsx';
import type { HistoryEntry, Request } from './requests.ts';

export type Mode = 'send' | 'dryRun' | 'trace';

export interface Run {
  /** `past` is an entry of the history. */
  mode: Mode | 'past';
  eci: string;
  time: number | string;
  durationMs?: number;
  response?: Partial<Output<'raise_event'>>;
  trace?: Trace;
  /** The value of a query or a console expression. */
  value?: Json;
  error?: ErrorBody;
  /** What a dry run was given for its outside calls. */
  answers?: RehearseOptions['answers'];
  /** The rid whose edits a dry run used in place of its installed source. */
  edited?: string;
}

interface How extends Pick<RehearseOptions, 'answers'> {
  edit?: { rid: string; source: string };
  eci: string;
  mode: Mode;
  follow?: boolean;
}

async function perform(request: Request, { eci, mode, edit, answers, follow }: How): Promise<Partial<Run>> {
  const { kind, rid, label, domain = '', eventName = '', queryName = '', payload } = request;
  if (kind === 'console') return { value: (await op('eval_krl', { eci, rid, expression: label })).result };
  if (kind === 'query') return { value: (await op('query', { eci, rid, name: queryName, args: payload })).result };
  const event = { eci, domain, name: eventName, attrs: payload };
  if (mode === 'send') return { response: await op('raise_event', { ...event, follow }) };
  const source = edit?.source;
  const trace = mode === 'trace' ? await op('trace_event', { ...event, source, answers, limit: MAX_STEPS }) : undefined;
  const response = trace ?? (await op('raise_event', { ...event, dryRun: true, follow, source, answers }));
  const { error, code = '' } = response;
  return {
    response,
    trace,
    answers,
    edited: edit?.rid,
    error: error === undefined ? undefined : { ...response, error, code },
  };
}

/** An event that faulted has an id, and its error also tells what it committed. */
function failure(thrown: unknown): Partial<Run> {
  const error = errorBody(thrown);
  return { error, response: typeof error.eid === 'string' ? (error as Run['response']) : undefined };
}

/** Never rejects: a refusal or a fault is a result like any other. */
export async function run(request: Request, how: How): Promise<Run> {
  const started = performance.now();
  const outcome = await perform(request, how).catch(failure);
  return { mode: how.mode, eci: how.eci, time: Date.now(), durationMs: performance.now() - started, ...outcome };
}

function parseResult(text: string): Json {
  try {
    return JSON.parse(text) as Json;
  } catch {
    // A long result is stored cut short.
    return `${text}…`;
  }
}

export function replay({ eci, time, error, result, eid, ruleOutcomes, kind }: HistoryEntry): Run {
  return {
    mode: 'past',
    eci,
    time,
    error: error === undefined ? undefined : { error, code: 'past' },
    value: result === undefined ? undefined : parseResult(result),
    response: kind === 'event' && error === undefined ? { eid, ruleOutcomes } : undefined,
  };
}
