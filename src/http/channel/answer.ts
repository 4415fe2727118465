import type { IncomingMessage, ServerResponse } from 'node:http';
import type { Caller, EventResult } from '../../engine/api.ts';
import { errorOf, eventResponse } from '../../engine/index.ts';
import type { EventReport } from '../../engine/records.ts';
import { PicoError } from '../../errors.ts';
import { isJsonMap, type Json } from '../../json.ts';
import type { HttpContext } from '../context.ts';
import { isLargeAnswer, JSON_TYPE, sendError, sendLargeJson, sendText } from '../respond.ts';
import { isCredentialError } from './admit.ts';
import { isEngineCookie } from './attributes.ts';
import type { Target } from './target.ts';

const ALLOWED_HEADERS = 'Origin, X-Requested-With, Content-Type, Accept, Authorization, Idempotency-Key';

/** Any page may call a channel. A browser never adds the session to such a call, because credentials are not allowed. */
const OPEN = {
  'access-control-allow-origin': '*',
  'access-control-allow-headers': ALLOWED_HEADERS,
  'x-content-type-options': 'nosniff',
};

const ERROR_HEADERS = { ...OPEN, 'access-control-expose-headers': 'Retry-After, WWW-Authenticate' };

/** Without `allow-same-origin` a page has an origin of its own, and cannot act as the signed-in owner. */
const SANDBOXED = {
  ...OPEN,
  'content-security-policy':
    'sandbox allow-scripts allow-forms allow-modals allow-downloads allow-popups allow-popups-to-escape-sandbox',
};

/** Node writes a flat list of headers faster than an object. */
const JSON_HEADERS = [...Object.entries(OPEN).flat(), 'content-type', JSON_TYPE, 'content-length'];

export function answerJson(response: ServerResponse, value: unknown): void {
  if (isLargeAnswer(value)) return void sendLargeJson(response, 200, value, OPEN);
  const text = JSON.stringify(value ?? null);
  response.writeHead(200, [...JSON_HEADERS, String(Buffer.byteLength(text))]);
  // `end(text)` would add an empty second chunk, and Node writes one chunk much faster than two.
  response.cork();
  response.write(text);
  response.uncork();
  response.end();
}

export function answerPreflight(response: ServerResponse): void {
  const methods = 'POST, GET, OPTIONS';
  response.writeHead(200, { ...OPEN, 'access-control-allow-methods': methods, 'access-control-max-age': '600' }).end();
}

export function answerError({ config, logger }: HttpContext, response: ServerResponse, error: unknown): void {
  // A sender that was told 200 would not try again, so a full mailbox and a stopping engine keep their status too.
  const keepsStatus =
    error instanceof PicoError &&
    (error.kind === 'busy' || error.code === 'engine_stopping' || isCredentialError(error));
  const status = config.legacyErrorStatus && !keepsStatus ? 200 : undefined;
  sendError(response, error, { logger, status, headers: ERROR_HEADERS });
}

export function answerQuery(
  { sites }: HttpContext,
  request: IncomingMessage,
  response: ServerResponse,
  { rid, name, suffix }: NonNullable<Target['query']>,
  value: Json,
): void {
  if (suffix !== 'html' && suffix !== 'txt') return answerJson(response, value);
  if (typeof value === 'object' && value !== null) {
    const message = `${rid}/${name} gave ${Array.isArray(value) ? 'an array' : 'a map'}, and .${suffix} needs a string. Leave the suffix off to get JSON.`;
    throw new PicoError('failed', 'not_text', message);
  }
  const type = `text/${suffix === 'html' ? 'html' : 'plain'}; charset=utf-8`;
  sendText(response, 200, type, String(value ?? ''), sites.isPagesHost(request.headers) ? OPEN : SANDBOXED);
}

/** A header holds only printable ASCII. */
function escaped(text: string, unfit: RegExp): string {
  return text.replace(unfit, (run) => Buffer.from(run).toString('hex').toUpperCase().replace(/../g, '%$&'));
}

function optionsOf({ directives }: EventReport, name: string, option: string): string[] {
  const values = directives.map((each) => each.name === name && isJsonMap(each.options) && each.options[option]);
  return values.filter((value): value is string => typeof value === 'string' && value !== '');
}

export function answerEvent(
  { auth, logger }: HttpContext,
  response: ServerResponse,
  result: EventResult,
  caller: Caller,
  specialDirectives: boolean,
): void {
  if (result.status !== 'done') throw errorOf(result, caller);
  const { report } = result;
  if (specialDirectives && report.directives.length > 0) {
    for (const cookie of optionsOf(report, '_cookie', 'cookie')) {
      if (!isEngineCookie(auth, cookie)) response.appendHeader('set-cookie', escaped(cookie, /[^ -~]+/g));
      else logger.warn({ picoId: report.picoId }, "dropped a _cookie directive that names one of the engine's cookies");
    }
    const [url] = optionsOf(report, '_redirect', 'url');
    if (url !== undefined) {
      response.writeHead(302, { ...OPEN, location: escaped(url, /[^!-~]+/g), 'content-length': 0 }).end();
      return;
    }
  }
  answerJson(response, eventResponse(report, caller));
}
