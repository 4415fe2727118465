// Request bodies: bounded in size, in nesting, and in how much all of them may hold at once.
import type { IncomingMessage } from 'node:http';
import { promisify } from 'node:util';
import { brotliDecompress, unzip } from 'node:zlib';
import type { Limits } from '../config/index.ts';
import { type ErrorCode, messageOf, PicoError } from '../errors.ts';
import type { Json } from '../json.ts';
import { JsonText } from '../large-json/parse.ts';
import { PIECE } from '../large-json/write.ts';
import { inSlices } from '../time-slices.ts';

type SizeLimit = 'bodyBytes' | 'archiveBytes';

/** Bodies up to this size pass however full `limits.receivingBytes` is, so stalled uploads cannot shut others out. */
const SMALL_BYTES = 65_536;

/** A parsed array or map takes far more memory than its text, so each counts as this much of the size limit. */
const BYTES_PER_COLLECTION = 16;

const DECOMPRESSORS = new Map([
  ['gzip', promisify(unzip)],
  ['deflate', promisify(unzip)],
  ['br', promisify(brotliDecompress)],
]);

export const invalidBody = (message: string) => new PicoError('invalid', 'invalid_body', message);

function exceeded(kind: 'tooLarge' | 'busy', code: ErrorCode, what: string, name: keyof Limits, value: number) {
  return new PicoError(kind, code, `${what} (limits.${name} is ${value}).`, { limit: `limits.${name}` });
}

export function hasBody({ headers }: IncomingMessage): boolean {
  const length = headers['content-length'];
  return length === undefined ? headers['transfer-encoding'] !== undefined : length !== '0';
}

const notJson = (error: unknown) =>
  new PicoError('invalid', 'invalid_json', `The request body is not valid JSON: ${messageOf(error)}`);

type Shape = Pick<JsonText, 'depth' | 'collections'>;

/** How deeply the arrays and maps of a JSON text nest, and how many there are. */
function measure(json: string): Shape {
  let [depth, deepest, count] = [0, 0, 0];
  for (let at = 0; at < json.length; at++) {
    const character = json[at];
    if (character === '"') {
      for (at++; at < json.length && json[at] !== '"'; at++) if (json[at] === '\\') at++;
    } else if (character === '[' || character === '{') {
      count++;
      if (++depth > deepest) deepest = depth;
    } else if (character === ']' || character === '}') {
      depth--;
    }
  }
  return { depth: deepest, collections: count };
}

function decode(bytes: Buffer, type = ''): string {
  const charset = type.includes(';') ? /charset="?([\w-]+)/i.exec(type)?.[1] : undefined;
  if (charset === undefined) return bytes.toString('utf8', bytes[0] === 0xef && bytes[1] === 0xbb ? 3 : 0);
  try {
    return new TextDecoder(charset).decode(bytes);
  } catch {
    throw invalidBody(`The charset "${charset}" is unknown. Send UTF-8.`);
  }
}

export class BodyReader {
  #receivingBytes = 0;

  constructor(private readonly limits: Limits) {}

  /** The body as text. When it is refused, the rest of it is read and dropped, so that the caller gets the answer. */
  async text(request: IncomingMessage, limit: SizeLimit = 'bodyBytes'): Promise<string> {
    let bytes = await this.#receive(request, limit);
    const encoding = request.headers['content-encoding'];
    if (encoding !== undefined && encoding !== 'identity') bytes = await this.#decompress(bytes, encoding, limit);
    return decode(bytes, request.headers['content-type']);
  }

  /** `text` without waiting, if the body is small and plain and all of it has arrived. */
  arrivedText(request: IncomingMessage): string | undefined {
    const { complete, readableLength: size, headers } = request;
    const isSmall = size > 0 && size <= Math.min(SMALL_BYTES, this.limits.bodyBytes);
    if (!complete || !isSmall || headers['content-encoding'] !== undefined) return undefined;
    return decode(request.read() as Buffer, headers['content-type']);
  }

  /** The body as it was sent, for passing on. */
  bytes(request: IncomingMessage): Promise<Buffer> {
    return this.#receive(request, 'bodyBytes');
  }

  /** `wrapping` is the levels that a protocol puts around a KRL value. A blank text gives `undefined`. */
  parseJson(text: string, wrapping = 0, limit: SizeLimit = 'bodyBytes'): Json | undefined {
    this.#checkShape(measure(text), wrapping, limit);
    try {
      return JSON.parse(text) as Json;
    } catch (error) {
      if (text.trim() === '') return undefined;
      throw notJson(error);
    }
  }

  /** `parseJson` for a text of any size. Other work goes on while a large one is parsed. */
  async parseLargeJson(text: string, wrapping = 0, limit: SizeLimit = 'bodyBytes'): Promise<Json | undefined> {
    const json = text.length > PIECE ? new JsonText(Buffer.from(text)) : undefined;
    if (!json || json.kind === 'other') return this.parseJson(text, wrapping, limit);
    try {
      await inSlices(json.members(PIECE));
      this.#checkShape(json, wrapping, limit);
      return await inSlices(json.value());
    } catch (error) {
      throw error instanceof SyntaxError ? notJson(error) : error;
    }
  }

  #checkShape({ depth, collections }: Shape, wrapping: number, limit: SizeLimit): void {
    const { valueDepth } = this.limits;
    if (depth > valueDepth + wrapping) {
      throw exceeded('tooLarge', 'body_too_deep', 'The request body nests too deeply', 'valueDepth', valueDepth);
    }
    if (collections * BYTES_PER_COLLECTION > this.limits[limit]) {
      const what = `The request body has ${collections} arrays and maps, and each counts as ${BYTES_PER_COLLECTION} bytes`;
      throw exceeded('tooLarge', 'body_too_large', what, limit, this.limits[limit]);
    }
  }

  #tooLarge(limit: SizeLimit): PicoError {
    return exceeded('tooLarge', 'body_too_large', 'The request body is too large', limit, this.limits[limit]);
  }

  #receive(request: IncomingMessage, limit: SizeLimit): Promise<Buffer> {
    const { [limit]: most, receivingBytes } = this.limits;
    return new Promise((resolve, reject) => {
      if (Number(request.headers['content-length']) > most) return reject(this.#tooLarge(limit));
      if (request.destroyed) return reject(invalidBody('The request body was cut short.'));
      let chunks: Buffer[] | undefined = [];
      let size = 0;
      const finish = (error?: PicoError) => {
        if (!chunks) return;
        this.#receivingBytes -= size;
        if (error) reject(error);
        else resolve(chunks.length === 1 ? chunks[0]! : Buffer.concat(chunks, size));
        chunks = undefined;
      };
      request.on('data', (chunk: Buffer) => {
        if (!chunks) return;
        chunks.push(chunk);
        size += chunk.length;
        this.#receivingBytes += chunk.length;
        if (size > most) finish(this.#tooLarge(limit));
        else if (size > SMALL_BYTES && this.#receivingBytes > Math.max(receivingBytes, size)) {
          const what = 'Too many large requests are arriving at once; try again';
          finish(exceeded('busy', 'engine_busy', what, 'receivingBytes', receivingBytes));
        }
      });
      request.on('end', finish);
      request.on('error', () => finish(invalidBody('The request body was cut short.')));
    });
  }

  async #decompress(bytes: Buffer, encoding: string, limit: SizeLimit): Promise<Buffer> {
    const decompress = DECOMPRESSORS.get(encoding.toLowerCase());
    if (!decompress) throw invalidBody(`The Content-Encoding "${encoding}" is unknown. Use gzip, deflate or br.`);
    try {
      return await decompress(bytes, { maxOutputLength: this.limits[limit] });
    } catch (error) {
      if ((error as NodeJS.ErrnoException).code === 'ERR_BUFFER_TOO_LARGE') throw this.#tooLarge(limit);
      throw invalidBody(`The request body is not valid ${encoding}: ${messageOf(error)}.`);
    }
  }
}
