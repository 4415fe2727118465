// What a logged event really led to, pieced together from the logs of the picos that it reached.
import type { LogEntry } from '../../../engine/records.ts';
import type { FollowedEvent } from '../../../ops/follow.ts';
import { retried, undelivered } from '../../lib/log.ts';
import { op } from '../../lib/ops.ts';
import { mesh } from '../../mesh/store.ts';
import { MAX_SIBLINGS } from '../followed.tsx';

/** Each entry costs a request, and picos may send to each other for ever. */
const MAX_ENTRIES = 40;

export type Found = LogEntry & { undelivered: string[]; retried: string[] };

/** Null while the transaction is still queued, and once it has left the log. */
export async function findEntry(eci: string, txnId: string): Promise<Found | null> {
  const { result } = await op('tail_events', { eci, filter: txnId, limit: 200 });
  const entry = result.find((each) => each.txnId === txnId);
  return entry ? { ...entry, undelivered: undelivered(entry, result), retried: retried(entry, result) } : null;
}

export async function historyOf(first: LogEntry, path: string): Promise<FollowedEvent> {
  const ran = ({ txnId, error }: LogEntry) => ({
    status: error ? ('faulted' as const) : ('done' as const),
    txnId,
    error: error?.error,
  });
  const call = first.call?.kind === 'event' ? first.call : { task: { id: first.txnId, title: first.title } };
  const tree: FollowedEvent = { ...call, ...ran(first), path, children: [] };
  const pending = [{ node: tree, entry: first }];
  for (const { node, entry } of pending) {
    const { sent = [] } = entry;
    for (const { domain, name, eci, host, picoId, txnId, error } of sent.slice(0, MAX_SIBLINGS)) {
      if (pending.length >= MAX_ENTRIES) break;
      const peer = mesh.value?.picos.get(picoId ?? '');
      const found = peer && txnId ? await findEntry(peer.eci, txnId) : null;
      const status = error ? 'undelivered' : peer ? 'pending' : 'outside';
      const child: FollowedEvent = {
        domain,
        name,
        eci,
        host,
        txnId,
        path: peer?.path,
        status,
        error: error?.error,
        ...(found && ran(found)),
        children: [],
      };
      node.children.push(child);
      if (found) pending.push({ node: child, entry: found });
    }
    node.more = sent.length - node.children.length;
  }
  return tree;
}
