/** Committed state, read without waiting for any pico. */
import type { Channel } from '../policy/index.ts';
import { keys } from './state/keys.ts';
import { type ChannelSchema, filterSchema, type PicoSchema } from '../surface/index.ts';
import type { Directory } from './api.ts';
import type { Core } from './core.ts';
import { timersOf } from './delivery/timers.ts';
import { listChannels } from './picos/channels.ts';
import { childIds, type PicoRecord, picoGone, picoInfo, readPico, requirePico, rootIds } from './state/picos.ts';
import { bundledSources } from './code/bundled.ts';
import { installedRulesets } from './rulesets/installed.ts';
import { readVersions } from './rulesets/placement.ts';
import { checkSourceSize } from './rulesets/sources.ts';
import { needsToken, openChannel } from './run/admission.ts';
import { entityNames, storedEntity } from './state/entities.ts';
import { readLog } from './run/log.ts';

export function findLiving(core: Core, picoId: string): PicoRecord | undefined {
  return core.reaper.isDoomed(picoId) ? undefined : readPico(core.store, picoId);
}

export function requireLiving(core: Core, picoId: string): PicoRecord {
  const pico = findLiving(core, picoId);
  if (!pico) throw picoGone();
  return pico;
}

export function createDirectory(core: Core): Directory {
  const { store, registry, limits } = core;
  const filtered = new WeakMap<Channel, { from: PicoSchema; schema: ChannelSchema }>();
  const infos = (ids: string[]) => ids.map((id) => picoInfo(core, requirePico(store, id)));
  const picoSchema = (picoId: string): PicoSchema => registry.codeOf(store, requireLiving(core, picoId)).schema;
  // A rid or name with a slash would otherwise reach into the key layout.
  const isName = (name: string): boolean => !name.includes('/');

  return {
    roots: () => infos(rootIds(store)),
    pico(picoId) {
      const pico = findLiving(core, picoId);
      return pico && picoInfo(core, pico);
    },
    children: (picoId) => (findLiving(core, picoId) ? infos(childIds(store, picoId)) : []),
    channel: (eci) => openChannel(core, store, eci),
    channels: (picoId) => (findLiving(core, picoId) ? listChannels(store, picoId) : []),
    needsToken: (channel) => needsToken(core, channel),
    rulesets: (picoId) => installedRulesets(core, store, requireLiving(core, picoId)),
    picoSchema,
    channelSchema(channel) {
      const from = picoSchema(channel.picoId);
      const known = filtered.get(channel);
      if (known?.from === from) return known.schema;
      const schema = filterSchema(from, channel, core.settings.globalDeny);
      filtered.set(channel, { from, schema });
      return schema;
    },
    entityNames: (picoId, rid) => (isName(rid) ? entityNames(store, picoId, rid) : []),
    entity: (picoId, rid, name) => (isName(rid) && isName(name) ? storedEntity(store, picoId, rid, name) : null),
    timers: (picoId) =>
      requireLiving(core, picoId).rulesets.flatMap(({ rid }) =>
        Object.values(timersOf(store, picoId, rid).map()).map(({ dueAt, record }) => ({ rid, dueAt, record })),
      ),
    log: (picoId, page) => readLog(store, limits.logEntries, picoId, page?.limit ?? limits.logEntries, page?.before),
    versions: (picoId, rid) => readVersions(store, picoId, rid),
    source: (hash) => store.read<string>(keys.source(hash)),
    compile(source) {
      checkSourceSize(core, Buffer.byteLength(source));
      return registry.compile(source);
    },
    bundled: () => [...bundledSources().keys()].flatMap((rid) => registry.bundled(rid) ?? []),
  };
}
