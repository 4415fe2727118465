// Clients that restart, cancel, leave things out and add things of their own.
import { beforeAll, describe, expect, test } from 'vitest';
import { startTestEngine, type TestEngine } from '../support/engine.ts';
import { startMockServer } from '../support/mock-server.ts';
import { Agent, ERAS } from './clients.ts';
import { PATIENT } from './fleet.ts';
import { connect, message, readUntil, Wire } from './wire.ts';

const COUNTER = `ruleset counter {
  meta { shares total, fetched }
  global {
    /** The count. */ total = function() { ent:total.defaultsTo(0) }
    /** Waits on a server. */ fetched = function(url) { http:get(url){"content"} }
  }
  /** Add to it.
   * @attr amount Number optional */
  rule add { select when counter add always { ent:total := total() + event:attr("amount").defaultsTo(1) } }
}`;

let engine: TestEngine;
beforeAll(async () => {
  engine = await startTestEngine();
});

describe('a 2025 session carries on', () => {
  test('after a restart, and is told to list its tools again', async () => {
    const own = await startTestEngine();
    const pico = await own.pico(COUNTER);
    const [agent, wire] = [await Agent.connect('2025', pico), await connect(own, pico, '2025')];
    await agent.call('counter_add');
    await own.restart();
    expect((await agent.call('counter_total')).json).toBe(1);
    await readUntil(await wire.listen(), 'notifications/tools/list_changed');
  });

  test('after it was pushed out of memory, even in the middle of a call', async () => {
    const own = await startTestEngine({ limits: { mcpSessions: 1 } });
    const pico = await own.pico(COUNTER);
    let answer = () => {};
    const server = await startMockServer((_, response) => void (answer = () => response.end('late')));
    const first = await Agent.connect('2025', pico);
    const slow = first.call('counter_fetched', { url: server.url });
    await server.received();
    await connect(own, pico, '2025');
    answer();
    expect((await slow).json).toBe('late');
    expect((await first.call('counter_total')).json).toBe(0);
  });

  test('with a token that has more scope', async () => {
    const pico = await engine.pico(COUNTER);
    const wire = await connect(engine, pico, '2025', { scopes: ['mesh:read'] });
    expect(await wire.status('tools/call', { name: 'counter_add' })).toBe(403);
    wire.token = await pico.token();
    expect(await wire.status('tools/call', { name: 'counter_add' })).toBe(200);
    expect(await pico.query('counter', 'total')).toBe(1);
  });

  test('but an id that was never given out is unknown, and initialize starts afresh', async () => {
    const wire = await connect(engine, engine.root, '2025');
    wire.session = crypto.randomUUID();
    expect(await wire.status()).toBe(404);
    expect(await (await wire.open()).status()).toBe(200);
  });
});

describe.each(ERAS)('in %s', (era) => {
  test('an event that is cancelled while it is queued does not run', async () => {
    const pico = await engine.pico(COUNTER);
    let release = () => {};
    const server = await startMockServer((_, response) => void (release = () => response.end()));
    const agent = await Agent.connect(era, pico);
    const blocker = pico.query('counter', 'fetched', { url: server.url });
    await server.received();
    const controller = new AbortController();
    const { signal } = controller;
    const client: any = agent.client;
    const params = { name: 'counter_add', arguments: {} };
    const sent = era === '2025' ? client.callTool(params, undefined, { signal }) : client.callTool(params, { signal });
    await expect.poll(() => engine.engine.stats().busy[0]?.queued, PATIENT).toBe(1);
    controller.abort();
    await expect(sent).rejects.toThrow();
    const errors = async () =>
      JSON.stringify(
        await engine.op('grant_calls', { id: (await engine.op('list_grants', { eci: pico.eci })).grants[0].id }),
      );
    await expect.poll(errors, PATIENT).toContain('cancelled');
    release();
    await blocker;
    expect(await pico.query('counter', 'total')).toBe(0);
  });

  test.each(['application/json', '*/*', 'application/*', ''])('Accept: %s is answered with JSON', async (accept) => {
    const wire = await connect(engine, engine.root, era);
    wire.headers = { accept };
    const answer = await (await wire.open()).send('tools/list');
    expect([answer.status, answer.headers.get('content-type')]).toEqual([
      200,
      expect.stringContaining('application/json'),
    ]);
    expect(await answer.json()).toHaveProperty('result.tools');
  });

  test('an unknown tool, a junk cursor and malformed JSON are errors of JSON-RPC', async () => {
    const wire = await connect(engine, engine.root, era);
    const codeOf = async (answer: Promise<Response>) => ((await (await answer).json()) as any).error.code;
    expect(await codeOf(wire.send('tools/call', { name: 'no_such_tool' }))).toBe(-32602);
    for (const list of ['tools/list', 'resources/list', 'resources/templates/list'])
      expect(await codeOf(wire.send(list, { cursor: 'junk' }))).toBe(-32602);
    const malformed = await wire.text('{"jsonrpc": "2.0", ');
    expect([malformed.status, await malformed.json()]).toMatchObject([
      400,
      { jsonrpc: '2.0', id: null, error: { code: -32700 } },
    ]);
  });

  test('an argument that the client adds is left out, and a likely misspelling is refused', async () => {
    const pico = await engine.pico(COUNTER);
    const agent = await Agent.connect(era, pico);
    expect((await agent.call('counter_add', { amount: 2, toolCallId: 'call_1' })).content).toHaveLength(1);
    expect((await agent.call('counter_add', { reason: 'because' })).content[1].text).toMatch(/Ignored.*"reason"/);
    for (const name of ['ammount', 'Amount', 'amoun', '_amount'])
      expect((await agent.call('counter_add', { [name]: 5 })).json.error).toContain('did you mean "amount"?');
    expect(await pico.query('counter', 'total')).toBe(3);
  });

  test('a call that is refused for its scope is recorded', async () => {
    const wire = await connect(engine, await engine.pico(COUNTER), era, { scopes: ['mesh:read'] });
    for (const name of ['counter_total', 'counter_add', 'counter_add']) await wire.status('tools/call', { name });
    const errors = engine.auth.grantCalls({ kind: 'internal' }, wire.grantId).map(({ error }) => error);
    expect(errors).toEqual(['insufficient_scope', 'insufficient_scope', undefined]);
  });

  test('a fault that follows a change is no refusal, and says that the change stands', async () => {
    const closed = await (await engine.pico()).channel({ eventPolicy: { allow: [], deny: [] } });
    const pico = await engine.pico(`${COUNTER.slice(0, -1)}
      rule tell { select when counter add ctx:event("${closed.eci}", "a", "b") } }`);
    expect((await (await Agent.connect(era, pico)).call('counter_add')).json).toMatchObject({
      kind: 'error',
      applied: true,
      ruleOutcomes: [{ rule: 'add', status: 'fired' }],
    });
    expect(await pico.query('counter', 'total')).toBe(1);
  });
});

test('a cancelled 2025 call ends its POST at once, while the pico still works on it', async () => {
  const server = await startMockServer(() => undefined);
  const wire = await connect(engine, await engine.pico(COUNTER), '2025');
  const answer = wire.send('tools/call', { name: 'counter_fetched', arguments: { url: server.url } });
  await server.received();
  await wire.raw('POST', { jsonrpc: '2.0', method: 'notifications/cancelled', params: { requestId: 1 } });
  expect(await (await answer).text()).toBe('');
});

test('a 2025 batch is answered whole, and a client that accepts only streams gets one', async () => {
  const wire = await connect(engine, engine.root, '2025');
  const batch = await wire.raw('POST', [message('ping'), { ...message('tools/list'), id: 2 }]);
  expect(((await batch.json()) as any[]).map(({ id }) => id).sort((a, b) => a - b)).toEqual([1, 2]);
  expect(await (await wire.raw('POST', message('ping'), { accept: 'text/event-stream' })).text()).toMatch(
    /^event: message\ndata: /,
  );
  expect((await wire.raw('POST', { id: 1 })).status).toBe(400);
  expect((await new Wire(engine, engine.root.eci, undefined).text('{')).status).toBe(401);
});

test('a number that cannot be read exactly is refused, not rounded', async () => {
  const pico = await engine.pico(COUNTER);
  const wire = await connect(engine, pico, '2025');
  const add = async (amount: string) => {
    const body = JSON.stringify(message('tools/call', { name: 'counter_add', arguments: { amount: '?' } }));
    return ((await (await wire.text(body.replace('"?"', amount))).json()) as any).result;
  };
  for (const amount of ['9007199254740993', '"9007199254740993"', '1e999', '1e-999'])
    expect(await add(amount), amount).toMatchObject({
      isError: true,
      content: [{ text: expect.stringContaining('exactly') }],
    });
  expect((await add('0.12345678901234567891')).isError).toBeUndefined();
  expect((await add('1000000000000000000')).isError).toBeUndefined();
});
