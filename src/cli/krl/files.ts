import {
  accessSync,
  chmodSync,
  constants,
  mkdirSync,
  readdirSync,
  readFileSync,
  realpathSync,
  renameSync,
  rmSync,
  statSync,
  writeFileSync,
} from 'node:fs';
import { dirname, isAbsolute, join, resolve } from 'node:path';
import { messageOf, PicoError } from '../../errors.ts';
import { MAX_SOURCE_CHARACTERS } from '../../krl/syntax/bounds.ts';
import { usageError } from './tool.ts';

/** The path that stands for standard input. */
export const STDIN = '-';

// No character takes more than four bytes.
const MAX_FILE_BYTES = MAX_SOURCE_CHARACTERS * 4;

const REASONS: Record<string, string> = {
  ENOENT: 'there is no such file',
  ENOTDIR: 'part of the path is not a folder',
  EEXIST: 'part of the path is not a folder',
  EISDIR: 'it is a folder',
  EACCES: 'permission is denied',
  ELOOP: 'its links go round in a circle',
};

function fileError(verb: 'read' | 'write', path: string, error: unknown): PicoError {
  const reason = REASONS[(error as NodeJS.ErrnoException).code ?? ''] ?? messageOf(error);
  return new PicoError(
    'invalid',
    verb === 'read' ? 'unreadable_file' : 'unwritable_file',
    `Cannot ${verb} ${path}: ${reason}.`,
  );
}

function statOf(path: string) {
  try {
    return statSync(path);
  } catch {
    return undefined;
  }
}

export const isFolder = (path: string): boolean => statOf(path)?.isDirectory() ?? false;

export const hasEnding = (path: string, endings: string | string[]): boolean =>
  [endings].flat().some((ending) => path.toLowerCase().endsWith(ending));

/** Hidden entries, `node_modules` and linked folders are passed over. */
export function filesUnder(folder: string, extensions: string | string[]): string[] {
  try {
    return readdirSync(folder, { withFileTypes: true })
      .filter(({ name }) => !name.startsWith('.') && name !== 'node_modules')
      .sort((a, b) => (a.name < b.name ? -1 : 1))
      .flatMap((entry) => {
        const path = join(folder, entry.name);
        if (entry.isDirectory()) return filesUnder(path, extensions);
        return hasEnding(entry.name, extensions) ? [path] : [];
      });
  } catch (error) {
    throw error instanceof PicoError ? error : fileError('read', folder, error);
  }
}

async function filesMatching(glob: string, extensions: string[]): Promise<string[]> {
  const { globSync } = await import('tinyglobby');
  const pattern = process.platform === 'win32' ? glob.replaceAll('\\', '/') : glob;
  const skipsPackages = !pattern.includes('node_modules');
  // `ignore` saves the walk, but only applies under the working directory.
  return globSync(pattern, { ignore: skipsPackages ? ['**/node_modules/**'] : [], absolute: isAbsolute(glob) })
    .filter((path) => hasEnding(path, extensions) && !(skipsPackages && path.includes('/node_modules/')))
    .sort();
}

export interface Inputs {
  paths: string[];
  /** True when one file was named outright. A folder or a glob is never single, however few files it holds today. */
  single: boolean;
}

/** Expands folders and globs. A missing file stays in the list, to be reported with the rest. */
export async function findInputs(args: string[], extensions = ['.krl']): Promise<Inputs> {
  const found = new Map<string, string>();
  let single = args.length === 1;
  for (const arg of args) {
    let paths = [arg];
    if (isFolder(arg)) paths = filesUnder(arg, extensions);
    else if (/[*?{[]/.test(arg) && !statOf(arg)) {
      paths = await filesMatching(arg, extensions);
    }
    if (paths.length === 0) throw usageError(`There is no ${extensions.slice(0, 2).join(' or ')} file in ${arg}.`);
    if (paths[0] !== arg) single = false;
    for (const path of paths) if (!found.has(resolve(path))) found.set(resolve(path), path);
  }
  return { paths: [...found.values()], single };
}

export function readBytes(path: string): Uint8Array {
  try {
    if (statSync(path).size > MAX_FILE_BYTES) throw new Error(`it is larger than ${MAX_FILE_BYTES} bytes`);
    return readFileSync(path);
  } catch (error) {
    throw fileError('read', path, error);
  }
}

/** Replaces a file whole or not at all, keeping its mode and any link to it. */
export function writeFile(path: string, content: string | Uint8Array): void {
  try {
    const existing = statOf(path);
    if (!existing?.isFile()) {
      mkdirSync(dirname(path), { recursive: true });
      writeFileSync(path, content);
      return;
    }
    const target = realpathSync(path);
    const draft = `${target}.${process.pid}.tmp`;
    accessSync(target, constants.W_OK);
    try {
      writeFileSync(draft, content);
      chmodSync(draft, existing.mode);
      renameSync(draft, target);
    } finally {
      rmSync(draft, { force: true });
    }
  } catch (error) {
    throw fileError('write', path, error);
  }
}
