/** From a URL or source to compiled code. */
import { PicoError } from '../../errors.ts';
import { PAUSE, type Work } from '../../krl/runtime/types.ts';
import { isNarrower } from '../../policy/index.ts';
import type { CompiledRuleset } from '../api.ts';
import { urlOf } from '../code/bundled.ts';
import { type Attempt, InstallFailure } from '../run/install-failure.ts';
import type { Turn } from '../run/turn.ts';
import type { PicoRecord } from '../state/documents.ts';
import { keys } from '../state/keys.ts';
import { ceilingOf, readPico } from '../state/picos.ts';
import { isFetchable, urlKey } from '../state/urls.ts';
import { checkSourceSize, readSource } from './sources.ts';

export interface Installed {
  url: string;
  compiled: CompiledRuleset;
}

/** The compiled ruleset at a normalised URL, or from the given source. */
export function* obtain(turn: Turn, attempt: Attempt, url: string, given?: string): Work<CompiledRuleset> {
  const { registry, limits } = turn.runtime;
  const bundled = url.startsWith('bundled:') ? registry.bundled(url.slice('bundled:'.length)) : undefined;
  if (bundled) return bundled;
  const source = given ?? (isFetchable(url) ? yield* readSource(turn, url) : installedSource(turn, url));
  checkSourceSize(limits, Buffer.byteLength(source));
  // A small source is compiled on this thread without a pause, so a loop of installs yields here.
  if (turn.meter.refuel()) yield PAUSE;
  const compiling = registry.prepare(source);
  if (compiling) yield compiling;
  const { compiled, diagnostics } = registry.compile(source);
  if (!compiled) throw InstallFailure.fromDiagnostics(attempt, url, source, diagnostics);
  return compiled;
}

/**
 * Source given directly has no home to fetch it from, so a pico gets it from itself or an ancestor.
 * Source can hold secrets: a pico under a narrower ceiling than its parent's gets only what is chosen for it.
 */
function installedSource(turn: Turn, url: string): string {
  const { runtime, commit, origin } = turn;
  const isChosen = turn.nested || turn.txn.spec.attrs?.url === url;
  for (let pico: PicoRecord | undefined = turn.pico; pico; ) {
    const hash = pico.rulesets.find((record) => urlOf(record) === url)?.hash;
    const source = hash === undefined ? undefined : commit.read(keys.source(hash));
    if (source !== undefined) return source;
    const parent: PicoRecord | undefined = pico.parentId === null ? undefined : readPico(commit, pico.parentId);
    const isOffered =
      isChosen && (origin.kind === 'owner' || (origin.channelKind === 'child' && pico.id === turn.picoId));
    if (parent && !isOffered && isNarrower(ceilingOf(runtime.settings, pico), ceilingOf(runtime.settings, parent)))
      break;
    pico = parent;
  }
  const message = `Neither this pico nor an ancestor within its ceiling has a ruleset from ${url}. Give its source or another URL.`;
  throw new PicoError('notFound', 'fetch_failed', message);
}

/** Remembers what the URL held, and tells whether it held something else before. */
export function recordFetch(turn: Turn, url: string, { hash }: CompiledRuleset): boolean {
  const key = keys.urlSource(turn.pico.meshId, urlKey(url));
  const before = turn.commit.read(key);
  if (before !== hash) turn.commit.write(key, hash);
  return before !== undefined && before !== hash;
}
