/** Committed state, read without waiting for any pico. */
import { bundledSources } from '../bundled-modules.ts';
import { asJson, getKey } from '../krl/values/index.ts';
import { Masker } from '../masking.ts';
import type { Channel } from '../policy/index.ts';
import { Table } from '../store/table.ts';
import { type ChannelSchema, filterSchema, type PicoSchema } from '../surface/index.ts';
import type { Directory } from './api.ts';
import { installedRulesets } from './code/installed.ts';
import type { TimerInfo } from './records.ts';
import { checkSourceSize } from './rulesets/sources.ts';
import type { Runtime } from './run/runtime.ts';
import { channelsOf } from './state/channels.ts';
import { entityNames, lazyEntity } from './state/entities.ts';
import { keys } from './state/keys.ts';
import { readLog } from './state/log.ts';
import { childIds, picoInfo, requirePico, rootIds } from './state/picos.ts';
import { readVersions } from './state/rulesets.ts';
import { timersOf } from './state/timers.ts';

type Parts = Pick<Runtime, 'store' | 'settings' | 'limits' | 'registry' | 'admission' | 'deletions' | 'tasks'>;

export function createDirectory({ store, settings, limits, registry, admission, deletions, tasks }: Parts): Directory {
  const filtered = new WeakMap<Channel, { from: PicoSchema; schema: ChannelSchema }>();
  const infos = (ids: string[]) => ids.map((id) => picoInfo(settings, requirePico(store, id)));
  const picoSchema = (picoId: string): PicoSchema => registry.codeOf(store, deletions.requireLiving(picoId)).schema;
  // A rid or name with a slash would otherwise reach into the key layout.
  const isName = (name: string): boolean => !name.includes('/');
  const eachChannel = (picoId: string) => (deletions.findLiving(picoId) ? channelsOf(store, picoId) : []);

  function* eachTimer(picoId: string): Generator<TimerInfo> {
    for (const { rid } of deletions.requireLiving(picoId).rulesets) {
      for (const [, { dueAt, record }] of timersOf(store, picoId, rid).entries()) yield { rid, dueAt, record };
    }
  }

  return {
    roots: () => infos(rootIds(store)),
    pico(picoId) {
      const pico = deletions.findLiving(picoId);
      return pico && picoInfo(settings, pico);
    },
    children: (picoId) => (deletions.findLiving(picoId) ? infos([...childIds(store, picoId)]) : []),
    childIds: (picoId) => (deletions.findLiving(picoId) ? childIds(store, picoId) : []),
    channel: (eci) => admission.findChannel(eci),
    channels: (picoId) => [...eachChannel(picoId)],
    eachChannel,
    wellKnownChannel(picoId) {
      const channel = admission.findChannel(deletions.findLiving(picoId)?.standard.wellKnown ?? '');
      return channel?.kind === 'wellKnown' ? channel : undefined;
    },
    counts(picoId) {
      const { rulesets } = deletions.requireLiving(picoId);
      return {
        children: new Table(store, keys.children(picoId)).count(),
        channels: new Table(store, keys.channels(picoId)).count(),
        timers: rulesets.reduce((sum, { rid }) => sum + timersOf(store, picoId, rid).count(), 0),
      };
    },
    needsToken: (channel) => admission.needsToken(channel),
    rulesets: (picoId) => installedRulesets(registry, store, deletions.requireLiving(picoId)),
    picoSchema,
    channelSchema(channel) {
      const from = picoSchema(channel.picoId);
      const known = filtered.get(channel);
      if (known?.from === from) return known.schema;
      const schema = filterSchema(from, channel, settings.globalDeny);
      filtered.set(channel, { from, schema });
      return schema;
    },
    entityNames: (picoId, rid) => (isName(rid) ? entityNames(store, picoId, rid) : []),
    entity(picoId, rid, name, key) {
      if (!isName(rid) || !isName(name)) return null;
      const whole = lazyEntity(store, picoId, rid, name);
      return asJson(key === undefined ? whole : getKey(whole, key)) ?? null;
    },
    timers: (picoId) => [...eachTimer(picoId)],
    eachTimer,
    masked(picoId, call, attrs) {
      const pico = deletions.findLiving(picoId);
      return new Masker()
        .declare(pico && registry.codeOf(store, pico).secretNames(call))
        .learn(attrs)
        .map(attrs);
    },
    log: (picoId, page) => readLog(store, limits.logEntries, picoId, page?.limit ?? limits.logEntries, page?.before),
    versions: (picoId, rid) => readVersions(store, picoId, rid),
    source: (hash) => store.read(keys.source(hash)),
    compile(source) {
      checkSourceSize(limits, Buffer.byteLength(source));
      return registry.compile(source);
    },
    async compileAsync(source) {
      checkSourceSize(limits, Buffer.byteLength(source));
      await registry.prepare(source);
      return registry.compile(source);
    },
    prepareCode(picoId) {
      const pico = deletions.findLiving(picoId);
      return pico && registry.prepareFor(store, pico);
    },
    tasks: () => tasks.list(),
    task: (id) => tasks.find(id),
    bundled: () => [...bundledSources().keys()].flatMap((rid) => registry.bundled(rid) ?? []),
  };
}
