// A real process that is stopped, or has little memory.
import { writeFileSync } from 'node:fs';
import type { ServerResponse } from 'node:http';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { expect, test, vi } from 'vitest';
import { tempFolder } from '../support/cleanup.ts';
import { startMockServer } from '../support/mock-server.ts';
import { spawnEngine } from './process.ts';

/** Each test needs more than this heap if the engine holds all that it is given. */
const SMALL_HEAP = ['--max-old-space-size=256'];
const LARGE_TEXT = '1.range(21).reduce(function(text, n) { text + text }, "abcd")';

async function start(home: string, nodeFlags: string[] = []) {
  const engine = await spawnEngine(home, nodeFlags);
  async function op(name: string, input: object = {}) {
    const { body } = await engine.op(name, input);
    expect(body.error).toBeUndefined();
    return body;
  }
  async function picos(count: number, source: string, parent?: string) {
    const made: { ui: string; eci: string }[] = [];
    for (let n = 0; n < count; n++) {
      const { eci: ui } = await op('create_pico', { name: `pico ${n}`, eci: parent });
      await op('install_ruleset', { eci: ui, source });
      made.push({ ui, eci: (await op('create_channel', { eci: ui, tags: ['in'] })).eci });
    }
    return made;
  }
  const count = async (eci: string) => (await op('eval_krl', { eci, rid: 'work', expression: 'ent:count' })).result;
  const settled = () =>
    vi.waitFor(async () => expect((await op('engine_stats')).busy).toEqual([]), { timeout: 100_000, interval: 100 });
  return { ...engine, op, picos, count, settled };
}

const COUNT = 'always { ent:count := ent:count.defaultsTo(0) + 1 }';

test('time in which the process was stopped counts against no limit', async () => {
  const home = tempFolder();
  writeFileSync(join(home, 'config.json'), JSON.stringify({ limits: { computeMs: 500, transactionMs: 500 } }));
  const engine = await start(home);
  const [{ eci }] = await engine.picos(
    1,
    `ruleset work { rule spin { select when a b pre { x = 1.range(30000).map(function(n) { n * 2 }) } ${COUNT} } }`,
  );
  await engine.op('pause_pico', { eci });
  await Promise.all(Array.from({ length: 300 }, () => engine.post(`/c/${eci}/event/a/b`, {})));
  await engine.op('resume_pico', { eci });
  for (let stop = 0; stop < 3; stop++) {
    engine.child.kill('SIGSTOP');
    await sleep(900);
    engine.child.kill('SIGCONT');
    await sleep(30);
  }
  await engine.settled();
  expect(await engine.count(eci)).toBe(300);
});

test('picos that hold large values while they wait take turns, and every event takes effect', async () => {
  const waiting: ServerResponse[] = [];
  const answering = setInterval(() => waiting.splice(0).forEach((response) => response.end()), 300);
  const server = await startMockServer((_request, response) => void waiting.push(response));
  const engine = await start(tempFolder(), SMALL_HEAP);
  const picos = await engine.picos(
    24,
    `ruleset work { rule hold {
      select when a b
      pre { a = (${LARGE_TEXT} + meta:picoId).uc(); b = a.lc(); answer = http:get("${server.url}") }
      if a.length() == b.length() then noop()
      ${COUNT}
    } }`,
  );
  await Promise.all(picos.map(({ eci }) => engine.post(`/c/${eci}/event/a/b`, {})));
  await engine.settled().finally(() => clearInterval(answering));
  for (const { eci } of picos) expect(await engine.count(eci)).toBe(1);
}, 120_000);

const LARGE_GLOBAL = `ruleset work {
  global { large = (${LARGE_TEXT} + meta:picoId).uc() }
  rule use { select when a b if large.length() > 0 then noop() ${COUNT} }
  rule again { select when a again always { schedule a event "b" repeat "* * * * * *" } }
}`;

test('large globals of many picos, with timers, abort neither the engine nor its next start', async () => {
  const home = tempFolder();
  const first = await start(home, SMALL_HEAP);
  const picos = await first.picos(40, LARGE_GLOBAL);
  await Promise.all(picos.map(({ eci }) => first.op('raise_event', { eci, domain: 'a', name: 'again' })));
  const { eci } = picos.at(-1)!;
  first.child.kill('SIGKILL');
  await first.exited;
  const second = await start(home, SMALL_HEAP);
  const before = await second.count(eci);
  await vi.waitFor(async () => expect(await second.count(eci)).toBeGreaterThan(before + 1), 100_000);
  expect((await second.op('engine_stats')).faults).toBe(0);
}, 120_000);

test('the globals of replaced code and of deleted picos leave memory', async () => {
  const engine = await start(tempFolder(), SMALL_HEAP);
  const source = LARGE_GLOBAL.replace(/rule again.*/, '');
  const [{ ui, eci }] = await engine.picos(1, source);
  for (let round = 0; round < 35; round++) {
    await engine.op('install_ruleset', { eci: ui, source });
    const [other] = await engine.picos(1, source);
    await engine.op('delete_pico', { eci: other.ui, permanent: true });
  }
  await engine.post(`/c/${eci}/event-wait/a/b`, {});
  expect(await engine.count(eci)).toBe(1);
}, 120_000);

test('a subtree larger than the heap is deleted, and brought back', async () => {
  const engine = await start(tempFolder(), ['--max-old-space-size=160']);
  const { eci: top } = await engine.op('create_pico', { name: 'top' });
  const fill = 'ruleset work { rule fill { select when a b always { ent:count := event:attr("text") } } }';
  const picos = await engine.picos(60, fill, top);
  const text = 'x'.repeat(3_000_000);
  for (const { eci } of picos) await engine.post(`/c/${eci}/event-wait/a/b`, { text });
  const { snapshot, deleted } = await engine.op('delete_pico', { eci: top });
  expect(deleted).toBe(61);
  await engine.op('restore_snapshot', { id: snapshot, confirm: true });
  expect((await engine.count(picos.at(-1)!.eci)) === text).toBe(true);
}, 120_000);
