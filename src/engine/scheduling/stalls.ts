const BEAT_MS = 250;
/** A beat that is this late, with the processor mostly unused meanwhile, means that the process did not run. */
const STALL_MS = 400;

/** Notices when the process was stopped or its machine slept, which makes every deadline pass at once. */
export class StallWatch {
  private beatAt = performance.now();
  private usage = process.cpuUsage();
  private stalledAt = Number.NEGATIVE_INFINITY;
  private readonly timer = setInterval(() => this.beat(), BEAT_MS).unref();

  /** `time` is a reading of `performance.now()`. */
  hasStalledSince(time: number): boolean {
    this.beat();
    return this.stalledAt > time;
  }

  stop(): void {
    clearInterval(this.timer);
  }

  private beat(): void {
    const now = performance.now();
    const { user, system } = process.cpuUsage(this.usage);
    const lateMs = now - this.beatAt - BEAT_MS;
    if (lateMs > STALL_MS && (user + system) / 1000 < lateMs / 10) this.stalledAt = now;
    this.beatAt = now;
    this.usage = process.cpuUsage();
  }
}
