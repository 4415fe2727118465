// A call that waits is a connection of its own, so that it is counted and ends as a stream does.
import { randomUUID } from 'node:crypto';
import { PicoError } from '../../errors.ts';
import type { ClientRequest } from './client.ts';
import type { Connection, Connections } from './connections.ts';

const ended = () =>
  new PicoError(
    'forbidden',
    'invalid_token',
    'The wait ended because the token expired or was revoked, or its channel was closed.',
  );
const crowdedOut = () =>
  new PicoError('busy', 'engine_busy', 'The wait ended because too many are open (limits.mcpSessions). Call again.');
const stopping = () =>
  new PicoError(
    'unavailable',
    'engine_stopping',
    'The wait ended because the engine is stopping. Call again when it is back.',
  );

/** Runs `wait` with a signal that is aborted when the client cancels or loses its rights, or the engine stops. */
export async function whileEntitled<T>(
  connections: Connections,
  client: ClientRequest,
  cancelled: AbortSignal,
  wait: (signal: AbortSignal) => Promise<T>,
): Promise<T> {
  const controller = new AbortController();
  const connection: Connection = {
    id: randomUUID(),
    client,
    lastActive: () => (controller.signal.aborted ? 0 : Infinity),
    uses: (grantId) => grantId === client.access.grantId,
    release: async () => controller.abort(crowdedOut()),
    close: async () => controller.abort(ended()),
  };
  const onStop = () => controller.abort(stopping());
  if (client.stopping.aborted) onStop();
  client.stopping.addEventListener('abort', onStop);
  connections.add(connection);
  const cancelExpiry = connections.atExpiry(client, () => void connections.end(connection));
  try {
    return await wait(AbortSignal.any([cancelled, controller.signal]));
  } finally {
    cancelExpiry();
    client.stopping.removeEventListener('abort', onStop);
    await connections.end(connection);
  }
}
