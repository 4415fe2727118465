import { readFileSync } from 'node:fs';
import { expect, test } from 'vitest';
import { memoryBackend } from '../../src/store/index.ts';
import { newProvider, OFFICIAL_CLIENTS } from '../auth/hosts.ts';
import { signedIn } from '../auth/support.ts';
import { coldChain } from '../deploy/support.ts';
import { startTestEngine } from '../support/engine.ts';
import { Agent } from './clients.ts';
import { PATIENT } from './fleet.ts';

const PER_SITE = 334;

test('one client operates 1,000 freezers through the mesh URL, and a contractor sees only its own site', async () => {
  const engine = await startTestEngine({ backend: memoryBackend() });
  const { file, write } = coldChain();
  write({ 'mesh.yaml': readFileSync(file, 'utf8').replace('count: 5', `count: ${PER_SITE}`) });
  await engine.op('apply', { file });
  const read = (eci: string, celsius: number) =>
    engine.op('raise_event', { eci, domain: 'freezer', name: 'reading', attrs: { celsius } });
  await Promise.all([read('North/f7', -13), read('South/f300', -12.5), read('West/f42', -14), read('West/f1', -20)]);

  const [{ id: operator }] = (await engine.op('list_channels', { eci: '/Acme', tag: 'operator' })).channels;
  const url = `${engine.baseUrl}/mcp/mesh/${operator}`;
  const provider = newProvider();
  const stranger = OFFICIAL_CLIENTS['2026'](new URL(url), provider);
  await expect(stranger.connect()).rejects.toThrow(/unauthorized/i);
  const owner = await signedIn(engine);
  await stranger.finish((await owner.consent(Object.fromEntries(provider.prompts[0]!.searchParams))).searchParams);
  const agent = await Agent.at('2026', { url, ...provider.kept.tokens });
  expect(await agent.toolNames()).toHaveLength(12);

  const warmest = { orderBy: 'result{"celsius"}', descending: true, limit: 3 };
  const { json } = await agent.call('cold_freezer_status', warmest);
  expect([json.total, json.results.map(({ path }: any) => path)]).toEqual([
    3 * PER_SITE,
    ['/Acme/South/f300', '/Acme/North/f7', '/Acme/West/f42'],
  ]);

  const until = 'result.length() > 0';
  const alarm = agent.call('wait_for', { tool: 'cold_company_alarms', args: { pico: '/Acme' }, until });
  await read('South/f300', 4);
  expect((await alarm).json.result).toMatchObject({ 'South/f300': { celsius: 4, silenced: false } });

  const alarms = async () => (await agent.call('cold_company_alarms', { pico: '/Acme' })).json;
  const { held: id } = (await agent.call('alarm_silence', { pico: '/Acme', args: { freezer: 'South/f300' } })).json;
  expect(await alarms()).toMatchObject({ 'South/f300': { silenced: false } });
  expect((await owner.op('decide_approval', { id, approve: true })).body.status).toBe('approved');
  expect((await agent.call('get_approval', { id })).json.status).toBe('approved');
  await expect.poll(alarms, PATIENT).toMatchObject({
    'South/f300': {
      silenced: true,
      askedBy: { label: 'Desk agent' },
      approvedBy: { kind: 'owner', id: expect.any(String), approval: id },
    },
  });

  const contractor = await Agent.at('2025', await engine.op('create_token', { eci: 'North', surface: 'mesh' }));
  const answers = await Promise.all([
    contractor.tools(),
    contractor.resources(),
    contractor.call('pico_tree', { limit: 1000 }),
    contractor.call('cold_freezer_status', warmest),
    contractor.call('cold_site_warm'),
  ]);
  expect(answers[3].json).toMatchObject({ total: PER_SITE, results: [{ path: '/North/f7' }, {}, {}] });
  expect(JSON.stringify(answers)).not.toMatch(/South|West|Acme|cold.company|silence/);
  for (const pico of ['/Acme', 'South/f300', operator])
    expect((await contractor.call('cold_freezer_status', { pico })).json.code).toBe('unknown_pico');
}, 180_000);
