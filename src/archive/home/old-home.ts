// A copy of a pico-engine home's two databases. LevelDB rewrites whatever it opens, so the originals are only copied.
import { existsSync, readdirSync, statSync } from 'node:fs';
import { copyFile, mkdir, open, rm } from 'node:fs/promises';
import { basename, dirname, join } from 'node:path';
import charwise from 'charwise';
import { Level } from 'level';
import { messageOf, PicoError } from '../../errors.ts';
import { isJsonMap, type Json, type JsonMap } from '../../json.ts';
import { checkFiles, requireNotInUse } from '../../store/level/backend.ts';

const COPY_ATTEMPTS = 10;
const LOG_BYTES_READ = 1_000_000;

export function homeDamaged(what: string): PicoError {
  const advice = 'Nothing was imported. Import an earlier copy of that home instead.';
  return new PicoError('invalid', 'home_damaged', `The pico-engine home is damaged: ${what}. ${advice}`);
}

export function requireOldHome(home: string): void {
  if (existsSync(join(home, 'db'))) return;
  const advice = ['db', 'rulesets-db'].includes(basename(home))
    ? `Give the folder above it, ${dirname(home)}.`
    : 'Give the folder that pico-engine keeps its data in, which is ~/.pico-engine unless PICO_ENGINE_HOME was set.';
  const what = existsSync(home) ? 'it has no db folder' : 'there is no such folder';
  throw new PicoError('notFound', 'not_a_home', `${home} is not a pico-engine home: ${what}. ${advice}`);
}

/** One database, whose keys are lists of strings and whose values are JSON. */
export class OldDatabase {
  constructor(private readonly db: Level<string, string>) {}

  get(...key: string[]): Json | undefined {
    return this.sized(...key)?.value;
  }

  /** The size is that of the value's JSON. */
  sized(...key: string[]): { value: Json; size: number } | undefined {
    const text = this.db.getSync<Buffer, string>(Buffer.from(charwise.encode(key)), { keyEncoding: 'buffer' });
    return text === undefined ? undefined : { value: parsed(key, text), size: text.length };
  }

  map(...key: string[]): JsonMap | undefined {
    const value = this.get(...key);
    return isJsonMap(value) ? value : undefined;
  }

  /** The entries whose keys start with this word, in order. Each comes with the rest of its key. */
  async *under(section: string, { values = true } = {}): AsyncGenerator<[rest: string[], value: Json]> {
    // In this encoding `undefined` sorts after everything.
    const range = { gt: charwise.encode([section]), lt: charwise.encode([section, undefined]), values };
    for await (const [encoded, text] of this.db.iterator(range)) {
      const key = (charwise.decode(encoded) as unknown[]).map(String);
      yield [key.slice(1), values ? parsed(key, text) : null];
    }
  }

  /** The first word of every key, each once. */
  async *sections(): AsyncGenerator<string> {
    for (let gt = 'KJ'; ; ) {
      const [encoded] = await this.db.keys({ gt, lt: 'KK', limit: 1 }).all();
      if (encoded === undefined) return;
      const [section] = charwise.decode(encoded) as [string];
      yield section;
      gt = charwise.encode([section, undefined]);
    }
  }

  close(): Promise<void> {
    return this.db.close();
  }
}

function parsed(key: string[], text: string): Json {
  try {
    // Early versions stored `undefined` as no text.
    return text === '' ? null : (JSON.parse(text) as Json);
  } catch {
    throw homeDamaged(`the value of ${key.join('/')} is not JSON`);
  }
}

const dataFiles = (folder: string): string[] =>
  readdirSync(folder).filter((name) => /^(CURRENT|MANIFEST-\d+|\d+\.(log|ldb|sst))$/.test(name));

/** A running engine may add to its log during a copy. Any other change alters this text. */
function layoutOf(folder: string): string {
  const sizeOf = (name: string) => statSync(join(folder, name), { throwIfNoEntry: false })?.size;
  return dataFiles(folder)
    .map((name) => (name.endsWith('.log') ? name : `${name} ${sizeOf(name)}`))
    .join();
}

async function copyDatabase(from: string, to: string): Promise<void> {
  for (let attempt = 0; attempt < COPY_ATTEMPTS; attempt++) {
    await rm(to, { recursive: true, force: true });
    await mkdir(to, { mode: 0o700 });
    const before = layoutOf(from);
    try {
      for (const name of dataFiles(from)) await copyFile(join(from, name), join(to, name));
    } catch (error) {
      if (layoutOf(from) === before) throw error;
    }
    if (layoutOf(from) === before) return;
  }
  const message = `${from} keeps changing, so it cannot be copied. Stop pico-engine, and run this again.`;
  throw new PicoError('conflict', 'home_in_use', message);
}

async function openCopy(from: string, to: string): Promise<OldDatabase> {
  if (!existsSync(from)) throw homeDamaged(`${from} is missing`);
  await copyDatabase(from, to).catch((error: unknown) => {
    if (error instanceof PicoError) throw error;
    throw new PicoError('invalid', 'file_unreadable', `Cannot copy ${from} (${messageOf(error)}).`);
  });
  try {
    // LevelDB itself would drop what it cannot read, and say nothing.
    checkFiles(to);
  } catch (error) {
    throw error instanceof PicoError ? homeDamaged(`in ${from}, ${String(error.details.damage)}`) : error;
  }
  const db = new Level<string, string>(to, { createIfMissing: false });
  await db.open();
  return new OldDatabase(db);
}

/** The address that the old engine last logged, if the start or the end of its log has one. */
async function loggedBaseUrl(home: string): Promise<string | undefined> {
  const file = await open(join(home, 'pico-engine.log')).catch(() => undefined);
  if (!file) return undefined;
  try {
    for (const position of [Math.max(0, (await file.stat()).size - LOG_BYTES_READ), 0]) {
      const { buffer, bytesRead } = await file.read({ buffer: Buffer.alloc(LOG_BYTES_READ), position });
      const text = buffer.toString('utf8', 0, bytesRead);
      const url = [...text.matchAll(/"msg":"Listening at (https?:\/\/[^\s"\\]+)"/g)].at(-1)?.[1];
      if (url !== undefined && URL.canParse(url)) return url.replace(/\/+$/, '');
    }
    return undefined;
  } finally {
    await file.close();
  }
}

export interface OldHome {
  db: OldDatabase;
  /** Sources, by URL. */
  rulesets: OldDatabase;
  baseUrl: string | undefined;
  isRunning: boolean;
}

/** Opens a copy that it makes under `scratch`. */
export async function withOldHome<T>(home: string, scratch: string, use: (old: OldHome) => Promise<T>): Promise<T> {
  // On Windows, asking for the lock could renew a file in the old home.
  const lock = process.platform === 'win32' ? Promise.resolve() : requireNotInUse(join(home, 'db'));
  const isRunning = await lock.then(
    () => false,
    () => true,
  );
  const opened: OldDatabase[] = [];
  try {
    // In this order, every ruleset that the first copy names has its source in the second.
    for (const name of ['db', 'rulesets-db']) opened.push(await openCopy(join(home, name), join(scratch, name)));
    const [db, rulesets] = opened as [OldDatabase, OldDatabase];
    return await use({ db, rulesets, baseUrl: await loggedBaseUrl(home), isRunning });
  } finally {
    for (const each of opened) await each.close();
  }
}
