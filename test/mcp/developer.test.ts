// The developer server's tools, called in this process. test/cli/developer-mcp.test.ts starts the real command.
import { readFileSync } from 'node:fs';
import { beforeAll, expect, test } from 'vitest';
import { callTool, type DeveloperSession } from '../../src/mcp/dev/calls.ts';
import { listedTools } from '../../src/mcp/dev/catalogue.ts';
import { OperationClient } from '../../src/ops/client/index.ts';
import { findOperation } from '../../src/ops/index.ts';
import { packagePath } from '../../src/package.ts';
import { startTestEngine, type TestEngine } from '../support/engine.ts';
import { startMockServer } from '../support/mock-server.ts';

const FREEZER = readFileSync(packagePath('examples/freezer/freezer.krl'), 'utf8');

let engine: TestEngine;
let session: DeveloperSession;
beforeAll(async () => {
  engine = await startTestEngine();
  const client = new OperationClient(async () => ({ url: engine.running.localUrl, token: engine.internalToken }));
  session = { client, home: engine.home, resultSize: 4_000 };
});

async function call(name: string, args: any = {}): Promise<any> {
  const result: any = await callTool(session, name, args);
  return { ...result, json: JSON.parse(result.content[0].text) };
}

test('the list is under 20 kB, and still has every argument of each tool', () => {
  const tools = listedTools();
  expect(Buffer.byteLength(JSON.stringify({ tools }))).toBeLessThan(20_000);
  for (const { name, inputSchema } of tools.filter(({ name }) => !name.startsWith('tool_')))
    expect(Object.keys(inputSchema.properties!)).toEqual(Object.keys(findOperation(name).input));
});

test('hints claim only what is known', () => {
  const hints = Object.fromEntries(
    JSON.parse(JSON.stringify(listedTools())).map((tool: any) => [tool.name, tool.annotations]),
  );
  for (const name of ['install_ruleset', 'update_channel', 'raise_event', 'query']) {
    expect(hints[name], name).not.toHaveProperty('destructiveHint');
    expect(hints[name].readOnlyHint).toBe(false);
  }
  expect([hints.delete_pico.destructiveHint, hints.list_picos.readOnlyHint]).toEqual([true, true]);
});

test('the text says each thing once, and the structured content keeps every field', async () => {
  const { eci } = (await call('create_pico', { name: 'Lean', toolCallId: 'call_1' })).json;
  const installed = await call('install_ruleset', { eci, source: FREEZER });
  expect(installed.content[0].text).not.toMatch(/wrangler|ruleset_set_changed/);
  expect(installed.structuredContent.events).toContainEqual(expect.objectContaining({ name: 'ruleset_installed' }));

  const warm = await call('raise_event', { eci, domain: 'freezer', name: 'reading', attrs: { celsius: -2 } });
  const attrs = { celsius: -2, threshold: -12 };
  expect(warm.json.events).toEqual([{ domain: 'freezer', name: 'too_warm', attrs }]);
  expect(warm.structuredContent.events[0].data).toEqual({ attrs });

  const log = await call('tail_events', { eci, limit: 1 });
  expect(log.content[0].text.match(/detect_warmth|freezer:reading/g)).toHaveLength(2);
  expect(log.structuredContent.result[0]).toMatchObject({ title: 'freezer:reading', outcomes: [{}, {}] });
});

test('an unknown argument that no client is known to add is refused', async () => {
  expect(await call('install_ruleset', { pico: '/Lean', source: FREEZER })).toMatchObject({ isError: true });
});

test('a page of many picos that is too large leaves its last rows for the next page', async () => {
  const top = await engine.root.child('Wide');
  const source = 'ruleset wide { meta { shares all } global { all = function() { 1.range(300) } } }';
  for (const name of 'abcde') await top.child(name, source);
  const paths: string[] = [];
  for (let offset = 0; offset !== undefined; ) {
    const { json } = await call('query', { rid: 'wide', name: 'all', select: { under: '/Wide', rid: 'wide' }, offset });
    expect(json.truncated).toBeUndefined();
    paths.push(...json.results.map(({ path }: any) => path.at(-1)));
    offset = json.next;
  }
  expect(paths.join('')).toBe('abcde');
});

test('a query is not sent again when the engine is lost, since a function may write', async () => {
  const server = await startMockServer((_, response) => void response.destroy());
  const client = new OperationClient(async () => ({ url: server.url, token: 'none' }));
  await expect(client.call('query', { rid: 'a', name: 'b' })).rejects.toMatchObject({ code: 'engine_lost' });
  expect(server.requests).toHaveLength(1);
});
