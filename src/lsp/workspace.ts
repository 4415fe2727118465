// The KRL files that the editor can see: those it has open, those in its folders, and the bundled rulesets.
import { readFile, stat } from 'node:fs/promises';
import { basename, dirname, resolve } from 'node:path';
import { fileURLToPath, pathToFileURL } from 'node:url';
import { glob } from 'tinyglobby';
import { bundledPath, bundledSources } from '../bundled-modules.ts';
import type { ModuleResolver } from '../krl/analysis/modules.ts';
import { MAX_SOURCE_CHARACTERS } from '../krl/syntax/bounds.ts';
import { decodeSource } from '../krl/syntax/decode.ts';
import { KrlFile } from './files.ts';

const MAX_FILES = 5_000;
const MAX_DEPTH = 10;

function pathOf(uri: string): string | undefined {
  try {
    return fileURLToPath(uri);
  } catch {
    return undefined;
  }
}

/** Editors spell one file's URI in several ways, and a file that is not saved yet has no path. */
const keyOf = (uri: string): string => pathOf(uri)?.replace(/^[a-z]:/, (drive) => drive.toUpperCase()) ?? uri;

function sharedLength(a: string, b: string): number {
  let length = 0;
  while (length < a.length && a[length] === b[length]) length++;
  return length;
}

export class Workspace {
  readonly folders = new Set<string>();
  private readonly opened = new Map<string, KrlFile>();
  private saved = new Map<string, { stamp: string; file: KrlFile }>();
  private reading: Promise<void> = Promise.resolve();
  private readonly bundled = Array.from(
    bundledSources(),
    ([rid, source]) => new KrlFile(pathToFileURL(bundledPath(rid)).href, source, true),
  );

  /** The editor's text stands for the file until it is closed. */
  open(uri: string, source: string): void {
    this.close(uri);
    this.opened.set(keyOf(uri), new KrlFile(uri, source));
  }

  close(uri: string): void {
    this.opened.get(keyOf(uri))?.forget();
    this.opened.delete(keyOf(uri));
  }

  file(uri: string): KrlFile | undefined {
    return this.opened.get(keyOf(uri)) ?? this.saved.get(keyOf(uri))?.file;
  }

  /** The author's files come first. */
  files(): KrlFile[] {
    const closed = [...this.saved].flatMap(([key, { file }]) => (this.opened.has(key) ? [] : file));
    const shipped = this.bundled.filter(({ uri }) => !this.file(uri));
    return [...this.opened.values(), ...closed, ...shipped];
  }

  /** The file that `rid` means in `from`. Of several with that rid, it is the nearest. */
  ruleset(rid: string, from: KrlFile): KrlFile | undefined {
    const declares = new RegExp(`\\bruleset\\s+${rid.replace(/[$.]/g, '\\$&')}(?![\\w$.-])`);
    const nearness = (file: KrlFile) => (file.bundled ? -1 : sharedLength(keyOf(file.uri), keyOf(from.uri)));
    return this.files()
      .filter((file) => (file === from || declares.test(file.source)) && file.summary?.rid === rid)
      .sort((a, b) => nearness(b) - nearness(a))[0];
  }

  /** A module that is broken just now is left unchecked. */
  resolver(from: KrlFile): ModuleResolver {
    const found = new Map<string, ReturnType<ModuleResolver>>();
    return (rid) => {
      if (!found.has(rid)) {
        const file = this.ruleset(rid, from);
        const provides = file?.tree?.isWhole ? file.summary?.outline.provides : undefined;
        found.set(rid, provides && new Map(provides.map(({ name, callee }) => [name, callee])));
      }
      return found.get(rid);
    };
  }

  /** Catches up with the disk. Not every editor reports changes there. */
  refresh(): Promise<void> {
    this.reading = this.reading.then(() => this.read());
    return this.reading;
  }

  private async read(): Promise<void> {
    const roots = [...this.folders].flatMap((uri) => pathOf(uri) ?? []);
    const search = (pattern: string, cwd: string) =>
      glob(pattern, { cwd, absolute: true, deep: MAX_DEPTH, ignore: '**/node_modules/**' }).catch(() => []);
    // A file that is opened by itself has its neighbours for a project.
    const beside = new Set([...this.opened.values()].flatMap(({ uri }) => pathOf(uri) ?? []).map(dirname));
    const found = await Promise.all([
      ...[...beside].map((folder) => search('*.krl', folder)),
      ...roots.map((root) => search('**/*.krl', root)),
    ]);
    const paths = [...new Set(found.flat().map((path) => resolve(path)))].slice(0, MAX_FILES);
    const stats = await Promise.all(paths.map((path) => stat(path).catch(() => undefined)));
    const saved: typeof this.saved = new Map();
    for (const [index, path] of paths.entries()) {
      const { size = Infinity, mtimeMs } = stats[index] ?? {};
      if (size > 2 * MAX_SOURCE_CHARACTERS) continue;
      const [uri, stamp] = [pathToFileURL(path).href, `${size} ${mtimeMs}`];
      const known = this.saved.get(keyOf(uri));
      const bytes = known?.stamp === stamp ? undefined : await readFile(path).catch(() => undefined);
      const entry = bytes ? { stamp, file: new KrlFile(uri, decodeSource(bytes)) } : known;
      if (entry) saved.set(keyOf(uri), entry);
    }
    this.saved = saved;
  }
}

export const nameOf = ({ uri }: KrlFile): string => basename(keyOf(uri));
