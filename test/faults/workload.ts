// A workload with events, sends, timers, births and deletions, and what must hold of it after any crash.
import assert from 'node:assert/strict';
import type { Engine } from '../../src/engine/api.ts';
import type { Store } from '../../src/store/index.ts';

const tally = (name: string, key: string) => `ent:${name}{${key}} := ent:${name}{${key}}.defaultsTo(0) + 1`;

const HUB = `ruleset hub {
  rule count {
    select when work count
    pre { id = event:attr("id") }
    event:send({"eci": meta:rulesetConfig{"witness"}, "domain": "work", "type": "echo", "attrs": {"id": id}})
    always {
      ${tally('counted', 'id')};
      ent:total := ent:total.defaultsTo(0) + 1;
      schedule work event "tick" at time:now() attributes {"id": id}
    }
  }
  rule tick { select when work tick always { ${tally('ticked', 'event:attr("id")')} } }
  rule spawn {
    select when work spawn
    always {
      ${tally('spawned', 'event:attr("id")')};
      raise wrangler event "new_child_request" attributes {"name": event:attr("id")}
    }
  }
  rule equip {
    select when wrangler child_initialized name re#^doomed#
    every {
      event:send({"eci": event:attr("eci"), "domain": "wrangler", "type": "install_ruleset_request",
                  "attrs": {"url": "inline:heir", "config": meta:rulesetConfig}})
      event:send({"eci": event:attr("eci"), "domain": "wrangler", "type": "new_child_request", "attrs": {"name": "grandchild"}})
    }
    always { raise wrangler event "child_deletion_request" attributes {"eci": event:attr("eci")} }
  }
}`;

const HEIR = `ruleset heir {
  meta { use module io.picolabs.wrangler alias wrangler }
  rule remind { select when wrangler ruleset_installed always { schedule heir event "later" repeat "0 0 1 1 *" } }
  rule farewell {
    select when wrangler rulesets_need_to_cleanup
    event:send({"eci": meta:rulesetConfig{"witness"}, "domain": "work", "type": "echo", "attrs": {"id": wrangler:name()}})
  }
}`;

const WITNESS = `ruleset witness {
  rule echo { select when work echo always { ${tally('echoed', 'event:attr("id")')} } }
}`;

export interface Stage {
  hubId: string;
  witnessId: string;
  eci: string;
}

export async function setUp(engine: Engine): Promise<Stage> {
  const root = engine.roots()[0] ?? (await engine.createRoot());
  const { pico: witness } = await engine.createPico(root.id, { name: 'witness' });
  const { pico: hub } = await engine.createPico(root.id, { name: 'hub' });
  await engine.install(witness.id, { source: WITNESS });
  await engine.install(root.id, { source: HEIR });
  const config = { witness: (await engine.createChannel(witness.id, { tags: ['in'] })).channel.id };
  await engine.install(hub.id, { source: HUB, config });
  return {
    hubId: hub.id,
    witnessId: witness.id,
    eci: (await engine.createChannel(hub.id, { tags: ['in'] })).channel.id,
  };
}

export interface Job {
  name: 'count' | 'spawn';
  id: string;
  /** Whether the caller waits for the event to be handled, or only for it to be queued. */
  waits: boolean;
}

export function job(serial: number, random: () => number): Job {
  const kind = ['count', 'count', 'count', 'kept', 'doomed'][Math.floor(random() * 5)]!;
  return { name: kind === 'count' ? 'count' : 'spawn', id: `${kind}-${serial}`, waits: random() < 0.5 };
}

/** A small seeded generator (mulberry32). */
export function seeded(seed: number): () => number {
  return () => {
    seed = (seed + 0x6d2b79f5) | 0;
    let mixed = Math.imul(seed ^ (seed >>> 15), 1 | seed);
    mixed ^= mixed + Math.imul(mixed ^ (mixed >>> 7), 61 | mixed);
    return ((mixed ^ (mixed >>> 14)) >>> 0) / 2 ** 32;
  };
}

const once = (ids: string[]) => Object.fromEntries(ids.map((id) => [id, 1]));

/** Every acknowledged job took effect; every job took effect wholly and once, or not at all; nothing is left over. */
export async function expectWhole(
  engine: Engine,
  store: Store,
  { hubId, witnessId }: Stage,
  acknowledged: string[],
  others: string[] = [],
) {
  await engine.idle();
  const state = (name: string) => (engine.entity(hubId, 'hub', name) ?? {}) as Record<string, number>;
  const [counted, spawned] = [Object.keys(state('counted')), Object.keys(state('spawned'))];
  const done = new Set([...counted, ...spawned]);
  assert.deepEqual(
    acknowledged.filter((id) => !done.has(id)),
    [],
  );
  assert.deepEqual(state('counted'), once(counted));
  assert.deepEqual(state('spawned'), once(spawned));
  assert.deepEqual(state('ticked'), once(counted));
  assert.deepEqual(engine.entity(hubId, 'hub', 'total') ?? 0, counted.length);
  const doomed = spawned.filter((id) => id.startsWith('doomed'));
  assert.deepEqual(engine.entity(witnessId, 'witness', 'echoed') ?? {}, once([...counted, ...doomed]));

  const children = engine.children(hubId);
  assert.deepEqual(
    children.map(({ name }) => name),
    spawned.filter((id) => id.startsWith('kept')),
  );
  for (const child of children) assert.deepEqual([child.rids.length, engine.channels(child.id).length], [4, 6]);

  const living = new Set([engine.roots()[0]!.id, hubId, witnessId, ...others, ...children.map(({ id }) => id)]);
  const leftOver: string[] = [];
  for await (const [key, text] of store.dump()) {
    const [area, id] = key.split('/');
    const picoId = area === 'p' ? id : area === 'c' || area === 'due' ? JSON.parse(text).picoId : undefined;
    if (picoId ? !living.has(picoId) : ['mail', 'tombstone', 'aside', 'rebuild', 'loose-image'].includes(area!))
      leftOver.push(key);
  }
  assert.deepEqual(leftOver, []);
}
