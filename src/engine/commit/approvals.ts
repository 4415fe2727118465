/** Held events in the store. One that waits and one that has ended have different keys, so each list is read alone. */
import type { Reader } from '../../store/store.ts';
import type { Approval } from '../records.ts';
import type { HeldEntry, HeldEvent } from '../state/documents.ts';
import { keys } from '../state/keys.ts';
import type { Commit } from './commit.ts';

/** How many decisions a channel remembers. */
const KEPT_ENDED = 200;

/** An event expires by the clock alone, so nothing has to be written then. */
export function approvalAt(now: number, approval: Approval): Approval {
  return approval.status === 'pending' && approval.expiresAt <= now ? { ...approval, status: 'expired' } : approval;
}

export function readApproval(reader: Reader, now: number, id: string): Approval | undefined {
  const approval = reader.read(keys.held(id))?.approval ?? reader.read(keys.decided(id));
  return approval && approvalAt(now, approval);
}

/** How many events wait on this channel. */
export function countHeld(reader: Reader, now: number, picoId: string, eci: string): number {
  return (reader.read(keys.heldOn(picoId)) ?? []).filter(
    (each) => each.eci === eci && !each.hasEnded && each.expiresAt > now,
  ).length;
}

function announce(commit: Commit, now: number, { id, eci, picoId, meshId, expiresAt, status }: Approval): void {
  // A rejection does not wait for the pico's turn, so it may change the list while one of its transactions is open.
  commit.atApply(() => {
    const others = (commit.read(keys.heldOn(picoId)) ?? []).filter((each) => each.id !== id && each.expiresAt > now);
    const all: HeldEntry[] = [...others, { id, eci, expiresAt, ...(status !== 'pending' && { hasEnded: true }) }];
    const forgotten = all.filter((each) => each.hasEnded && each.eci === eci).slice(0, -KEPT_ENDED);
    for (const each of forgotten) commit.write(keys.decided(each.id), undefined);
    commit.write(
      keys.heldOn(picoId),
      all.filter((each) => !forgotten.includes(each)),
    );
  });
  commit.notify({ type: 'approval', meshId, picoId, id });
}

export function storeHeld(commit: Commit, now: number, held: HeldEvent): void {
  commit.write(keys.held(held.approval.id), held);
  announce(commit, now, held.approval);
}

/** The event itself goes, with its secrets, and only what was shown of it stays. */
export function storeDecided(commit: Commit, now: number, approval: Approval): void {
  commit.write(keys.held(approval.id), undefined);
  commit.write(keys.decided(approval.id), { ...approval, decidedAt: now });
  announce(commit, now, approval);
}
