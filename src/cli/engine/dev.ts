// `engine dev`: installs rulesets, and again whenever one is saved.
import { existsSync, watch } from 'node:fs';
import { dirname, resolve } from 'node:path';
import { errorBody } from '../../ops/client/connection.ts';
import { OperationClient } from '../../ops/client/index.ts';
import { showInstalled } from '../../ops/install.ts';
import { findInputs, isFolder, readBytes } from '../krl/files.ts';
import { ensureEngine } from './background.ts';
import { printLine } from './output.ts';
import type { GlobalFlags } from './settings.ts';

/** An editor saves in several steps. */
const SETTLE_MS = 60;

class Installer {
  /** The bytes last tried, so that a save which changed nothing installs nothing. */
  private readonly tried = new Map<string, Uint8Array>();
  private readonly failures = new Map<string, string>();

  constructor(
    private readonly client: OperationClient,
    private readonly eci: string,
    private readonly flags: GlobalFlags,
  ) {}

  /** A ruleset may fail only because its module comes later, so failures are tried again after any success. */
  async update(files: string[]): Promise<void> {
    const changed = files.filter((file) => this.hasChanged(file));
    const errors = new Map<string, unknown>();
    for (let due = changed; due.length > 0; ) {
      let progressed = false;
      for (const file of due) {
        try {
          const output = await this.client.call('install_ruleset', { eci: this.eci, url: resolve(file) });
          printLine(this.flags, { file, ok: true, ...output }, showInstalled(output));
          errors.delete(file);
          this.failures.delete(file);
          progressed = true;
        } catch (error) {
          errors.set(file, error);
        }
      }
      due = progressed ? files.filter((file) => errors.has(file) || this.failures.has(file)) : [];
    }
    for (const [file, error] of errors) {
      const body = errorBody(error);
      const isNews = changed.includes(file) || this.failures.get(file) !== body.error;
      if (isNews) printLine(this.flags, { file, ok: false, ...body }, `${body.error}\nNot installed: ${file}`);
      this.failures.set(file, body.error);
    }
  }

  private hasChanged(file: string): boolean {
    if (!existsSync(file)) return false;
    const bytes = readBytes(file);
    const before = this.tried.get(file);
    const same = before && Buffer.compare(before, bytes) === 0;
    this.tried.set(file, bytes);
    return !same;
  }
}

export async function dev(patterns: string[], flags: GlobalFlags & { eci?: string }): Promise<void> {
  for (const signal of ['SIGINT', 'SIGTERM']) process.on(signal, () => process.exit(0));
  const client = new OperationClient(() => ensureEngine(flags));
  const { paths: first } = await findInputs(patterns);
  // A name that is mistyped ends the command before it starts an engine.
  for (const file of first) readBytes(file);
  const { eci, name } = await client.call('describe_pico', { eci: flags.eci });
  const { baseUrl } = await client.call('engine_status', {});
  const installer = new Installer(client, eci, flags);
  const watched = new Set<string>();
  let work = Promise.resolve();
  let timer: NodeJS.Timeout | undefined;

  // Folders are watched, not files, because many editors save by replacing the file.
  async function refresh(files: string[]): Promise<void> {
    for (const folder of [...patterns, ...files.map(dirname)].filter(isFolder)) {
      if (watched.has(folder)) continue;
      watched.add(folder);
      watch(folder, onChange).on('error', () => watched.delete(folder));
    }
    await installer.update(files);
  }

  function onChange(): void {
    clearTimeout(timer);
    timer = setTimeout(() => {
      work = work
        .then(async () => refresh((await findInputs(patterns)).paths))
        .catch((error: unknown) => printLine(flags, { ok: false, ...errorBody(error) }, errorBody(error).error));
    }, SETTLE_MS);
  }

  await (work = refresh(first));
  printLine(
    flags,
    { watching: first, eci, baseUrl },
    `Watching for changes. The pico is "${name}" (${eci}) at ${baseUrl}. Ctrl+C ends this; the engine runs on.`,
  );
}
