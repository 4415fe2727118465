// Builds a store from a pico-engine home. No KRL runs and nothing is fetched.
import { join } from 'node:path';
import type { Config } from '../../config/index.ts';
import { createEngine } from '../../engine/index.ts';
import { PicoError } from '../../errors.ts';
import { openLevelBackend, openStore, type Store } from '../../store/index.ts';
import { configNeeds } from './config-needs.ts';
import { importCredentials, noteWhatIsLeft } from './credentials.ts';
import { readFamily } from './family.ts';
import { type OldHome, withOldHome } from './old-home.ts';
import { OldPicos } from './picos.ts';
import { Findings, type HomeReport } from './report.ts';

export type Contents = Pick<HomeReport, 'imported' | 'notCarriedOver' | 'config'>;

export interface Progress {
  step: 'copying' | 'reading' | 'writing';
  /** Picos. */
  done: number;
  total: number;
}

export interface BuildOptions {
  config: Config;
  /** An empty folder, for the copy of the old home. */
  scratch: string;
  onProgress: (progress: Progress) => void;
}

const CACHE_SIZE = 4_000_000;
const NO_PICOS =
  'That home holds no pico that this engine can read. ' +
  'Homes of pico-engine 1.0 and later can be imported; those of 0.x have another format.';

function idleEngine(config: Config, store: Store) {
  // What the old home holds is taken whatever its size. The report names the limits to raise.
  const most = Number.MAX_SAFE_INTEGER;
  const settings = {
    baseUrl: 'http://engine.invalid',
    limits: { ...config.limits, timers: most, sourceBytes: most, cacheSize: CACHE_SIZE },
    defaultRootPolicyCeiling: config.defaultRootPolicyCeiling,
    globalDeny: { events: [], queries: [] },
    wildcardSkyRequireBearer: false,
    rulesetRoots: [],
  };
  const fetcher = () => Promise.reject(new PicoError('forbidden', 'outside_call', 'An import makes no outside call.'));
  return createEngine({ settings, store, fetcher, holdsTimers: true });
}

async function fill(old: OldHome, store: Store, { config, onProgress }: BuildOptions): Promise<Contents> {
  const findings = new Findings();
  const { counts } = findings;
  if (old.isRunning) {
    findings.add(
      'engine_running',
      'pico-engine is still running on that home. What it does from now on is not imported.',
    );
  }
  const { roots, size: total } = await readFamily(old.db);
  if (total === 0) throw new PicoError('notFound', 'not_a_home', NO_PICOS);

  const engine = idleEngine(config, store);
  try {
    const picos = new OldPicos(old, engine, findings, () => onProgress({ step: 'reading', done: counts.picos, total }));
    let written = 0;
    // Each pico's log begins with its import.
    engine.subscribe(({ type }) => type === 'log' && onProgress({ step: 'writing', done: ++written, total }));
    const asItIs = { keepSubscriptions: true, keepUnavailable: true };
    for (const root of roots) await engine.importSubtree(null, picos.mesh(root), asItIs);
    await importCredentials(old.db, { engine, store }, findings);
    await noteWhatIsLeft(old.db, findings);
    await store.durable();
    counts.meshes = roots.length;
    counts.rulesets = new Set(picos.sources.all().map(({ rid }) => rid)).size;
    counts.subscriptions = picos.bundled.subscriptions;
    return {
      imported: counts,
      notCarriedOver: findings.all(),
      config: configNeeds(config, picos, counts, old.baseUrl),
    };
  } finally {
    await engine.close();
  }
}

/** Gives the folder of the new store, which is under `scratch`. */
export async function buildStore(from: string, options: BuildOptions): Promise<Contents & { folder: string }> {
  const folder = join(options.scratch, 'store');
  options.onProgress({ step: 'copying', done: 0, total: 0 });
  return withOldHome(from, options.scratch, async (old) => {
    const store = await openStore(await openLevelBackend(folder), CACHE_SIZE);
    try {
      return { ...(await fill(old, store, options)), folder };
    } finally {
      await store.close();
    }
  });
}
