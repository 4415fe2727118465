/** Putting compiled code on one pico, and taking it off. */
import { PicoError } from '../../errors.ts';
import type { JsonMap } from '../../json.ts';
import type { Work } from '../../krl/runtime/types.ts';
import { keys } from '../state/keys.ts';
import type { Reader, Writer } from '../../store/store.ts';
import { WritableTable } from '../../store/table.ts';
import type { CompiledRuleset } from '../api.ts';
import { clearTimers } from '../delivery/timers.ts';
import { newId } from '../ids.ts';
import { type InstallRecord, type PicoRecord, writePico } from '../state/picos.ts';
import type { RulesetVersion } from '../records.ts';
import { entityNames, storeEntity } from '../state/entities.ts';
import type { Turn } from '../run/turn.ts';
import { urlOf } from '../code/bundled.ts';
import type { Attempt } from './failure.ts';
import { setUrlUser } from './users.ts';

/** Installs or replaces the ruleset, keeping its state, and evaluates its globals and those of its users. */
export function* place(
  turn: Turn,
  action: Attempt,
  url: string,
  compiled: CompiledRuleset,
  config: JsonMap,
): Work<void> {
  const { overlay, pico, core } = turn;
  const { rid } = compiled;
  const before = turn.code.find(rid)?.compiled;
  const record = recordFor(overlay, compiled, url, config, turn.now());
  writePico(overlay, withRuleset(overlay, pico, record));
  addVersion(overlay, pico.id, compiled, url, turn.now(), core.limits.rulesetVersions);
  for (const affected of [rid, ...turn.code.usersOf(rid)]) yield* core.instances.load(turn, affected);
  announceChange(turn, action, url, before, compiled);
}

/** Stores the source, and gives the record that points at it. */
export function recordFor(
  writer: Writer,
  { rid, hash, source, bundled }: CompiledRuleset,
  url: string,
  config: JsonMap,
  now: number,
): InstallRecord {
  if (writer.read(keys.source(hash)) !== source) writer.write(keys.source(hash), source);
  return { rid, ...(!bundled && { url, hash }), config, installedAt: now, stamp: newId() };
}

/** The pico with this ruleset in the old one's place, or at the end. */
export function withRuleset(writer: Writer, pico: PicoRecord, record: InstallRecord): PicoRecord {
  const index = pico.rulesets.findIndex(({ rid }) => rid === record.rid);
  const old = pico.rulesets[index];
  if (old) setUrlUser(writer, pico, old, false);
  setUrlUser(writer, pico, record, true);
  return { ...pico, rulesets: old ? pico.rulesets.with(index, record) : [...pico.rulesets, record] };
}

export function readVersions(reader: Reader, picoId: string, rid: string): RulesetVersion[] {
  return reader.read(keys.versions(picoId, rid)) ?? [];
}

export function addVersion(
  writer: Writer,
  picoId: string,
  { rid, hash }: CompiledRuleset,
  url: string,
  now: number,
  kept: number,
): void {
  const versions = readVersions(writer, picoId, rid);
  if (versions[0]?.hash === hash && versions[0].url === url) return;
  writer.write(keys.versions(picoId, rid), [{ hash, url, installedAt: now }, ...versions].slice(0, kept));
}

/** Does nothing if the ruleset is absent. */
export function uninstall(turn: Turn, rid: string): void {
  const { overlay, pico, code, core } = turn;
  const record = pico.rulesets.find((each) => each.rid === rid);
  if (!record) return;
  const users = code.usersOf(rid);
  if (users.length > 0) {
    const message = `${rid} cannot be uninstalled while it is used as a module by ${users.join(', ')}. Uninstall those first.`;
    throw new PicoError('conflict', 'module_in_use', message, { users });
  }
  eraseState(overlay, pico.id, rid);
  setUrlUser(overlay, pico, record, false);
  writePico(overlay, { ...pico, rulesets: pico.rulesets.filter((each) => each !== record) });
  turn.txn.afterCommit(() => core.instances.forget(pico.id, rid));
  announceChange(turn, 'uninstall', urlOf(record), code.find(rid)?.compiled, undefined);
}

/** Erases a ruleset's entity variables, selector state and timers. */
export function eraseState(writer: Writer, picoId: string, rid: string): void {
  for (const name of entityNames(writer, picoId, rid)) storeEntity(writer, picoId, rid, name, null);
  for (const key of [keys.entityNames(picoId, rid), keys.selectors(picoId, rid)]) {
    new WritableTable(writer, key).assign(undefined);
  }
  clearTimers(writer, picoId, rid);
}

function announceChange(
  turn: Turn,
  action: string,
  url: string,
  before: CompiledRuleset | undefined,
  after: CompiledRuleset | undefined,
): void {
  turn.txn.notify({ type: 'rulesets', meshId: turn.pico.meshId, picoId: turn.picoId });
  if (before === after || JSON.stringify(before?.schema ?? null) === JSON.stringify(after?.schema ?? null)) return;
  const hash = { old: before?.hash ?? null, new: after?.hash ?? null };
  turn.raise({
    domain: 'engine',
    name: 'ruleset_set_changed',
    attrs: { action, rid: (after ?? before)?.rid ?? null, url, hash },
  });
}
