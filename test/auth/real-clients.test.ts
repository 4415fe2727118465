import { expect, test, vi } from 'vitest';
import { FakeClock, type TestEngine } from '../support/engine.ts';
import { describeWith } from '../support/programs.ts';
import { PROXY, startBehindProxy } from '../support/proxy.ts';
import { type Approve, type Connect, langChain, mcpRemote, official } from './hosts.ts';
import { HOUR, newLamp, signedIn, startWithFakeClock, type Visitor } from './support.ts';

const pressing =
  (owner: Visitor, decision?: string): Approve =>
  ({ searchParams }) =>
    owner.consent(Object.fromEntries(searchParams), decision);

const grantsOf = async (engine: TestEngine) => (await engine.op('list_grants', { ended: true })).grants;

/** Sign-in, expiry under eight parallel calls, a restart, expiry again, and revocation. */
async function liveALife(engine: TestEngine, connect: Connect, certificate?: string) {
  const lamp = await newLamp(engine.root);
  const host = await connect(lamp.mcpUrl, pressing(await signedIn(engine)), { certificate });
  const asked = host.prompts.length;
  const atOnce = (length: number) => Promise.all(Array.from({ length }, () => host.call('lamp_isOn')));
  expect(await host.call('lamp_isOn')).toBe(false);

  await engine.advance(HOUR + 1000);
  expect(await atOnce(8)).toEqual(Array(8).fill(false));
  await host.call('lamp_on');

  await engine.restart();
  expect(await host.call('lamp_isOn')).toBe(true);
  await engine.advance(HOUR + 1000);
  // Only two, because mcp-remote gives up after 20 refreshes in 30 s of real time.
  expect(await atOnce(2)).toEqual([true, true]);
  const grants = await grantsOf(engine);
  expect(grants).toMatchObject([{ status: 'live', callCount: 13 }]);
  expect(host.prompts).toHaveLength(asked);

  await engine.op('revoke_grant', { id: grants[0].id });
  // Some clients fail the call, and others hold it until the person has answered again.
  const outcome = vi.fn();
  host.call('lamp_wipe').then(outcome, () => undefined);
  await vi.waitUntil(() => host.prompts.length > asked, { timeout: 50_000 });
  expect(outcome).not.toHaveBeenCalled();
  expect(await lamp.query('lamp', 'isOn')).toBe(true);
}

test.each([
  ['the official 2025 client', official('2025')],
  ['the official 2026 client', official('2026')],
  ["LangChain's MCP adapter", langChain],
])('%s gets in, stays in, and is cut off on revocation', async (_name, connect) => {
  await liveALife(await startWithFakeClock(), connect);
});

describeWith(PROXY, 'behind nginx, which forwards only a path prefix', () => {
  test('mcp-remote does the same over TLS', async () => {
    const { engine, certificate } = await startBehindProxy({ clock: new FakeClock() });
    expect(engine.root.mcpUrl).toMatch(/^https:.*\/picos\/mcp\//);
    await liveALife(engine, mcpRemote, certificate);
  });

  test.each([
    ['2025', false],
    ['2026', true],
  ] as const)('the official %s client signs in (the proxy keeps the prefix: %s)', async (era, keepsPrefix) => {
    const { engine } = await startBehindProxy({}, { tls: false, keepsPrefix });
    const host = await official(era)((await newLamp(engine.root)).mcpUrl, pressing(await signedIn(engine)));
    expect(await host.call('lamp_isOn')).toBe(false);
  });
});

test.each(['2025', '2026'] as const)('the official %s client signs in at a URL typed with 127.0.0.1', async (era) => {
  const engine = await startWithFakeClock();
  const url = (await newLamp(engine.root)).mcpUrl.replace('//localhost:', '//127.0.0.1:');
  const host = await official(era)(url, pressing(await signedIn(engine)));
  await engine.advance(HOUR + 1000);
  expect(await host.call('lamp_isOn')).toBe(false);
});

test.each(['2026', '2026, speaking 2025'] as const)(
  'the official client of %s steps up from read only, and keeps its connection and its one grant',
  async (era) => {
    const engine = await startWithFakeClock();
    const [lamp, owner] = [await newLamp(engine.root), await signedIn(engine)];
    const host = await official(era)(lamp.mcpUrl, pressing(owner, 'read'));
    const [{ id }] = await grantsOf(engine);
    await expect(host.call('lamp_on')).rejects.toThrow(/unauthorized/i);
    await host.finish(await pressing(owner)(host.prompts.at(-1)!));
    await host.call('lamp_on');
    expect(await host.call('lamp_isOn')).toBe(true);
    expect(await grantsOf(engine)).toMatchObject([{ id, scopes: ['mesh:read', 'mesh:act'] }]);
  },
);
