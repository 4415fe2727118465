/** About ten megabytes of schema, or a million syntax nodes looked at. */
const MAX_WORK = 10_000_000;

export class OverBudget extends Error {}

/**
 * Bounds the work of deriving one schema, counted in characters of JSON. Rules share globals and entries share
 * attributes, so a source of modest size can describe a schema of that size squared.
 */
export class Budget {
  constructor(private left = MAX_WORK) {}

  spend(work: number): void {
    this.left -= work;
    if (this.left < 0) throw new OverBudget();
  }

  /** Pays for a part of the schema that will be there `copies` times, and gives it back. */
  keep<Part>(part: Part, copies = 1): Part {
    this.spend(JSON.stringify(part).length * copies);
    return part;
  }
}
