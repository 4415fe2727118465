// Files on the engine's machine. They are the operator's, so only the holder of the internal token may name one.
import { randomUUID } from 'node:crypto';
import { mkdir, open, readFile, rename, rm, stat } from 'node:fs/promises';
import { dirname, isAbsolute } from 'node:path';
import { messageOf, PicoError } from '../errors.ts';
import type { OperationContext } from './context.ts';

export function checkPath({ owner }: OperationContext, argument: string, path: string): void {
  if (owner.kind !== 'internal') {
    const message = `Only the engine's operator may use its files. Leave out "${argument}", and the content travels with the call.`;
    throw new PicoError('forbidden', 'operator_only', message);
  }
  if (!isAbsolute(path))
    throw new PicoError(
      'invalid',
      'invalid_arguments',
      `"${argument}" must be an absolute path on the engine's machine.`,
    );
}

/** Undefined if there is no such file. */
export async function readIfThere(path: string): Promise<Buffer | undefined> {
  try {
    if (!(await stat(path)).isFile()) throw new Error('it is not a file');
    return await readFile(path);
  } catch (error) {
    if ((error as NodeJS.ErrnoException).code === 'ENOENT') return undefined;
    throw new PicoError('invalid', 'file_unreadable', `Cannot read ${path}: ${messageOf(error)}.`);
  }
}

export async function readText(context: OperationContext, argument: string, path: string): Promise<string> {
  checkPath(context, argument, path);
  const bytes = await readIfThere(path);
  if (!bytes) throw new PicoError('invalid', 'file_unreadable', `Cannot read ${path}: there is no such file.`);
  return (await import('../krl/syntax/decode.ts')).decodeSource(bytes);
}

/** Whole or not at all. */
export async function writeInPieces<T>(
  path: string,
  mode: number | undefined,
  produce: (write: (text: string) => Promise<void>) => Promise<T>,
): Promise<T> {
  const draft = `${path}.${randomUUID()}.tmp`;
  try {
    await mkdir(dirname(path), { recursive: true });
    const handle = await open(draft, 'wx', mode);
    const result = await produce((text) => handle.appendFile(text)).finally(() => handle.close());
    await rename(draft, path);
    return result;
  } catch (error) {
    await rm(draft, { force: true }).catch(() => {});
    if (error instanceof PicoError) throw error;
    throw new PicoError('invalid', 'file_unwritable', `Cannot write ${path}: ${messageOf(error)}.`);
  }
}

export const writeWhole = (path: string, text: string, mode?: number): Promise<void> =>
  writeInPieces(path, mode, (write) => write(text));

export const fileExists = (what: string) =>
  new PicoError('conflict', 'file_exists', `${what} Give overwrite to replace it; nothing was written.`);
