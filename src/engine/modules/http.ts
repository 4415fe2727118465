import { PicoError } from '../../errors.ts';
import { isJsonMap, type JsonMap } from '../../json.ts';
import { BUILTIN_SIGNATURES } from '../../krl/builtin-signatures.ts';
import { withoutUnset } from '../../krl/runtime/attributes.ts';
import type { Scope, Value, Work } from '../../krl/runtime/types.ts';
import { getPath, isNull, str, toJson } from '../../krl/values/index.ts';
import { addParcel } from '../delivery/outbox.ts';
import { newId } from '../ids.ts';
import type { OutsideRequest } from '../options.ts';
import { admitPico, isRelaying } from '../run/admission.ts';
import { awaitFetch, beginOutsideCall, ownPath, requireOutside } from '../run/outside.ts';
import type { Turn } from '../run/turn.ts';
import { type Implementation, jsonMap, text } from './arguments.ts';
import { requestFrom, responseValue, withFullLocation } from './http-message.ts';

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
    if (isRelaying(turn) && ownPath(turn.core, url) === undefined) throw noRelay();
    const request = requestFrom(name, url, args);
    if (args.autosend) return sendLater(turn, call, request, args);
    const canned = yield* beginOutsideCall(turn, call, args, url);
    const result = canned
      ? cannedResponse(canned.result)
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

/** A canned answer need give only the fields that matter. */
function cannedResponse(result: Value): JsonMap {
  const ok = responseValue({ status: 200, statusText: 'OK', headers: {}, body: new Uint8Array() }, false);
  return isJsonMap(result) ? { ...ok, ...result } : { ...ok, content: result as JsonMap[string] };
}

function sendLater(turn: Turn, call: string, request: OutsideRequest, args: JsonMap): null {
  const { dryRun } = turn.mode;
  if (!dryRun) requireOutside(turn, call);
  turn.requireWrites(`${call} with autosend`);
  const field = (...path: string[]): Value => getPath(args.autosend, path);
  const event = {
    domain: text(field('domain'), "autosend's domain"),
    name: text(field('name') ?? field('type'), "autosend's name"),
    attrs: jsonMap(turn, field('data', 'attrs') ?? field('attrs'), "autosend's attrs"),
  };
  const admitted = admitPico(turn, text(field('eci'), "autosend's eci"), { kind: 'event', ...event });
  turn.txn.countEffect();
  dryRun?.outsideCalls.push({ call, url: request.url, args, answered: false });
  const reply = { mail: { ...admitted, txnId: newId(), time: turn.now(), event }, parseJson: args.parseJSON === true };
  addParcel(turn, { lane: reply.mail.txnId, title: call, request, reply });
  return null;
}

export const httpModule: Implementation<'http'> = {
  get: method('get'),
  head: method('head'),
  post: method('post'),
  put: method('put'),
  patch: method('patch'),
  delete: method('delete'),
};
