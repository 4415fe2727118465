import { PicoError } from '../../errors.ts';
import type { Work } from '../../krl/runtime/types.ts';
import { maskUrls } from '../../masking.ts';
import type { InstallRequest } from '../api.ts';
import { badReferenceIn } from '../net/placeholders.ts';
import { platformEvents } from '../platform.ts';
import { InstallFailure } from '../run/install-failure.ts';
import type { Turn } from '../run/turn.ts';
import { isFetchable } from '../state/urls.ts';
import { spread } from './flush.ts';
import { type Installed, obtain, recordFetch } from './obtain.ts';
import { place } from './placement.ts';
import { normalizeUrl, trustFolderOf, useLogin } from './sources.ts';

/** Every failure is an `InstallFailure`; the caller undoes the pass. */
export function* install(turn: Turn, request: InstallRequest): Work<Installed & { spreads: boolean }> {
  let url = maskUrls(request.url ?? 'the source');
  try {
    if (request.url !== undefined) url = normalizeUrl(turn.runtime.network, request.url);
    const misfit = badReferenceIn(request.config);
    if (misfit) throw new PicoError('invalid', 'invalid_arguments', misfit);
    useLogin(turn, request.url ?? '', url);
    const compiled = yield* obtain(turn, 'install', url, request.source);
    if (request.url === undefined) url = `inline:${compiled.rid}`;
    yield* place(turn, 'install', url, compiled, request);
    // New source at a known URL reaches the mesh's other users of it, as a flush does.
    const spreads = request.source === undefined && isFetchable(url) && recordFetch(turn, url, compiled);
    if (spreads) {
      yield* spread(turn, url, compiled, (problem) =>
        turn.log('warn', `${problem.message} That pico keeps its old version.`),
      );
    }
    return { url, compiled, spreads };
  } catch (error) {
    throw InstallFailure.from('install', url, error);
  }
}

/** The owner's install, of which rules hear as they would from wrangler. */
export function* installAndTell(turn: Turn, request: InstallRequest): ReturnType<typeof install> {
  const installed = yield* install(turn, request);
  const { url, compiled } = installed;
  if (request.source !== undefined) yield* trustFolderOf(turn, url);
  const config = turn.pico.rulesets.find(({ rid }) => rid === compiled.rid)?.config ?? {};
  turn.raise(platformEvents.installed(url, config, compiled.rid));
  return installed;
}
