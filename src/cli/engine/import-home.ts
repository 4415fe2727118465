// `engine import_home`.
import { existsSync, mkdtempSync, readdirSync, rmdirSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { buildStore, type Progress } from '../../archive/home/index.ts';
import { requireOldHome } from '../../archive/home/old-home.ts';
import { counted, type HomeReport, reportText } from '../../archive/home/report.ts';
import { type Config, expandPath } from '../../config/config.ts';
import { PicoError } from '../../errors.ts';
import { makePrivateFolder } from '../../start/home.ts';
import { lockFolder } from '../../store/level/backend.ts';
import { moveIn, requireRoom } from './import-destination.ts';
import { print } from './output.ts';
import { quoted } from './own-command.ts';
import { configOf, type GlobalFlags } from './settings.ts';

type Flags = GlobalFlags & { dryRun?: boolean; force?: boolean };

/** A terminal gets one line that is rewritten. A log gets a line now and then. */
function progressPrinter(): { show: (progress: Progress) => void; end: () => void } {
  const { stderr } = process;
  let last: { step?: string; time: number } = { time: 0 };
  return {
    show({ step, done, total }) {
      const time = performance.now();
      if (step === last.step && done !== total && time - last.time < (stderr.isTTY ? 100 : 2_000)) return;
      last = { step, time };
      const verb = step === 'reading' ? 'Read' : 'Wrote';
      const picos = `${done.toLocaleString('en-US')} of ${counted(total, 'pico')}`;
      const text = step === 'copying' ? 'Copying the old home' : `${verb} ${picos}`;
      stderr.write(stderr.isTTY ? `\r\u001b[K${text}` : `${text}\n`);
    },
    end() {
      if (stderr.isTTY) stderr.write('\r\u001b[K');
    },
  };
}

/** Beside the store, so that a rename puts the result in place. What a killed import left there is cleared. */
async function claimScratch({ home }: Config): Promise<{ folder: string; release: () => Promise<void> }> {
  const folder = join(home, 'importing');
  makePrivateFolder(folder);
  const release = await lockFolder(join(folder, 'lock')).catch((error: unknown) => {
    if (!(error instanceof PicoError && error.code === 'home_in_use')) throw error;
    throw new PicoError('conflict', 'home_in_use', `Another import into ${home} is running. Wait for it to end.`);
  });
  for (const name of readdirSync(folder)) if (name !== 'lock') rmSync(join(folder, name), { recursive: true });
  return { folder, release };
}

async function withScratch<T>(config: Config, dryRun: boolean, use: (folder: string) => Promise<T>): Promise<T> {
  const isNewHome = !existsSync(config.home);
  const { folder, release } = dryRun
    ? { folder: mkdtempSync(join(tmpdir(), 'picomesh-import-')), release: undefined }
    : await claimScratch(config);
  const clear = (): void => {
    rmSync(folder, { recursive: true, force: true, maxRetries: 3 });
    if (isNewHome && !dryRun && readdirSync(config.home).length === 0) rmdirSync(config.home);
  };
  // The copy holds every ECI, so an interrupt must not leave it lying about.
  const interrupted = (signal: NodeJS.Signals): void => {
    try {
      clear();
    } finally {
      process.kill(process.pid, signal);
    }
  };
  process.once('SIGINT', interrupted).once('SIGTERM', interrupted);
  try {
    return await use(folder);
  } finally {
    await release?.();
    clear();
    process.off('SIGINT', interrupted).off('SIGTERM', interrupted);
  }
}

function nextStep(flags: Flags, { home }: Config): string {
  if (flags.dryRun) return 'Nothing was written. Run it again without --dry-run to import.';
  const command = flags.home === undefined ? 'engine' : `engine --home ${quoted(home)}`;
  const store = flags.store === undefined ? '' : ' with the same --store';
  return `Stop pico-engine, so that no timer fires twice. Then run \`${command}\`${store}.`;
}

export async function importHome(source: string, flags: Flags): Promise<void> {
  const { dryRun = false, force = false } = flags;
  const from = expandPath(source);
  requireOldHome(from);
  const config = configOf(flags);
  const { store: url } = config;
  const into =
    url === undefined ? config.home : (await import('../../cluster/postgres/database.ts')).describeDatabase(url);
  const progress = progressPrinter();
  const report = await withScratch(config, dryRun, async (scratch): Promise<HomeReport> => {
    const refusal = await requireRoom(config, scratch, force).then(
      () => undefined,
      (error: unknown) => (dryRun && error instanceof PicoError ? error.message : Promise.reject(error)),
    );
    const { folder, ...contents } = await buildStore(from, { config, scratch, onProgress: progress.show });
    const movedTo = dryRun ? undefined : await moveIn(config, folder, scratch, force);
    return { dryRun, from, into, movedTo, refusal, ...contents };
  }).finally(progress.end);
  print(flags, report, `${reportText(report)}\n\n${report.refusal ?? nextStep(flags, config)}`);
}
