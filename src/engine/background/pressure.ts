/**
 * What happens when picos send faster than others can take. Nothing is refused: the sender rests after its transaction.
 * A rest always ends, and the pico with the longest mailbox never rests, so there is no deadlock.
 * Resting cannot stop events that multiply by themselves, so the picos in such a storm are paused.
 */
import type { Actor } from '../scheduling/actor.ts';
import type { Mail } from '../state/documents.ts';
import type { Basics } from './basics.ts';
import type { Deletions } from './deletions.ts';
import { pause } from './pauses.ts';
import type { Tasks } from './tasks.ts';

/** A sender rests one millisecond for this many events too many. */
const EXCESS_PER_MS = 50;
const MAX_REST_MS = 250;
/** However low the limits are set, less than this is no storm. */
const MIN_STORM = 5_000;
/** A mailbox is compared with its earlier length after this many multiplying events. */
const WINDOW = 32;
/** A storm spread over many picos shows in the engine's total, at this many full mailboxes. */
const WIDE_STORM = 15;

const ADVICE = 'Mend the ruleset or run clear_mailbox, then resume_pico. No event was lost.';

interface Growth {
  events: number;
  length: number;
  /** Windows in a row in which the mailbox grew. */
  windows: number;
}

/**
 * Marks the mail of a transaction that sends several events, which `fanOuts` such transactions led to.
 * One event to the pico itself only goes on with a loop, so it keeps its count. Gives whether the transaction multiplies events.
 */
export function markFanOut(picoId: string, fanOuts: number | undefined, mail: Mail[]): boolean {
  const toSelf = mail.reduce((count, each) => count + Number(each.picoId === picoId), 0);
  const multiplies = mail.length > 1;
  if (!multiplies && fanOuts === undefined) return false;
  for (const each of mail) {
    const isLoop = toSelf === 1 && each.picoId === picoId;
    each.fanOuts = multiplies && !isLoop ? (fanOuts ?? 0) + 1 : fanOuts;
  }
  return multiplies;
}

export class Pressure {
  private readonly growth = new WeakMap<Actor, Growth>();

  constructor(
    private readonly basics: Basics,
    private readonly tasks: Tasks,
    private readonly deletions: Deletions,
  ) {}

  /** Called after each commit of the actor that sent mail or added tasks. */
  relieve(actor: Actor, mail: Mail[], fanOuts: number, multiplies: boolean): void {
    const { scheduler, limits } = this.basics;
    const waitingTasks = this.tasks.waitingFor(actor.picoId);
    const allowed = Math.max(limits.mailboxLength, actor.queued);
    let excess = waitingTasks - limits.outboxLength;
    for (const { picoId } of mail) {
      const length = scheduler.queuedFor(picoId);
      if (length - allowed > excess && !scheduler.closesCycle(actor, picoId)) excess = length - allowed;
    }
    if (excess >= EXCESS_PER_MS) actor.restMs = Math.min(excess / EXCESS_PER_MS, MAX_REST_MS);

    if (waitingTasks > Math.max(limits.outboxLength * 2, MIN_STORM)) {
      this.pause(actor, `${waitingTasks} of its messages wait for other hosts, far over limits.outboxLength`);
    } else if (multiplies && fanOuts > 0 && this.isInStorm(actor, mail, fanOuts)) {
      this.pause(actor, `its events multiply faster than they are handled, and ${actor.queued} now wait for it`);
    }
  }

  private isInStorm(actor: Actor, mail: Mail[], fanOuts: number): boolean {
    const { scheduler, limits } = this.basics;
    const full = Math.max(limits.mailboxLength, MIN_STORM);
    if (fanOuts >= 4 && actor.queued >= 4 && scheduler.queued > full * WIDE_STORM) return true;
    // The answers to one broadcast may each lead to several events, and that ends by itself.
    if (fanOuts === 1 && mail.filter(({ picoId }) => picoId === actor.picoId).length < 2) return false;
    if (actor.queued > 0 && mail.some(({ picoId }) => scheduler.paused.get(picoId) !== undefined)) return true;
    if (fanOuts === 1 && actor.queued > full * WIDE_STORM) return true;
    return actor.queued > full && this.keepsGrowing(actor);
  }

  private keepsGrowing(actor: Actor): boolean {
    const growth = this.growth.get(actor) ?? { events: 0, length: actor.queued, windows: 0 };
    this.growth.set(actor, growth);
    if (++growth.events % WINDOW !== 0) return false;
    growth.windows = actor.queued > growth.length ? growth.windows + 1 : 0;
    growth.length = actor.queued;
    return growth.windows >= 2;
  }

  private pause(actor: Actor, why: string): void {
    const pico = this.deletions.findLiving(actor.picoId);
    this.growth.delete(actor);
    if (!pico || this.basics.scheduler.paused.has(pico.id)) return;
    pause(this.basics, pico, `The engine paused this pico in a storm: ${why}. ${ADVICE}`);
  }
}
