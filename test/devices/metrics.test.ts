import { beforeAll, expect, test } from 'vitest';
import { memoryBackend } from '../../src/store/index.ts';
import { startTestEngine, type TestEngine } from '../support/engine.ts';
import { device, FREEZER, until } from './support.ts';

let engine: TestEngine;

beforeAll(async () => {
  engine = await startTestEngine({ mqtt: { port: 0 }, backend: memoryBackend() });
});

const tokenFor = (eci: string) => engine.op('create_token', { eci, surface: 'metrics' });
const scrape = (token?: string) =>
  engine.fetch('/metrics', { headers: token ? { authorization: `Bearer ${token}` } : {} });

async function series(token: string): Promise<Record<string, number>> {
  const lines = (await (await scrape(token)).text()).trim().split('\n');
  const samples = lines.filter((line) => !line.startsWith('#')).map((line) => line.split(/ (?=\S+$)/));
  return Object.fromEntries(samples.map(([name, value]) => [name, Number(value)]));
}

test('a token for /metrics opens nothing else, no other token opens /metrics, and revocation ends it', async () => {
  const { eci } = await engine.root.channel({ requireToken: true });
  const { access_token: token, grantId, scope, url } = await tokenFor(eci);
  expect([scope, url]).toEqual(['mesh:read', `${engine.baseUrl}/metrics`]);
  expect((await scrape(token)).status).toBe(200);
  for (const path of [
    `/c/${eci}/query/io.picolabs.wrangler/name`,
    `/mcp/${eci}`,
    `/mcp/mesh/${eci}`,
    '/api/ops/list_picos',
  ]) {
    await expect(engine.post(path, {}, { authorization: `Bearer ${token}` })).rejects.toMatchObject({ status: 401 });
  }
  await engine.op('revoke_grant', { id: grantId });
  for (const other of [token, undefined, 'junk', await engine.root.token({ scopes: ['mesh:read'] })]) {
    const { status, headers } = await scrape(other);
    expect([status, headers.get('www-authenticate')]).toEqual([401, expect.stringMatching(/^Bearer/)]);
  }
  await expect(tokenFor((await engine.pico()).eci)).rejects.toThrow('Give the root');
});

test("there are series for each ruleset, tasks and MQTT, with no caller's words and no other mesh's rulesets", async () => {
  const { access_token: token } = await tokenFor('/');
  const pico = await engine.pico(FREEZER);
  const { send } = await device(engine, pico.eci);
  for (const topic of ['freezer/reading', 'made/up', 'test/fail']) await send(topic, { celsius: 1 });
  await (await device(engine, pico.eci)).send('made/up/too', 1);
  await pico.event('test:say', { topic: 'made/up', broker: 'made-up' });
  await pico.query('freezer', 'latest');
  await pico.query('made.up', 'latest').catch(() => {});
  await until(async () =>
    expect(await series(token)).toMatchObject({
      'picomesh_ruleset_events_total{rid="freezer"}': 3,
      'picomesh_ruleset_queries_total{rid="freezer"}': 1,
      'picomesh_ruleset_faults_total{rid="freezer"}': 1,
      'picomesh_tasks_failed{kind="mqtt"}': 1,
      'picomesh_tasks_waiting{kind="http"}': 0,
      'picomesh_task_attempts_total{kind="mqtt",outcome="failed"}': 1,
      'picomesh_mqtt_connections{broker="(embedded)"}': 1,
      'picomesh_mqtt_taken_total{broker="(embedded)"}': 3,
      'picomesh_mqtt_refused_total{broker="(embedded)"}': 1,
    }),
  );
  expect(Object.keys(await series(token)).join()).not.toContain('made');
  const stranger = await tokenFor((await engine.engine.createRoot('Stranger')).uiEci);
  expect(Object.keys(await series(stranger.access_token)).join()).not.toContain('freezer');
});

test('rulesets beyond a hundred are counted together', async () => {
  const pico = await engine.pico(...[...Array(105).keys()].map((n) => `ruleset r${n} { rule a { select when a b } }`));
  await pico.event('a:b');
  const all = Object.entries(await series((await tokenFor('/')).access_token));
  const events = all.filter(([name]) => name.startsWith('picomesh_ruleset_rules_fired_total'));
  expect(events).toHaveLength(101);
  expect(events.filter(([name]) => /"(r\d+|\(other\))"/.test(name)).reduce((sum, [, n]) => sum + n, 0)).toBe(105);
});
