// How answers and errors are written. It takes a bare response, so it serves Express routes too.
import type { OutgoingHttpHeaders, ServerResponse } from 'node:http';
import { pipeline } from 'node:stream/promises';
import { BearerError } from '../auth/api.ts';
import type { Logger } from '../engine/options.ts';
import { type ErrorKind, PicoError } from '../errors.ts';
import { fitsIn, jsonPieces, PIECE } from '../large-json/write.ts';
import { timeSlices } from '../time-slices.ts';

export const JSON_TYPE = 'application/json; charset=utf-8';

export const STATUS_OF: Record<ErrorKind, number> = {
  invalid: 400,
  unauthenticated: 401,
  forbidden: 403,
  notFound: 404,
  conflict: 409,
  tooLarge: 413,
  failed: 422,
  busy: 429,
  unavailable: 503,
};

export function sendText(
  response: ServerResponse,
  status: number,
  type: string,
  text: string | Buffer,
  headers?: OutgoingHttpHeaders,
): void {
  response.writeHead(status, { 'content-type': type, 'content-length': Buffer.byteLength(text), ...headers });
  response.end(text);
}

export function sendJson(response: ServerResponse, status: number, body: unknown, headers?: OutgoingHttpHeaders): void {
  sendText(response, status, JSON_TYPE, JSON.stringify(body ?? null), headers);
}

export const isLargeAnswer = (body: unknown): boolean => !fitsIn(body, 8 * PIECE);

async function* textOf(body: unknown): AsyncGenerator<string> {
  const pause = timeSlices();
  let pending = '';
  for (const piece of jsonPieces(body)) {
    if ((pending += piece).length < PIECE) continue;
    yield pending;
    pending = '';
    await pause();
  }
  yield pending;
}

/** An answer of any size. A large one is made only as fast as its reader takes it, and other work goes on meanwhile. */
export async function sendLargeJson(
  response: ServerResponse,
  status: number,
  body: unknown,
  headers?: OutgoingHttpHeaders,
): Promise<void> {
  if (!isLargeAnswer(body)) return sendJson(response, status, body, headers);
  response.writeHead(status, { 'content-type': JSON_TYPE, ...headers });
  // It fails only when the reader has gone.
  await pipeline(textOf(body), response).catch(() => {});
}

/** Express and its body parsers mark a caller's mistake with a 4xx `status`. */
function callersMistake(error: unknown): PicoError | undefined {
  const status = (error as { status?: unknown } | undefined)?.status;
  if (!(error instanceof Error) || typeof status !== 'number' || status < 400 || status > 499) return undefined;
  if (status === 413) return new PicoError('tooLarge', 'body_too_large', 'The request body is too large.');
  return new PicoError('invalid', 'invalid_request', `The request cannot be read: ${error.message}`);
}

function headersOf(error: PicoError): OutgoingHttpHeaders {
  if (error instanceof BearerError) return { 'www-authenticate': error.challenge };
  return error.kind === 'busy' ? { 'retry-after': String(Number(error.details.retryAfterSeconds ?? 1)) } : {};
}

/**
 * Answers with `{error, code}` and the status of the error's kind. A `busy` error may give `retryAfterSeconds` in its
 * details. Anything unexpected is logged and answered in general terms.
 */
export function sendError(
  response: ServerResponse,
  thrown: unknown,
  { logger, status, headers }: { logger?: Logger; status?: number; headers?: OutgoingHttpHeaders } = {},
): void {
  const error = thrown instanceof PicoError ? thrown : callersMistake(thrown);
  if (!error) logger?.error({ err: thrown }, 'request failed');
  if (response.headersSent) {
    response.destroy();
  } else if (error) {
    sendJson(response, status ?? STATUS_OF[error.kind], error, { ...headersOf(error), ...headers });
  } else {
    const body = { error: 'The engine met an internal error. Its log has the details.', code: 'internal_error' };
    sendJson(response, status ?? 500, body, headers);
  }
}
