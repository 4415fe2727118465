// `POST /c/<eci>/events`: many events in one request. They run in order, and each has its own answer.
import type { IncomingMessage } from 'node:http';
import type { Caller } from '../../engine/api.ts';
import { errorOf, eventResponse } from '../../engine/index.ts';
import { PicoError } from '../../errors.ts';
import { isJsonMap, type Json, type JsonMap } from '../../json.ts';
import { withFields } from '../../large-json/notes.ts';
import type { Channel } from '../../policy/index.ts';
import { checkIfStrict } from '../../tools/strict.ts';
import { invalidBody } from '../body.ts';
import type { HttpContext } from '../context.ts';
import { STATUS_OF } from '../respond.ts';
import { bodyKind, headersForKrl } from './attributes.ts';

const MAX_EVENTS = 1_000;
const EXAMPLE = '{"domain": "freezer", "name": "reading", "attrs": {"celsius": 3}, "key": "r-17"}';

export interface Batch {
  channel: Channel;
  caller: Caller;
  body: string;
  /** Called before each event. It throws if the caller's token allows no more. */
  admit(): void;
}

function eventIn(item: Json): { domain: string; name: string; attrs: JsonMap; key?: string } {
  if (!isJsonMap(item)) throw invalidBody(`An event must be an object like ${EXAMPLE}.`);
  const { domain, name, attrs = null, key = null, ...others } = item;
  const [other] = Object.keys(others);
  const mistake = (problem: string) => invalidBody(`An event's ${problem}, as in ${EXAMPLE}.`);
  if (other !== undefined) throw mistake(`fields are domain, name, attrs and key, and not "${other.slice(0, 50)}"`);
  if (typeof domain !== 'string' || domain === '') throw mistake('"domain" must be text');
  if (typeof name !== 'string' || name === '') throw mistake('"name" must be text');
  if (attrs !== null && !isJsonMap(attrs)) throw mistake('"attrs" must be an object');
  if (key !== null && typeof key !== 'string' && typeof key !== 'number') throw mistake('"key" must be text');
  return { domain, name, attrs: attrs ?? {}, key: key?.toString() };
}

async function itemsIn({ bodies }: HttpContext, { method, headers }: IncomingMessage, body: string): Promise<Json[]> {
  const isJson = method === 'POST' && bodyKind(headers['content-type']) === 'json';
  const items = isJson ? await bodies.parseLargeJson(body, 2) : undefined;
  if (!Array.isArray(items)) throw invalidBody(`POST an array of events as application/json, like [${EXAMPLE}].`);
  if (items.length <= MAX_EVENTS) return items;
  throw new PicoError('tooLarge', 'body_too_large', `A request has at most ${MAX_EVENTS} events. Send several.`);
}

/** Each answer is what `event-wait` would give, with its HTTP status as `status`. */
export async function runBatch(context: HttpContext, request: IncomingMessage, batch: Batch): Promise<object[]> {
  const { engine, auth } = context;
  const { channel, caller } = batch;
  const { grantId, idempotency: ownKey } = caller;
  const items = await itemsIn(context, request, batch.body);
  const _headers = headersForKrl(auth, request.headers);
  if (channel.strict) await engine.prepareCode(channel.picoId);

  // Nothing here waits before the event is queued, which keeps the order.
  async function answer(item: Json, index: number): Promise<object> {
    let title: string | undefined;
    let code: string | undefined;
    try {
      const { domain, name, attrs: given, key = ownKey && `${ownKey}#${index}` } = eventIn(item);
      title = `${domain}:${name}`;
      batch.admit();
      const attrs = checkIfStrict(engine, channel, { kind: 'event', domain, name }, withFields(given, { _headers }));
      const result = await engine.run({ eci: channel.id, domain, name, attrs }, { ...caller, idempotency: key });
      if (result.status !== 'done') throw errorOf(result, caller);
      return { status: 200, ...eventResponse(result.report, caller) };
    } catch (error) {
      if (!(error instanceof PicoError)) throw error;
      code = error.code;
      return { ...error.toJSON(), status: STATUS_OF[error.kind] };
    } finally {
      if (grantId && title) auth.recordCall(grantId, { eci: channel.id, kind: 'event', name: title, error: code });
    }
  }
  return Promise.all(items.map(answer));
}
