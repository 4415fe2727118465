/**
 * Deciding on held events. The decision commits with the event's own effects, so an approved event runs exactly once.
 */
import { PicoError } from '../errors.ts';
import type { JsonMap } from '../json.ts';
import { decide, exposesToMcp, exposesToMesh } from '../policy/index.ts';
import { scanAll } from '../store/scan.ts';
import type { Approvals, Decision } from './api.ts';
import type { Basics } from './background/basics.ts';
import type { Gate } from './calls.ts';
import { guardsOf } from './code/guarded-rules.ts';
import type { Approval } from './records.ts';
import { errorOf, eventResponse, resultOf } from './results.ts';
import { runEvent } from './run/dispatch.ts';
import type { Runtime } from './run/runtime.ts';
import { specFor } from './run/specs.ts';
import { NORMAL } from './run/transaction.ts';
import { approvalAt, readApproval, storeDecided } from './commit/approvals.ts';
import type { HeldEvent } from './state/documents.ts';
import { keys } from './state/keys.ts';
import { readPico } from './state/picos.ts';

const SWEEP_EVERY_MS = 600_000;
const OUTSIDE = { kind: 'outside' } as const;

export function createApprovals(basics: Basics, runtime: Runtime, gate: Gate): Approvals {
  const { store, begin, clock, limits, activity } = basics;
  const { admission, runner, registry, deletions, settings } = runtime;
  /** Approved, and waiting for their pico's turn. */
  const running = new Set<string>();
  let sweptAt = -Infinity;

  const livingPico = (picoId: string) => (deletions.isDeleted(picoId) ? undefined : readPico(store, picoId));

  /** One that has ended stays for as long again, so that its caller can learn how. */
  const isKept = ({ picoId, decidedAt, expiresAt }: Approval): boolean =>
    (decidedAt ?? expiresAt) + limits.heldMs > clock.now() && livingPico(picoId) !== undefined;

  function find(id: string): Approval | undefined {
    const approval = readApproval(store, clock.now(), id);
    return approval && isKept(approval) ? approval : undefined;
  }

  async function* stored(withDecided: boolean): AsyncGenerator<[key: string, Approval]> {
    for await (const [key, { approval }] of scanAll(store, keys.held())) yield [key, approval];
    if (withDecided) yield* scanAll(store, keys.decided());
  }

  async function sweep(): Promise<void> {
    for await (const [key, approval] of stored(true)) {
      if (activity.closing) return;
      if (isKept(approval) || running.has(approval.id)) continue;
      const commit = begin();
      commit.write(key, undefined);
      commit.apply();
    }
  }

  function sweepIfDue(): void {
    if (clock.now() - sweptAt < SWEEP_EVERY_MS) return;
    sweptAt = clock.now();
    activity.track(sweep());
  }

  function requirePending(id: string): HeldEvent {
    const [approval, held] = [find(id), store.read(keys.held(id))];
    if (!approval) {
      const message = `No held event has the id ${JSON.stringify(id.slice(0, 80))}. list_approvals lists them.`;
      throw new PicoError('notFound', 'unknown_approval', message);
    }
    if (held && approval.status === 'pending' && !running.has(id)) return held;
    const status = running.has(id) ? 'approved' : approval.status;
    if (status === 'expired')
      throw new PicoError('conflict', 'approval_expired', 'That event has expired. Its caller must send it again.', {
        status,
      });
    throw new PicoError('conflict', 'already_decided', `That event was already ${status}. Nothing more was done.`, {
      status,
    });
  }

  /** Why the caller could not send the event now, if it could not. */
  function lostRight({ approval, origin, exposed }: HeldEvent, { isGrantLive }: Decision): string | undefined {
    const { eci, domain, name, grant } = approval;
    const channel = admission.findChannel(eci);
    if (!channel) return 'Its channel has been deleted.';
    const { allowed, sentence } = decide(channel, { kind: 'event', domain, name }, settings.globalDeny);
    if (!allowed) return sentence;
    if (grant && origin.hasToken && !isGrantLive(grant.id)) return "Its caller's grant has expired or was revoked.";
    if (origin.kind !== 'outside') return undefined;
    if (!grant)
      return admission.needsToken(channel) ? 'Its channel now needs a token, and its caller gave none.' : undefined;
    const isHidden = (exposed.mcp && !exposesToMcp(channel)) || (exposed.mesh && !exposesToMesh(channel));
    return isHidden ? "Its channel's mcpPolicy has been narrowed." : undefined;
  }

  function needsOwner({ approval: { confirm, picoId, domain, name } }: HeldEvent): boolean {
    const pico = livingPico(picoId);
    const guards = pico ? guardsOf(registry.codeOf(store, pico), domain, name) : [];
    return confirm === 'owner' || (guards.length > 0 && guards.every((guard) => guard.confirm === 'owner'));
  }

  async function end(approval: Approval): Promise<void> {
    const commit = begin();
    storeDecided(commit, clock.now(), approval);
    commit.apply();
    await store.durable();
  }

  async function run({ approval, attrs, origin }: HeldEvent, { by: decidedBy }: Decision): Promise<void> {
    const { id, picoId, eci, domain, name } = approval;
    const admitted = { picoId, eci, origin: { ...origin, approvedBy: { ...decidedBy, approval: id } } };
    admission.requireUnpaused(admitted);
    const event = { eci, domain, name, attrs };
    const spec = specFor(clock.now(), admitted, event, NORMAL);
    spec.beforeCommit = (commit, report, fault) => {
      const result = resultOf(report, fault);
      const outcome = result.status === 'done' ? eventResponse(report, OUTSIDE) : errorOf(result, OUTSIDE).toJSON();
      storeDecided(commit, clock.now(), { ...approval, status: 'approved', decidedBy, outcome: outcome as JsonMap });
    };
    running.add(id);
    await runner.run(spec, (turn) => runEvent(turn, event)).finally(() => running.delete(id));
  }

  return {
    approval: find,

    mayHold({ eci, domain, name }) {
      const channel = admission.findChannel(eci);
      const pico = channel && readPico(store, channel.picoId);
      const isAwake = pico !== undefined && !basics.scheduler.paused.has(pico.id);
      const mayHold = isAwake && guardsOf(registry.codeOf(store, pico), domain, name).length > 0;
      if (mayHold) sweepIfDue();
      return mayHold;
    },

    async approvals({ withEnded = false } = {}) {
      sweepIfDue();
      const found: Approval[] = [];
      for await (const [, each] of stored(withEnded)) {
        const approval = approvalAt(clock.now(), each);
        if (isKept(approval) && (withEnded || approval.status === 'pending')) found.push(approval);
      }
      return found.sort((a, b) => a.createdAt - b.createdAt);
    },

    decide: (id, decision) =>
      gate(async () => {
        sweepIfDue();
        const held = requirePending(id);
        const { approve, by: decidedBy } = decision;
        if (approve && decidedBy.kind !== 'owner' && needsOwner(held))
          throw new PicoError('forbidden', 'owner_must_approve', 'Only the owner can approve this event.');
        const reason = approve ? lostRight(held, decision) : undefined;
        if (approve && reason === undefined) await run(held, decision);
        else await end({ ...held.approval, status: approve ? 'refused' : 'rejected', decidedBy, reason });
        return readApproval(store, clock.now(), id) ?? held.approval;
      }),
  };
}
