/** Giving new source to every pico of a mesh that has it from the same URL. */
import { PicoError } from '../../errors.ts';
import { PAUSE, type Work } from '../../krl/runtime/types.ts';
import type { CompiledRuleset } from '../api.ts';
import { urlOf } from '../code/bundled.ts';
import { announceFailure } from '../run/dispatch.ts';
import { InstallFailure } from '../run/install-failure.ts';
import { TRIAL } from '../run/transaction.ts';
import { Turn } from '../run/turn.ts';
import { wait } from '../scheduling/actor.ts';
import type { InstallRecord, Mail, PicoRecord } from '../state/documents.ts';
import { keys } from '../state/keys.ts';
import { ENGINE, engineMail } from '../state/mail.ts';
import { storeSource } from '../state/sources.ts';
import { isFetchable, usersOfUrl } from '../state/urls.ts';
import { type Installed, obtain, recordFetch } from './obtain.ts';
import { place } from './placement.ts';
import { normalizeUrl, useLogin } from './sources.ts';

const recordAt = (pico: PicoRecord, url: string): InstallRecord | undefined =>
  pico.rulesets.find((record) => urlOf(record) === url);

/** If any pico could not take the new source, none gets it, and the `InstallFailure` names that pico. */
export function* flush(turn: Turn, given: string): Work<Installed> {
  let url = given;
  try {
    url = normalizeUrl(turn.runtime.network, given);
    useLogin(turn, given, url);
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
  yield* place(turn, 'flush', url, compiled);
}

/** Tries the source on each other user's committed state, then mails it: a pico changes only in its own transactions. */
export function* spread(
  turn: Turn,
  url: string,
  compiled: CompiledRuleset,
  onProblem: (problem: PicoError) => void,
): Work<void> {
  const { runtime, commit } = turn;
  const { rid, hash, source } = compiled;
  storeSource(commit, turn.pico.meshId, hash, source);
  for (const picoId of yield* wait(usersOfUrl(runtime.store, turn.pico.meshId, url))) {
    const pico = runtime.deletions.findLiving(picoId);
    if (!pico || picoId === turn.picoId) continue;
    const problem = recordAt(pico, url)?.hash === hash ? undefined : yield* problemOn(turn, pico, url, compiled);
    if (problem) {
      onProblem(new PicoError('invalid', problem.code, `On the pico "${pico.name}" (${pico.id}): ${problem.message}`));
      continue;
    }
    const event = { domain: 'engine', name: 'ruleset_flushed', attrs: { url, rid } };
    commit.send({ ...engineMail(turn.now(), picoId, picoId, event, turn.cause), update: { url, hash } });
    if ((turn.meter.fuel -= 500) < 0 && turn.meter.refuel()) yield PAUSE;
  }
}

function* problemOn(
  { runtime, txn }: Turn,
  pico: PicoRecord,
  url: string,
  compiled: CompiledRuleset,
): Work<PicoError | undefined> {
  // Each pico's globals and upgrade get an allowance of their own, however many picos there are.
  const trial = runtime.runner.trial({ ...txn.spec, picoId: pico.id, mode: TRIAL }, txn.chain.holder);
  txn.meter.suspend();
  try {
    yield* replace(new Turn(trial, pico.id, undefined, ENGINE), url, compiled);
    return undefined;
  } catch (error) {
    if (!(error instanceof PicoError)) throw error;
    // Globals and rules that call outside can be judged only when the pico itself runs them.
    return error.code === 'read_only' ? undefined : error;
  } finally {
    trial.commit.close();
    txn.meter.resume();
  }
}

/** Takes the source that another pico's flush has mailed. */
export function* applyUpdate(turn: Turn, { url, hash }: NonNullable<Mail['update']>): Work<void> {
  try {
    yield* replace(turn, url, yield* obtain(turn, 'flush', url, turn.commit.read(keys.source(hash))));
  } catch (error) {
    const failure = InstallFailure.from('flush', url, error);
    if (!(failure instanceof InstallFailure)) throw failure;
    turn.rollback();
    announceFailure(turn, failure);
  }
}
