/** Putting compiled code on one pico, and taking it off. */
import { PicoError } from '../../errors.ts';
import type { Work } from '../../krl/runtime/types.ts';
import type { CompiledRuleset, InstallRequest } from '../api.ts';
import { urlOf } from '../code/bundled.ts';
import type { Attempt } from '../run/install-failure.ts';
import type { Turn } from '../run/turn.ts';
import { writePico } from '../state/picos.ts';
import { addVersion, eraseState, recordFor, withRuleset } from '../state/rulesets.ts';
import { setUrlUser } from '../state/urls.ts';
import { tellOfUpgrade } from './upgrade.ts';

/**
 * Installs or replaces the ruleset, keeping its state, and evaluates its globals and those of its users.
 * If the source changes, rules hear of that here, so that their fault undoes the change. Without a config it keeps its own.
 */
export function* place(
  turn: Turn,
  action: Attempt,
  url: string,
  compiled: CompiledRuleset,
  { config, reverts }: Pick<InstallRequest, 'config' | 'reverts'> = {},
): Work<void> {
  const { commit, runtime } = turn;
  const { rid } = compiled;
  const old = turn.pico.rulesets.find((record) => record.rid === rid);
  const before = turn.code.find(rid)?.compiled;
  const upgrade = old && (old.hash ?? before?.hash) !== compiled.hash ? { before, after: compiled } : undefined;
  if (upgrade && reverts) yield* tellOfUpgrade(turn, 'ruleset_reverting', upgrade);
  const record = recordFor(compiled, url, config ?? old?.config ?? {}, turn.now());
  addVersion(commit, turn.pico, compiled, url, turn.now(), runtime.limits.rulesetVersions);
  writePico(commit, withRuleset(commit, turn.pico, record));
  for (const affected of [rid, ...turn.code.usersOf(rid)]) yield* runtime.globals.load(turn, affected);
  if (upgrade) yield* tellOfUpgrade(turn, 'ruleset_upgraded', upgrade);
  announceChange(turn, action, url, before, compiled);
}

/** Does nothing if the ruleset is absent. */
export function uninstall(turn: Turn, rid: string): void {
  const { commit, pico, code } = turn;
  const record = pico.rulesets.find((each) => each.rid === rid);
  if (!record) return;
  const users = code.usersOf(rid);
  if (users.length > 0) {
    const message = `${rid} cannot be uninstalled while it is used as a module by ${users.join(', ')}. Uninstall those first.`;
    throw new PicoError('conflict', 'module_in_use', message, { users });
  }
  eraseState(commit, pico.id, rid);
  setUrlUser(commit, pico, record, false);
  writePico(commit, { ...pico, rulesets: pico.rulesets.filter((each) => each !== record) });
  announceChange(turn, 'uninstall', urlOf(record), code.find(rid)?.compiled, undefined);
}

function announceChange(
  turn: Turn,
  action: string,
  url: string,
  before: CompiledRuleset | undefined,
  after: CompiledRuleset | undefined,
): void {
  turn.commit.notify({ type: 'rulesets', meshId: turn.pico.meshId, picoId: turn.picoId });
  if (before === after || JSON.stringify(before?.schema ?? null) === JSON.stringify(after?.schema ?? null)) return;
  const hash = { old: before?.hash ?? null, new: after?.hash ?? null };
  turn.raise({
    domain: 'engine',
    name: 'ruleset_set_changed',
    attrs: { action, rid: (after ?? before)?.rid ?? null, url, hash },
  });
}
