// Runs the scenarios of the official MCP conformance suite that apply to a channel, against a throw-away engine.
// The suite needs Node 22 (set NODE22 to such a binary) and the engine does not, so it is fetched here, not depended
// on.
import { execFileSync, spawn, spawnSync } from 'node:child_process';
import { once } from 'node:events';
import { mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { createServer, type RequestListener, request, type Server } from 'node:http';
import type { AddressInfo } from 'node:net';
import { tmpdir } from 'node:os';
import { delimiter, join } from 'node:path';
import { createInterface } from 'node:readline';
import { resolveConfig } from '../src/config/index.ts';
import { type RunningEngine, startEngine } from '../src/start.ts';

const SUITE = '@modelcontextprotocol/conformance';
const SUITE_VERSION = '0.2.0-alpha.12';

const BOTH_ERAS = [
  'tools-list',
  'tools-call-simple-text',
  'tools-call-error',
  'resources-list',
  'server-sse-multiple-streams',
  'dns-rebinding-protection',
];
const SCENARIOS = {
  '2025-11-25': [...BOTH_ERAS, 'server-initialize', 'server-session-lifecycle', 'ping'],
  '2026-07-28': [
    ...BOTH_ERAS,
    'server-stateless',
    'http-header-validation',
    'caching',
    'sep-2164-resource-not-found',
    'input-required-result-unsupported-methods',
  ],
};

/** Checks that want what a channel does not have: prompts, or a test tool that samples or changes the tool list. */
const NOT_APPLICABLE = [
  'caching:sep-2549-prompts-list-caching-hints',
  'server-stateless:sep-2575-server-rejects-undeclared-capability',
  'server-stateless:sep-2575-missing-capability-http-400',
  'server-stateless:sep-2575-server-sends-tools-list-changed-on-subscription',
];

/** Gives the tools that the suite calls by name. */
const RULESET = `ruleset test {
  meta { shares simple_text, error_handling, logging_tool }
  global {
    /** Gives some text. */
    simple_text = function() { "This is a simple text response for testing." }
    /** Always fails. */
    error_handling = function() { 1 - "one" }
    /** Writes to the pico's log. */
    logging_tool = function() { "logged".klog() }
  }
  /**
   * Asks the client's user first.
   * @confirm
   */
  rule ask { select when test streaming_elicitation }
}`;

function findNode22(): string {
  const onPath = (process.env.PATH ?? '').split(delimiter).map((folder) => join(folder, 'node'));
  const majorOf = (node: string) =>
    Number.parseInt(spawnSync(node, ['-p', 'process.versions.node'], { encoding: 'utf8' }).stdout);
  const found = (process.env.NODE22 ? [process.env.NODE22] : [process.execPath, ...onPath]).find(
    (node) => majorOf(node) >= 22,
  );
  if (found) return found;
  throw new Error('The MCP conformance suite needs Node 22 or later. Put one on PATH, or set NODE22 to its binary.');
}

async function portOf(server: Server): Promise<number> {
  await once(server.listen(0, '127.0.0.1'), 'listening');
  return (server.address() as AddressInfo).port;
}

/** The suite cannot send a token, so this adds one. `Host` and `Origin` pass through unchanged. */
function tokenProxy(target: string, token: string): RequestListener {
  return (incoming, outgoing) => {
    const headers = { ...incoming.headers, authorization: `Bearer ${token}` };
    const onward = request(target, { method: incoming.method, headers, agent: false }, (answer) => {
      outgoing.writeHead(answer.statusCode ?? 502, answer.headers).flushHeaders();
      answer.pipe(outgoing);
    });
    incoming.pipe(onward).on('error', () => outgoing.destroy());
    outgoing.on('close', () => onward.destroy());
  };
}

function postJson(url: string, body: object, headers: Record<string, string> = {}): Promise<Response> {
  const init = {
    method: 'POST',
    headers: { 'content-type': 'application/json', ...headers },
    redirect: 'manual',
  } as const;
  return fetch(url, { ...init, body: JSON.stringify(body) });
}

/** Does what the owner would in a browser: signs in, opens the authorization URL and allows the client. */
async function consent({ auth, baseUrl }: RunningEngine, authorizationUrl: string): Promise<void> {
  const link = new URL((await auth.createSignInLink({ kind: 'internal' })).url);
  const signedIn = await postJson(`${baseUrl}/auth/link`, { token: link.hash.slice(1) }, { origin: baseUrl });
  const headers = { origin: baseUrl, cookie: signedIn.headers.getSetCookie()[0]?.split(';')[0] ?? '' };
  const page = await (await fetch(authorizationUrl, { headers })).text();
  const question = /name="question" value="([^"]+)"/.exec(page)?.[1];
  const approved = await postJson(`${baseUrl}/oauth/approve`, { question, decision: 'allow' }, headers);
  const callback = approved.headers.get('location');
  if (!callback) throw new Error(`Consent failed: ${await approved.text()}`);
  await fetch(callback);
}

const node = findNode22();
const folder = mkdtempSync(join(tmpdir(), 'picomesh-conformance-'));

async function runSuite(
  label: string,
  args: string[],
  onLine?: (line: string) => Promise<void> | undefined,
): Promise<void> {
  const child = spawn(node, [join(folder, 'node_modules', SUITE, 'dist/index.js'), ...args], { cwd: folder });
  const output: string[] = [];
  for (const input of [child.stdout, child.stderr]) {
    createInterface({ input }).on('line', (line) => {
      output.push(line);
      onLine?.(line)?.catch((error: unknown) => {
        output.push(String(error));
        child.kill();
      });
    });
  }
  const [status] = (await once(child, 'close')) as [number | null];
  console.log(`${status === 0 ? 'pass' : 'FAIL'}  ${label}`);
  if (status === 0) return;
  console.log(output.join('\n'));
  process.exitCode = 1;
}

async function checkServer(url: string): Promise<void> {
  const common = ['server', '--url', url, '--expected-failures', 'baseline.json'];
  writeFileSync(join(folder, 'baseline.json'), JSON.stringify({ server: NOT_APPLICABLE }));
  await Promise.all(
    Object.entries(SCENARIOS).map(async ([version, scenarios]) => {
      for (const scenario of scenarios)
        await runSuite(`${version} ${scenario}`, [...common, '--spec-version', version, '--scenario', scenario]);
    }),
  );
}

async function checkAuthorization(running: RunningEngine, eci: string): Promise<void> {
  const placeholder = createServer();
  const port = await portOf(placeholder);
  await once(placeholder.close(), 'close');
  const client = {
    client_name: 'conformance',
    redirect_uris: [`http://127.0.0.1:${port}/callback`],
    token_endpoint_auth_method: 'none',
  };
  const { client_id } = (await (await postJson(`${running.baseUrl}/oauth/register`, client)).json()) as {
    client_id: string;
  };
  const args = [
    'authorization',
    '--url',
    running.baseUrl,
    '--client-id',
    client_id,
    '--resource',
    running.auth.mcpUrl(eci),
    '--port',
    String(port),
  ];
  await runSuite('authorization server metadata and code grant', args, (line) =>
    line.startsWith(`${running.baseUrl}/oauth/authorize?`) ? consent(running, line) : undefined,
  );
}

const proxy = createServer();
let running: RunningEngine | undefined;
try {
  const install = [
    'install',
    '--prefix',
    folder,
    '--ignore-scripts',
    '--no-audit',
    '--no-fund',
    '--prefer-offline',
    '--loglevel=error',
  ];
  execFileSync('npm', [...install, `${SUITE}@${SUITE_VERSION}`], { stdio: 'inherit' });
  const proxyOrigin = `http://127.0.0.1:${await portOf(proxy)}`;
  running = await startEngine(resolveConfig({ home: join(folder, 'home'), port: 0, allowedOrigins: [proxyOrigin] }));
  await running.call('install_ruleset', { source: RULESET });
  const { eci } = await running.call('create_channel', { tags: ['conformance'] });
  const { access_token } = await running.call('create_token', { eci });
  proxy.on('request', tokenProxy(`${running.localUrl}/mcp/${eci}`, access_token));
  await checkServer(`${proxyOrigin}/mcp`);
  await checkAuthorization(running, eci);
} finally {
  proxy.close().closeAllConnections();
  await running?.close();
  rmSync(folder, { recursive: true, force: true });
}
