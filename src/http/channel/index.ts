// `/c/*` and `/sky/*`, on bare node:http: Express would cost more than the call itself.
import type { IncomingMessage, ServerResponse } from 'node:http';
import type { Access } from '../../auth/api.ts';
import type { Caller, Engine, EventCall } from '../../engine/api.ts';
import { callOf } from '../../engine/run/specs.ts';
import { PicoError } from '../../errors.ts';
import type { Json, JsonMap } from '../../json.ts';
import { CONSOLE_QUERY } from '../../policy/standard.ts';
import { othersToArrive } from '../../time-slices.ts';
import { checkAgainstSchema, checkIfStrict } from '../../tools/strict.ts';
import { hasBody } from '../body.ts';
import { type HttpContext, unknownRoute } from '../context.ts';
import { admit, bringsToken, channelOf, tokenCaller } from './admit.ts';
import { answerError, answerEvent, answerJson, answerPreflight, answerQuery } from './answer.ts';
import { attributesOf, bodyKind } from './attributes.ts';
import { runBatch } from './batch.ts';
import { parseTarget, type Target } from './target.ts';

const SHAPES =
  'An event goes to /c/<eci>/event-wait/<domain>/<name> or /sky/event/<eci>/<eid>/<domain>/<name>, ' +
  'many to /c/<eci>/events, and a query to /c/<eci>/query/<rid>/<name> or /sky/query/<eci>/<rid>/<name>.';

/** A channel's own documents, such as `/c/<eci>/llms.txt`, and its approvals are served by Express. */
const DOCUMENT = /^\/c\/[^/]+\/([\w-]+\.\w+(\?|$)|approvals\/)/;

export function isChannelCall(url: string): boolean {
  return url.startsWith('/sky/') || (url.startsWith('/c/') && !DOCUMENT.test(url));
}

function record({ auth }: HttpContext, grantId: string, { eci, event, query }: Target, error?: string): void {
  if (event) auth.recordCall(grantId, { eci, kind: 'event', name: `${event.domain}:${event.name}`, error });
  if (query) auth.recordCall(grantId, { eci, kind: 'query', name: `${query.rid}/${query.name}`, error });
}

function withEid(attrs: JsonMap, eid: string | undefined): JsonMap {
  if (eid !== undefined && eid !== 'none') attrs.__eid ??= eid;
  return attrs;
}

/** Gives the event's id. One that may be held is waited for, since only then can its caller be told so. */
async function queueEvent(engine: Engine, event: EventCall, caller: Caller): Promise<Json> {
  if (caller.kind === 'owner' || !engine.mayHold(event)) return engine.post(event, caller);
  const { eid, held } = (await engine.run(event, caller)).report;
  return held === undefined ? eid : { held };
}

/** Answers every request, and never rejects. */
export async function serveChannel(context: HttpContext, request: IncomingMessage, response: ServerResponse) {
  if (request.method === 'OPTIONS') return answerPreflight(response);
  const { engine, auth, bodies } = context;
  const { url = '', headers } = request;
  const mark = url.indexOf('?');
  let target: Target | undefined;
  let grantId: string | undefined;
  let errorCode: string | undefined;
  try {
    target = parseTarget(mark < 0 ? url : url.slice(0, mark));
    if (!target) throw unknownRoute('channel', SHAPES);
    const { eci, event, query, isBatch } = target;

    await othersToArrive();
    // The body comes first, so that a slow upload cannot outlast a revocation.
    const isRead = hasBody(request) && bodyKind(headers['content-type']);
    const body = isRead ? (bodies.arrivedText(request) ?? (await bodies.text(request))) : '';
    const channel = channelOf(context, eci);
    let caller = admit(context, request, channel, query?.name === CONSOLE_QUERY);
    let access: Access | undefined;
    if (!caller || bringsToken(context, request, channel)) {
      const presented = await auth.bearer.identify(headers, channel, 'sky');
      ({ access } = presented);
      grantId = access.grantId;
      caller = tokenCaller(context, request, channel, presented, caller);
      if (event || isBatch) auth.requireScope(access, 'mesh:act', channel, 'sky');
      if (query) auth.requireScope(access, 'mesh:read', channel, 'sky');
    }
    const idempotency = headers['idempotency-key'] as string | undefined;
    if (idempotency !== undefined) caller = { ...caller, idempotency };
    if (isBatch) {
      const admitOne = () => access && auth.requireScope(access, 'mesh:act', channel, 'sky');
      return answerJson(response, await runBatch(context, request, { channel, caller, body, admit: admitOne }));
    }
    const parsed = attributesOf(context, headers, mark < 0 ? '' : url.slice(mark + 1), body);
    const attrs = parsed instanceof Promise ? await parsed : parsed;
    if (channel.strict) await engine.prepareCode(channel.picoId);

    const eventCall = event && { eci, domain: event.domain, name: event.name, attrs: withEid(attrs, event.eid) };
    const check = event && query ? checkAgainstSchema : checkIfStrict;
    if (eventCall && channel.strict) eventCall.attrs = check(engine, channel, callOf(eventCall), attrs);
    if (query) {
      const queryCall = { eci, rid: query.rid, name: query.name, args: attrs };
      if (channel.strict) queryCall.args = check(engine, channel, callOf(queryCall), attrs);
      const value = await (eventCall
        ? engine.eventThenQuery(eventCall, queryCall, caller)
        : engine.query(queryCall, caller));
      answerQuery(context, request, response, query, value);
    } else if (eventCall && event.mode === 'queue') {
      answerJson(response, await queueEvent(engine, eventCall, caller));
    } else if (eventCall) {
      answerEvent(context, response, await engine.run(eventCall, caller), caller, event.mode === 'sky');
    }
  } catch (error) {
    errorCode = error instanceof PicoError ? error.code : 'internal_error';
    answerError(context, response, error);
  }
  if (target && grantId) record(context, grantId, target, errorCode);
  if (context.config.logLevel === 'debug') {
    // The path holds the ECI, which is a credential.
    const picoId = target && engine.channel(target.eci)?.picoId;
    const { event, query } = target ?? {};
    const call = {
      picoId,
      event: event && `${event.domain}:${event.name}`,
      query: query && `${query.rid}/${query.name}`,
    };
    context.logger.debug({ method: request.method, ...call, status: response.statusCode, code: errorCode }, 'request');
  }
}
