// One request and its answer, with no redirect followed.
import { type Agent, type IncomingMessage, request as sendRequest } from 'node:http';
import { pipeline, type Readable } from 'node:stream';
import { constants, createBrotliDecompress, createUnzip } from 'node:zlib';

export interface Hop {
  method: string;
  url: URL;
  headers: Record<string, string>;
  body?: string;
}

const IDEMPOTENT = new Set(['GET', 'HEAD', 'PUT', 'DELETE', 'OPTIONS']);

/** Resolves when the answer's headers have come. The agent decides between HTTP and HTTPS. */
export function exchange(hop: Hop, agent: Agent, signal: AbortSignal): Promise<IncomingMessage> {
  return new Promise((resolve, reject) => {
    const { method, url, body } = hop;
    const headers = body === undefined ? hop.headers : { ...hop.headers, 'content-length': Buffer.byteLength(body) };
    let answered = false;
    const request = sendRequest(url, { method, headers, agent, signal }, (response) => {
      answered = true;
      resolve(response);
    });
    request.on('error', (error: NodeJS.ErrnoException) => {
      // A server may close an idle connection just as we use it again.
      const stale = !answered && request.reusedSocket && error.code === 'ECONNRESET' && IDEMPOTENT.has(method);
      if (stale) resolve(exchange(hop, agent, signal));
      else reject(error);
    });
    // An answer that switches protocols closes the request with neither a response nor an error.
    request.on('close', () => reject(new Error('the server closed the connection without answering')));
    request.end(body);
  });
}

function decoded(response: IncomingMessage): Readable {
  const encoding = response.headers['content-encoding']?.trim().toLowerCase() ?? '';
  // The lenient flush lets an empty body pass, as with HEAD and 204. Errors reach the reader through the last stream.
  if (['gzip', 'x-gzip', 'deflate'].includes(encoding)) {
    return pipeline(response, createUnzip({ finishFlush: constants.Z_SYNC_FLUSH }), () => {});
  }
  if (encoding !== 'br') return response;
  return pipeline(response, createBrotliDecompress({ finishFlush: constants.BROTLI_OPERATION_FLUSH }), () => {});
}

/** The decompressed body, or `undefined` as soon as it passes `maxBytes`. */
export async function readBody(response: IncomingMessage, maxBytes: number): Promise<Buffer | undefined> {
  const chunks: Buffer[] = [];
  let size = 0;
  for await (const chunk of decoded(response) as AsyncIterable<Buffer>) {
    size += chunk.length;
    if (size > maxBytes) return undefined;
    chunks.push(chunk);
  }
  return Buffer.concat(chunks, size);
}
