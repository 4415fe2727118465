import { PicoError } from '../../errors.ts';
import type { JsonMap } from '../../json.ts';
import { BUILTIN_SIGNATURES } from '../../krl/builtin-signatures.ts';
import { withoutUnset } from '../../krl/runtime/attributes.ts';
import type { Scope, Value, Work } from '../../krl/runtime/types.ts';
import { getPath, isNull, str, toJson, valueError } from '../../krl/values/index.ts';
import { httpTask } from '../background/http-tasks.ts';
import { newId } from '../ids.ts';
import type { OutsideRequest } from '../options.ts';
import { addTask, awaitFetch, beginOutsideCall, requireOutside } from '../run/outside.ts';
import { callOf } from '../run/specs.ts';
import type { Turn } from '../run/turn.ts';
import type { Mail } from '../state/documents.ts';
import { type Implementation, jsonMap, text } from './arguments.ts';
import { cannedValue } from '../net/canned.ts';
import { requestFrom, responseValue, withFullLocation } from '../net/http-message.ts';

function method(name: keyof typeof BUILTIN_SIGNATURES.http) {
  const call = `http:${name}`;
  const { params } = BUILTIN_SIGNATURES.http[name];
  return function* (turn: Turn, _scope: Scope, ...values: Value[]): Work<Value> {
    const args: JsonMap = {};
    for (const [i, param] of params.entries()) {
      const value = param === 'qs' || param === 'form' ? withoutUnset(values[i]) : values[i];
      if (!isNull(value)) args[param] = toJson(turn.meter, value);
    }
    const url = text(args.url, `${call}'s url`);
    const { admission, network } = turn.runtime;
    if (admission.isRelaying(turn) && network.ownPath(url) === undefined) throw noRelay();
    const request = requestFrom(name, url, args);
    if (args.autosend || args.retry) return sendLater(turn, call, request, args);
    const canned = yield* beginOutsideCall(turn, call, args, url);
    const result = canned
      ? cannedValue(canned.result, args.parseJSON === true)
      : responseValue(withFullLocation(yield* fetchOrFail(turn, call, request), request), args.parseJSON === true);
    if (args.autoraise && typeof turn.subject === 'object')
      turn.raise({ domain: 'http', name, attrs: { ...result, label: str(args.autoraise) } });
    return result;
  };
}

const noRelay = (): PicoError =>
  new PicoError(
    'forbidden',
    'policy_denied',
    'Not allowed by channel policy: wrangler asks another host only for a caller who may install rulesets. Ask that host yourself.',
  );

/** The failure is this ruleset's fault, and must not pass for the engine refusing its caller. */
function* fetchOrFail(turn: Turn, call: string, request: OutsideRequest): ReturnType<typeof awaitFetch> {
  try {
    return yield* awaitFetch(turn, request);
  } catch (error) {
    if (!(error instanceof PicoError)) throw error;
    throw new PicoError('failed', error.code, `${call} failed. ${error.message}`, error.details);
  }
}

/** The request becomes a task. With `retry` its id is given, which is also its `Idempotency-Key`. */
function sendLater(turn: Turn, call: string, request: OutsideRequest, args: JsonMap): string | null {
  const { dryRun } = turn.mode;
  const retry = Boolean(args.retry);
  if (!dryRun) requireOutside(turn, call);
  turn.requireWrites(`${call} with ${retry ? 'retry' : 'autosend'}`);
  if (retry && args.autoraise) {
    throw valueError(`${call} with retry ends after this event does, so it cannot autoraise. Use autosend.`);
  }
  const reply = args.autosend ? replyFor(turn, args.autosend) : undefined;
  const task = httpTask('http', { request, parseJson: args.parseJSON === true });
  dryRun?.outsideCalls.push({ call, url: request.url, args, answered: false });
  const id = addTask(turn, { ...task, title: `${call} to ${task.group}`, retry, reply });
  return retry ? id : null;
}

export function replyFor(turn: Turn, autosend: Value): Mail {
  const field = (...path: string[]): Value => getPath(autosend, path);
  const event = {
    domain: text(field('domain'), "autosend's domain"),
    name: text(field('name') ?? field('type'), "autosend's name"),
    attrs: jsonMap(turn, field('data', 'attrs') ?? field('attrs'), "autosend's attrs"),
  };
  const admitted = turn.runtime.admission.admitPico(turn, text(field('eci'), "autosend's eci"), callOf(event));
  return { ...admitted, txnId: newId(), time: turn.now(), event };
}

export const httpModule: Implementation<'http'> = {
  get: method('get'),
  head: method('head'),
  post: method('post'),
  put: method('put'),
  patch: method('patch'),
  delete: method('delete'),
};
