/** The owner's changes. Each takes its turn in the pico's queue and raises the events that wrangler would. */
import { PicoError } from '../errors.ts';
import type { JsonMap } from '../json.ts';
import type { Channel } from '../policy/index.ts';
import { WritableTable } from '../store/table.ts';
import type { Administration } from './api.ts';
import { pause, resume } from './background/pauses.ts';
import { FirstAnswers, type Remember } from './idempotency.ts';
import type { Parts } from './parts.ts';
import { createChannel, deleteChannel, updateChannel } from './picos/channels.ts';
import { deleteChild } from './picos/family.ts';
import { newChildEci, platformEvents } from './platform.ts';
import type { EventReport } from './records.ts';
import { installsBody, rehearse } from './rehearsals.ts';
import { FaultAfterChange } from './results.ts';
import { flush } from './rulesets/flush.ts';
import { installAndTell } from './rulesets/install.ts';
import { uninstall } from './rulesets/placement.ts';
import { fetchSource, loginIn, normalizeUrl } from './rulesets/sources.ts';
import { swapEverywhere } from './rulesets/swap.ts';
import { announceFailure, runAgenda, runConsole, runEvent } from './run/dispatch.ts';
import { InstallFailure } from './run/install-failure.ts';
import { type Body, valueOf } from './run/runner.ts';
import { operationSpec } from './run/specs.ts';
import { CONSOLE, type Mode, NORMAL } from './run/transaction.ts';
import type { Turn } from './run/turn.ts';
import { channelValue, readChannel } from './state/channels.ts';
import { writeNewPico } from './state/family.ts';
import { keys } from './state/keys.ts';
import { engineMail } from './state/mail.ts';
import { picoInfo, requirePico } from './state/picos.ts';
import { usersOfUrl } from './state/urls.ts';

export function createAdministration({ basics, runtime, mailboxes, subtrees }: Parts): Administration {
  const { store, begin, clock } = basics;
  const { settings, runner, admission, deletions, tasks, network, secrets } = runtime;

  const firstAnswers = new FirstAnswers(basics);

  function run<T>(picoId: string, name: string, attrs: JsonMap, body: Body<T>, mode?: Mode, key?: string) {
    deletions.requireLiving(picoId);
    const spec = operationSpec(clock.now(), picoId, name, attrs, mode);
    if (key === undefined) return runner.run(spec, body);
    const first = (remember: Remember) =>
      runner.run({ ...spec, beforeCommit: (commit) => remember(commit, { picoId, txnId: spec.id }) }, body);
    return firstAnswers.once({ eci: picoId, domain: 'operation', name, attrs: {} }, key, first, () => {
      const message = 'This call has run already, but its answer was lost. Do not repeat it; look at what it did.';
      throw new PicoError('conflict', 'already_run', message);
    });
  }

  /** Makes the change, then lets rules hear of it. The change stands even if one of those rules fails. */
  async function change<T>(
    picoId: string,
    name: string,
    attrs: JsonMap,
    make: Body<T>,
    key?: string,
  ): Promise<{ value: T; report: EventReport }> {
    let made: { value: T } | InstallFailure | undefined;
    const body: Body<void> = function* (turn) {
      made = undefined;
      try {
        made = { value: yield* make(turn) };
      } catch (error) {
        if (!(error instanceof InstallFailure)) throw error;
        made = error;
        turn.rollback();
        announceFailure(turn, error);
      }
      turn.checkpoint();
      yield* runAgenda(turn);
    };
    const { report, fault } = await run(picoId, name, attrs, body, NORMAL, key);
    if (!made || made instanceof InstallFailure) throw made ?? fault;
    if (fault) throw new FaultAfterChange(name, fault);
    return { value: made.value, report };
  }

  async function changeChannel(
    picoId: string,
    done: 'created' | 'updated',
    make: (turn: Turn) => Channel,
    key?: string,
  ) {
    const body: Body<Channel> = function* (turn) {
      const channel = make(turn);
      turn.raise(platformEvents.channelChanged(done, channelValue(channel)));
      return channel;
    };
    const { value, report } = await change(picoId, `channel ${done}`, {}, body, key);
    return { channel: value, report };
  }

  const ownerOf = (eci: string): string => admission.requireChannel(eci).picoId;

  return {
    async createRoot(name = 'Pico') {
      const commit = begin();
      const now = clock.now();
      const ceiling = settings.defaultRootPolicyCeiling ?? null;
      const root = writeNewPico(commit, settings, undefined, { name, ceiling, createdAt: now });
      new WritableTable(commit, keys.roots).set(root.id, 1);
      commit.send(engineMail(now, root.id, root.id, platformEvents.rootCreated(name)));
      commit.notify({ type: 'pico', meshId: root.id, picoId: root.id, change: 'created' });
      commit.apply();
      await change(root.id, 'pico created', { name }, function* () {});
      return picoInfo(settings, root);
    },

    async createPico(parentId, request, key) {
      const attrs = JSON.parse(JSON.stringify(request)) as JsonMap;
      const body = (turn: Turn) => runEvent(turn, platformEvents.childRequest(attrs));
      const finished = await run(parentId, 'create pico', attrs, body, NORMAL, key);
      valueOf(finished);
      const eci = newChildEci(finished.report.raised);
      const channel = typeof eci === 'string' ? readChannel(store, eci) : undefined;
      if (channel) return { pico: picoInfo(settings, requirePico(store, channel.picoId)), report: finished.report };
      const message = 'No child was made. Give it a name, and check that the parent still has io.picolabs.wrangler.';
      throw new PicoError('invalid', 'no_child', message);
    },

    async deletePico(picoId) {
      const { parentId, familyEci: eci } = deletions.requireLiving(picoId);
      if (parentId === null)
        throw new PicoError('invalid', 'root_pico', 'A root pico cannot be deleted. Name one of its descendants.');
      const { report } = await change(parentId, 'delete pico', { eci }, function* (turn) {
        deleteChild(turn, eci);
        turn.raise(platformEvents.childDeleted(eci));
      });
      return report;
    },

    async install(picoId, request, key) {
      const attrs = { url: request.url ?? null };
      const { value, report } = await change(picoId, 'install', attrs, (turn) => installAndTell(turn, request), key);
      const { rid, hash, warnings } = value.compiled;
      return { rid, hash, warnings, spreads: value.spreads, report };
    },

    async rehearseInstall(picoId, requests, options = {}) {
      deletions.requireLiving(picoId);
      const specIn = (mode: Mode) =>
        operationSpec(clock.now(), picoId, 'install', { url: requests[0]?.url ?? null }, mode);
      return rehearse(basics, runtime, options, specIn, installsBody(requests));
    },

    usersOfUrl: (meshId, url) => usersOfUrl(store, meshId, normalizeUrl(network, url)),

    async flush(picoId, given) {
      const { value, report } = await change(picoId, 'flush', { url: given }, function* (turn) {
        const flushed = yield* flush(turn, given);
        turn.raise(platformEvents.flushed(flushed.url));
        return flushed;
      });
      return { url: value.url, ruleset: value.compiled, report };
    },

    async fetchSource(given, meshId, logins) {
      const url = normalizeUrl(network, given);
      const login = loginIn(given, url);
      const source = await fetchSource(
        runtime,
        url,
        meshId,
        login ?? (logins ? secrets.loginAt(logins.meshId, url) : undefined),
      );
      if (login && logins?.keeps) await secrets.keepLogin(logins.meshId, login);
      return { url, source };
    },

    async uninstall(picoId, rid) {
      const { report } = await change(picoId, 'uninstall', { rid }, function* (turn) {
        if (!turn.code.find(rid)) turn.code.require(rid);
        uninstall(turn, rid);
        turn.raise(platformEvents.uninstalled(rid));
      });
      return report;
    },

    createChannel: (picoId, request, key) =>
      changeChannel(picoId, 'created', (turn) => createChannel(turn, request), key),
    updateChannel: async (eci, request) =>
      changeChannel(ownerOf(eci), 'updated', (turn) => updateChannel(turn, eci, request)),
    async deleteChannel(eci) {
      const { report } = await change(ownerOf(eci), 'channel deleted', { eci }, function* (turn) {
        deleteChannel(turn, eci);
        turn.raise(platformEvents.channelDeleted(eci));
      });
      return report;
    },

    async evaluate(picoId, rid, source, names) {
      return valueOf(await run(picoId, 'console', {}, (turn) => runConsole(turn, rid, source, names), CONSOLE));
    },

    async setPaused(picoId, paused) {
      (paused ? pause : resume)(basics, deletions.requireLiving(picoId));
      await store.durable();
    },

    async clearMailbox(picoId) {
      const dropped = mailboxes.clear(deletions.requireLiving(picoId).id);
      await store.durable();
      return dropped;
    },

    async retryTask(id) {
      tasks.retry(id);
      await store.durable();
    },

    async dropTask(id) {
      const commit = begin();
      tasks.drop(commit, id);
      commit.apply();
      await store.durable();
    },

    swapSources: (swaps) => swapEverywhere(runtime, swaps, subtrees.swapAtOnce),
    ...subtrees.administration,
  };
}
