import { beforeAll, describe, expect, test } from 'vitest';
import { startTestEngine, type TestEngine, type TestPico } from '../support/engine.ts';
import { Agent, ERAS } from './clients.ts';
import { meshAgent, meshGrant, ON_MESH, PATIENT, POLICY, PROBE, probeUnder } from './fleet.ts';
import { Wire } from './wire.ts';

let engine: TestEngine;
let acme: TestPico;
let north: TestPico;
let probes: Record<'n1' | 'n2' | 's1', TestPico>;
let hidden: TestPico;

beforeAll(async () => {
  engine = await startTestEngine();
  acme = await engine.root.child('Acme');
  north = await acme.child('North');
  const south = await acme.child('South', 'ruleset secret.south { /** S. */ rule s { select when south only } }');
  await south.channel({
    ...ON_MESH,
    eventPolicy: { allow: [{ domain: 'south', name: '*' }], deny: [] },
    queryPolicy: { allow: [], deny: [] },
  });
  probes = {
    n1: await probeUnder(north, 'n1', 3),
    n2: await probeUnder(north, 'n2', 9),
    s1: await probeUnder(south, 's1', 5),
  };
  hidden = await north.child('Vault', PROBE);
});

const rows = ({ json }: any) => json.results.map(({ path, result }: any) => [path, result]);

describe.each(ERAS)('a %s client of a mesh', (era) => {
  test('gets one typed tool for each call, and asks one pico or all of them', async () => {
    const agent = await meshAgent(engine, era, acme);
    const tools = await agent.tools();
    expect(tools.map((tool): string => tool.name).sort()).toEqual(
      'pico_channels pico_tree probe_level probe_scaled probe_set query raise_event south_only wait_for'.split(' '),
    );
    expect(tools.find((tool) => tool.name === 'probe_set').inputSchema.properties).toMatchObject({
      pico: { type: 'string' },
      args: { type: 'object', required: ['to'], properties: { to: { type: 'number' } } },
    });
    for (const pico of ['/Acme/North/n2', 'North/n2', 'n2', probes.n2.id])
      expect((await agent.call('probe_scaled', { pico, args: { by: '2' } })).structuredContent).toEqual({ result: 18 });
    expect((await agent.call('probe_scaled', { pico: 'n1', by: 2 })).json).toBe(6);

    const warmest = await agent.call('probe_level', { orderBy: 'result', descending: true, limit: 2 });
    expect(warmest.structuredContent).toEqual({
      total: 3,
      failed: 0,
      next: 2,
      results: [
        { path: '/Acme/North/n2', eci: probes.n2.eci, result: 9 },
        { path: '/Acme/South/s1', eci: probes.s1.eci, result: 5 },
      ],
    });
    expect(rows(await agent.call('probe_level', { under: 'North', where: 'result < 5' }))).toEqual([
      ['/Acme/North/n1', 3],
    ]);
  });

  test("has pico-engine's four tools, under each channel's own policy", async () => {
    const agent = await meshAgent(engine, era, north);
    const { eci, id } = probes.n1;
    expect((await agent.call('pico_tree')).json).toMatchObject({
      id: north.id,
      name: 'North',
      rulesets: [],
      children: [{ id, name: 'n1', path: '/North/n1', rulesets: ['probe'], children: [] }, { name: 'n2' }],
    });
    expect((await agent.call('pico_channels', { pico: id })).json).toMatchObject([
      { id: eci, tags: ['mesh'], channelSchema: { events: [{ name: 'set' }] } },
    ]);
    expect((await agent.call('query', { eci, rid: 'probe', name: 'plain' })).json).toBe('unannotated');
    expect(
      (await agent.call('raise_event', { eci, domain: 'probe', type: 'set', attrs: { to: 3 } })).json,
    ).toMatchObject({
      ruleOutcomes: [{ status: 'fired' }],
    });
    expect((await agent.call('raise_event', { eci, domain: 'probe', type: 'wipe' })).json).toMatchObject({
      kind: 'policy',
    });
  });
});

test('nothing outside the subtree or the policies shows, and a refusal does not tell hidden from missing', async () => {
  const agent = await meshAgent(engine, '2026', north);
  const seen = [
    await agent.tools(),
    await agent.resources(),
    await agent.call('pico_tree'),
    await agent.call('probe_level'),
  ];
  expect(JSON.stringify(seen)).not.toMatch(/South|s1"|south_|Vault|Acme|wipe/);
  expect((await agent.call('probe_level')).json.total).toBe(2);

  const refusalOf = async (tool: string, key: string, value: string, rest = {}) =>
    JSON.stringify((await agent.call(tool, { [key]: value, ...rest })).json).replaceAll(value, '');
  for (const [tool, key] of [
    ['probe_level', 'pico'],
    ['probe_level', 'under'],
    ['pico_channels', 'pico'],
    ['pico_tree', 'pico'],
  ] as const) {
    const missing = await refusalOf(tool, key, 'Nowhere');
    expect(missing).toContain('unknown_pico');
    for (const name of [
      'Vault',
      'South',
      '/Sout',
      's1',
      '/Acme/South/s1',
      'Acme',
      '/North/Vault',
      hidden.id,
      acme.id,
      probes.s1.eci,
    ])
      expect(await refusalOf(tool, key, name), name).toBe(missing);
  }
  const query = { rid: 'probe', name: 'level' };
  const missing = await refusalOf('query', 'eci', 'no-such-eci', query);
  for (const eci of [probes.s1.eci, hidden.eci, north.eci, probes.n1.uiEci])
    expect(await refusalOf('query', 'eci', eci, query)).toBe(missing);
  for (const name of ['south_only', 'probe_wipe'])
    await expect(agent.call(name)).rejects.toMatchObject({ code: -32602 });
  expect((await agent.call('probe_level', { pico: '/Acme/North/n2' })).json).toBe(9);
  expect((await agent.call('probe_level', { where: 'ent:level == 9' })).json.results ?? []).not.toContainEqual(
    expect.objectContaining({ result: 9 }),
  );
});

test('a token opens only its own URL and scope', async () => {
  const reader = await meshGrant(engine, north, { scopes: ['mesh:read'] });
  const status = (eci: string, token: string, name: string) =>
    new Wire(engine, eci, token).status('tools/call', { name });
  expect(await status(`mesh/${north.eci}`, reader.access_token, 'probe_level')).toBe(200);
  for (const name of ['probe_set', 'raise_event'])
    expect(await status(`mesh/${north.eci}`, reader.access_token, name)).toBe(403);
  expect(await status(`mesh/${acme.eci}`, reader.access_token, 'pico_tree')).toBe(401);
  expect(await status(north.eci, reader.access_token, 'pico_tree')).toBe(401);
  expect(await status(`mesh/${north.eci}`, await north.token(), 'pico_tree')).toBe(401);
});

test('an event reaches many picos only with `under`, and only after a preview of the same picos', async () => {
  const top = await engine.root.child('Many');
  for (const name of ['a', 'b']) await probeUnder(top, name);
  const agent = await meshAgent(engine, '2025', top);
  const send = async (more: object) => (await agent.call('probe_set', { args: { to: 7 }, ...more })).json;
  const levels = async () => rows(await agent.call('probe_level')).map(([, level]: any) => level);
  expect(await send({})).toMatchObject({ kind: 'input' });
  const { confirm, ...preview } = await send({ under: '/Many' });
  expect(preview).toMatchObject({ preview: true, total: 2, targets: ['/Many/a', '/Many/b'] });
  expect(await send({ under: '/Many', confirm: 'yes' })).toMatchObject({ kind: 'input' });
  expect(await send({ under: '/Many', confirm, args: { to: 8 } })).toMatchObject({ kind: 'input' });
  await probeUnder(top, 'c');
  expect(await send({ under: '/Many', confirm })).toMatchObject({ kind: 'input' });
  expect(await levels()).toEqual([0, 0, 0]);
  expect(await send({ under: '/Many', confirm: (await send({ under: '/Many' })).confirm })).toMatchObject({
    total: 3,
    failed: 0,
  });
  expect(await levels()).toEqual([7, 7, 7]);
});

test('the list follows installs, channels and deletions, and two versions of a ruleset are one tool', async () => {
  const top = await engine.root.child('Rollout');
  const agent = await meshAgent(engine, '2026', top);
  const generated = async () => (await agent.toolNames()).slice(4);
  expect(await generated()).toEqual([]);
  const site = await top.child('site');
  await probeUnder(site, 'old');
  await expect.poll(() => agent.notices, PATIENT).toBe(1);
  const before = await generated();

  const next = PROBE.replace('@attr to Number', '@attr to String\n * @attr unit String').replace(
    'by = 1',
    'plus, by = 1',
  );
  const newer = await probeUnder(site, 'new', 0, next);
  expect((await generated()).sort()).toEqual(before.toSorted());
  const args = (await agent.tools()).find((tool) => tool.name === 'probe_set').inputSchema.properties.args;
  expect(args).toEqual({ type: 'object', properties: { to: {}, unit: { type: 'string' } }, required: ['to'] });
  expect((await agent.call('probe_set', { pico: 'old', args: { to: 4 } })).isError).toBeUndefined();
  expect((await agent.call('probe_set', { pico: 'new', args: { to: '4' } })).json.error).toContain(
    '"unit" is required',
  );
  expect((await agent.call('probe_scaled')).json).toMatchObject({ total: 2, failed: 1 });

  await engine.engine.updateChannel(newer.eci, { mcpPolicy: { allow: [], deny: [] } });
  expect((await agent.call('probe_scaled')).json).toMatchObject({ total: 1, failed: 0 });
  await engine.engine.deletePico(site.id);
  expect(await generated()).toEqual([]);
  expect((await agent.call('pico_tree')).json.children).toEqual([]);
});

test('the tree and a fan-out come in pages that skip nothing, even when a page must shrink to fit', async () => {
  const small = await startTestEngine({ limits: { mcpResultSize: 2_000 } });
  const names = Array.from({ length: 45 }, (_, i) => `p${i}`);
  await Promise.all(names.map((name) => probeUnder(small.root, name)));
  const agent = await meshAgent(small, '2025', small.root);
  for (const [tool, key] of [
    ['pico_tree', 'children'],
    ['probe_level', 'results'],
  ] as const) {
    const paths: string[] = [];
    let pages = 0;
    for (let offset = 0; offset !== undefined; pages++) {
      const { json } = await agent.call(tool, { offset });
      paths.push(...json[key].map(({ path }: any) => path.slice(1)));
      offset = json.next;
    }
    expect([paths.sort(), pages > 1], tool).toEqual([names.toSorted(), true]);
  }
});

test("a ruleset's tool cannot take the name of one of the engine's", async () => {
  const top = await engine.root.child('Clash', 'ruleset clash { /** R. */ rule r { select when pico tree } }');
  await top.channel({ ...POLICY, ...ON_MESH, eventPolicy: { allow: [{ domain: 'pico', name: '*' }], deny: [] } });
  const names = await (await Agent.at('2025', await meshGrant(engine, top))).toolNames();
  expect(names.filter((name) => name.startsWith('pico_tree'))).toEqual([
    'pico_tree',
    expect.stringMatching(/_[0-9a-f]{8}$/),
  ]);
});

test('a path does not betray a hidden pico of the same name', async () => {
  const [top] = [await engine.root.child('Twin'), await engine.root.child('Twin')];
  await probeUnder(top, 'p');
  await top.child('p');
  const { json } = await (await meshAgent(engine, '2026', top)).call('probe_level');
  expect(json.results).toMatchObject([{ path: '/Twin/p' }]);
});
