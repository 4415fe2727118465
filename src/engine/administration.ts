/** The owner's changes. Each takes its turn in the pico's queue and raises the events that wrangler would. */
import { PicoError } from '../errors.ts';
import type { JsonMap } from '../json.ts';
import type { Work } from '../krl/runtime/types.ts';
import type { Channel } from '../policy/index.ts';
import { keys } from './state/keys.ts';
import { Overlay } from '../store/overlay.ts';
import { WritableTable } from '../store/table.ts';
import type { Administration } from './api.ts';
import { exportSubtree } from './archive/export.ts';
import { importSubtree, restoreSubtree, swapSources } from './archive/import.ts';
import type { Core } from './core.ts';
import { engineMail } from './delivery/mail.ts';
import { requireLiving } from './directory.ts';
import { newId } from './ids.ts';
import { channelValue, createChannel, deleteChannel, readChannel, updateChannel } from './picos/channels.ts';
import { bear, deleteChild } from './picos/family.ts';
import { picoInfo, requirePico, rootIds } from './state/picos.ts';
import type { EventReport } from './records.ts';
import { InstallFailure } from './rulesets/failure.ts';
import { flush } from './rulesets/flush.ts';
import { install } from './rulesets/install.ts';
import { uninstall } from './rulesets/placement.ts';
import { fetchSource, normalizeUrl } from './rulesets/sources.ts';
import { requireChannel } from './run/admission.ts';
import { announceFailure, runAgenda, runConsole, runEvent } from './run/dispatch.ts';
import { settled, submit, valueOf } from './run/transact.ts';
import { CONSOLE, NORMAL, OWNER, type TransactionSpec } from './run/transaction.ts';
import type { Turn } from './run/turn.ts';

const wrangler = (name: string, attrs: JsonMap) => ({ domain: 'wrangler', name, attrs });

export function createAdministration(core: Core): Administration {
  const { store } = core;

  function run<T>(picoId: string, title: string, attrs: JsonMap, body: (turn: Turn) => Work<T>, mode = NORMAL) {
    requireLiving(core, picoId);
    const time = core.clock.now();
    const spec: TransactionSpec = {
      id: newId(),
      picoId,
      eci: picoId,
      kind: 'operation',
      title,
      attrs,
      origin: OWNER,
      mode,
      time,
    };
    return settled(core, submit(core, spec, body));
  }

  /** Makes the change, then lets rules hear of it. The change stands even if one of those rules fails. */
  async function change<T>(
    picoId: string,
    title: string,
    attrs: JsonMap,
    make: (turn: Turn) => Work<T>,
  ): Promise<{ value: T; report: EventReport }> {
    let made: { value: T } | undefined;
    let refusal: InstallFailure | undefined;
    const { report, fault } = await run(picoId, title, attrs, function* (turn) {
      try {
        made = { value: yield* make(turn) };
      } catch (error) {
        if (!(error instanceof InstallFailure)) throw error;
        refusal = error;
        turn.rollback();
        announceFailure(turn, error);
      }
      turn.checkpoint();
      yield* runAgenda(turn);
    });
    if (!made) throw refusal ?? fault;
    if (!fault) return { value: made.value, report };
    const message = `The change (${title}) was made, but a rule that heard of it failed. ${fault.message}`;
    throw new PicoError('failed', fault.code, message, { ...fault.details, applied: true });
  }

  async function changeChannel(picoId: string, done: string, make: (turn: Turn) => Channel) {
    const { value, report } = await change(picoId, `channel ${done}`, {}, function* (turn) {
      const channel = make(turn);
      turn.raise(wrangler(`channel_${done}`, { eci: channel.id, tags: channel.tags, channel: channelValue(channel) }));
      return channel;
    });
    return { channel: value, report };
  }

  const ownerOf = (eci: string): string => requireChannel(core, store, eci).picoId;

  return {
    async createRoot(name = 'Pico') {
      const overlay = new Overlay(store);
      const root = bear(core, overlay, undefined, name, core.settings.defaultRootPolicyCeiling ?? null);
      new WritableTable<1>(overlay, keys.roots).set(root.id, 1);
      const event = wrangler('pico_created', { name });
      const deliver = core.mail.stage(overlay, engineMail(core, root.id, root.id, event));
      store.commit(overlay.changes);
      deliver();
      core.announce([{ type: 'pico', meshId: root.id, picoId: root.id, change: 'created' }]);
      await change(root.id, 'pico created', { name }, function* () {});
      return picoInfo(core, root);
    },

    async createPico(parentId, request) {
      const attrs = JSON.parse(JSON.stringify(request)) as JsonMap;
      const finished = await run(parentId, 'create pico', attrs, (turn) =>
        runEvent(turn, wrangler('new_child_request', attrs)),
      );
      valueOf(finished);
      const eci = finished.report.raised.find(({ name }) => name === 'new_child_created')?.attrs.eci;
      const channel = typeof eci === 'string' ? readChannel(store, eci) : undefined;
      if (channel) return { pico: picoInfo(core, requirePico(store, channel.picoId)), report: finished.report };
      throw new PicoError(
        'invalid',
        'no_child',
        'No child was made. Give it a name, and check that the parent still has io.picolabs.wrangler.',
      );
    },

    async deletePico(picoId) {
      const { parentId, familyEci: eci } = requireLiving(core, picoId);
      if (parentId === null)
        throw new PicoError('invalid', 'root_pico', 'A root pico cannot be deleted. Name one of its descendants.');
      const { report } = await change(parentId, 'delete pico', { eci }, function* (turn) {
        deleteChild(turn, eci);
        turn.raise(wrangler('child_deleted', { eci }));
      });
      return report;
    },

    async install(picoId, request) {
      const { value, report } = await change(picoId, 'install', { url: request.url ?? null }, function* (turn) {
        const { url, compiled } = yield* install(turn, request);
        turn.raise(wrangler('ruleset_installed', { url, config: request.config ?? {}, rids: [compiled.rid] }));
        return compiled;
      });
      return { rid: value.rid, hash: value.hash, warnings: value.warnings, report };
    },

    async flush(picoId, given) {
      const { value, report } = await change(picoId, 'flush', { url: given }, function* (turn) {
        const flushed = yield* flush(turn, given);
        turn.raise({ domain: 'engine_ui', name: 'flush_succeeded', attrs: { url: flushed.url } });
        return flushed;
      });
      return { url: value.url, ruleset: value.compiled, report };
    },

    async fetchSource(given, meshId) {
      const url = normalizeUrl(core, given);
      return { url, source: await fetchSource(core, url, meshId === undefined || meshId === rootIds(store)[0]) };
    },

    async uninstall(picoId, rid) {
      const { report } = await change(picoId, 'uninstall', { rid }, function* (turn) {
        if (!turn.code.find(rid)) turn.code.require(rid);
        uninstall(turn, rid);
        turn.raise(wrangler('ruleset_uninstalled', { rid }));
      });
      return report;
    },

    createChannel: (picoId, request) => changeChannel(picoId, 'created', (turn) => createChannel(turn, request)),
    updateChannel: async (eci, request) =>
      changeChannel(ownerOf(eci), 'updated', (turn) => updateChannel(turn, eci, request)),
    async deleteChannel(eci) {
      const { report } = await change(ownerOf(eci), 'channel deleted', { eci }, function* (turn) {
        deleteChannel(turn, eci);
        turn.raise(wrangler('channel_deleted', { eci }));
      });
      return report;
    },

    async evaluate(picoId, rid, source, names) {
      return valueOf(await run(picoId, 'console', {}, (turn) => runConsole(turn, rid, source, names), CONSOLE));
    },

    async setPaused(picoId, paused) {
      const { meshId } = requireLiving(core, picoId);
      store.commit([[keys.pausedPrefix + picoId, paused ? picoId : undefined]]);
      if (paused) core.scheduler.paused.add(picoId);
      else core.scheduler.resume(picoId);
      core.announce([{ type: 'pico', meshId, picoId, change: 'changed' }]);
      await store.durable();
    },

    async clearMailbox(picoId) {
      const dropped = core.mail.clear(requireLiving(core, picoId).id);
      await store.durable();
      return dropped;
    },

    swapSources: (swaps) => swapSources(core, swaps),
    exportSubtree: (picoId, options) => exportSubtree(core, picoId, options),
    importSubtree: (parentId, image) => importSubtree(core, parentId, image),
    restoreSubtree: (image, place) => restoreSubtree(core, image, place),
  };
}
