/** From a URL or source to a ruleset on a pico. */
import { PicoError } from '../../errors.ts';
import { PAUSE, type Work } from '../../krl/runtime/types.ts';
import { isNarrower } from '../../policy/index.ts';
import { keys } from '../state/keys.ts';
import type { CompiledRuleset, InstallRequest } from '../api.ts';
import { ceilingOf, type PicoRecord, readPico } from '../state/picos.ts';
import type { Turn } from '../run/turn.ts';
import { urlOf } from '../code/bundled.ts';
import { type Attempt, InstallFailure } from './failure.ts';
import { spread } from './flush.ts';
import { place } from './placement.ts';
import { checkSourceSize, isFetchable, normalizeUrl, readSource } from './sources.ts';
import { urlKey } from './users.ts';

export interface Installed {
  url: string;
  compiled: CompiledRuleset;
}

/** Every failure is an `InstallFailure`; the caller undoes the pass. */
export function* install(turn: Turn, request: InstallRequest): Work<Installed> {
  let url = request.url ?? 'the source';
  try {
    if (request.url !== undefined) url = normalizeUrl(turn.core, request.url);
    const compiled = yield* obtain(turn, 'install', url, request.source);
    if (request.url === undefined) url = `inline:${compiled.rid}`;
    yield* place(turn, 'install', url, compiled, request.config ?? {});
    // New source at a known URL reaches the mesh's other users of it, as a flush does.
    if (request.source === undefined && isFetchable(url) && recordFetch(turn, url, compiled)) {
      yield* spread(turn, url, compiled, (problem) =>
        turn.log('warn', `${problem.message} That pico keeps its old version.`),
      );
    }
    return { url, compiled };
  } catch (error) {
    throw InstallFailure.from('install', url, error);
  }
}

/** The compiled ruleset at a normalised URL, or from the given source. */
export function* obtain(turn: Turn, attempt: Attempt, url: string, given?: string): Work<CompiledRuleset> {
  const { core } = turn;
  const bundled = url.startsWith('bundled:') ? core.registry.bundled(url.slice('bundled:'.length)) : undefined;
  if (bundled) return bundled;
  const source = given ?? (isFetchable(url) ? yield* readSource(turn, url) : installedSource(turn, url));
  checkSourceSize(core, Buffer.byteLength(source));
  // Compiling cannot be interrupted, so a loop of installs yields here.
  if (turn.meter.refuel()) yield PAUSE;
  const { compiled, diagnostics } = core.registry.compile(source);
  if (!compiled) throw InstallFailure.fromDiagnostics(attempt, url, source, diagnostics);
  return compiled;
}

/**
 * Source given directly has no home to fetch it from, so a pico gets it from itself or an ancestor.
 * Source can hold secrets: a pico under a narrower ceiling than its parent's gets only what is chosen for it.
 */
function installedSource(turn: Turn, url: string): string {
  const { core, overlay, origin } = turn;
  const isChosen = turn.nested || turn.txn.spec.attrs?.url === url;
  for (let pico: PicoRecord | undefined = turn.pico; pico; ) {
    const hash = pico.rulesets.find((record) => urlOf(record) === url)?.hash;
    const source = hash === undefined ? undefined : overlay.read<string>(keys.source(hash));
    if (source !== undefined) return source;
    const parent: PicoRecord | undefined = pico.parentId === null ? undefined : readPico(overlay, pico.parentId);
    const isOffered =
      isChosen && (origin.kind === 'owner' || (origin.channelKind === 'child' && pico.id === turn.picoId));
    if (parent && !isOffered && isNarrower(ceilingOf(core, pico), ceilingOf(core, parent))) break;
    pico = parent;
  }
  const message = `Neither this pico nor an ancestor within its ceiling has a ruleset from ${url}. Give its source or another URL.`;
  throw new PicoError('notFound', 'fetch_failed', message);
}

/** Remembers what the URL held, and tells whether it held something else before. */
export function recordFetch(turn: Turn, url: string, { hash }: CompiledRuleset): boolean {
  const key = keys.urlSource(turn.pico.meshId, urlKey(url));
  const before = turn.overlay.read<string>(key);
  if (before !== hash) turn.overlay.write(key, hash);
  return before !== undefined && before !== hash;
}
