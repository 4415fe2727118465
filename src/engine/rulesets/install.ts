import type { Work } from '../../krl/runtime/types.ts';
import type { InstallRequest } from '../api.ts';
import { InstallFailure } from '../run/install-failure.ts';
import type { Turn } from '../run/turn.ts';
import { isFetchable } from '../state/urls.ts';
import { spread } from './flush.ts';
import { type Installed, obtain, recordFetch } from './obtain.ts';
import { place } from './placement.ts';
import { normalizeUrl } from './sources.ts';

/** Every failure is an `InstallFailure`; the caller undoes the pass. */
export function* install(turn: Turn, request: InstallRequest): Work<Installed> {
  let url = request.url ?? 'the source';
  try {
    if (request.url !== undefined) url = normalizeUrl(turn.runtime.network, request.url);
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
