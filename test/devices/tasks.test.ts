// Durable tasks, as webhooks and as sends between engines.
import { expect, test } from 'vitest';
import { memoryBackend } from '../../src/store/index.ts';
import { signIn } from '../http/support.ts';
import { FakeClock, startTestEngine, type TestEngine, type TestEngineOptions } from '../support/engine.ts';
import { startMockServer } from '../support/mock-server.ts';
import { FREEZER, until } from './support.ts';

const PAGER = `ruleset pager {
  meta { shares reports }
  global { reports = function() { ent:reports.defaultsTo([]) } }
  rule page {
    select when pager page
    foreach 1.range(event:attrs{"times"} || 1) setting(n)
    http:post(event:attrs{"url"}, json = {"n": n}, retry = true,
      autosend = {"eci": meta:eci, "domain": "pager", "name": "done", "attrs": {"about": "f1"}}) setting(id)
    always { ent:id := event:attrs{"fault"} => id{"a"}() | id }
  }
  rule done {
    select when pager done
    always { ent:reports := reports().append(event:attrs) }
  }
  rule tell {
    select when pager tell
    foreach 1.range(10) setting(n)
    event:send({"eci": event:attrs{"eci"}, "domain": "freezer", "name": "reading", "attrs": {"celsius": n}}, event:attrs{"host"})
  }
}`;

const tasksOf = async (engine: TestEngine, filter = {}) => (await engine.op('list_tasks', filter)).tasks;

async function setUp(options: TestEngineOptions = {}) {
  const clock = new FakeClock();
  const [engine, server] = await Promise.all([startTestEngine({ clock, ...options }), startMockServer()]);
  const pico = await engine.pico(PAGER);
  const answer = (status: number, headers = {}) =>
    server.serve('/page', (_, response) => response.writeHead(status, headers).end('sorry'));
  /** Gives the one task, once that many attempts have ended. */
  const after = (attempts: number) =>
    until(async () => {
      const [task] = await tasksOf(engine);
      expect(task).toMatchObject({ attempts, state: expect.stringMatching(/retrying|failed/) });
      return task;
    });
  const reports = (count: number) =>
    until(async () => {
      const all = await pico.query('pager', 'reports');
      expect(all).toHaveLength(count);
      return all;
    });
  return { clock, engine, server, pico, answer, after, reports };
}

test('a webhook backs off, honours Retry-After, outlives a restart, keeps its key, and reports once', async () => {
  const { clock, engine, server, pico, answer, after, reports } = await setUp();
  await pico.event('pager:page', { url: answer(503) });
  const delays: number[] = [];
  const date = () => new Date(clock.now() + 601_000).toUTCString();
  for (const next of [
    () => answer(500),
    () => answer(429, { 'retry-after': '120' }),
    () => answer(503, { 'retry-after': date() }),
    () => answer(202),
  ]) {
    const task = await after(delays.length + 1);
    const delayMs = task.nextAttemptAt - clock.now();
    delays.push(delayMs);
    if (delays.length === 3) await engine.restart();
    await engine.advance(delayMs - 1);
    expect(server.requests).toHaveLength(delays.length);
    next();
    await engine.advance(1);
  }
  expect(delays).toEqual([500, 1_000, 120_000, expect.closeTo(600_500, -3.1)]);
  expect(await reports(1)).toMatchObject([{ about: 'f1', status_code: 202, content: 'sorry' }]);
  const { value: id } = await engine.op('get_entity', { eci: pico.eci, rid: 'pager', name: 'id' });
  expect(server.requests.map(({ headers, body }) => [headers['idempotency-key'], body])).toEqual(
    Array(5).fill([id, '{"n":1}']),
  );
  expect(await tasksOf(engine)).toEqual([]);
});

test('a task that is refused or runs out of time is reported and kept, until the owner retries or drops it', async () => {
  const { engine, server, pico, answer, after, reports } = await setUp({ limits: { deliveryMs: 400 } });
  await pico.event('pager:page', { url: answer(401) });
  const { id } = await after(1);
  expect(await reports(1)).toMatchObject([{ status_code: 401, code: 'delivery_failed' }]);
  await engine.restart();
  expect(await tasksOf(engine, { state: 'failed' })).toMatchObject([
    { id, kind: 'http', path: '/test', eci: pico.uiEci },
  ]);

  answer(503);
  await engine.op('retry_task', { id });
  await after(2);
  await engine.advance(1_000);
  expect(await after(3)).toMatchObject({ state: 'failed', error: { error: 'The server answered 503.' } });
  expect(new Set(server.requests.map(({ headers }) => headers['idempotency-key']))).toEqual(new Set([id]));
  await engine.op('drop_task', { id });
  await engine.restart();
  expect(await tasksOf(engine)).toEqual([]);
  await expect(engine.op('retry_task', { id })).rejects.toMatchObject({ status: 404, code: 'unknown_task' });
});

test('no request leaves for a rule that failed, or in a dry run', async () => {
  const { engine, server, pico, answer, reports } = await setUp({ backend: memoryBackend() });
  const url = answer(200);
  await expect(pico.event('pager:page', { url, fault: true })).rejects.toMatchObject({ status: 422 });
  await engine.op('raise_event', { eci: pico.eci, domain: 'pager', name: 'page', attrs: { url }, dryRun: true });
  await pico.event('pager:page', { url });
  await reports(1);
  expect(server.requests).toHaveLength(1);
});

test("a host that never answers delays no other, and its tasks are their own mesh's to list and drop", async () => {
  const { engine, pico, answer, reports } = await setUp({ backend: memoryBackend(), limits: { outsideMs: 600_000 } });
  const dead = await startMockServer(() => undefined);
  await pico.event('pager:page', { url: dead.url, times: 100 });
  await dead.received(64);
  await pico.event('pager:page', { url: answer(200) });
  await reports(1);
  expect(await engine.op('list_tasks', { state: 'waiting', limit: 30 })).toMatchObject({ total: 36, next: 30 });
  expect(await tasksOf(engine, { eci: (await engine.pico()).eci })).toEqual([]);

  await engine.op('delete_pico', { eci: pico.eci });
  const [{ id, eci }] = await tasksOf(engine, { state: 'running' });
  expect(eci).toBeNull();
  const meshId = (await engine.engine.createRoot('Stranger')).id;
  const asStranger = (name: string, input = {}) => engine.post(`/api/ops/${name}`, input, stranger);
  const stranger = await signIn(engine, meshId);
  expect((await asStranger('list_tasks')).total).toBe(0);
  for (const name of ['retry_task', 'drop_task'])
    await expect(asStranger(name, { id })).rejects.toMatchObject({ status: 404 });
  await engine.op('drop_task', { id });
  await dead.received(65);
});

test('a send to another engine takes effect once and in order, though replies are lost and both engines restart', async () => {
  const { engine, pico } = await setUp();
  const far = await startTestEngine();
  const receiver = await far.pico(FREEZER);
  // It passes each request on, and loses the first reply to each.
  const seen = new Set<unknown>();
  const relay = await startMockServer(async ({ path, headers, body }, response) => {
    const key = headers['idempotency-key'] as string;
    const eid = await far.post(path, JSON.parse(body), { 'idempotency-key': key });
    if (seen.has(key)) return JSON.stringify(eid);
    seen.add(key);
    return void response.destroy();
  });
  await pico.event('pager:tell', { eci: receiver.eci, host: relay.url });
  for (let left = 10; left > 0; left--) {
    const { id } = await until(async () => {
      const tasks = await tasksOf(engine);
      expect([tasks.length, tasks[0].state]).toEqual([left, 'retrying']);
      return tasks[0];
    });
    if (left === 5) await Promise.all([engine.restart(), far.restart()]);
    await engine.op('retry_task', { id });
  }
  await until(async () => expect(await tasksOf(engine)).toEqual([]));
  expect(relay.requests.length).toBeGreaterThanOrEqual(20);
  expect(await receiver.query('freezer', 'readings')).toEqual([1, 2, 3, 4, 5, 6, 7, 8, 9, 10]);
});
