import { beforeAll, describe, expect, test } from 'vitest';
import { tempFolder } from '../support/cleanup.ts';
import { startTestEngine, type TestEngine, type TestPico } from '../support/engine.ts';
import { startMockServer } from '../support/mock-server.ts';
import { spawnEngine } from './process.ts';
import { RUNAWAYS } from './runaways.ts';

const WRANGLER = 'io.picolabs.wrangler';
let host: TestEngine;
let bystander: TestPico;

beforeAll(async () => {
  host = await startTestEngine({
    limits: {
      computeMs: 1_500,
      regexMs: 100,
      raisedEvents: 500,
      queries: 500,
      effects: 2_000,
      outsideMs: 500,
      mailboxLength: 50,
    },
  });
  bystander = await host.root.child('bystander');
});

const isRunning = (pico: TestPico) =>
  host.engine.stats().busy.some(({ picoId, running }) => picoId === pico.id && running);

test.each(Object.entries(RUNAWAYS))(
  '%s ends with an error that names the limit, and the pico recovers',
  async (_name, [source, limit]) => {
    const pico = await host.pico(source);
    const error = await pico.event('run:away').catch((refusal) => refusal);
    expect(error.code).toBe('limit_exceeded');
    expect(error.message).toMatch(limit);
    expect(await pico.query(WRANGLER, 'name')).toBe('test');
  },
);

test('other picos answer while one computes', async () => {
  const pico = await host.pico(RUNAWAYS['exponential recursion']![0]);
  await pico.post('run:away');
  expect(await bystander.query(WRANGLER, 'name')).toBe('bystander');
  expect(isRunning(pico)).toBe(true);
  await host.idle();
});

test('a server that never answers fails its caller, and holds up no other pico', async () => {
  const silent = await startMockServer(() => undefined);
  const pico = await host.pico(
    `ruleset caller { meta { shares get } global { get = function() { http:get("${silent.url}") } } }`,
  );
  const failure = pico.query('caller', 'get').catch((refusal) => refusal);
  await silent.received();
  expect(await bystander.query(WRANGLER, 'name')).toBe('bystander');
  expect((await failure).message).toContain('limits.outsideMs');
  expect(await pico.query(WRANGLER, 'name')).toBe('test');
});

describe.each(['picoQuery', 'skyQuery'])('queries that cross, by %s', (how) => {
  const ASKER = `ruleset asker {
    meta { use module ${WRANGLER} alias wrangler shares hop, forever }
    global {
      hop = function(next, back, hops) {
        hops.as("Number") == 0 => ["end"] | [meta:picoId].append(wrangler:${how}(next, "asker", "hop", {"next": back, "back": next, "hops": hops - 1}))
      }
      forever = function(next, back) { wrangler:${how}(next, "asker", "forever", {"next": back, "back": next}) }
    }
  }`;

  test('are answered from committed state', async () => {
    const [a, b] = [await host.pico(ASKER), await host.pico(ASKER)];
    const ask = (from: TestPico, to: TestPico) => from.query('asker', 'hop', { next: to.eci, back: from.eci, hops: 3 });
    expect(await Promise.all([ask(a, b), ask(b, a)])).toEqual([
      [a.id, b.id, a.id, 'end'],
      [b.id, a.id, b.id, 'end'],
    ]);
  });

  test('end in an error when they go round for ever', async () => {
    const [a, b] = [await host.pico(ASKER), await host.pico(ASKER)];
    const error = await a.query('asker', 'forever', { next: b.eci, back: a.eci }).then(
      (result) => result.error,
      (refusal) => refusal.message,
    );
    expect(error).toMatch(how === 'picoQuery' ? /a cycle: test → test → test.*limits\.queryDepth/ : /./);
    expect([await a.query(WRANGLER, 'name'), await b.query(WRANGLER, 'name')]).toEqual(['test', 'test']);
  });
});

test('queries that fan out from pico to pico share one allowance', async () => {
  const FAN = `ruleset fan {
    meta { shares spread }
    global {
      spread = function(ecis) { ecis.isEmpty() => 1 | 1.range(20).map(function(i) { ctx:query(ecis.head(), "fan", "spread", {"ecis": ecis.tail()}) }) }
    }
  }`;
  const [first, ...rest] = await Promise.all(Array.from({ length: 8 }, () => host.pico(FAN)));
  await expect(first!.query('fan', 'spread', { ecis: rest.map(({ eci }) => eci) })).rejects.toThrow('limits.queries');
});

test('two picos that message each other for ever starve nobody, and the owner can stop them', async () => {
  const PLAYER = `ruleset player {
    rule hit {
      select when game ball
      event:send({"eci": event:attr("to"), "domain": "game", "type": "ball", "attrs": {"to": meta:eci}})
      always { ent:hits := ent:hits.defaultsTo(0) + 1 }
    }
  }`;
  const [a, b] = [await host.pico(PLAYER), await host.pico(PLAYER)];
  const hits = () => host.engine.entity(a.id, 'player', 'hits') as number;
  await a.post('game:ball', { to: b.eci });
  while (hits() < 500) expect(await bystander.query(WRANGLER, 'name')).toBe('bystander');

  await host.op('pause_pico', { eci: a.eci });
  await host.idle();
  expect(await host.engine.clearMailbox(a.id)).toBe(1);
  const atStop = hits();
  await host.op('resume_pico', { eci: a.eci });
  await host.idle();
  expect(hits()).toBe(atStop);
});

test('a full mailbox answers 429 with Retry-After, and keeps what it accepted', async () => {
  const pico = await host.pico(
    'ruleset tally { rule add { select when tally add always { ent:n := ent:n.defaultsTo(0) + 1 } } }',
  );
  await host.engine.setPaused(pico.id, true);
  await Promise.all(Array.from({ length: 50 }, () => pico.post('tally:add')));
  const response = await host.fetch(`/c/${pico.eci}/event/tally/add`);
  expect([response.status, response.headers.has('retry-after')]).toEqual([429, true]);
  expect(await response.json()).toMatchObject({ code: 'mailbox_full' });
  await host.engine.setPaused(pico.id, false);
  await host.idle();
  expect(host.engine.entity(pico.id, 'tally', 'n')).toBe(50);
});

test('under a 512 MB heap, oversized and deeply nested input is refused and the engine lives', async () => {
  const engine = await spawnEngine(tempFolder(), ['--max-old-space-size=512']);
  const { eci } = (await engine.op('create_channel', { tags: ['in'] })).body;
  const send = (body: string) => engine.post(`/c/${eci}/event-wait/run/away`, body);
  const install = (source: string) => engine.op('install_ruleset', { source });
  const nested = (open: string, close: string) => open.repeat(100_000) + close.repeat(100_000);

  expect((await send(JSON.stringify({ text: 'x'.repeat(6_000_000) }))).status).toBe(413);
  expect((await send(`{"a":${nested('[', ']')}}`)).body.error).toMatch(/nest/);
  expect((await send(`{"a":[${'{},'.repeat(1_500_000)}{}]}`)).body.error).toMatch(/arrays and maps.*limits\.bodyBytes/);
  expect((await install(`ruleset big { /* ${'x'.repeat(3_000_000)} */ }`)).body.error).toContain('limits.sourceBytes');
  expect((await install(`ruleset deep { global { x = ${nested('[', ']')} } }`)).body.error).toMatch(/nest/);
  for (const name of ['many large values', 'a doubled value in storage', 'a string that doubles']) {
    await install(RUNAWAYS[name]![0]);
    expect((await send('{}')).body.code).toBe('limit_exceeded');
  }
  expect(engine.child.exitCode).toBeNull();
  expect((await engine.post(`/c/${eci}/query/${WRANGLER}/name`, {})).body).toBe('Pico');
});
