/** The life of a transaction: run, undo what failed, commit. */
import { PicoError } from '../../errors.ts';
import type { Json } from '../../json.ts';
import type { Work } from '../../krl/runtime/types.ts';
import { keys } from '../state/keys.ts';
import { WritableTable } from '../../store/table.ts';
import type { Core } from '../core.ts';
import { engineMail } from '../delivery/mail.ts';
import { readPico } from '../state/picos.ts';
import type { EventReport, Notice } from '../records.ts';
import { appendEntry, entryFor } from './log.ts';
import { reportOf } from './report.ts';
import type { Actor } from './scheduler.ts';
import { Transaction, type TransactionSpec } from './transaction.ts';
import { Turn } from './turn.ts';

export type Finished<T> = { report: EventReport } & ({ value: T; fault?: undefined } | { fault: PicoError });

/** Runs `body` as one transaction of the actor's pico. A fault is part of the result; only a stopping engine throws. */
export function* transact<T>(
  core: Core,
  actor: Actor,
  spec: TransactionSpec,
  body: (turn: Turn) => Work<T>,
): Work<Finished<T>> {
  const txn = new Transaction(core, spec, actor);
  const turn = new Turn(txn, spec.picoId, spec.eci, spec.origin);
  actor.metered = txn;
  let value: T | undefined;
  let fault: PicoError | undefined;
  try {
    value = yield* body(turn);
  } catch (error) {
    core.assertRunning();
    fault = faultOf(turn, asFault(core, error));
    turn.rollback();
    reportFaultToRuleset(turn, fault);
  }
  const report = reportOf(txn);
  if (spec.mode.commits) commit(txn, report, fault);
  return fault ? { report, fault } : { report, value: value as T };
}

/** Queues a transaction and gives its result, which may not be durable yet. */
export function submit<T>(core: Core, spec: TransactionSpec, body: (turn: Turn) => Work<T>): Promise<Finished<T>> {
  return new Promise((resolve, fail) => {
    const job = {
      title: spec.title,
      stored: false,
      size: spec.attrs && core.scheduler.actors.has(spec.picoId) ? footprint(spec.attrs) : 0,
      fail,
      *run(actor: Actor): Work<void> {
        resolve(yield* transact(core, actor, spec, body));
      },
    };
    if (spec.detached) core.scheduler.submitDetached(spec.picoId, job);
    else core.scheduler.submit(spec.picoId, job);
  });
}

/** No answer leaves, not even an error, before what it rests on is durable. */
export async function settled<T>(core: Core, pending: Promise<Finished<T>>): Promise<Finished<T>> {
  const finished = await pending;
  await core.store.durable();
  return finished;
}

/** Roughly the bytes that a value takes in memory. A body of empty maps takes twenty times its length. */
function footprint(value: Json | undefined): number {
  if (typeof value === 'string') return value.length + 24;
  if (typeof value !== 'object' || value === null) return 8;
  let size = 64;
  if (Array.isArray(value)) for (const item of value) size += footprint(item);
  else for (const key in value) size += key.length + footprint(value[key]);
  return size;
}

export function valueOf<T>(finished: Finished<T>): T {
  if (finished.fault) throw finished.fault;
  return finished.value;
}

export function asFault(core: Core, error: unknown): PicoError {
  if (error instanceof PicoError) return error;
  core.logger.error({ err: error }, 'a transaction failed inside the engine');
  return new PicoError('failed', 'internal_error', 'The engine met an internal error. Its log has the details.');
}

/** A fault as the transaction's caller should see it. */
function faultOf({ rid, rule, subject, txn }: Turn, error: PicoError): PicoError {
  const { kind, code, message, details } = error;
  // Earlier passes stand, so what a rule met on its way must not invite the caller to send the event again.
  if (kind === 'busy' || kind === 'unauthenticated') return new PicoError('failed', code, message, details);
  if (code !== 'limit_exceeded' || rid === undefined || details.rid !== undefined) return error;
  // The limit was passed between two rules, or by a query's result, where no line of KRL is running.
  const name = subject === 'query' && txn.spec.kind === 'query' ? txn.spec.title.slice(rid.length + 1) : undefined;
  const place = `ruleset ${rid}${rule ? `, rule ${rule}` : ''}${name ? `, function ${name}` : ''}`;
  return new PicoError(kind, code, `${message} (${place})`, { ...details, rid, rule, function: name });
}

/** The ruleset gets `system:error` as a new event, unless that is what it was handling. */
function reportFaultToRuleset(turn: Turn, fault: PicoError): void {
  const { subject, rid, txn } = turn;
  if (typeof subject !== 'object' || rid === undefined) return;
  if (txn.spec.title === 'system:error' || (subject.domain === 'system' && subject.name === 'error')) return;
  if (!turn.code.listeners('system', 'error').includes(rid)) return;
  const { line = null, column = null } = fault.details as { line?: number; column?: number };
  const attrs = {
    level: 'error',
    data: fault.message,
    rid,
    rule_name: turn.rule ?? null,
    genus: 'system',
    code: fault.code,
    line,
    column,
    event: { domain: subject.domain, name: subject.name },
  };
  const event = { domain: 'system', name: 'error', attrs };
  const mail = { ...engineMail(turn.core, turn.picoId, turn.eci, event, turn.cause), forRid: rid };
  txn.effects.push({ type: 'mail', mail });
}

/** Everything goes to the store in one batch, and only then to the picos, lanes and listeners that wait for it. */
function commit(txn: Transaction, report: EventReport, fault: PicoError | undefined): void {
  const { core, spec, overlay, effects } = txn;
  core.assertRunning();
  if (fault) core.counters.faults++;
  if (spec.kind === 'query') {
    core.counters.queries++;
    const isQuiet = !fault && txn.lines.length === 0 && !spec.origin.grantId;
    if (isQuiet && effects.length === 0 && overlay.changes.size === 0) return;
  } else if (spec.kind === 'event') {
    core.counters.countEvent(Math.max(performance.now() - txn.startedAt, core.clock.now() - spec.time));
  }
  const deliveries: (() => void)[] = [];
  const followUps: (() => void)[] = [];
  const notices: Notice[] = [];
  for (const effect of effects) {
    if (effect.type === 'mail') deliveries.push(core.mail.stage(overlay, effect.mail));
    else if (effect.type === 'parcel') deliveries.push(core.outbox.stage(overlay, effect.parcel));
    else if (effect.type === 'afterCommit') followUps.push(effect.run);
    else if (effect.type === 'trust') new WritableTable<1>(overlay, keys.trustedFolders).set(effect.folder, 1);
    else if (effect.type === 'notice') notices.push(effect.notice);
  }
  const pico = readPico(overlay, spec.picoId);
  if (pico) {
    const entry = entryFor(txn, report, fault?.toJSON() ?? txn.failure);
    for (const [key, document] of appendEntry(core, pico.id, entry)) overlay.changes.set(key, document);
    notices.push({ type: 'log', meshId: pico.meshId, picoId: pico.id, entry });
  }
  core.store.commit(overlay.changes);
  for (const run of deliveries) run();
  for (const run of followUps) run();
  core.announce(notices);
  if (fault) core.logger.warn({ picoId: spec.picoId, txnId: spec.id, code: fault.code }, `${spec.title} failed`);
}
