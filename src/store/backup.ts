// A backup is JSON lines: a header, one `[key, text]` for each entry, and last the SHA-256 of every byte before it.
import { createHash } from 'node:crypto';
import { existsSync, mkdirSync, renameSync, rmSync } from 'node:fs';
import { PicoError } from '../errors.ts';
import { isJsonMap } from '../json.ts';
import { FORMAT_VERSION, keys, openLevelBackend, openStore } from './index.ts';

type Entry = [key: string, text: string];
type Bytes = AsyncIterable<Uint8Array> | Iterable<Uint8Array>;

const MAGIC = '{"picomeshBackup":';
const BACKUP_VERSION = 1;
const CHUNK_SIZE = 262_144;
const NEWLINE = 10;

export async function* writeBackup(
  entries: AsyncIterable<Entry>,
  storeFormat = FORMAT_VERSION,
): AsyncGenerator<string> {
  const hash = createHash('sha256');
  const header = { picomeshBackup: BACKUP_VERSION, storeFormat, createdAt: new Date().toISOString() };
  let chunk = `${JSON.stringify(header)}\n`;
  for await (const entry of entries) {
    chunk += `${JSON.stringify(entry)}\n`;
    if (chunk.length < CHUNK_SIZE) continue;
    hash.update(chunk);
    yield chunk;
    chunk = '';
  }
  yield `${chunk}${JSON.stringify({ sha256: hash.update(chunk).digest('hex') })}\n`;
}

/** Each with its line feed, if it has one. */
async function* linesOf(bytes: Bytes): AsyncGenerator<Buffer> {
  let pieces: Uint8Array[] = [];
  for await (const chunk of bytes) {
    let start = 0;
    for (let end = chunk.indexOf(NEWLINE); end >= 0; end = chunk.indexOf(NEWLINE, start)) {
      yield Buffer.concat([...pieces, chunk.subarray(start, end + 1)]);
      pieces = [];
      start = end + 1;
    }
    if (start < chunk.length) pieces.push(chunk.subarray(start));
  }
  if (pieces.length > 0) yield Buffer.concat(pieces);
}

const damaged = (why: string) =>
  new PicoError('invalid', 'backup_damaged', `The backup is damaged: ${why}. Use another copy.`);

const notBackup = () =>
  new PicoError('invalid', 'not_a_backup', 'This file is not a picomesh backup. `engine backup` makes one.');

function parseLine(line: Buffer, number: number): unknown {
  if (number === 1 && line.toString('utf8', 0, MAGIC.length) !== MAGIC) throw notBackup();
  try {
    return JSON.parse(line.toString());
  } catch {
    throw damaged(line.at(-1) === NEWLINE ? `line ${number} cannot be read` : 'it is cut short');
  }
}

const isEntry = (value: unknown): value is Entry =>
  Array.isArray(value) && typeof value[0] === 'string' && typeof value[1] === 'string';

/** The entries are sound only if it ends without throwing, since the checksum comes last. */
export async function* readBackup(bytes: Bytes): AsyncGenerator<Entry> {
  const hash = createHash('sha256');
  let number = 0;
  let ended = false;
  for await (const line of linesOf(bytes)) {
    if (ended) throw damaged('something follows its checksum');
    const value = parseLine(line, ++number);
    if (isEntry(value)) {
      yield value;
    } else if (number === 1 && isJsonMap(value)) {
      if (value.picomeshBackup !== BACKUP_VERSION || Number(value.storeFormat) > FORMAT_VERSION) {
        throw new PicoError(
          'conflict',
          'backup_newer',
          'A newer release made this backup. Upgrade picomesh to read it.',
        );
      }
    } else {
      if (!isJsonMap(value) || value.sha256 !== hash.digest('hex')) throw damaged('its checksum does not match');
      ended = true;
      continue;
    }
    hash.update(line);
  }
  if (!ended) throw number === 0 ? notBackup() : damaged('it is cut short');
}

/** Makes a new store at `folder` from a backup, whole or not at all. Gives the number of entries. */
export async function restoreBackup(bytes: Bytes, folder: string): Promise<number> {
  if (existsSync(folder)) {
    throw new PicoError(
      'conflict',
      'store_exists',
      `${folder} exists. Restore into a new home, or move it away first.`,
    );
  }
  const partial = `${folder}.restoring`;
  rmSync(partial, { recursive: true, force: true });
  mkdirSync(partial, { recursive: true, mode: 0o700 });
  let count = 0;
  try {
    const backend = await openLevelBackend(partial);
    try {
      let batch = new Map<string, string>();
      let size = 0;
      for await (const [key, text] of readBackup(bytes)) {
        batch.set(key, text);
        count++;
        size += key.length + text.length;
        if (size < 16 * CHUNK_SIZE) continue;
        await backend.write(batch);
        [batch, size] = [new Map(), 0];
      }
      await backend.write(batch);
      // The entries now have checksums, so the store must not claim a format that knows of none.
      if (backend.get(keys.format) !== undefined) await openStore(backend, CHUNK_SIZE);
    } finally {
      await backend.close();
    }
    renameSync(partial, folder);
  } finally {
    rmSync(partial, { recursive: true, force: true });
  }
  return count;
}
