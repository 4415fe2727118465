// New source for many picos: rehearsed on every one, then installed in waves. A rollout is stored before it begins, and
// a pico that has the source is passed over, so the next start finishes one that was cut short.
import { randomBytes } from 'node:crypto';
import { isDeepStrictEqual } from 'node:util';
import type { Engine, InstallRequest, RehearseOptions } from '../engine/api.ts';
import { foreignCode, PicoError } from '../errors.ts';
import { keys } from '../store/keys.ts';
import { scanAll } from '../store/scan.ts';
import type { Store } from '../store/store.ts';
import { callEach } from '../tools/fan-out.ts';
import { pathOf } from '../tools/paths.ts';

const KEPT = 20;
const LISTED_FAILURES = 50;
const WAVE_GROWTH = 4;
const REHEARSAL_TIMEOUT_MS = 30_000;

/** What a rollout does. It is stored once, and dropped when the rollout ends. */
export interface RolloutOrder {
  meshId: string;
  rid: string;
  hash: string;
  request: InstallRequest;
  picoIds: string[];
  canary: number;
  /** The most picos in one wave. */
  waveSize: number;
  /** How long to watch for faults after each wave but the last. */
  soakMs: number;
  answers?: RehearseOptions['answers'];
}

export interface Rollout {
  id: string;
  meshId: string;
  rid: string;
  hash: string;
  /** `refused`: a rehearsal failed, and nothing was changed. `rehearsed`: a dry run in which none did. */
  status: 'rehearsing' | 'running' | 'done' | 'failed' | 'refused' | 'cancelled' | 'rehearsed';
  /** The picos that did not have this source. */
  total: number;
  rehearsed: number;
  upgraded: number;
  failed: number;
  failures: { path: string; eci: string; error: string; code: string }[];
  /** The sizes of the waves that are complete. */
  waves: number[];
  /** Epoch milliseconds. */
  startedAt: number;
  endedAt?: number;
}

const progressKey = (rest: string) => keys.ops<Rollout>(`rollouts/progress/${rest}`);
const orderKey = (rest: string) => keys.ops<RolloutOrder & { id: string }>(`rollouts/orders/${rest}`);

export const isOpen = ({ status }: Pick<Rollout, 'status'>): boolean => status === 'rehearsing' || status === 'running';

const stopping = () =>
  new PicoError('unavailable', 'engine_stopping', 'The engine is stopping. The rollout goes on when it is back.');

class Run {
  isStopping = false;
  private isCancelled = false;
  private wake = (): void => {};
  private readonly changed = new Set<string>();

  constructor(
    private readonly engine: Engine,
    readonly order: RolloutOrder,
    readonly progress: Rollout,
    private readonly save: () => void,
  ) {}

  interrupt(why: 'cancel' | 'stop'): void {
    if (why === 'stop') this.isStopping = true;
    else this.isCancelled = true;
    this.wake();
  }

  async rehearse(): Promise<void> {
    const { engine, order, progress } = this;
    progress.rehearsed = 0;
    await this.onEach(order.picoIds, REHEARSAL_TIMEOUT_MS, async (picoId) => {
      const { failure, error = failure } = await engine.rehearseInstall(picoId, [order.request], {
        answers: order.answers,
      });
      progress.rehearsed++;
      if (error) throw new PicoError('failed', foreignCode(error.code), error.error);
    });
    progress.status = progress.failed > 0 ? 'refused' : this.isCancelled ? 'cancelled' : 'rehearsed';
  }

  async install(): Promise<void> {
    const { engine, order, progress } = this;
    progress.status = 'running';
    this.save();
    progress.upgraded = progress.waves.reduce((sum, size) => sum + size, 0);
    const stopWatching = order.soakMs > 0 ? this.watchForFaults() : undefined;
    try {
      for (let start = progress.upgraded; start < order.picoIds.length && !this.isHalted; ) {
        const last = progress.waves.at(-1);
        if (last !== undefined) await this.soak();
        const size = last === undefined ? order.canary : Math.min(last * WAVE_GROWTH, order.waveSize);
        const wave = order.picoIds.slice(start, (start += size));
        await this.onEach(wave, Number.POSITIVE_INFINITY, async (picoId) => {
          if (this.isHalted) return;
          if (needs(engine, picoId, order)) await engine.install(picoId, order.request);
          this.changed.add(picoId);
          progress.upgraded++;
        });
        if (this.isHalted) break;
        progress.waves.push(wave.length);
        this.save();
      }
    } finally {
      stopWatching?.();
    }
    const isComplete = progress.upgraded === order.picoIds.length;
    progress.status = progress.failed > 0 ? 'failed' : isComplete ? 'done' : 'cancelled';
  }

  private get isHalted(): boolean {
    return this.isCancelled || this.progress.failed > 0;
  }

  /** A pico that has been deleted since needs nothing. */
  private async onEach(picoIds: string[], timeoutMs: number, work: (picoId: string) => Promise<void>): Promise<void> {
    await callEach(
      picoIds,
      (picoId) => (this.isStopping || this.isCancelled ? undefined : work(picoId)),
      (answer, index) => {
        if (answer.error === undefined || this.isStopping) return;
        if (answer.code === 'engine_stopping') this.isStopping = true;
        else this.fail(picoIds[index] ?? '', answer);
      },
      timeoutMs,
    );
    if (this.isStopping) throw stopping();
  }

  private fail(picoId: string, { error, code }: { error: string; code: string }): void {
    const { engine, progress } = this;
    const eci = engine.pico(picoId)?.uiEci;
    if (eci === undefined && progress.status === 'running') progress.upgraded++;
    if (eci === undefined) return;
    if (++progress.failed <= LISTED_FAILURES)
      progress.failures.push({ path: pathOf(engine, picoId), eci, error, code });
    this.wake();
  }

  private watchForFaults(): () => void {
    return this.engine.subscribe((notice) => {
      const error = notice.type === 'log' ? notice.entry.error : undefined;
      if (error?.rid === this.order.rid && this.changed.delete(notice.picoId)) this.fail(notice.picoId, error);
    });
  }

  private async soak(): Promise<void> {
    if (this.order.soakMs === 0 || this.isStopping) return;
    let cancel = (): void => {};
    await new Promise<void>((resolve) => {
      this.wake = resolve;
      cancel = this.engine.clock.after(this.order.soakMs, resolve);
    });
    cancel();
  }
}

/** Whether the pico runs anything but this source and config. */
export function needs(
  engine: Engine,
  picoId: string,
  { rid, hash, request }: Pick<RolloutOrder, 'rid' | 'hash' | 'request'>,
): boolean {
  const current = engine.pico(picoId) && engine.rulesets(picoId).find((each) => each.rid === rid);
  if (current?.hash !== hash) return true;
  return request.config !== undefined && !isDeepStrictEqual(current.config, request.config);
}

export class Rollouts {
  private readonly running = new Map<string, { run: Run; ended: Promise<Rollout> }>();

  constructor(
    private readonly engine: Engine,
    private readonly store: Store,
    private readonly logFailure: (error: unknown) => void,
  ) {}

  async resume(): Promise<void> {
    for await (const [, order] of scanAll(this.store, orderKey(''))) {
      const stored = this.store.read(progressKey(`${order.meshId}/${order.id}`));
      if (stored) this.carryOut(order, structuredClone(stored));
    }
  }

  async rehearse(order: RolloutOrder): Promise<Rollout> {
    const run = new Run(this.engine, order, this.newProgress(order), () => {});
    await run.rehearse();
    return run.progress;
  }

  /** Asking again for one that is under way, as after a lost connection, gives that one. */
  start(order: RolloutOrder): Rollout {
    const { meshId, rid, request, picoIds } = order;
    const open = [...this.running.values()].find(
      ({ run }) => run.order.meshId === meshId && run.order.rid === rid,
    )?.run;
    if (open) {
      const covered = new Set(open.order.picoIds);
      const isSame = JSON.stringify(open.order.request) === JSON.stringify(request);
      if (isSame && picoIds.every((id) => covered.has(id))) return open.progress;
      const message = `Another rollout of ${rid} is under way. Wait for it, or end it with cancel_rollout ${open.progress.id}.`;
      throw new PicoError('conflict', 'rollout_open', message);
    }
    const progress = this.newProgress(order);
    const place = `${order.meshId}/${progress.id}`;
    this.store.commit([
      [orderKey(place), { ...order, id: progress.id }],
      [progressKey(place), structuredClone(progress)],
    ]);
    this.carryOut(order, progress);
    return progress;
  }

  /** Resolves when it has ended, and that is durable. */
  async ended(rollout: Rollout): Promise<Rollout> {
    return (await this.running.get(rollout.id)?.ended) ?? rollout;
  }

  /** Installs that have begun still finish. */
  cancel(rollout: Rollout): Promise<Rollout> {
    this.running.get(rollout.id)?.run.interrupt('cancel');
    return this.ended(rollout);
  }

  /** Newest first. */
  async list(meshId: string): Promise<Rollout[]> {
    const all: Rollout[] = [];
    for await (const [, stored] of scanAll(this.store, progressKey(`${meshId}/`)))
      all.push(this.running.get(stored.id)?.run.progress ?? stored);
    return all.sort((a, b) => b.startedAt - a.startedAt);
  }

  async close(): Promise<void> {
    for (const { run } of this.running.values()) run.interrupt('stop');
    await Promise.allSettled([...this.running.values()].map(({ ended }) => ended));
  }

  private newProgress({ meshId, rid, hash, picoIds }: RolloutOrder): Rollout {
    const counts = { total: picoIds.length, rehearsed: 0, upgraded: 0, failed: 0 };
    const [id, startedAt] = [`r${randomBytes(8).toString('hex')}`, this.engine.clock.now()];
    return { id, meshId, rid, hash, status: 'rehearsing', ...counts, failures: [], waves: [], startedAt };
  }

  private carryOut(order: RolloutOrder, progress: Rollout): void {
    const { store } = this;
    const place = `${order.meshId}/${progress.id}`;
    const run = new Run(this.engine, order, progress, () =>
      store.commit([[progressKey(place), structuredClone(progress)]]),
    );
    const work = async (): Promise<Rollout> => {
      if (progress.status === 'rehearsing') await run.rehearse();
      if (progress.status === 'rehearsed' || progress.status === 'running') await run.install();
      progress.endedAt = this.engine.clock.now();
      const old = (await this.list(order.meshId)).filter((each) => !isOpen(each) && each !== progress).slice(KEPT - 1);
      store.commit([
        [progressKey(place), progress],
        [orderKey(place), undefined],
        ...old.map(({ id }) => [progressKey(`${order.meshId}/${id}`), undefined] as const),
      ]);
      await store.durable();
      return progress;
    };
    const ended = work().finally(() => this.running.delete(progress.id));
    ended.catch((error: unknown) => run.isStopping || this.logFailure(error));
    this.running.set(progress.id, { run, ended });
  }
}
