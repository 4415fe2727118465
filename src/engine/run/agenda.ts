import type { KrlEvent } from '../../krl/runtime/types.ts';

interface Offer {
  event: KrlEvent;
  rid: string;
}

/** The events that a turn has still to offer to its rulesets. It grows as rules raise more. */
export class Agenda {
  private readonly offers: Offer[] = [];
  private position = 0;
  private standing = 0;

  add(event: KrlEvent, rid: string): void {
    this.offers.push({ event, rid });
  }

  next(): Offer | undefined {
    return this.position < this.offers.length ? this.offers[this.position++] : undefined;
  }

  /** Drops all that is still to come. */
  clear(): void {
    this.position = this.standing = this.offers.length;
  }

  checkpoint(): void {
    this.standing = this.offers.length;
  }

  rollback(): void {
    this.offers.length = Math.max(this.standing, this.position);
  }
}
