/**
 * `@confirm`: an outsider's event that would select a guarded rule is stored instead of being run.
 * This happens as its transaction starts, so it holds on every way in, and for a guard installed while the event was
 * queued.
 */
import { PicoError } from '../../errors.ts';
import type { JsonMap } from '../../json.ts';
import { brief } from '../../krl/runtime/brief.ts';
import type { Work } from '../../krl/runtime/types.ts';
import { exposesToMcp, exposesToMesh } from '../../policy/index.ts';
import { strictestConfirm } from '../../surface/index.ts';
import { type GuardedRule, guardsOf } from '../code/guarded-rules.ts';
import { newId } from '../ids.ts';
import type { Approval, EventReport } from '../records.ts';
import type { Actor } from '../scheduling/actor.ts';
import { countHeld, storeHeld } from '../commit/approvals.ts';
import { readChannel } from '../state/channels.ts';
import { withoutHeaders } from '../state/log.ts';
import { isOutsider } from './admission.ts';
import { DryRun } from './dry-run.ts';
import type { Body, Finished } from './runner.ts';
import type { Turn } from './turn.ts';

/** In characters of JSON. A person has to read it. */
const MAX_HELD_SIZE = 100_000;
const PREVIEWED = 20;

function guardsFor({ txn, origin, code }: Turn): GuardedRule[] {
  const { call } = txn.spec;
  return call.kind === 'event' && origin.approvedBy === undefined ? guardsOf(code, call.domain, call.name) : [];
}

/** It is asked of every transaction, so it is quick to say no. */
export const mayBeHeld = (turn: Turn): boolean =>
  turn.txn.spec.call.kind === 'event' && turn.mode.commits && isOutsider(turn.origin) && guardsFor(turn).length > 0;

/** The guards that selected the event. A dry run that stopped early also counts those that it did not rule out. */
function reached(guards: GuardedRule[], { report, fault }: Finished<unknown>): GuardedRule[] {
  return guards.filter(({ rid, rule }) => {
    const status = report.outcomes.find((each) => each.rid === rid && each.rule === rule)?.status;
    return status === undefined ? fault !== undefined : status !== 'not_selected';
  });
}

function previewOf(report: EventReport, fault: PicoError | undefined, dryRun: DryRun): Approval['preview'] {
  const { outcomes, changes, sent, timers } = report;
  return {
    ruleOutcomes: outcomes.slice(0, PREVIEWED).map(({ rid, rule, status, reason }) => ({ rid, rule, status, reason })),
    changes: changes
      .slice(0, PREVIEWED)
      .map((each) => ({ ...each, before: brief(each.before), after: brief(each.after) })),
    sent: sent.slice(0, PREVIEWED).map(({ domain, name, picoId, host }) => ({ domain, name, picoId, host })),
    timers: timers.slice(0, PREVIEWED).map(({ event: { domain, name } }) => ({ domain, name })),
    more: [changes, sent, timers].reduce((sum, list) => sum + Math.max(0, list.length - PREVIEWED), 0),
    stoppedAt: dryRun.outsideCalls[0]?.call,
    error: fault?.code === 'outside_call' ? undefined : fault?.message,
  };
}

function requireRoomToHold(turn: Turn, eci: string, attrs: JsonMap): void {
  const { heldEvents } = turn.runtime.limits;
  if (JSON.stringify(attrs).length > MAX_HELD_SIZE) {
    const message = `An event that needs approval has at most ${MAX_HELD_SIZE} characters of attributes. Nothing ran.`;
    throw new PicoError('tooLarge', 'too_large_to_hold', message);
  }
  if (countHeld(turn.commit, turn.now(), turn.picoId, eci) < heldEvents) return;
  const message =
    `Too many events of this channel wait for approval (limits.heldEvents is ${heldEvents}). Nothing ran. ` +
    'Ask the owner to decide on them.';
  throw new PicoError('conflict', 'too_many_held', message, { limit: 'limits.heldEvents' });
}

/** Gives true if it has held the turn's event, in which case `body` must not run. */
export function* holdIfGuarded(turn: Turn, actor: Actor, body: Body<unknown>): Work<boolean> {
  const { txn, runtime, picoId, origin, eci = '' } = turn;
  const { spec } = txn;
  if (spec.call.kind !== 'event') return false;
  const { domain, name } = spec.call;
  const dryRun = new DryRun({});
  const mode = { writes: true, outside: false, commits: false, dryRun, isPreview: true };
  const asApproved = {
    ...origin,
    approvedBy: { kind: 'owner', id: null, label: 'the approver', approval: spec.id } as const,
  };
  const trial = yield* runtime.runner.transact(actor, { ...spec, id: newId(), mode, origin: asApproved }, body);
  txn.renewLimits();
  const guards = reached(guardsFor(turn), trial);
  const confirm = strictestConfirm(guards);
  if (!confirm) return false;

  const { attrs = {}, id } = spec;
  requireRoomToHold(turn, eci, attrs);
  const [createdAt, channel] = [turn.now(), readChannel(turn.commit, eci)];
  const approval: Approval = {
    id,
    status: 'pending',
    meshId: turn.pico.meshId,
    picoId,
    eci,
    domain,
    name,
    attrs: dryRun.masker.map(withoutHeaders(attrs)),
    description: guards.find((guard) => guard.description !== '')?.description ?? '',
    confirm,
    grant: origin.grant,
    ticket: newId(),
    createdAt,
    expiresAt: createdAt + runtime.limits.heldMs,
    preview: previewOf(trial.report, trial.fault, dryRun),
  };
  const exposed = {
    mcp: channel !== undefined && exposesToMcp(channel),
    mesh: channel !== undefined && exposesToMesh(channel),
  };
  storeHeld(turn.commit, createdAt, { approval, attrs, origin, exposed });
  txn.held = id;
  turn.log('info', `Held until ${confirm === 'owner' ? 'the owner' : 'a person'} agrees: ${id}`);
  return true;
}
