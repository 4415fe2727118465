// One request and its answer, with no redirect followed.
import { constants as bufferLimits } from 'node:buffer';
import { type Agent, type IncomingMessage, request as sendRequest } from 'node:http';
import { promisify } from 'node:util';
import { brotliDecompress, constants, inflateRaw, unzip } from 'node:zlib';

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

const MAX_CODINGS = 5;
// The lenient flush lets an empty body pass, as with HEAD and 204.
const LENIENT = { finishFlush: constants.Z_SYNC_FLUSH };

/** Some servers send `deflate` without the zlib header that the name promises. */
function inflated(bytes: Buffer, maxOutputLength: number): Promise<Buffer> {
  const hasHeader = bytes.length >= 2 && (bytes.readUInt8() & 0x8f) === 8 && bytes.readUInt16BE() % 31 === 0;
  const isGzip = bytes[0] === 0x1f && bytes[1] === 0x8b;
  return promisify(hasHeader || isGzip ? unzip : inflateRaw)(bytes, { ...LENIENT, maxOutputLength });
}

const unzipped = (bytes: Buffer, maxOutputLength: number) => promisify(unzip)(bytes, { ...LENIENT, maxOutputLength });

const DECODERS = new Map<string, (bytes: Buffer, maxOutputLength: number) => Promise<Buffer>>([
  ['gzip', unzipped],
  ['x-gzip', unzipped],
  ['deflate', inflated],
  [
    'br',
    (bytes, maxOutputLength) =>
      promisify(brotliDecompress)(bytes, { finishFlush: constants.BROTLI_OPERATION_FLUSH, maxOutputLength }),
  ],
]);

/** The decompressed body, or `undefined` as soon as it passes `maxBytes`. A coding that is not known is left on it. */
export async function readBody(response: IncomingMessage, maxBytes: number): Promise<Buffer | undefined> {
  const chunks: Buffer[] = [];
  let size = 0;
  for await (const chunk of response as AsyncIterable<Buffer>) {
    size += chunk.length;
    if (size > maxBytes) return undefined;
    chunks.push(chunk);
  }
  let body: Buffer = Buffer.concat(chunks, size);
  const named = response.headers['content-encoding']?.toLowerCase().match(/[^\s,]+/g) ?? [];
  const codings = named.filter((name) => name !== 'identity');
  if (codings.length > MAX_CODINGS) throw new Error(`the answer is compressed more than ${MAX_CODINGS} times`);
  try {
    // They are listed in the order in which they were applied.
    for (const decode of codings.toReversed().map((name) => DECODERS.get(name))) {
      if (!decode) break;
      body = await decode(body, Math.min(maxBytes, bufferLimits.MAX_LENGTH));
    }
  } catch (error) {
    if ((error as NodeJS.ErrnoException).code === 'ERR_BUFFER_TOO_LARGE') return undefined;
    throw new Error(`the answer is not valid ${codings.join(', ')}`, { cause: error });
  }
  return body;
}

/** Node reads each byte of a header as one character. In a URL such a byte stands for its own escape. */
export function locationOf({ headers }: IncomingMessage): string | undefined {
  return headers.location?.replace(/[\u0080-\u00ff]/g, (byte) => `%${byte.charCodeAt(0).toString(16).toUpperCase()}`);
}
