// A subscription that covers `query/<rid>/<name>` hears the value of that `@watch` query, at once and at each change.
import { parse } from 'node:querystring';
import type { Engine } from '../engine/api.ts';
import { PicoError } from '../errors.ts';
import type { Json, JsonMap } from '../json.ts';
import type { Answer } from '../tools/fan-out.ts';
import { checkAgainstSchema } from '../tools/strict.ts';
import { isWatchable, watchQuery } from '../tools/watch.ts';
import type { Device } from './device.ts';
import { callIn, covers, queryTopic } from './topics.ts';

interface Shared {
  topic: string;
  devices: Set<Device>;
  last?: Answer<Json>;
  stop(): void;
}

const namesOneQuery = (filter: string): boolean => /^query\/[^/+#]+\/[^/+#]+$/.test(filter);

function tell(device: Device, { topic, last }: Shared, isFirst: boolean): void {
  if (!last || device.objection()) return;
  if ('result' in last) device.send({ topic, payload: JSON.stringify(last.result), qos: 0 }, isFirst);
  else device.tell(topic, last);
}

export class Watches {
  /** Devices with one channel and one grant would read the same value, so they share a watch. */
  private readonly shared = new Map<string, Shared>();
  private readonly byDevice = new Map<Device, Set<string>>();

  constructor(private readonly engine: Engine) {}

  /** The query that a topic such as `query/freezer/history?count=3` names. Throws if it cannot be watched. */
  private queryIn(eci: string, topic: string) {
    const [path = '', search = ''] = topic.split(/\?(.*)/s);
    const call = callIn(path.split('/'));
    const channel = this.engine.channel(eci);
    if (!channel || call?.kind !== 'query' || !isWatchable(this.engine, eci, call.rid, call.name)) {
      const message = 'Only a query that the channel permits, and that is tagged @watch, can be subscribed to.';
      throw new PicoError('forbidden', 'policy_denied', message);
    }
    const args = checkAgainstSchema(this.engine, channel, call, { ...parse(search) } as JsonMap);
    return { eci, rid: call.rid, name: call.name, args };
  }

  /** Throws if the filter names one query, and that cannot be watched. */
  check(device: Device, filter: string): void {
    if (namesOneQuery(filter)) this.queryIn(device.eci, filter);
  }

  private topicsFor({ client, eci, subscriptions }: Device): string[] {
    const filters = subscriptions.map(({ topic }) => topic).filter((filter) => /^(query\/|[+#])/.test(filter));
    const channel = filters.length > 0 && client.connected ? this.engine.channel(eci) : undefined;
    if (!channel) return [];
    const all = this.engine.channelSchema(channel).queries.flatMap((query) => (query.watch ? queryTopic(query) : []));
    return filters.flatMap((filter) => (namesOneQuery(filter) ? filter : all.filter((each) => covers(filter, each))));
  }

  /** Starts and stops the device's watches, to fit its subscriptions and its channel as they are now. */
  update(device: Device): void {
    const before = this.byDevice.get(device) ?? new Set<string>();
    const now = new Set<string>();
    for (const topic of this.topicsFor(device)) {
      const key = `${device.eci} ${device.access?.grantId} ${topic}`;
      const watch = this.join(device, key, topic);
      if (watch && !before.has(key) && !now.has(key)) tell(device, watch, true);
      if (watch) now.add(key);
    }
    for (const key of before) if (!now.has(key)) this.part(device, key);
    if (now.size > 0) this.byDevice.set(device, now);
    else this.byDevice.delete(device);
  }

  private join(device: Device, key: string, topic: string): Shared | undefined {
    let query;
    try {
      query = this.queryIn(device.eci, topic);
    } catch (error) {
      // It needs arguments, or the channel has ceased to offer it.
      if (error instanceof PicoError) return undefined;
      throw error;
    }
    const known = this.shared.get(key);
    if (known?.devices.add(device)) return known;
    const stop = watchQuery(this.engine, { ...query, caller: device.caller }, (answer) => {
      const isFirst = watch.last === undefined;
      watch.last = answer;
      for (const each of watch.devices) tell(each, watch, isFirst);
    });
    const watch: Shared = { topic, devices: new Set([device]), stop };
    this.shared.set(key, watch);
    return watch;
  }

  private part(device: Device, key: string): void {
    const watch = this.shared.get(key);
    if (!watch?.devices.delete(device) || watch.devices.size > 0) return;
    watch.stop();
    this.shared.delete(key);
  }
}
