import { existsSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { Client } from '@modelcontextprotocol/client';
import { StdioClientTransport } from '@modelcontextprotocol/client/stdio';
import { Client as OlderClient } from '@modelcontextprotocol/sdk/client/index.js';
import { StdioClientTransport as OlderTransport } from '@modelcontextprotocol/sdk/client/stdio.js';
import { beforeAll, describe, expect, test, vi } from 'vitest';
import { isAlive } from '../../src/ops/client/connection.ts';
import { FREEZER, NOTHING } from '../ops/support.ts';
import { cleanUpLater } from '../support/cleanup.ts';
import { startTestEngine, type TestEngine } from '../support/engine.ts';
import { startMockServer } from '../support/mock-server.ts';
import { ENGINE, Workspace } from './workspace.ts';

const identity = { name: 'test', version: '1' };

async function connect(
  space: Workspace,
  era = '2026',
  server = { command: process.execPath, args: [ENGINE, 'mcp', '--stdio'] },
) {
  const launch = { ...server, cwd: space.folder, env: space.env };
  const client: any =
    era === '2026' ? new Client(identity, { versionNegotiation: { mode: 'auto' } }) : new OlderClient(identity);
  await client.connect(era === '2026' ? new StdioClientTransport(launch) : new OlderTransport(launch));
  cleanUpLater(() => client.close());
  // Listing makes a client hold each result to its tool's output schema.
  const { tools } = await client.listTools();
  const raw = (name: string, args: object = {}) => client.callTool({ name, arguments: args });
  async function call(name: string, args: object = {}): Promise<any> {
    const { isError, content } = await raw(name, args);
    if (isError) throw new Error(content[0].text);
    return JSON.parse(content[0].text);
  }
  return { client, tools, raw, call };
}

const UPSTREAM_TOOLS =
  `engine_status validate_krl install_ruleset flush_ruleset raise_event query eval_krl list_picos create_pico
  delete_pico list_channels create_channel pico_schema ruleset_schema tail_events`.split(/\s+/);

test.each(['2025', '2026'])(
  'a %s client goes from an empty home to a working pico, with what init wrote',
  async (era) => {
    const space = new Workspace();
    await space.run('init');
    const server = JSON.parse(readFileSync(join(space.folder, '.mcp.json'), 'utf8')).mcpServers.picomesh;
    const { client, tools, raw, call } = await connect(space, era, server);
    if (era === '2026') expect(client.getNegotiatedProtocolVersion()).toBe('2026-07-28');
    expect(tools.map((tool: any) => tool.name)).toEqual(expect.arrayContaining(UPSTREAM_TOOLS));

    await expect(call('validate_krl', { source: FREEZER.replace('> threshold()', '> treshold()') })).rejects.toThrow(
      'Did you mean `threshold`?',
    );
    writeFileSync(join(space.folder, 'rulesets/freezer.krl'), FREEZER);
    expect(await call('validate_krl', { source: 'rulesets/freezer.krl' })).toMatchObject({
      ok: true,
      rid: 'example.freezer',
    });
    expect(existsSync(space.home)).toBe(false);

    const { eci } = await call('create_pico', { name: 'Freezer' });
    expect((await call('install_ruleset', { eci, url: 'rulesets/freezer.krl' })).tools.added).toContain(
      'freezer_reading',
    );
    const warm = await call('raise_event', { eci, domain: 'freezer', name: 'reading', attrs: { celsius: -2 } });
    expect(warm.ruleOutcomes).toMatchObject([{ status: 'fired' }, { status: 'fired' }]);
    expect(await raw('query', { eci, rid: 'example.freezer', name: 'threshold' })).toMatchObject({
      content: [{ text: '-12' }],
      structuredContent: { result: -12 },
    });
    expect(await call('eval_krl', { eci, rid: 'example.freezer', expression: 'alarm(){"active"}' })).toBe(true);
    expect(await call('tail_events', { eci, limit: 1 })).toMatchObject([
      { header: 'EVENT freezer:reading {"celsius":-2}' },
    ]);
    expect(await call('list_picos')).toMatchObject([{ parent: null, children: [eci] }, { name: 'Freezer' }]);
    expect(await call('ruleset_schema', { rid: 'example.freezer' })).toBeNull();
    expect(await call('engine_status')).toMatchObject({ home: space.home, uiEci: expect.any(String) });

    const closed = await call('create_channel', { eci, tags: 'closed', eventPolicy: NOTHING, queryPolicy: NOTHING });
    await expect(call('raise_event', { eci: closed.eci, domain: 'freezer', name: 'reset' })).rejects.toThrow(
      'Not allowed by channel policy',
    );

    for (const { uri } of (await client.listResources()).resources)
      expect((await client.readResource({ uri })).contents[0].text).toMatch(/^# /);
    const prompt = await client.getPrompt({
      name: 'write-ruleset',
      arguments: { purpose: 'count door openings', eci },
    });
    expect(prompt.messages[0].content.text).toMatch(/count door openings.*select when.*set_threshold/s);
  },
);

test('servers that start together share one engine, which outlives them and comes back when it dies', async () => {
  const space = new Workspace();
  // Its usual port is taken, as when the demo is running.
  space.env.PORT = new URL((await startMockServer()).url).port;
  const [one, two] = await Promise.all([connect(space), connect(space, '2025')]);
  const [a, b] = await Promise.all([
    one.call('engine_status'),
    two.call('engine_status'),
    one.call('create_pico', { name: 'kept' }),
  ]);
  expect([a.baseUrl, a.uiEci]).toEqual([b.baseUrl, b.uiEci]);
  const pid = space.pid()!;
  await two.client.close();
  expect(await one.call('list_picos')).toHaveLength(2);
  expect(space.pid()).toBe(pid);

  process.kill(pid, 'SIGKILL');
  await vi.waitUntil(() => !isAlive(pid), { timeout: 30_000 });
  await one.call('create_pico', { name: 'after' });
  expect(await one.call('list_picos')).toHaveLength(3);
});

describe('attached to a running engine', () => {
  let space: Workspace;
  let engine: TestEngine;
  let { raw, call } = {} as Awaited<ReturnType<typeof connect>>;
  beforeAll(async () => {
    space = new Workspace();
    engine = await startTestEngine({ home: space.home });
    ({ raw, call } = await connect(space, '2025'));
  });

  test('it follows a restart, with its new token and a new port', async () => {
    await call('engine_status');
    await engine.restart();
    await call('create_pico', { name: 'once' });
    await engine.restart({ port: 0 });
    expect(await call('list_picos', { name: 'once' })).toHaveLength(1);
    expect(space.pid()).toBe(process.pid);
  });

  test('the tools that are not listed are found, read and called', async () => {
    for (const [query, name] of [
      ['scheduled timers', 'list_timers'],
      ['see state variables', 'list_entities'],
      ['revoke a token', 'revoke_grant'],
      ['why was a call denied by policy', 'explain_policy'],
    ])
      expect((await call('tool_search', { query, limit: 3 })).tools.map((tool: any) => tool.name)).toContain(name);
    expect((await call('tool_get', { name: 'get_entity' })).inputSchema.required).toEqual(['rid', 'name']);
    expect(await call('tool_call', { name: 'list_timers', arguments: { limit: 5 } })).toEqual({ timers: [], total: 0 });
    await expect(call('tool_call', { name: 'get_entity' })).rejects.toThrow(/rid.* is required/);
    await expect(call('tool_call', { name: 'list_timer' })).rejects.toThrow('Did you mean list_timers?');
  });

  test('a huge value is cut, a huge page is shortened without skipping, and JSON sent as text is read', async () => {
    const { uiEci: eci } = await engine.pico(
      'ruleset big { meta { shares all } global { all = function() { 1.range(50000) } } rule r { select when a b } }',
    );
    const { content, structuredContent } = await raw('query', { eci, rid: 'big', name: 'all' });
    expect(content[0].text.length).toBeLessThanOrEqual(40_000);
    expect(structuredContent.truncated).toContain('of 50000 items');

    for (let n = 0; n < 20; n++)
      await call('raise_event', { eci, domain: 'a', name: 'b', attrs: JSON.stringify({ n, pad: 'x'.repeat(5000) }) });
    const first = (await raw('tail_events', { eci, limit: '20' })).structuredContent;
    const second = (await raw('tail_events', { eci, before: first.next })).structuredContent;
    expect(first.truncated).toBeUndefined();
    expect(second.result[0].attrs.n).toBe(19 - first.result.length);
  });
});

test('standard output carries only protocol messages, even when the engine logs to it', async () => {
  const space = new Workspace();
  space.env.PICO_ENGINE_LOG_FILE = 'stdout';
  const server = space.spawn('mcp', '--stdio');
  const send = (message: object) => server.child.stdin.write(`${JSON.stringify({ jsonrpc: '2.0', ...message })}\n`);
  const request = (id: number, method: string, params: object) => (send({ id, method, params }), server.until(/\n/));
  await request(1, 'initialize', { protocolVersion: '2025-06-18', capabilities: {}, clientInfo: identity });
  send({ method: 'notifications/initialized' });
  const source =
    'ruleset loud { rule r { select when a b pre { x = 1.klog("klogged") } always { log error "logged" } } }';
  await request(2, 'tools/call', { name: 'install_ruleset', arguments: { source } });
  expect(await request(3, 'tools/call', { name: 'raise_event', arguments: { domain: 'a', name: 'b' } })).toMatch(
    /klogged.*logged/,
  );
  server.child.stdin.end();
  expect(await server.exited).toBe(0);
  expect(
    server.stdout
      .trimEnd()
      .split('\n')
      .map((line) => JSON.parse(line).id),
  ).toEqual([1, 2, 3]);
});
