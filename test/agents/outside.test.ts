// model:ask, mcp:call and lent tools, for real and with canned answers.
import { StreamableHTTPServerTransport } from '@modelcontextprotocol/sdk/server/streamableHttp.js';
import { expect, test, vi } from 'vitest';
import { isAlive } from '../../src/ops/client/connection.ts';
import { packagePath } from '../../src/package.ts';
import { project } from '../deploy/support.ts';
import { FakeClock, startTestEngine, type TestPico } from '../support/engine.ts';
import { startMockServer } from '../support/mock-server.ts';
// @ts-expect-error It is plain JavaScript, so that it also runs as a command.
import { shop } from './mcp-server.mjs';
import { AGENT, eventually, FREEZER, PROVIDERS, startAgent } from './support.ts';

vi.stubEnv('TEST_SHOP_KEY', 'shop-key-0123456789');
vi.stubEnv('TEST_OTHER_KEY', 'other-key-0123456789');

const ASKER = `ruleset test.asker {
  meta { shares answer }
  global { answer = function(id) { ent:answers{id} } }
  rule ask {
    select when test ask
    every {
      model:ask("Is it warm?", event:attrs{"schema"}, label = "mine") setting(id)
      send_directive("asked", {"id": id})
    }
  }
  rule call {
    select when test call
    every {
      mcp:call(event:attrs{"server"}, event:attrs{"tool"}, event:attrs{"args"}) setting(id)
      send_directive("asked", {"id": id})
    }
  }
  rule hear {
    select when model answered or mcp answered
    always { ent:answers{event:attrs{"id"}} := event:attrs; ent:last := event:attrs }
  }
}`;

/** Sends the event, and gives a function that waits for the answer. */
async function begin(pico: TestPico, name: string, attrs: object) {
  const { id } = (await pico.event(`test:${name}`, attrs)).directives[0].options;
  const read = () => pico.query('test.asker', 'answer', { id });
  return () => eventually(read).not.toBeNull().then(read);
}

const answerTo = async (pico: TestPico, name: string, attrs: object) => (await begin(pico, name, attrs))();

async function startShop(onOrder?: () => unknown) {
  return startMockServer(async ({ body }, response) => {
    const transport = new StreamableHTTPServerTransport({ sessionIdGenerator: undefined });
    await shop(onOrder).connect(transport);
    await transport.handleRequest(response.req, response, body ? JSON.parse(body) : undefined);
  });
}

test.each(PROVIDERS)(
  'model:ask gives a value that fits its schema, on $provider at $path',
  async ({ path: _, ...config }) => {
    const { pico, model } = await startAgent(['{"value": "very"}', '```json\n{"value": true}\n```'], { model: config });
    await pico.install(ASKER);
    expect(await answerTo(pico, 'ask', { schema: { type: 'boolean' } })).toMatchObject({
      value: true,
      label: 'mine',
      usage: { inputTokens: 200 },
    });
    expect(model.asks[1]!.turns.at(-1)!.text).toContain('must be boolean');
  },
);

test('model:ask gives text without a schema, and an error when no value fits or the schema is unusable', async () => {
  const { pico, model } = await startAgent(() => 'Quite.');
  await pico.install(ASKER);
  expect((await answerTo(pico, 'ask', {})).value).toBe('Quite.');
  expect((await answerTo(pico, 'ask', { schema: { type: 'object' } })).code).toBe('model_value_invalid');
  expect((await answerTo(pico, 'ask', { schema: { type: 'nonsense' } })).code).toBe('invalid_schema');
  expect(model.asks).toHaveLength(4);
});

test('mcp:call reaches a server by URL, with its key, and only the tools and meshes that the config allows', async () => {
  const server = await startShop();
  const mcpServers = { shop: { url: server.url, apiKeyEnv: 'TEST_SHOP_KEY', tools: ['price', 'fail', 'gone'] } };
  const engine = await startTestEngine({ mcpServers });
  const pico = await engine.pico(ASKER);
  expect(server.requests).toEqual([]);
  const call = (tool: string, name = 'shop') => answerTo(pico, 'call', { server: name, tool, args: { item: 'ice' } });
  expect(await call('price')).toMatchObject({ result: { price: 3 }, text: 'ice costs 3' });
  expect(server.requests[0]!.headers.authorization).toBe('Bearer shop-key-0123456789');
  expect(await call('fail')).toMatchObject({ code: 'mcp_call_failed', error: 'Out of stock.' });
  expect((await call('gone')).code).toBe('unknown_tool');
  expect((await call('order')).code).toBe('mcp_server_not_allowed');
  expect((await call('price', server.url)).code).toBe('unknown_mcp_server');
  await engine.restart({ mcpServers: { shop: { ...mcpServers.shop, meshes: [] } } });
  expect((await call('price')).code).toBe('mcp_server_not_allowed');
});

test('a command sees only the variables that it is given, starts again after it has died, and ends with the engine', async () => {
  const command = {
    command: process.execPath,
    args: [packagePath('test/agents/mcp-server.mjs')],
    passEnv: ['TEST_SHOP_KEY'],
  };
  const engine = await startTestEngine({ mcpServers: { shop: command } });
  const pico = await engine.pico(ASKER);
  const call = (tool: string) => answerTo(pico, 'call', { server: 'shop', tool });
  expect((await call('order')).code).toBe('mcp_call_lost');
  const { pid, env } = JSON.parse((await call('about')).text);
  expect([env.TEST_SHOP_KEY, env.TEST_OTHER_KEY]).toEqual(['[key]', undefined]);
  await engine.stop();
  await eventually(() => isAlive(pid)).toBe(false);
});

test('a server that is down is tried again, but a call that may have run is not', async () => {
  let orders = 0;
  const server = await startShop(() => new Promise(() => orders++));
  server.serve('/', (_request, response) => void response.writeHead(503).end());
  const options = { clock: new FakeClock(), limits: { drainMs: 1 } };
  const engine = await startTestEngine({ mcpServers: { shop: { url: server.url } }, ...options });
  const pico = await engine.pico(ASKER);
  const answer = await begin(pico, 'call', { server: 'shop', tool: 'order' });
  await engine.idle();
  await engine.restart({ mcpServers: { shop: { url: `${server.url}/up` } } });
  await engine.idle();
  await options.clock.advance(1_000, async () => {});
  await eventually(() => orders).toBe(1);
  await engine.restart();
  expect((await answer()).code).toBe('mcp_call_lost');
  expect(orders).toBe(1);
});

test('an agent has the outside tools that it is lent, and no others of that server', async () => {
  let orders = 0;
  const server = await startShop(() => {
    orders++;
  });
  const replies = [{ calls: [['mcp__shop__price', { item: 'ice' }], ['mcp__shop__order']] as any }, 'Done.'];
  const { run, model } = await startAgent(replies, { mcpServers: { shop: { url: server.url } } });
  expect((await run({ lend: ['shop/price'] })).status).toBe('done');
  expect(model.asks[0]!.tools.filter((name) => name.startsWith('mcp'))).toEqual(['mcp__shop__price']);
  expect(model.asks[1]!.results).toEqual(['ice costs 3', expect.stringContaining('unknown_tool')]);
  expect(orders).toBe(0);
  await expect(run({ lend: ['other/price'] })).rejects.toMatchObject({ code: 'unknown_mcp_server' });
});

const REPLIES = [{ calls: [{ name: 'freezer_note', args: { text: 'canned' } }] }, 'Noted.'];

test('a dry run calls nothing, and follows canned answers', async () => {
  const { engine, pico, model, channel, notes } = await startAgent([]);
  await pico.install(ASKER);
  await engine.op('install_ruleset', { eci: pico.eci, url: AGENT });
  const rehearse = (type: string, attrs: object, answers: object[] = []) => {
    const [domain, name] = type.split(':');
    return engine.op('raise_event', { eci: pico.uiEci, domain, name, attrs, dryRun: true, answers });
  };
  expect((await rehearse('test:ask', {})).outsideCalls).toMatchObject([{ call: 'model:ask', answered: false }]);
  expect(JSON.stringify((await rehearse('test:ask', {}, [{ call: 'model:ask', result: 'warm' }])).changes)).toContain(
    'warm',
  );
  const priced = await rehearse('test:call', { server: 'shop', tool: 'price' }, [
    { call: 'mcp:call', url: 'shop/', result: 77 },
  ]);
  expect(priced.events).toMatchObject([{ domain: 'mcp', name: 'answered', attrs: { result: 77 } }]);
  const answers = [
    { call: 'agent:model', result: REPLIES },
    { call: 'agent:tool', url: 'freezer_note', result: {} },
  ];
  const { events } = await rehearse('agent:task', { goal: 'Note.', channel }, answers);
  expect(events.at(-1)).toMatchObject({ name: 'finished', attrs: { status: 'done', answer: 'Noted.', steps: 2 } });
  expect([model.asks, await notes(), (await engine.op('list_agent_tasks')).total]).toEqual([[], [], 0]);
});

test("a scenario takes canned answers, and runs an agent's own tools for real", async () => {
  const scenario = {
    mesh: 'mesh.yaml',
    answers: [
      { call: 'model:ask', result: true },
      { call: 'agent:model', result: REPLIES },
    ],
    steps: [
      { send: { pico: '/A', event: 'test:ask' } },
      { expect: { pico: '/A', rid: 'test.asker', that: 'ent:last{"value"} == true' } },
      { send: { pico: '/A', event: 'agent:task', attrs: { goal: 'Note.', channel: 'notes-channel-0123456789' } } },
      { expect: { pico: '/A', rid: 'test.freezer', that: 'ent:notes == ["canned"]' } },
    ],
  };
  const channels = {
    notes: { id: 'notes-channel-0123456789', eventPolicy: { allow: [{ domain: 'freezer', name: 'note' }] } },
  };
  const { folder } = project({
    'mesh.yaml': JSON.stringify({ picos: { A: { rulesets: ['asker.krl', 'freezer.krl', AGENT], channels } } }),
    'asker.krl': ASKER,
    'freezer.krl': FREEZER,
    'a.scenario.yaml': JSON.stringify(scenario),
  });
  const result = await (await startTestEngine()).op('run_scenario', { file: `${folder}/a.scenario.yaml` });
  expect(result).toMatchObject({ ok: true, failed: 0 });
});

test('a custom module called model still takes the place of the built-in one', async () => {
  const ask = { kind: 'function', effect: 'read', params: ['text'], run: ({ text }: any) => `${text}!` } as const;
  const engine = await startTestEngine({ modules: { model: { ask } } });
  const pico = await engine.pico('ruleset a { meta { shares b } global { b = function() { model:ask("hi") } } }');
  expect(await pico.query('a', 'b')).toBe('hi!');
});
