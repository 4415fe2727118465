/** Entity variables as running KRL meets them. A large one is shared and lazy, so each of these costs what it touches. */
import { brief } from '../../krl/runtime/brief.ts';
import { limitError } from '../../krl/runtime/limits.ts';
import type { Value } from '../../krl/runtime/types.ts';
import {
  asJson,
  contains,
  deletePath,
  getKey,
  getPath,
  hasPath,
  isMap,
  paidKey,
  setPath,
  toPath,
} from '../../krl/values/index.ts';
import { storable } from '../../krl/values/large/storable.ts';
import { lazyEntity, writeEntity } from '../state/entities.ts';
import { keys } from '../state/keys.ts';
import type { Turn } from './turn.ts';

/** What the store's work on one document costs, in steps. */
const ACCESS_COST = 20;
/** A leaf counts its nested large values in its size, but loads none of them. */
const MAX_LOAD_COST = 100;

function current(turn: Turn, rid: string, name: string): Value {
  turn.meter.spend(ACCESS_COST);
  return lazyEntity(turn.commit, turn.picoId, rid, name, (size) =>
    turn.meter.spend(ACCESS_COST + Math.min(MAX_LOAD_COST, size >>> 5)),
  );
}

/** A global outlives the nodes that it was read from, so it gets all of its value at once. */
const kept = (turn: Turn, value: Value): Value => (turn.isEvaluatingGlobals ? asJson(value) : value);

export function read(turn: Turn, rid: string, name: string): Value {
  return kept(turn, current(turn, rid, name));
}

export function readAt(turn: Turn, rid: string, name: string, path: Value): Value {
  return kept(turn, getPath(current(turn, rid, name), paidKey(turn.meter, path)));
}

export function has(turn: Turn, rid: string, name: string, key: Value): boolean {
  return contains(turn, current(turn, rid, name), key);
}

/** With `key`, only that entry of a Map differs, and the owner is shown only that. */
export function write(turn: Turn, rid: string, name: string, value: Value, key?: string): void {
  const { txn, meter, picoId } = turn;
  const slot = keys.entity(picoId, rid, name);
  meter.spend(ACCESS_COST);
  const ready = storable(meter, value, (unsaved) => txn.countSize(unsaved, slot));
  txn.countSize(ready.unsaved, slot);
  const { entitySize } = turn.runtime.limits;
  if (ready.size > entitySize && ready.size > storable(meter, current(turn, rid, name)).size)
    throw limitError('entitySize', entitySize, `ent:${name} grew too large`);
  if (!turn.nested) {
    const shown = (whole: Value) => brief(key === undefined ? whole : getKey(whole, key));
    const values = turn.wantsValues && { key, before: shown(current(turn, rid, name)), after: shown(ready.value) };
    txn.effects.push({ type: 'change', rid, name, ...values });
  }
  writeEntity(turn.commit, picoId, rid, name, ready);
}

/** A written `null` removes a Map's entry, as in pico-engine. The null from a missing key or from JSON is stored. */
export function writeAt(turn: Turn, rid: string, name: string, path: Value, value: Value): void {
  const before = current(turn, rid, name);
  const steps = toPath(turn.meter, path);
  const after = setPath(turn, before, steps, value);
  const key = isMap(before) ? steps[0] : undefined;
  write(turn, rid, name, value === undefined ? deletePath(turn, after, steps) : after, key);
}

export function clearAt(turn: Turn, rid: string, name: string, path: Value): void {
  const before = current(turn, rid, name);
  const steps = toPath(turn.meter, path);
  if (!hasPath(before, steps)) return;
  write(turn, rid, name, deletePath(turn, before, steps), isMap(before) ? steps[0] : undefined);
}
