// `engine dev`: applies a manifest or installs rulesets, and again whenever a file is saved.
import { existsSync, watch } from 'node:fs';
import { dirname, resolve } from 'node:path';
import { errorBody } from '../../ops/client/connection.ts';
import { OperationClient } from '../../ops/client/index.ts';
import { showInstalled } from '../../ops/install.ts';
import { showPlan } from '../../ops/manifest.ts';
import { findInputs, isFolder, readBytes } from '../krl/files.ts';
import { usageError } from '../krl/tool.ts';
import { ensureEngine } from './background.ts';
import { printLine } from './output.ts';
import type { GlobalFlags } from './settings.ts';

/** An editor saves in several steps. */
const SETTLE_MS = 60;
const DEFAULT_MANIFEST = 'mesh.yaml';

/** What is kept up to date. `update` gives the files whose next save matters. */
interface Project {
  update(): Promise<string[]>;
}

/** The bytes last tried, so that a save which changed nothing installs nothing. */
class Saves {
  private readonly tried = new Map<string, Uint8Array>();

  knows(file: string): boolean {
    return this.tried.has(file);
  }

  changed(files: string[]): string[] {
    return files.filter((file) => {
      const bytes = existsSync(file) ? readBytes(file) : new Uint8Array();
      const before = this.tried.get(file);
      this.tried.set(file, bytes);
      return existsSync(file) && (!before || Buffer.compare(before, bytes) !== 0);
    });
  }
}

class Installer implements Project {
  private readonly saves = new Saves();
  private readonly failures = new Map<string, string>();

  constructor(
    private readonly client: OperationClient,
    private readonly patterns: string[],
    private readonly eci: string,
    private readonly flags: GlobalFlags,
  ) {}

  /** A ruleset may fail only because its module comes later, so failures are tried again after any success. */
  async update(): Promise<string[]> {
    const { paths: files } = await findInputs(this.patterns);
    const changed = this.saves.changed(files);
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
    return files;
  }
}

function manifestProject(client: OperationClient, file: string, eci: string, flags: GlobalFlags): Project {
  let files = [file];
  const saves = new Saves();
  return {
    async update() {
      if (saves.changed(files).length === 0) return files;
      try {
        const output = await client.call('apply', { eci, file });
        files = [file, ...output.files];
        printLine(flags, { file, ok: true, ...output }, showPlan(output, 'Made'));
      } catch (error) {
        const body = errorBody(error);
        if (Array.isArray(body.files)) files = [file, ...(body.files as string[])];
        printLine(flags, { file, ok: false, ...body }, `${body.error}\nNot applied: ${file}`);
      }
      saves.changed(files.filter((each) => !saves.knows(each)));
      return files;
    },
  };
}

export async function dev(given: string[], flags: GlobalFlags & { eci?: string }): Promise<void> {
  for (const signal of ['SIGINT', 'SIGTERM']) process.on(signal, () => process.exit(0));
  const patterns = given.length > 0 ? given : [DEFAULT_MANIFEST];
  const manifest = patterns.find((pattern) => /\.ya?ml$/i.test(pattern));
  if (manifest && patterns.length > 1) throw usageError('Give either one manifest or KRL files.');
  const client = new OperationClient(() => ensureEngine(flags));
  // A name that is mistyped ends the command before it starts an engine.
  for (const file of (await findInputs(patterns)).paths) readBytes(file);
  const { eci, name } = await client.call('describe_pico', { eci: flags.eci });
  const { baseUrl } = await client.call('engine_status', {});
  const project = manifest
    ? manifestProject(client, resolve(manifest), eci, flags)
    : new Installer(client, patterns, eci, flags);
  const watched = new Set<string>();
  let timer: NodeJS.Timeout | undefined;

  // Folders are watched, not files, because many editors save by replacing the file.
  async function refresh(): Promise<string[]> {
    const files = await project.update();
    for (const folder of [...patterns, ...files.map(dirname)].filter(isFolder)) {
      if (watched.has(folder)) continue;
      watched.add(folder);
      watch(folder, onChange).on('error', () => watched.delete(folder));
      // A file may have been saved before its folder was watched.
      onChange();
    }
    return files;
  }

  function onChange(): void {
    clearTimeout(timer);
    timer = setTimeout(() => {
      work = work
        .then(refresh)
        .catch((error: unknown) => printLine(flags, { ok: false, ...errorBody(error) }, errorBody(error).error));
    }, SETTLE_MS);
  }

  let work: Promise<unknown> = refresh();
  printLine(
    flags,
    { watching: await work, eci, baseUrl },
    `Watching for changes. The pico is ${JSON.stringify(name)} (${eci}) at ${baseUrl}. Ctrl+C ends this; the engine runs on.`,
  );
}
