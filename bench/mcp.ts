// What an authenticated `tools/call` on a channel costs, against a hand-written tool on the same SDK with no auth.
// Each server has a process of its own, and the figure is that process's CPU time.
import { type ChildProcess, fork } from 'node:child_process';
import { randomUUID } from 'node:crypto';
import { once } from 'node:events';
import { mkdtempSync, rmSync } from 'node:fs';
import { Agent, type IncomingMessage, request } from 'node:http';
import type { AddressInfo } from 'node:net';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { text } from 'node:stream/consumers';
import { fileURLToPath } from 'node:url';

const ERAS = ['2025', '2026'] as const;
const CONNECTIONS = 8;
const WARM_UP_CALLS = 2_000;
const CALLS = 800;
const ROUNDS = 5;

interface Endpoint {
  label: string;
  url: string;
  token: string;
  tool: string;
}

async function startHandWritten(): Promise<Endpoint[]> {
  const { NodeStreamableHTTPServerTransport, toNodeHandler } = await import('@modelcontextprotocol/node');
  const { createMcpHandler, McpServer } = await import('@modelcontextprotocol/server');
  const { default: express } = await import('express');
  const { z } = await import('zod');
  const config = { inputSchema: z.object({ n: z.number() }), outputSchema: z.object({ result: z.number() }) };
  const newServer = () => {
    const server = new McpServer({ name: 'hand-written', version: '1' });
    server.registerTool('double', config, ({ n }) => ({
      content: [{ type: 'text', text: String(n * 2) }],
      structuredContent: { result: n * 2 },
    }));
    return server;
  };
  const stateless = toNodeHandler(createMcpHandler(newServer));
  const session = new NodeStreamableHTTPServerTransport({ sessionIdGenerator: randomUUID, enableJsonResponse: true });
  await newServer().connect(session);
  const listener = express()
    .post('/mcp', express.json(), (req, res) =>
      req.get('mcp-method') ? stateless(req, res, req.body) : session.handleRequest(req, res, req.body),
    )
    .listen(0, '127.0.0.1');
  await once(listener, 'listening');
  return [
    {
      label: 'hand-written',
      url: `http://127.0.0.1:${(listener.address() as AddressInfo).port}/mcp`,
      token: '',
      tool: 'double',
    },
  ];
}

function rulesetWith(toolCount: number): string {
  const names = Array.from({ length: toolCount - 1 }, (_, i) => `double${i}`);
  return `ruleset bench {
    meta { shares ${names.join(', ')} }
    global { ${names.map((name) => `/** @param n Number */ ${name} = function(n) { n * 2 }`).join('\n')} }
    /** @attr n Number */ rule store { select when bench store always { ent:n := event:attr("n") } }
  }`;
}

async function startChannels(home: string): Promise<Endpoint[]> {
  const { resolveConfig } = await import('../src/config/index.ts');
  const { startEngine } = await import('../src/start.ts');
  const running = await startEngine(resolveConfig({ home, port: 0 }));
  const endpoints: Endpoint[] = [];
  for (const toolCount of [2, 200]) {
    const { eci: pico } = await running.call('create_pico', { name: 'bench' });
    await running.call('install_ruleset', { eci: pico, source: rulesetWith(toolCount) });
    const { eci } = await running.call('create_channel', {
      eci: pico,
      tags: ['bench'],
      eventPolicy: { allow: [{ domain: 'bench', name: '*' }], deny: [] },
      queryPolicy: { allow: [{ rid: 'bench', name: '*' }], deny: [] },
    });
    const { access_token: token } = await running.call('create_token', { eci });
    const url = `${running.localUrl}/mcp/${eci}`;
    endpoints.push({ label: `query, ${toolCount} tools`, url, token, tool: 'bench_double0' });
    endpoints.push({ label: `event, ${toolCount} tools`, url, token, tool: 'bench_store' });
  }
  return endpoints;
}

const agent = new Agent({ keepAlive: true });
let nextId = 0;

async function post({ url, token }: Endpoint, headers: Record<string, string>, method: string, params: object) {
  const common = {
    accept: 'application/json, text/event-stream',
    'content-type': 'application/json',
    authorization: `Bearer ${token}`,
  };
  const sent = request(url, { method: 'POST', agent, headers: { ...common, ...headers } });
  const [response] = (await once(
    sent.end(JSON.stringify({ jsonrpc: '2.0', id: nextId++, method, params })),
    'response',
  )) as [IncomingMessage];
  const body = await text(response);
  if (!body.includes('"result"') || body.includes('"isError"')) throw new Error(`${method} failed: ${body}`);
  return response.headers;
}

async function callerFor(endpoint: Endpoint, era: (typeof ERAS)[number]): Promise<() => Promise<unknown>> {
  const params = { name: endpoint.tool, arguments: { n: 21 } };
  if (era === '2026') {
    const _meta = {
      'io.modelcontextprotocol/protocolVersion': '2026-07-28',
      'io.modelcontextprotocol/clientCapabilities': {},
    };
    const headers = { 'mcp-protocol-version': '2026-07-28', 'mcp-method': 'tools/call', 'mcp-name': endpoint.tool };
    return () => post(endpoint, headers, 'tools/call', { ...params, _meta });
  }
  const opened = await post(endpoint, {}, 'initialize', {
    protocolVersion: '2025-11-25',
    capabilities: {},
    clientInfo: { name: 'bench', version: '1' },
  });
  return () => post(endpoint, { 'mcp-session-id': String(opened['mcp-session-id']) }, 'tools/call', params);
}

async function cpuMsPerCall(server: ChildProcess, call: () => Promise<unknown>, calls: number): Promise<number> {
  const cpuMs = async () => {
    server.send('cpu');
    return ((await once(server, 'message')) as [number])[0];
  };
  const before = await cpuMs();
  await Promise.all(
    Array.from({ length: CONNECTIONS }, async () => {
      for (let i = 0; i < calls / CONNECTIONS; i++) await call();
    }),
  );
  return ((await cpuMs()) - before) / calls;
}

async function compare(servers: ChildProcess[]): Promise<void> {
  const started = await Promise.all(
    servers.map(async (server) => ({ server, endpoints: ((await once(server, 'message')) as [Endpoint[]])[0] })),
  );
  for (const era of ERAS) {
    const rows = [];
    for (const { server, endpoints } of started) {
      for (const endpoint of endpoints)
        rows.push({ server, label: endpoint.label, call: await callerFor(endpoint, era), samples: [] as number[] });
    }
    for (const row of rows)
      await cpuMsPerCall(row.server, row.call, row === rows[0] ? 3 * WARM_UP_CALLS : WARM_UP_CALLS);
    for (let round = 0; round < ROUNDS; round++)
      for (const row of rows) row.samples.push(await cpuMsPerCall(row.server, row.call, CALLS));
    const medians = rows.map((row) => row.samples.sort((a, b) => a - b)[ROUNDS >> 1]!);
    console.log(`${era} protocol: server CPU for each call, median of ${ROUNDS} rounds`);
    rows.forEach(({ label }, i) =>
      console.log(`  ${label.padEnd(18)} ${medians[i]!.toFixed(3)} ms  ${(medians[i]! / medians[0]!).toFixed(2)}x`),
    );
  }
}

const [role, givenHome = ''] = process.argv.slice(2);
if (process.send) {
  process.send(await (role === 'engine' ? startChannels(givenHome) : startHandWritten()));
  process.on('message', () => process.send!((process.cpuUsage().user + process.cpuUsage().system) / 1000));
  process.on('disconnect', () => process.exit());
} else {
  const home = mkdtempSync(join(tmpdir(), 'picomesh-bench-'));
  const servers = ['hand-written', 'engine'].map((name) => fork(fileURLToPath(import.meta.url), [name, home]));
  try {
    await compare(servers);
  } finally {
    agent.destroy();
    await Promise.all(servers.filter((server) => server.kill()).map((server) => once(server, 'exit')));
    rmSync(home, { recursive: true, force: true });
  }
}
