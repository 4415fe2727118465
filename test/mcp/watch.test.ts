import { beforeAll, describe, expect, test } from 'vitest';
import { FakeClock, startTestEngine, type TestEngine, type TestPico } from '../support/engine.ts';
import { Agent, ERAS } from './clients.ts';
import { meshAgent, PATIENT, POLICY, PROBE, probeUnder } from './fleet.ts';
import { connect, OWNER, readUntil } from './wire.ts';

let engine: TestEngine;
beforeAll(async () => {
  engine = await startTestEngine({ clock: new FakeClock() });
});

const probe = async (host = engine) => (await host.pico(PROBE)).channel(POLICY);
const levelUri = ({ eci }: TestPico) => `pico://channel/${eci}/query/probe/level`;

/** Repeats a step until the promise settles, for a wait whose start cannot be seen from outside. */
async function repeatUntil<T>(pending: Promise<T>, step: (round: number) => Promise<unknown>): Promise<T> {
  let isSettled = false;
  const settled = pending.finally(() => (isSettled = true));
  settled.catch(() => undefined);
  for (let round = 1; !isSettled; round++) await Promise.all([step(round), engine.op('list_timers')]);
  return settled;
}

/** Starts a wait that never ends by itself, and resolves once it has read the value. */
async function parked(host: TestEngine, start: () => Promise<any>): Promise<{ ending: Promise<any> }> {
  const { queries } = host.engine.stats();
  const ending = start().catch((error) => ({ thrown: error }));
  await expect.poll(() => host.engine.stats().queries, PATIENT).toBeGreaterThan(queries);
  return { ending };
}

describe.each(ERAS)('a %s client', (era) => {
  test('subscribes to a @watch query, and hears only of changes to its value', async () => {
    const pico = await probe();
    const agent = await Agent.connect(era, pico);
    const uri = levelUri(pico);
    expect((await agent.resources()).map((each) => each.uri)).toContain(uri);
    const zero = uri.replace('level', 'scaled?by=0');
    await agent.subscribe(zero);
    const unsubscribe = await agent.subscribe(uri);
    await pico.event('probe:set', { to: 0 });
    await pico.event('probe:set', { to: 4 });
    await expect.poll(() => agent.updates, PATIENT).toEqual([uri]);
    expect([await agent.read(uri), await agent.read(zero)]).toEqual([4, 0]);

    await unsubscribe();
    const doubled = uri.replace('level', 'scaled?by=2');
    await agent.subscribe(doubled);
    await pico.event('probe:set', { to: 5 });
    await expect.poll(() => agent.updates, PATIENT).toEqual([uri, doubled]);
  });

  test('waits for a condition, a change or its time', async () => {
    const pico = await probe();
    const agent = await Agent.connect(era, pico);
    await agent.tools();
    const wait = (args: object) => agent.call('wait_for', { tool: 'probe_level', ...args });
    const raise = (round: number) => pico.event('probe:set', { to: round });
    expect((await wait({ until: 'result == 0' })).structuredContent).toEqual({ result: 0 });
    expect((await repeatUntil(wait({ until: 'result >= 3' }), raise)).json.result).toBeGreaterThanOrEqual(3);
    expect((await repeatUntil(wait({}), (round) => raise(-round))).json.result).toBeLessThan(0);
    expect(await repeatUntil(wait({ timeoutMs: 500 }), () => engine.advance(500))).toMatchObject({
      isError: true,
      json: { code: 'wait_timeout', timedOut: true, result: expect.any(Number) },
    });
    for (const bad of [
      { until: 'result >' },
      { tool: 'probe_set' },
      { timeoutMs: -1 },
      { tool: 'probe_scaled', args: { by: 'x' } },
    ])
      expect((await wait(bad)).json).toMatchObject({ kind: 'input' });
  });

  test.each([
    ['its grant is revoked', (_: TestPico, grantId: string) => engine.auth.revokeGrant(OWNER, grantId)],
    [
      'its policy is narrowed',
      ({ eci }: TestPico) => engine.engine.updateChannel(eci, { queryPolicy: { allow: [], deny: [] } }),
    ],
    [
      'its channel is hidden',
      ({ eci }: TestPico) => engine.engine.updateChannel(eci, { mcpPolicy: { allow: [], deny: [] } }),
    ],
  ])('stops waiting at once when %s', async (_, end) => {
    const pico = await probe();
    const { access_token, grantId } = await engine.auth.createToken(OWNER, { eci: pico.eci });
    const agent = await Agent.connect(era, pico, access_token);
    const { ending } = await parked(engine, () => agent.call('wait_for', { tool: 'probe_level' }));
    await end(pico, grantId);
    const ended = await ending;
    expect(ended.thrown !== undefined || ended.isError).toBe(true);
  });

  test('watches one pico of a mesh, or all of them, new ones included', async () => {
    const top = await engine.root.child(`Top${era}`);
    const [a] = [await probeUnder(top, 'a'), await probeUnder(top, 'b')];
    const agent = await meshAgent(engine, era, top);
    const uri = `pico://mesh/${top.eci}/query/probe/level?pico=a`;
    await agent.subscribe(uri);
    await a.event('probe:set', { to: 1 });
    await expect.poll(() => agent.updates, PATIENT).toEqual([uri]);
    expect(
      (await agent.call('wait_for', { tool: 'probe_level', args: { pico: 'a' }, until: 'result == 1' })).json,
    ).toEqual({ result: 1 });

    const anyHigh = { tool: 'probe_level', args: { where: 'result > 5' }, until: 'result{"total"} > 0' };
    const { ending } = await parked(engine, () => agent.call('wait_for', anyHigh));
    await probeUnder(top, 'c', 6);
    expect((await ending).json.result.results).toMatchObject([{ path: `/Top${era}/c`, result: 6 }]);
  });
});

test('wait_for and the resources are there only where a @watch query is permitted', async () => {
  const pico = await (await probe()).channel({
    ...POLICY,
    queryPolicy: { allow: [{ rid: 'probe', name: 'plain' }], deny: [] },
  });
  const agent = await Agent.connect('2025', pico);
  expect([await agent.toolNames(), (await agent.resources()).length]).toEqual([['probe_set'], 1]);
  await expect(agent.subscribe(levelUri(pico))).rejects.toThrow('No resource');
  await expect(agent.read(levelUri(pico))).rejects.toThrow('No resource');
});

test('an idle watch runs nothing, and a watch leaves no trace in the log', async () => {
  const own = await startTestEngine({ clock: new FakeClock() });
  const [pico, other] = [await probe(own), await probe(own)];
  const agent = await Agent.connect('2026', pico);
  await agent.subscribe(levelUri(pico));
  const { queries } = own.engine.stats();
  await other.event('probe:set', { to: 1 });
  await own.advance(3_600_000);
  expect(own.engine.stats().queries).toBe(queries);
  expect(own.engine.log(pico.id).filter(({ kind }) => kind === 'query')).toEqual([]);
});

test('a watch follows the picos that its query asks', async () => {
  const source = await probe();
  const pico = await engine.pico(`ruleset relay { meta { shares far } global {
    /** The other pico's level.
     * @watch */
    far = function() { ctx:query("${source.eci}", "probe", "level") } } }`);
  const agent = await Agent.connect('2025', pico);
  const uri = `pico://channel/${pico.eci}/query/relay/far`;
  await agent.subscribe(uri);
  await source.event('probe:set', { to: 2 });
  await expect.poll(() => agent.updates, PATIENT).toEqual([uri]);
});

test("a 2025 session's subscriptions outlive a restart, and a stop does not wait for wait_for", async () => {
  const own = await startTestEngine({ limits: { drainMs: 600_000 } });
  const pico = await probe(own);
  const wire = await connect(own, pico, '2025');
  expect(await wire.status('resources/subscribe', { uri: levelUri(pico) })).toBe(200);
  const call = { name: 'wait_for', arguments: { tool: 'probe_level' } };
  const { ending } = await parked(own, async () => (await wire.send('tools/call', call)).text());
  await own.restart();
  expect(await ending).toContain('engine_stopping');

  await readUntil(await wire.listen(), levelUri(pico));
  const stream = await wire.listen();
  await pico.event('probe:set', { to: 1 });
  await readUntil(stream, levelUri(pico));
});
