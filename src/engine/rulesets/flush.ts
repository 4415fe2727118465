/** Giving new source to every pico of a mesh that has it from the same URL. */
import { PicoError } from '../../errors.ts';
import { PAUSE, type Work } from '../../krl/runtime/types.ts';
import { keys } from '../state/keys.ts';
import type { CompiledRuleset } from '../api.ts';
import { engineMail } from '../delivery/mail.ts';
import { type InstallRecord, type PicoRecord, readPico } from '../state/picos.ts';
import { announceFailure } from '../run/dispatch.ts';
import { wait } from '../run/scheduler.ts';
import { CONSOLE, ENGINE, Transaction } from '../run/transaction.ts';
import { Turn } from '../run/turn.ts';
import { urlOf } from '../code/bundled.ts';
import { InstallFailure } from './failure.ts';
import { type Installed, obtain, recordFetch } from './install.ts';
import { place } from './placement.ts';
import { isFetchable, normalizeUrl } from './sources.ts';
import { usersOfUrl } from './users.ts';

export interface Update {
  url: string;
  hash: string;
}

const recordAt = (pico: PicoRecord, url: string): InstallRecord | undefined =>
  pico.rulesets.find((record) => urlOf(record) === url);

/** If any pico could not take the new source, none gets it, and the `InstallFailure` names that pico. */
export function* flush(turn: Turn, given: string): Work<Installed> {
  let url = given;
  try {
    url = normalizeUrl(turn.core, given);
    const compiled = yield* obtain(turn, 'flush', url);
    if (compiled.bundled) return { url, compiled };
    yield* replace(turn, url, compiled);
    if (isFetchable(url)) {
      recordFetch(turn, url, compiled);
      yield* spread(turn, url, compiled, (problem) => {
        throw problem;
      });
    }
    return { url, compiled };
  } catch (error) {
    throw InstallFailure.from('flush', url, error);
  }
}

function* replace(turn: Turn, url: string, compiled: CompiledRuleset): Work<void> {
  const record = recordAt(turn.pico, url);
  if (!record) return;
  if (record.rid !== compiled.rid) {
    const message = `It now holds the ruleset ${compiled.rid}, not ${record.rid}. Install it as a new ruleset, and uninstall the old one.`;
    throw new PicoError('invalid', 'rid_changed', message);
  }
  yield* place(turn, 'flush', url, compiled, record.config ?? {});
}

/** Tries the source on each other user's committed state, then mails it: a pico changes only in its own transactions. */
export function* spread(
  turn: Turn,
  url: string,
  compiled: CompiledRuleset,
  onProblem: (problem: PicoError) => void,
): Work<void> {
  const { core, txn, overlay } = turn;
  const { rid, hash, source } = compiled;
  overlay.write(keys.source(hash), source);
  for (const picoId of yield* wait(usersOfUrl(core.store, turn.pico.meshId, url))) {
    const pico = readPico(core.store, picoId);
    if (!pico || picoId === turn.picoId || core.reaper.isDoomed(picoId)) continue;
    const problem = recordAt(pico, url)?.hash === hash ? undefined : yield* problemOn(turn, pico, url, compiled);
    if (problem) {
      onProblem(new PicoError('invalid', problem.code, `On the pico "${pico.name}" (${pico.id}): ${problem.message}`));
      continue;
    }
    const event = { domain: 'engine', name: 'ruleset_flushed', attrs: { url, rid } };
    const mail = { ...engineMail(core, picoId, picoId, event, turn.cause), update: { url, hash } };
    txn.effects.push({ type: 'mail', mail });
    if ((turn.meter.fuel -= 500) < 0 && turn.meter.refuel()) yield PAUSE;
  }
}

function* problemOn(
  { core, txn }: Turn,
  pico: PicoRecord,
  url: string,
  compiled: CompiledRuleset,
): Work<PicoError | undefined> {
  // Each pico's globals get an allowance of their own, however many picos there are.
  const trial = new Transaction(core, { ...txn.spec, picoId: pico.id, mode: CONSOLE }, txn.chain.holder);
  txn.meter.suspend();
  try {
    yield* replace(new Turn(trial, pico.id, undefined, ENGINE), url, compiled);
    return undefined;
  } catch (error) {
    if (!(error instanceof PicoError)) throw error;
    // Globals that call outside can be judged only when the pico itself runs them.
    return error.code === 'read_only' ? undefined : error;
  } finally {
    txn.meter.resume();
  }
}

/** Takes the source that another pico's flush has mailed. */
export function* applyUpdate(turn: Turn, { url, hash }: Update): Work<void> {
  try {
    yield* replace(turn, url, yield* obtain(turn, 'flush', url, turn.overlay.read<string>(keys.source(hash))));
  } catch (error) {
    const failure = InstallFailure.from('flush', url, error);
    if (!(failure instanceof InstallFailure)) throw failure;
    turn.rollback();
    announceFailure(turn, failure);
  }
}
