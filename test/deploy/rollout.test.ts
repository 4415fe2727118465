import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { spawnEngine } from '../faults/process.ts';
import { startForOperations } from '../ops/support.ts';
import { tempFolder } from '../support/cleanup.ts';
import { FakeClock } from '../support/engine.ts';
import { startMockServer } from '../support/mock-server.ts';
import { coldChain, counter } from './support.ts';

const withRules = (source: string, rules: string) => source.replace(/}\s*$/, `${rules} }`);

test('a migration over 1,000 freezers changes nothing after a bad record, and finishes after a kill', async () => {
  const { folder, file, write } = coldChain();
  const manifest = readFileSync(file, 'utf8').replace('count: 5', 'count: 333');
  write({
    'mesh.yaml': manifest.replace(
      'West: { template: site }',
      'West: {template: site, children: {"f{n}": {count: 334}}}',
    ),
  });
  const home = tempFolder();
  let engine = await spawnEngine(home);
  const op = async (name: string, input: object) => {
    const { status, body } = await engine.op(name, input);
    if (status !== 200) throw new Error(body.error);
    return body;
  };
  const select = { rid: 'cold.freezer' };
  const count = async (where: string) =>
    (await op('eval_krl', { select, ...select, expression: '[ctx:rid_version, ent:readings[0]{"celsius"}]', where }))
      .total;
  await op('apply', { file });
  await op('raise_event', { select, domain: 'freezer', name: 'reading', attrs: { celsius: -18.5 } });

  // Version 2 keeps tenths of a degree, so a migration that ran twice would show. One freezer's waits on a server.
  let reach = () => {};
  const reached = new Promise<void>((resolve) => (reach = resolve));
  const server = await startMockServer(() => reach());
  const first = readFileSync(join(folder, 'freezer.krl'), 'utf8');
  const source = withRules(
    first.replace('version "1"', 'version "2"'),
    `rule migrate { select when engine ruleset_upgraded where event:attrs{"rid"} == meta:rid
      pre { called = wrangler:name() == "f200" => http:get("${server.url}/gate") | null }
      always {
        error error "A reading is no number." if ent:readings.any(function(each) { each{"celsius"}.typeof() != "Number" });
        ent:readings := ent:readings.map(function(each) { each.put("celsius", each{"celsius"} * 10) })
      } }`,
  );
  const rollout = { source, select, canary: 5, answers: [{ result: {} }] };
  const setReading = async (celsius: unknown) => {
    const rule = 'rule set { select when test set always { ent:readings := [event:attrs] } }';
    await op('install_ruleset', { eci: 'West/f7', source: withRules(first, rule) });
    await op('raise_event', { eci: 'West/f7', domain: 'test', name: 'set', attrs: { celsius } });
  };

  await setReading('ERR');
  expect(await op('rollout', rollout)).toMatchObject({
    status: 'refused',
    total: 1000,
    upgraded: 0,
    failures: [{ path: '/Acme/West/f7', error: expect.stringContaining('A reading is no number.') }],
  });
  expect(await count('result == ["1", -18.5]')).toBe(999);

  await setReading(-18.5);
  const { id } = await op('rollout', { ...rollout, background: true });
  await reached;
  const [midway] = (await op('list_rollouts', {})).rollouts;
  expect([midway.status, midway.waves]).toEqual(['running', [5, 20, 80]]);
  engine.child.kill('SIGKILL');
  await engine.exited;
  server.serve('/gate', 'open');
  engine = await spawnEngine(home);
  await expect
    .poll(async () => (await op('list_rollouts', {})).rollouts[0], { timeout: 120_000, interval: 200 })
    .toMatchObject({ id, status: 'done', upgraded: 1000, failed: 0 });
  expect(await count('result == ["2", -185]')).toBe(1000);
}, 300_000);

async function start() {
  const { engine, op } = await startForOperations({ clock: new FakeClock() });
  await op('apply', { manifest: { picos: { Other: {}, 'c{n}': { count: 8, rulesets: [counter()] } } } });
  const versions = async () =>
    (await op('eval_krl', { select: { rid: 'counter' }, rid: 'counter', expression: 'ctx:rid_version' })).results
      .map((row: any) => row.result)
      .join('');
  const latest = async () => (await op('list_rollouts')).rollouts[0];
  const afterCanary = () => expect.poll(async () => (await latest()).waves, { timeout: 30_000 }).toHaveLength(1);
  return { engine, op, versions, latest, afterCanary };
}

test('a dry run changes nothing, waves grow, and a second rollout has nothing to do', async () => {
  const { op, versions } = await start();
  const source = counter('2');
  expect(await op('rollout', { source, dryRun: true })).toMatchObject({ status: 'rehearsed', rehearsed: 8 });
  expect(await versions()).toBe('11111111');
  expect(await op('rollout', { source, select: { under: '/' } })).toMatchObject({ status: 'done', waves: [1, 4, 3] });
  expect(await versions()).toBe('22222222');
  expect(await op('rollout', { source })).toMatchObject({ status: 'done', total: 0 });
  await expect(op('rollout', { source: 'ruleset countr {}' })).rejects.toThrow('No pico fits');
  await expect(op('rollout', { source: 'ruleset {' })).rejects.toMatchObject({ code: 'install_failed' });
});

test('it stops at the first failure that no rehearsal could foresee', async () => {
  const { op, versions } = await start();
  const server = await startMockServer((_, response) => void response.writeHead(500).end());
  const source = counter(
    '2',
    `rule ask { select when engine ruleset_upgraded
    always { error error "Refused." if http:get("${server.url}"){"status_code"} != 200 } }`,
  );
  expect((await op('rollout', { source })).failures[0].code).toBe('outside_call');
  expect(await op('rollout', { source, answers: [{ result: {} }] })).toMatchObject({
    status: 'failed',
    upgraded: 0,
    failed: 1,
  });
  expect([server.requests.length, await versions()]).toEqual([1, '11111111']);
});

test('a fault on the canary while it soaks stops the rollout', async () => {
  const { op, versions, latest, afterCanary } = await start();
  const source = counter('2', 'rule bad { select when counter add pre { x = (1)() } }');
  await op('rollout', { source, soakMs: 60_000, background: true });
  await afterCanary();
  await expect(op('raise_event', { eci: 'c1', domain: 'counter', name: 'add', attrs: { by: 1 } })).rejects.toThrow(
    'bad',
  );
  await expect.poll(latest, { timeout: 30_000 }).toMatchObject({ status: 'failed', failures: [{ path: '/c1' }] });
  expect(await versions()).toBe('21111111');
});

test('one rollout of a ruleset runs at a time, outlives a restart, and can be cancelled', async () => {
  const { engine, op, versions, afterCanary } = await start();
  const request = { source: counter('2'), soakMs: 60_000, canary: 2, background: true };
  const { id } = await op('rollout', request);
  await afterCanary();
  await engine.restart();
  expect((await op('rollout', request)).id).toBe(id);
  await expect(op('rollout', { source: counter('3') })).rejects.toMatchObject({ code: 'rollout_open' });
  expect(await op('cancel_rollout', { id })).toMatchObject({ status: 'cancelled', upgraded: 2 });
  expect(await versions()).toBe('22111111');
});
