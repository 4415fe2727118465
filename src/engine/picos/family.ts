/** Making, renaming and deleting picos. */
import { PicoError } from '../../errors.ts';
import type { Work } from '../../krl/runtime/types.ts';
import { parseCeiling } from '../../policy/index.ts';
import { WritableTable } from '../../store/table.ts';
import type { InstallRequest } from '../api.ts';
import { install } from '../rulesets/install.ts';
import { inside } from '../run/ask.ts';
import { runAgenda } from '../run/dispatch.ts';
import type { Turn } from '../run/turn.ts';
import { readChannel, removeChannel, underCeiling } from '../state/channels.ts';
import type { Origin, PicoRecord } from '../state/documents.ts';
import { checkedName, writeNewPico } from '../state/family.ts';
import { keys } from '../state/keys.ts';
import { picoGone, readPico, writePico } from '../state/picos.ts';

export interface ChildRequest {
  name: string;
  policyCeiling: unknown;
  rulesets: InstallRequest[];
}

/** The child runs inside this transaction until it commits, so it is complete or does not exist. */
export function* createChild(turn: Turn, { name, policyCeiling, rulesets }: ChildRequest): Work<PicoRecord> {
  const { runtime, txn, pico: parent, ceiling: inherited } = turn;
  if (runtime.deletions.isDeleted(txn.spec.picoId)) throw picoGone();
  txn.countEffect();
  const isGiven = policyCeiling !== undefined && policyCeiling !== null;
  const ceiling = isGiven ? underCeiling(parseCeiling(policyCeiling), inherited, 'child') : inherited;
  const child = writeNewPico(turn.commit, runtime.settings, parent, { name, ceiling, createdAt: turn.now() });
  (txn.newborn ??= new Set()).add(child.id);
  turn.commit.notify({ type: 'pico', meshId: child.meshId, picoId: child.id, change: 'created' });
  const origin: Origin = { kind: 'pico', insideMesh: true, channelKind: 'child', cause: turn.cause };
  for (const request of rulesets) {
    yield* inside(turn, { picoId: child.id, eci: child.familyEci, origin }, function* (inner) {
      yield* install(inner, request);
      yield* runAgenda(inner);
    });
  }
  return child;
}

/** `eci` is the child's family or UI channel. */
export function deleteChild(turn: Turn, eci: string): void {
  const { commit, runtime } = turn;
  const channel = readChannel(commit, eci);
  const child = channel?.kind === 'child' || channel?.kind === 'ui' ? readPico(commit, channel.picoId) : undefined;
  const children = new WritableTable(commit, keys.children(turn.picoId));
  if (!child || children.get(child.id) === undefined) {
    const message = `${eci.slice(0, 80)} is not the ECI of a child of this pico. Only a parent deletes a child; wrangler:children() lists them.`;
    throw new PicoError('notFound', 'not_a_child', message);
  }
  children.delete(child.id);
  removeChannel(commit, turn.picoId, child.parentEci as string);
  runtime.deletions.markDeleted(commit, child, turn.cause);
}

export function rename(turn: Turn, name: string): void {
  const { pico } = turn;
  writePico(turn.commit, { ...pico, name: checkedName(name) });
  turn.commit.notify({ type: 'pico', meshId: pico.meshId, picoId: pico.id, change: 'changed' });
}
