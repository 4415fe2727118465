// The database thread. It reads for the main thread, which may be waiting without an event loop, and renews the
// lease, so that a long computation does not cost the engine its meshes.
import { setTimeout as pause } from 'node:timers/promises';
import { workerData } from 'node:worker_threads';
import type { PoolClient } from 'pg';
import { messageOf } from '../../errors.ts';
import { Database, isTransient } from './database.ts';
import { moment, type Reply, type Request, Signals, type ThreadData } from './signals.ts';

const READ_CONNECTIONS = 8;
const RENEWALS_PER_LEASE = 6;
const RETRY_MS = 50;
/** A main thread that has been silent this long hangs, and another engine had better take over. */
const HANG_MS = 60_000;

const { url, engineId, leaseMs, port, memory } = workerData as ThreadData;
const signals = new Signals(memory);
const reads = new Database(url, READ_CONNECTIONS, 2 * leaseMs);
const snapshots = new Database(url, READ_CONNECTIONS, 2 * leaseMs);
// Several connections, so that one which hangs does not use up the lease.
const renewals = new Database(url, 3, leaseMs);
const sessions = new Map<number, Promise<PoolClient>>();

async function renew(): Promise<void> {
  if (signals.mainSilentMs > HANG_MS) return;
  const asked = moment();
  const rows = await renewals.query({
    name: 'renew',
    text: `update engines set lease_until = clock_timestamp() + $2 * interval '1 ms' where id = $1 returning id`,
    values: [engineId, leaseMs],
  });
  if (rows.length > 0) signals.renewLease(asked, leaseMs);
  else signals.endLease();
}

async function read({ statement }: Request): Promise<unknown[]> {
  for (;;) {
    try {
      return await reads.query(statement);
    } catch (error) {
      if (!isTransient(error) || !signals.holdsLease) throw error;
      await pause(RETRY_MS);
    }
  }
}

async function readInSession(session: number, { statement, ends }: Request): Promise<unknown[]> {
  const connecting = sessions.get(session) ?? snapshots.connect();
  if (ends) sessions.delete(session);
  else sessions.set(session, connecting);
  const client = await connecting;
  try {
    return await snapshots.run(client, statement);
  } finally {
    if (ends) client.release(true);
  }
}

function reply(message: Reply): void {
  port.postMessage(message);
  Atomics.add(signals.replies, 0, 1);
  Atomics.notify(signals.replies, 0);
}

port.on('message', (request: Request) => {
  const { id, session } = request;
  (session === undefined ? read(request) : readInSession(session, request)).then(
    (rows) => reply({ id, rows }),
    (error: unknown) => reply({ id, error: messageOf(error) }),
  );
});
// The first message comes once the engine has its row.
port.once('message', () => setInterval(() => renew().catch(() => {}), leaseMs / RENEWALS_PER_LEASE));
reply({ id: 0, rows: [] });
