/**
 * Deletion. A tombstone closes a whole subtree at once. Each pico then handles what was already sent to it and its
 * clean-up event, passes tombstones to its children, and is erased. Every step resumes after a crash.
 */
import type { Work } from '../../krl/runtime/types.ts';
import { keys } from '../state/keys.ts';
import { Overlay } from '../../store/overlay.ts';
import type { Writer } from '../../store/store.ts';
import type { Core } from '../core.ts';
import { engineMail, type Mail } from '../delivery/mail.ts';
import { clearTimers } from '../delivery/timers.ts';
import type { LogEntry, Notice } from '../records.ts';
import { setUrlUser } from '../rulesets/users.ts';
import { wait } from '../run/scheduler.ts';
import { channelIds } from './channels.ts';
import { childIds, type PicoRecord, readPico } from '../state/picos.ts';

const ERASE_BATCH = 1_000;

export class Reaper {
  private readonly tombstones = new Set<string>();

  constructor(private readonly core: Core) {}

  /** True when the pico or one of its ancestors has been deleted and is not yet erased. */
  isDoomed(picoId: string): boolean {
    if (this.tombstones.size === 0) return false;
    for (let id: string | null | undefined = picoId; id; id = readPico(this.core.store, id)?.parentId) {
      if (this.tombstones.has(id)) return true;
    }
    return false;
  }

  /** Writes the tombstone. The caller commits it with the mail, and calls `begin` after that mail is queued. */
  condemn(writer: Writer, pico: PicoRecord, cause?: LogEntry['cause']): { mail: Mail; begin: () => void } {
    writer.write(keys.tombstonePrefix + pico.id, pico.id);
    const event = { domain: 'wrangler', name: 'rulesets_need_to_cleanup', attrs: {} };
    const mail = { ...engineMail(this.core, pico.id, pico.familyEci, event, cause), isCleanUp: true };
    return { mail, begin: () => this.begin(pico.id) };
  }

  /** Loads the tombstones. The function it gives resumes their work, and must be called after mail is queued. */
  async recover(): Promise<() => void> {
    for (const [, picoId] of await this.core.store.scan<string>({ prefix: keys.tombstonePrefix }))
      this.tombstones.add(picoId);
    return () => this.tombstones.forEach((picoId) => this.begin(picoId));
  }

  private begin(picoId: string): void {
    const { scheduler, logFailure } = this.core;
    this.tombstones.add(picoId);
    scheduler.resume(picoId);
    scheduler.submit(picoId, { title: 'erase', stored: true, run: () => this.erase(picoId), fail: logFailure });
  }

  private *erase(picoId: string): Work<void> {
    const { store } = this.core;
    const pico = readPico(store, picoId);
    if (pico) this.unlink(pico);
    for (let after: string | undefined; ; ) {
      const found = yield* wait(store.scan({ prefix: keys.ofPico(picoId), after, limit: ERASE_BATCH }));
      if (found.length === 0) break;
      store.commit(found.map(([key]) => [key, undefined]));
      after = found.at(-1)?.[0];
    }
    store.commit([[keys.tombstonePrefix + picoId, undefined]]);
    this.tombstones.delete(picoId);
  }

  /** In one batch, removes the pico's record and all that points at it, and condemns its children. */
  private unlink(pico: PicoRecord): void {
    const { core } = this;
    const { id: picoId, meshId } = pico;
    const overlay = new Overlay(core.store);
    const followUps: (() => void)[] = [];
    const notices: Notice[] = [];
    for (const childId of childIds(overlay, picoId)) {
      const { mail, begin } = this.condemn(overlay, readPico(overlay, childId) as PicoRecord);
      followUps.push(core.mail.stage(overlay, mail), begin);
      notices.push({ type: 'pico', meshId, picoId: childId, change: 'deleted' });
    }
    for (const eci of channelIds(overlay, picoId)) {
      overlay.write(keys.channel(eci), undefined);
      notices.push({ type: 'channel', meshId, picoId, eci, change: 'deleted' });
    }
    for (const record of pico.rulesets) {
      clearTimers(overlay, picoId, record.rid);
      setUrlUser(overlay, pico, record, false);
      core.instances.forget(picoId, record.rid);
    }
    overlay.write(keys.pausedPrefix + picoId, undefined);
    overlay.write(keys.pico(picoId), undefined);
    core.store.commit(overlay.changes);
    for (const run of followUps) run();
    core.announce(notices);
  }
}
