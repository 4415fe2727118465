// Develops a ruleset test-first through the developer MCP server, in a temporary home, and prints each call and its answer.
// Run it with `node examples/test-first/replay.mjs`. What it prints is kept in transcript.md.
import { execFileSync, spawn } from 'node:child_process';
import { once } from 'node:events';
import { mkdtempSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { createInterface } from 'node:readline';
import { fileURLToPath } from 'node:url';

const here = fileURLToPath(new URL('.', import.meta.url));
const engine = join(here, '../../dist/bin/engine.js');
const home = mkdtempSync(join(tmpdir(), 'picomesh-example-'));
const options = { cwd: home, env: { PATH: process.env.PATH, HOME: home, PICO_ENGINE_HOME: home, PORT: '0' } };
const server = spawn(process.execPath, [engine, 'mcp', '--stdio'], { ...options, stdio: ['pipe', 'pipe', 'inherit'] });
const replies = createInterface({ input: server.stdout })[Symbol.asyncIterator]();

const send = (message) => server.stdin.write(`${JSON.stringify({ jsonrpc: '2.0', ...message })}\n`);
let lastId = 0;

async function request(method, params) {
  send({ id: ++lastId, method, params });
  const { result, error } = JSON.parse((await replies.next()).value);
  if (error) throw new Error(error.message);
  return result;
}

/** JSON that breaks into lines only where it is too long for one. */
function layOut(value, indent = '') {
  const flat = JSON.stringify(value);
  if (typeof value !== 'object' || indent.length + flat.length <= 130) return flat;
  const isList = Array.isArray(value);
  const lines = Object.entries(value).map(
    ([key, item]) => `${indent}  ${isList ? '' : `"${key}": `}${layOut(item, `${indent}  `)}`,
  );
  return `${isList ? '[' : '{'}\n${lines.join(',\n')}\n${indent}${isList ? ']' : '}'}`;
}

/** Ids and times differ from run to run. */
const steady = (text) => text.replace(/\bc[a-z2-7]{24}\b/g, '<id>').replace(/"(time|durationMs)":[\d.]+/g, '"$1":0');

async function call(name, input) {
  const { content, isError } = await request('tools/call', { name, arguments: input });
  const [{ text }] = content;
  const shown = JSON.parse(steady(text), (key, value) => (key === 'events' || key === 'sent' ? undefined : value));
  console.log(
    `\n\`\`\`\n> ${name} ${steady(JSON.stringify(input))}\n${isError ? 'isError ' : ''}${layOut(shown)}\n\`\`\``,
  );
  return JSON.parse(text);
}

const step = (title, text) => console.log(`\n## ${title}\n\n${text}`);
const bill = (total, ...diners) => ({ eci: 'Bills', domain: 'bill', name: 'received', attrs: { total, diners } });
const installed = { eci: 'Bills', rid: 'example.bill' };
const file = { source: 'bill.krl' };
const save = (source) => writeFileSync(join(home, file.source), source);

const finished = readFileSync(join(here, 'bill.krl'), 'utf8').replaceAll('\r', '');
const unwritten = finished.replace(/ {4}foreach.*(?= {2}\}\n\})/s, '');
const broken = finished.replace('@returns Number', '@returns Any').replace(
  'total / diners.length()',
  `ways = {"shared": function() { total / diners.length() }}
      way = diners.length() > 1 => "shared" | "alone"
      ways{way}()`,
);

try {
  await request('initialize', {
    protocolVersion: '2025-11-25',
    capabilities: {},
    clientInfo: { name: 'replay', version: '1' },
  });
  send({ method: 'notifications/initialized' });
  console.log(
    '# Test-first over MCP\n\nThis is the output of `node examples/test-first/replay.mjs`, with ids and times masked.',
  );
  console.log('The fields `events` and `sent`, which here hold only what the bundled rulesets do, are left out.');

  step('Red', 'The examples in [bill.krl](bill.krl) come first. Its rule has no body yet.');
  save(unwritten);
  await call('run_tests', file);

  step('Implement, and green', 'The rule gets its body.');
  save(finished);
  await call('run_tests', file);

  step('Dry run', 'The source is tried on a live pico that does not have it. Nothing is kept.');
  await call('create_pico', { name: 'Bills' });
  await call('raise_event', { ...bill(40, 'Ada', 'Bo'), dryRun: true, ...file });

  step('Install', 'The real event does what the dry run said.');
  await call('install_ruleset', { eci: 'Bills', ...file });
  await call('raise_event', bill(40, 'Ada', 'Bo'));

  step('Break it', 'An edit goes in that no example covers. Then Ada dines alone.');
  save(broken);
  await call('install_ruleset', { eci: 'Bills', ...file });
  await call('raise_event', bill(12, 'Ada'));

  step('Trace the fault', 'The log has the failed event. Its trace shows the value that did it.');
  const [{ txnId }] = await call('tail_events', { eci: 'Bills', errors: true });
  await call('trace_event', { eci: 'Bills', txnId });

  step('Revert', 'The code goes back and the state stays.');
  await call('tool_call', { name: 'diff_versions', arguments: installed });
  await call('tool_call', { name: 'revert_ruleset', arguments: installed });
  await call('raise_event', bill(12, 'Ada'));
  await call('query', { ...installed, name: 'owed', args: { diner: 'Ada' } });
} finally {
  server.stdin.end();
  await once(server, 'close');
  execFileSync(process.execPath, [engine, 'stop'], options);
  rmSync(home, { recursive: true });
}
