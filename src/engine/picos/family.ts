/** Making, renaming and deleting picos. */
import { PicoError } from '../../errors.ts';
import type { Work } from '../../krl/runtime/types.ts';
import { type Ceiling, isNarrower, parseCeiling } from '../../policy/index.ts';
import { keys } from '../state/keys.ts';
import type { Overlay } from '../../store/overlay.ts';
import type { Writer } from '../../store/store.ts';
import { WritableTable } from '../../store/table.ts';
import type { InstallRequest } from '../api.ts';
import type { Core } from '../core.ts';
import { newId } from '../ids.ts';
import { STANDARD_RULESETS } from '../platform.ts';
import { install } from '../rulesets/install.ts';
import { inside } from '../run/ask.ts';
import { runAgenda } from '../run/dispatch.ts';
import type { Origin } from '../run/transaction.ts';
import type { Turn } from '../run/turn.ts';
import {
  type ChannelRecord,
  readChannel,
  removeChannel,
  standardRecord,
  storeChannel,
  underCeiling,
} from './channels.ts';
import { ceilingOf, type PicoRecord, picoGone, readPico, type StandardKind, writePico } from '../state/picos.ts';

const MAX_NAME_LENGTH = 1_000;

/** Writes a complete pico: its record, its bundled rulesets, its channels and its link to a parent. */
export function bear(
  core: Core,
  writer: Overlay,
  parent: PicoRecord | undefined,
  name: string,
  ceiling: Ceiling | null,
): PicoRecord {
  const id = newId();
  const pico: PicoRecord = {
    id,
    meshId: parent?.meshId ?? id,
    parentId: parent?.id ?? null,
    name: checkedName(name),
    createdAt: core.clock.now(),
    ceiling,
    familyEci: parent ? newId() : id,
    parentEci: parent ? newId() : null,
    standard: { ui: newId(), discovery: newId(), pds: newId(), wellKnown: newId() },
    rulesets: STANDARD_RULESETS,
  };
  writer.assumeEmpty(keys.ofPico(id));
  // Without a prototype V8 keeps this as a dictionary, instead of making hidden classes for keys that never recur.
  const listed: Record<string, 1> = Object.create(null);
  const open = (eci: string, record: ChannelRecord): void => {
    writer.write(keys.channel(eci), record);
    listed[eci] = 1;
  };
  open(id, { picoId: id, kind: 'self', user: id });
  if (parent) open(pico.familyEci, { picoId: id, kind: 'child', user: parent.id });
  for (const [kind, eci] of Object.entries(pico.standard)) open(eci, standardRecord(id, kind as StandardKind, ceiling));
  new WritableTable(writer, keys.channels(id)).assign(listed);
  writePico(writer, pico);
  if (parent) adopt(core, writer, parent, pico);
  return pico;
}

/** Lists the child with its parent, and opens the channel it reaches the parent by. */
export function adopt(core: Core, writer: Writer, parent: PicoRecord, child: PicoRecord): void {
  const kind = isNarrower(child.ceiling, ceilingOf(core, parent)) ? 'confinedParent' : 'parent';
  storeChannel(writer, child.parentEci as string, { picoId: parent.id, kind, user: child.id });
  new WritableTable<1>(writer, keys.children(parent.id)).set(child.id, 1);
}

export interface ChildRequest {
  name: string;
  policyCeiling: unknown;
  rulesets: InstallRequest[];
}

/** The child runs inside this transaction until it commits, so it is complete or does not exist. */
export function* createChild(turn: Turn, { name, policyCeiling, rulesets }: ChildRequest): Work<PicoRecord> {
  const { core, txn, pico: parent } = turn;
  if (core.reaper.isDoomed(txn.spec.picoId)) throw picoGone();
  txn.countEffect();
  const inherited = ceilingOf(core, parent);
  const isGiven = policyCeiling !== undefined && policyCeiling !== null;
  const ceiling = isGiven ? underCeiling(parseCeiling(policyCeiling), inherited, 'child') : inherited;
  const child = bear(core, turn.overlay, parent, name, ceiling);
  (txn.newborn ??= new Set()).add(child.id);
  txn.notify({ type: 'pico', meshId: child.meshId, picoId: child.id, change: 'created' });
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
  const { overlay, txn, core } = turn;
  const channel = readChannel(overlay, eci);
  const child = channel?.kind === 'child' || channel?.kind === 'ui' ? readPico(overlay, channel.picoId) : undefined;
  const children = new WritableTable(overlay, keys.children(turn.picoId));
  if (!child || children.get(child.id) === undefined) {
    const message = `${eci.slice(0, 80)} is not the ECI of a child of this pico. Only a parent deletes a child; wrangler:children() lists them.`;
    throw new PicoError('notFound', 'not_a_child', message);
  }
  children.delete(child.id);
  removeChannel(overlay, turn.picoId, child.parentEci as string);
  const { mail, begin } = core.reaper.condemn(overlay, child, turn.cause);
  txn.effects.push({ type: 'mail', mail });
  txn.afterCommit(begin);
  txn.notify({ type: 'pico', meshId: child.meshId, picoId: child.id, change: 'deleted' });
}

export function rename(turn: Turn, name: string): void {
  const { pico } = turn;
  writePico(turn.overlay, { ...pico, name: checkedName(name) });
  turn.txn.notify({ type: 'pico', meshId: pico.meshId, picoId: pico.id, change: 'changed' });
}

function checkedName(name: string): string {
  if (name.length <= MAX_NAME_LENGTH) return name;
  throw new PicoError('invalid', 'bad_name', `A pico's name has at most ${MAX_NAME_LENGTH} characters.`);
}
