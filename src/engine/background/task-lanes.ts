/** Decides which tasks are in flight: one of each lane at a time, and a share for each group, so one dead host delays no other. */
import { Queue } from '../scheduling/queue.ts';
import type { Basics } from './basics.ts';

const MAX_IN_FLIGHT = 4_096;
const MAX_IN_GROUP = 64;

interface Placed {
  lane: string;
  group: string;
  /** The most of its group that may be in flight. */
  concurrency: number | undefined;
}

interface Lane<T> {
  items: Queue<T>;
  /** Set while it waits to try its first item again. */
  cancelDelay?: () => void;
}

interface Group<T> {
  name: string;
  ready: Queue<Lane<T>>;
  free: number;
  size: number;
  isInLine: boolean;
}

export class TaskLanes<T extends Placed> {
  private readonly lanes = new Map<string, Lane<T>>();
  private readonly groups = new Map<string, Group<T>>();
  /** The groups that have both a ready lane and a free place. */
  private readonly line = new Queue<Group<T>>();
  private inFlight = 0;

  /** `attempt` gives the milliseconds until the item is tried again, or nothing when it has ended. */
  constructor(
    private readonly basics: Pick<Basics, 'clock' | 'activity'>,
    private readonly attempt: (item: T) => Promise<number | undefined>,
  ) {}

  add(item: T): void {
    const existing = this.lanes.get(item.lane);
    const lane = existing ?? { items: new Queue<T>() };
    lane.items.push(item);
    if (existing) return;
    this.lanes.set(item.lane, lane);
    this.makeReady(lane);
  }

  /** Ends the delay of the item's lane, if that is waiting to try it again. */
  hurry(item: T): void {
    const lane = this.lanes.get(item.lane);
    if (!lane?.cancelDelay || lane.items.peek() !== item) return;
    lane.cancelDelay();
    this.makeReady(lane);
  }

  private makeReady(lane: Lane<T>): void {
    const { group: name, concurrency: size = MAX_IN_GROUP } = lane.items.peek() as T;
    const group = this.groups.get(name) ?? { name, ready: new Queue<Lane<T>>(), free: size, size, isInLine: false };
    this.groups.set(name, group);
    lane.cancelDelay = undefined;
    group.ready.push(lane);
    this.offer(group);
    this.start();
  }

  private offer(group: Group<T>): void {
    if (group.isInLine || group.free === 0 || group.ready.length === 0) return;
    group.isInLine = true;
    this.line.push(group);
  }

  private start(): void {
    const { activity } = this.basics;
    while (this.inFlight < MAX_IN_FLIGHT && this.line.length > 0 && !activity.closing) {
      const group = this.line.shift() as Group<T>;
      const lane = group.ready.shift() as Lane<T>;
      group.isInLine = false;
      group.free--;
      this.inFlight++;
      this.offer(group);
      activity.track(this.run(group, lane));
    }
  }

  private async run(group: Group<T>, lane: Lane<T>): Promise<void> {
    const item = lane.items.peek() as T;
    try {
      const delayMs = await this.attempt(item);
      if (delayMs !== undefined) lane.cancelDelay = this.basics.clock.after(delayMs, () => this.makeReady(lane));
      else if (lane.items.shift() && lane.items.length > 0) this.makeReady(lane);
      else this.lanes.delete(item.lane);
    } finally {
      this.inFlight--;
      if (++group.free === group.size && group.ready.length === 0) this.groups.delete(group.name);
      this.offer(group);
      this.start();
    }
  }
}
