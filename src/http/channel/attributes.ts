// A call's attributes or arguments: the query string, overridden by the body, overridden by `_headers`.
import type { IncomingHttpHeaders } from 'node:http';
import { parse as parseFlat } from 'node:querystring';
import type { Auth } from '../../auth/api.ts';
import { PicoError } from '../../errors.ts';
import type { Json, JsonMap } from '../../json.ts';
import { withFields } from '../../large-json/notes.ts';
import { byIndex } from '../../large-json/parse.ts';
import { PIECE } from '../../large-json/write.ts';
import { libraryOnUse } from '../../library-on-use.ts';
import { inSlices } from '../../time-slices.ts';
import { invalidBody } from '../body.ts';
import type { HttpContext } from '../context.ts';

const MAX_FIELDS = 10_000;
const JSON_TYPES = /^application\/(json|octet-stream|ssi-agent-wire|[\w.-]+\+json)\s*(;|$)/i;
const FORM_TYPE = /^application\/x-www-form-urlencoded\s*(;|$)/i;

const qs = libraryOnUse<typeof import('qs')>('qs');

/** A body of any other type is ignored. */
export function bodyKind(type = ''): 'json' | 'form' | undefined {
  if (type === 'application/json' || JSON_TYPES.test(type)) return 'json';
  return FORM_TYPE.test(type) ? 'form' : undefined;
}

/** Only `a[b]=1` needs qs, which is slow to load and to run. */
function fromQueryString(text: string): JsonMap {
  if (!/\[|%5b/i.test(text)) return parseFlat(text, '&', '=', { maxKeys: 0 }) as JsonMap;
  return qs().parse(text, { allowPrototypes: true, parameterLimit: MAX_FIELDS, arrayLimit: 1_000 }) as JsonMap;
}

function fromBody({ bodies }: HttpContext, text: string, type?: string): JsonMap {
  if (bodyKind(type) !== 'form') return fromJson(bodies.parseJson(text));
  if (text.split('&', MAX_FIELDS + 1).length <= MAX_FIELDS)
    return { ...parseFlat(text, '&', '=', { maxKeys: 0 }) } as JsonMap;
  throw new PicoError('tooLarge', 'body_too_large', `The form has over ${MAX_FIELDS} fields. Send JSON instead.`);
}

function fromJson(given: Json | undefined): JsonMap {
  const body = given ?? {};
  if (typeof body !== 'object') throw invalidBody('The request body must be a JSON object, like {"name": "value"}.');
  // Some webhooks post an array. Its items become the attributes "0", "1" and so on, as in pico-engine.
  return Array.isArray(body) ? Object.fromEntries(body.entries()) : body;
}

/** Also sees through a cookie with no name, which a browser sends back as its bare value. */
export function isEngineCookie(auth: Auth, cookie: string): boolean {
  return auth.isEngineCookie(/^[\s=]*([^=;]*)/.exec(cookie)![1]!.trim());
}

export function headersForKrl(auth: Auth, headers: IncomingHttpHeaders): JsonMap {
  const shown: JsonMap = {};
  for (const name in headers) {
    switch (name) {
      case 'authorization':
      case 'proxy-authorization':
      case 'x-pico-internal':
      case 'x-pico-call':
        break;
      case 'cookie': {
        const kept = headers.cookie!.split(';').filter((cookie) => !isEngineCookie(auth, cookie));
        if (kept.length > 0) shown.cookie = kept.join(';').trim();
        break;
      }
      default:
        shown[name] = headers[name]!;
    }
  }
  return shown;
}

/** Only a large body gives a promise: it is parsed while other work goes on. */
export function attributesOf(
  context: HttpContext,
  headers: IncomingHttpHeaders,
  search: string,
  body: string,
): JsonMap | Promise<JsonMap> {
  const type = headers['content-type'];
  if (body.length > PIECE && bodyKind(type) === 'json') return largeAttributes(context, headers, search, body);
  let attrs = body === '' ? {} : fromBody(context, body, type);
  if (search !== '') attrs = { ...fromQueryString(search), ...attrs };
  attrs._headers = headersForKrl(context.auth, headers);
  return attrs;
}

/** The query string's fields come last here, since putting them first would copy the whole map. */
async function largeAttributes(
  context: HttpContext,
  headers: IncomingHttpHeaders,
  search: string,
  body: string,
): Promise<JsonMap> {
  const parsed = await context.bodies.parseLargeJson(body);
  const attrs = Array.isArray(parsed) ? await inSlices(byIndex(parsed)) : fromJson(parsed);
  const added = Object.entries(attributesOf(context, headers, search, '')).filter(
    ([name]) => name === '_headers' || !Object.hasOwn(attrs, name),
  );
  return withFields(attrs, Object.fromEntries(added));
}
