// What piles up behind a busy pico, and what its callers are told.
import type { ServerResponse } from 'node:http';
import { expect, test, vi } from 'vitest';
import { memoryBackend, openStore } from '../../src/store/index.ts';
import { scanAll } from '../../src/store/scan.ts';
import { startTestEngine, type TestEngine } from '../support/engine.ts';
import { startMockServer } from '../support/mock-server.ts';

const WRANGLER = 'io.picolabs.wrangler';

/** A pico that waits for a server until it is released. */
async function stuckPico(host: TestEngine) {
  let pending: ServerResponse | undefined;
  const server = await startMockServer((_request, response) => void (pending = response));
  const pico = await host.pico(`ruleset slow {
    meta { shares count }
    global { count = function() { ent:count } }
    rule stall { select when slow stall http:post("${server.url}") }
    rule add { select when slow add always { ent:count := ent:count.defaultsTo(0) + 1 } }
  }`);
  await pico.post('slow:stall');
  await server.received();
  const queued = (count: number) => vi.waitFor(() => expect(host.engine.stats().queued).toBe(count), 20_000);
  return { pico, queued, release: () => pending?.end() };
}

test('large calls that wait for a stuck pico are bounded, and other picos still take them', async () => {
  const host = await startTestEngine({ limits: { waitingSize: 150_000 } });
  const { pico, queued, release } = await stuckPico(host);
  const attrs = { text: 'x'.repeat(100_000) };
  const taken = [pico.event('slow:add', attrs), pico.event('slow:add', attrs)];
  await queued(2);
  await expect(pico.event('slow:add', attrs)).rejects.toMatchObject({
    status: 429,
    body: { limit: 'limits.waitingSize' },
  });
  await host.root.event('slow:add', attrs);
  release();
  await Promise.all(taken);
  await pico.event('slow:add', attrs);
  expect(await pico.query('slow', 'count')).toBe(3);
});

test('an event with a query takes the last place in a mailbox whole', async () => {
  const host = await startTestEngine({ limits: { mailboxLength: 1 } });
  const { pico, queued, release } = await stuckPico(host);
  const answer = host.post(`/c/${pico.eci}/event/slow/add/query/slow/count`);
  await queued(2);
  release();
  expect(await answer).toBe(1);
});

test('a full mailbox refuses outside callers, and still takes what another pico sends', async () => {
  const host = await startTestEngine({ limits: { mailboxLength: 1 } });
  const [full, sender] = [
    await host.pico(),
    await host.pico('ruleset sender { rule go { select when go on ctx:event(event:attr("to"), "a", "b") } }'),
  ];
  await host.idle();
  await host.engine.setPaused(full.id, true);
  await full.post('a:b');
  await expect(full.post('a:b')).rejects.toMatchObject({ status: 429, code: 'mailbox_full' });
  await sender.event('go:on', { to: full.eci });
  expect(host.engine.stats().queued).toBe(2);
});

test('a channel id that was just freed can be taken again while another pico is busy', async () => {
  const host = await startTestEngine();
  const { release } = await stuckPico(host);
  const pico = await host.pico(`ruleset renew { rule go { select when go on every {
    ctx:delChannel("front-door-1") ctx:newChannel(["new"], null, null, "front-door-1")
  } } }`);
  await pico.channel({ id: 'front-door-1' });
  await pico.event('go:on');
  release();
  expect(host.engine.channel('front-door-1')?.tags).toEqual(['new']);
});

test('an id that a running transaction has used, even if it dropped it again, is not given out', async () => {
  const host = await startTestEngine();
  const server = await startMockServer(() => undefined);
  const pico = await host.pico(`ruleset brief { rule go { select when go on every {
    ctx:newChannel([], null, null, "front-door-1") ctx:delChannel("front-door-1") http:post("${server.url}")
  } } }`);
  await pico.post('go:on');
  await server.received();
  await expect(host.root.channel({ id: 'front-door-1' })).rejects.toMatchObject({ code: 'channel_id_taken' });
  await server.close();
});

test.each([
  ['a send', 'ctx:event(meta:eci, long, "x")', 'name_too_long'],
  ['a raise', 'always { raise go event long }', 'name_too_long'],
  ['a timer', 'always { schedule go event long at time:now() }', 'name_too_long'],
  [
    'sends to a host',
    'foreach 1.range(50) setting(i) ctx:event(long, "a", "b", {}, meta:host + "/x")',
    'limit_exceeded',
  ],
])('a huge name in %s is refused', async (_what, body, code) => {
  const host = await startTestEngine({ limits: { transactionSize: 4_000 } });
  const pico = await host.pico(
    `ruleset names { global { long = "${'x'.repeat(5_000)}" } rule go { select when go on ${body} } }`,
  );
  await expect(pico.event('go:on')).rejects.toMatchObject({ code });
  expect(await pico.query(WRANGLER, 'name')).toBe('test');
});

test("a limit that a query's result passes names the ruleset and the function", async () => {
  const host = await startTestEngine({ limits: { valueSize: 100_000 } });
  const pico = await host.pico(
    'ruleset wide { meta { shares all } global { all = function() { 1.range(30).reduce(function(v, i) { [v, v] }, 1) } } }',
  );
  await expect(pico.query('wide', 'all')).rejects.toThrow(/limits\.valueSize.*ruleset wide, function all/);
});

test.each([
  'pre { all = 1.range(100000).map(function(i) { ctx:validate("ruleset r" + i + " {}") }) }',
  'foreach 1.range(300) setting(i) ctx:upsertChannel(["t" + i])',
  'foreach 1.range(300) setting(i) always { schedule go event "later" repeat "0 0 29 2 *" }',
])('slow built-in members count as work: %s', async (body) => {
  const host = await startTestEngine({ limits: { steps: 200_000 } });
  const pico = await host.pico(`ruleset loop { rule go { select when go on ${body} } }`);
  await expect(pico.event('go:on')).rejects.toMatchObject({ code: 'limit_exceeded' });
});

test('a scan holds few large documents at a time, and misses none', async () => {
  const store = await openStore(memoryBackend(), 1_000);
  const names = ['m/1', 'm/2', 'm/3', 'm/4', 'm/5'];
  store.commit(names.map((key) => [key, 'x'.repeat(600_000)]));
  expect(await store.scan({ prefix: 'm/', limit: 100 })).toHaveLength(2);
  const found: string[] = [];
  for await (const [key] of scanAll(store, 'm/')) found.push(key);
  expect(found).toEqual(names);
});

test('mail from the last run can use the oauth module, however long the grants take to load', async () => {
  const data = new Map<string, string>();
  const host = await startTestEngine({ backend: memoryBackend(data) });
  const pico = await host.pico(
    'ruleset asks { rule go { select when go on always { ent:on := oauth:meshEnabled() } } }',
  );
  await host.engine.setPaused(pico.id, true);
  await pico.post('go:on');
  await host.stop();
  data.delete(`paused/${pico.id}`);
  const backend = memoryBackend(data);
  const recovered = () => vi.waitFor(() => expect(data.has('mail-at-start')).toBe(true), 20_000);
  await host.restart({
    backend: {
      ...backend,
      async *scan(range) {
        if (range.prefix.startsWith('auth/')) await recovered();
        yield* backend.scan(range);
      },
    },
  });
  await host.idle();
  expect(host.engine.entity(pico.id, 'asks', 'on')).toBe(false);
});
