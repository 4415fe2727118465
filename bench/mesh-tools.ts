// What the mesh's MCP URL costs with 10 picos and with 10,000: the engine's CPU time for each request.
import { newHome, startOurs } from './engines.ts';
import { cpuMs, median, printTable, rounded } from './load.ts';
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { packagePath } from '../src/package.ts';

const SMALL = 10;
const ROUNDS = 5;
const CALLS = 200;
const VERSION = '2026-07-28';

const agent = {
  mcpPolicy: { allow: [{ surface: 'mesh' }] },
  eventPolicy: { allow: [{ domain: 'freezer', name: 'reading' }] },
  queryPolicy: { allow: [{ rid: 'cold.freezer', name: '*' }] },
};

async function startMesh(count: number) {
  const home = newHome();
  const builder = await startOurs(home);
  const freezer = { count, rulesets: [packagePath('examples/cold-chain/freezer.krl')], channels: { agent } };
  const file = join(newHome(), 'mesh.yaml');
  writeFileSync(file, JSON.stringify({ name: 'bench', picos: { Site: { children: { 'f{n}': freezer } } } }));
  await builder.client.call('/api/ops/apply', { file });
  const grant = await builder.client.call('/api/ops/create_token', { eci: 'Site', surface: 'mesh' });
  await builder.stop();
  const engine = await startOurs(home);
  const url = engine.client.url + new URL(grant.url).pathname;
  const _meta = {
    'io.modelcontextprotocol/protocolVersion': VERSION,
    'io.modelcontextprotocol/clientCapabilities': {},
  };

  /** Without a tool's name it lists them. Gives the answer's text. */
  async function ask(name?: string, args?: object): Promise<string> {
    const method = name ? 'tools/call' : 'tools/list';
    const headers = {
      authorization: `Bearer ${grant.access_token}`,
      accept: 'application/json, text/event-stream',
      'content-type': 'application/json',
      'mcp-protocol-version': VERSION,
      'mcp-method': method,
      ...(name && { 'mcp-name': name }),
    };
    const body = JSON.stringify({ jsonrpc: '2.0', id: 1, method, params: { name, arguments: args, _meta } });
    const text = await (await fetch(url, { method: 'POST', headers, body })).text();
    if (!text.includes('"result"') || text.includes('"isError"')) throw new Error(`${name ?? method} gave ${text}`);
    return text;
  }
  return { ...engine, count, ask };
}

type Mesh = Awaited<ReturnType<typeof startMesh>>;
type Request = (mesh: Mesh) => Promise<unknown>;

const last = ({ count }: Mesh) => `/Site/f${count}`;
const list: Request = ({ ask }) => ask();
const warmest: Request = ({ ask }) =>
  ask('cold_freezer_status', { orderBy: 'result{"celsius"}', descending: true, limit: 3 });

const STEADY: Record<string, Request> = {
  '`tools/list`': list,
  'A query of one pico': (mesh) => mesh.ask('cold_freezer_status', { pico: last(mesh) }),
  'The same, by the ending of its path': (mesh) => mesh.ask('cold_freezer_status', { pico: `f${mesh.count}` }),
  'An event to one pico': (mesh) => mesh.ask('freezer_reading', { pico: last(mesh), args: { celsius: -20 } }),
  '`pico_tree`, 10 picos': ({ ask }) => ask('pico_tree', { limit: 10 }),
};

async function cost(mesh: Mesh, request: Request, times: number): Promise<number> {
  const before = cpuMs(mesh.pid);
  for (let i = 0; i < times; i++) await request(mesh);
  return (cpuMs(mesh.pid) - before) / times;
}

export async function meshTools(large: number): Promise<void> {
  const meshes = [await startMesh(SMALL), await startMesh(large)];
  const rows = [["The engine's CPU time", ...meshes.map(({ count }) => `${count.toLocaleString('en-US')} picos`)]];
  const once = async (label: string, request: Request) => {
    const row = [label];
    for (const mesh of meshes) row.push(`${rounded(await cost(mesh, request, 1))} ms`);
    rows.push(row);
  };
  await once('The first list after a start', list);
  for (const [label, request] of Object.entries(STEADY)) {
    const samples = meshes.map((): number[] => []);
    for (let round = 0; round < ROUNDS; round++)
      for (const [i, mesh] of meshes.entries()) samples[i]!.push(await cost(mesh, request, CALLS));
    rows.push([label, ...samples.map((each) => `${rounded(median(each))} ms`)]);
  }
  await once('The three warmest of all, loading each', warmest);
  await once('The same again', warmest);
  rows.push([
    'The size of the list',
    ...(await Promise.all(meshes.map(async ({ ask }) => `${(await ask()).length} bytes`))),
  ]);
  await Promise.all(meshes.map(({ stop }) => stop()));
  printTable(rows);
}
