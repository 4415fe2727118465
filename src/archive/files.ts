// Archives as files on the engine's machine.
import { readSync } from 'node:fs';
import { type FileHandle, open } from 'node:fs/promises';
import type { ImageStream } from '../engine/images.ts';
import { messageOf, PicoError } from '../errors.ts';
import { decodeSource } from '../krl/syntax/decode.ts';
import { type Bytes, JsonText } from '../large-json/parse.ts';
import { PIECE } from '../large-json/write.ts';
import { openArchiveText } from './format.ts';

/** Most reads follow each other, so a stretch of the file is kept. */
function bytesOf({ fd }: FileHandle, length: number): Bytes {
  let kept = { start: 0, bytes: Buffer.alloc(0) };
  return {
    length,
    subarray(start, end) {
      if (start < kept.start || Math.min(end, length) > kept.start + kept.bytes.length) {
        const bytes = Buffer.allocUnsafe(Math.max(end - start, PIECE));
        kept = { start, bytes: bytes.subarray(0, readSync(fd, bytes, 0, bytes.length, start)) };
      }
      return kept.bytes.subarray(start - kept.start, end - kept.start);
    },
  };
}

async function openFile(file: string): Promise<{ handle: FileHandle; size: number }> {
  let handle: FileHandle | undefined;
  try {
    handle = await open(file);
    const stats = await handle.stat();
    if (stats.isFile()) return { handle, size: stats.size };
    throw new Error('it is not a file');
  } catch (error) {
    await handle?.close();
    const why = (error as NodeJS.ErrnoException).code === 'ENOENT' ? 'there is no such file' : messageOf(error);
    throw new PicoError('invalid', 'file_unreadable', `Cannot read ${file}: ${why}.`);
  }
}

export async function readArchiveFile<T>(
  file: string,
  valueDepth: number,
  use: (image: ImageStream) => Promise<T>,
): Promise<T> {
  const { handle, size } = await openFile(file);
  try {
    const bytes = bytesOf(handle, size);
    // A file that an editor or PowerShell saved in another encoding, or with a byte-order mark, is decoded whole.
    const isPlain = bytes.subarray(0, 2).every((byte) => byte > 0 && byte < 128);
    const text = new JsonText(isPlain ? bytes : Buffer.from(decodeSource(await handle.readFile())));
    return await use(await openArchiveText(text, valueDepth));
  } catch (error) {
    if (!(error instanceof SyntaxError)) throw error;
    throw new PicoError(
      'invalid',
      'archive_damaged',
      `The archive is damaged: ${file} is cut short or is not JSON. Export it again.`,
    );
  } finally {
    await handle.close();
  }
}
