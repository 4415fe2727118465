import { beforeAll, expect, test, vi } from 'vitest';
import type { TestEngine } from '../support/engine.ts';
import {
  describeOnPostgres,
  equip,
  idOf,
  meshOn,
  OPEN,
  SOON,
  spawnMember,
  startCluster,
  startRelay,
} from './support.ts';

const PEER = `ruleset peer {
  meta { shares heard, ask, last, size }
  global {
    heard = function() { ent:heard.defaultsTo([]) }
    last = function() { ent:last }
    size = function() { ent:big.values().reduce(function(sum, text) { sum + text.length() }, 0) }
    ask = function(path) {
      path.length() == 0 => heard() | ctx:query(path.head(), "peer", "ask", {"path": path.tail()})
    }
  }
  rule tell {
    select when peer tell
    foreach event:attr("words") setting(word)
    ctx:event(event:attr("eci"), "peer", "hear", {"word": word})
  }
  rule hear { select when peer hear  always { ent:heard := heard().append(event:attr("word")) } }
  rule tell_and_wait {
    select when peer tell_and_wait
    ctx:eventQuery(event:attr("eci"), "peer", "hear", {"word": "waited"}, "peer", "heard", {}) setting(answer)
    always { ent:last := answer }
  }
  rule fill {
    select when peer fill
    foreach 1.range(300) setting(n)
    always { ent:big{"k" + n} := 1.range(999).map(function(i) { "abcde" }).join("") }
  }
}`;

type Posting = Pick<TestEngine, 'post'>;
const event = (engine: Posting, eci: string, name: string, attrs = {}) =>
  engine.post(`/c/${eci}/event-wait/peer/${name}`, attrs);
const query = (engine: Posting, eci: string, name: string, args = {}) =>
  engine.post(`/c/${eci}/query/peer/${name}`, args);

describeOnPostgres('between meshes', (postgres) => {
  let a: TestEngine;
  let b: TestEngine;
  beforeAll(async () => {
    [a, b] = (await startCluster(await postgres().database(), 2)) as [TestEngine, TestEngine];
  });

  test('sends arrive once and in order while the receiver moves, and a query sees them', async () => {
    const [from, to] = [await meshOn(a, PEER), await meshOn(b, PEER)];
    const words = Array.from({ length: 60 }, (_, n) => n);
    const moved = (async () => {
      for (const engine of [a, b]) await a.op('move_mesh', { eci: to.eci, engine: await idOf(engine) });
    })();
    for (let at = 0; at < words.length; at += 3)
      await event(b, from.eci, 'tell', { eci: to.eci, words: words.slice(at, at + 3) });
    expect(await query(a, from.eci, 'ask', { path: [to.eci] })).toEqual(words);
    await moved;
    await event(a, from.eci, 'tell_and_wait', { eci: to.eci });
    expect(await query(a, from.eci, 'last')).toEqual([...words, 'waited']);
  });

  test("the receiver's channel decides, when the call is made", async () => {
    const [from, to] = [await meshOn(a, PEER), await meshOn(b, PEER)];
    const tell = (eci: string) => event(a, from.eci, 'tell', { eci, words: ['x'] });
    const closed = await equip(b, to.root, PEER, {
      eventPolicy: { allow: [{ domain: 'other', name: '*' }], deny: [] },
    });
    await expect(tell(closed)).rejects.toThrow('Not allowed by channel policy');
    await expect(tell(await equip(b, to.root, PEER, { requireToken: true }))).rejects.toThrow('token required');
    await expect(tell(to.root)).rejects.toThrow('UI channel');
    await expect(tell('no-such-channel')).rejects.toThrow('ECI not found');
    await b.op('update_channel', { eci: closed, eventPolicy: OPEN });
    await tell(closed);
    await vi.waitFor(async () => expect(await query(a, to.eci, 'heard')).toEqual(['x']), SOON);
  });

  test('queries that wait for each other across meshes all get an answer', async () => {
    const [x, y] = [await meshOn(a, PEER), await meshOn(b, PEER)];
    const child = await equip(a, (await a.op('create_pico', { eci: x.root, name: 'child' })).eci, PEER);
    expect(await query(a, x.eci, 'ask', { path: [y.eci, child, x.eci] })).toEqual([]);
    const crossed = [query(a, x.eci, 'ask', { path: [y.eci] }), query(b, y.eci, 'ask', { path: [x.eci] })];
    expect(await Promise.all(crossed)).toEqual([[], []]);
  });

  test('two meshes subscribe, and no mesh can take the id of a channel in another', async () => {
    const [x, y] = [await meshOn(a, PEER), await meshOn(b, PEER)];
    const ask = async (eci: string, name: string) =>
      (await a.op('query', { eci, rid: 'io.picolabs.subscription', name })).result;
    const raise = (eci: string, name: string, attrs: object) =>
      a.op('raise_event', { eci, domain: 'wrangler', name, attrs });
    await raise(x.root, 'subscription', { wellKnown_Tx: (await ask(y.root, 'wellKnown_Rx')).id, Id: 'pair' });
    await vi.waitFor(async () => expect(await ask(y.root, 'inbound')).toHaveLength(1), SOON);
    await raise(y.root, 'pending_subscription_approval', { Id: 'pair' });
    await vi.waitFor(async () => expect(await ask(x.root, 'established')).toMatchObject([{ Id: 'pair' }]), SOON);
    await expect(a.op('create_channel', { eci: x.root, tags: ['x'], id: y.eci })).rejects.toThrow('in use');
  });

  test('after a takeover nothing is read until it is needed, and a slow read holds up only its own pico', async () => {
    const store = await postgres().database();
    const [first] = (await startCluster(store, 1)) as [TestEngine];
    const [hot, small, large] = [await first.pico(PEER), await first.pico(PEER), await first.pico(PEER)];
    await small.event('peer:hear', { word: 'small' });
    await large.event('peer:fill');
    await first.stop();

    const relay = await startRelay(store);
    const gates = new Map<string, () => void>();
    // The small pico is held when it is fetched whole, and the large one in the middle of its query.
    const marks = [`p/${small.id}/`, `p/${large.id}/d/`];
    relay.hold = (sent) => {
      const mark = marks.find((each) => sent.includes(each) && !gates.has(each));
      return mark === undefined ? undefined : new Promise<void>((resolve) => gates.set(mark, resolve));
    };
    const engine = await spawnMember(relay.url);
    await event(engine, hot.eci, 'hear', { word: 1 });
    expect(gates.size).toBe(0);
    const slow = Promise.all([query(engine, small.eci, 'heard'), query(engine, large.eci, 'size')]);
    await vi.waitFor(() => expect(gates.size).toBe(2), SOON);
    await event(engine, hot.eci, 'hear', { word: 2 });
    expect(await query(engine, hot.eci, 'heard')).toEqual([1, 2]);
    for (const open of gates.values()) open();
    expect(await slow).toEqual([['small'], 300 * 999 * 5]);
  });
});
