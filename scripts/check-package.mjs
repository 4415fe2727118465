// Installs the package outside the checkout, from `npm pack` and from a git URL, and runs its demo in each.
// It needs the npm registry and takes minutes, so CI runs it and `npm test` does not. The git install sees only commits.
import assert from 'node:assert/strict';
import { execFileSync, spawn } from 'node:child_process';
import { once } from 'node:events';
import { mkdirSync, mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { fileURLToPath, pathToFileURL } from 'node:url';

const checkout = fileURLToPath(new URL('..', import.meta.url));
const scratch = mkdtempSync(join(tmpdir(), 'picomesh-package-'));
const run = (cwd, command, ...args) =>
  execFileSync(command, args, { cwd, encoding: 'utf8', stdio: ['ignore', 'pipe', 'inherit'] });

async function readUntil(stream, ending) {
  let text = '';
  for await (const chunk of stream.iterator({ destroyOnReturn: false })) {
    text += chunk;
    if (text.includes(ending)) return text;
  }
  throw new Error(`The demo ended before it was ready. It printed:\n${text}`);
}

async function checkDemo(project, engine) {
  const demo = spawn(engine, ['demo', '--home', join(project, 'home'), '--port', '0'], {
    cwd: project,
    stdio: ['ignore', 'pipe', 'inherit'],
    timeout: 120_000,
  });
  const exited = once(demo, 'exit');
  try {
    const output = await readUntil(demo.stdout, 'Ctrl+C');
    const [, baseUrl] = /^Listening at (\S+)/m.exec(output);
    const [, readingUrl] = /curl "(\S+)"/.exec(output);
    assert.match(output, /freezer_reading/);
    assert.equal((await (await fetch(readingUrl)).json()).directives[0].name, 'too_warm');
    assert.match(await (await fetch(`${baseUrl}/`)).text(), /<script/, 'the UI is in the package');
    assert.equal((await fetch(`${baseUrl}/llms.txt`)).status, 200, 'the manual is in the package');
  } finally {
    demo.kill('SIGTERM');
  }
  assert.deepEqual(await exited, [0, null]);
}

async function check(name, specifier) {
  const project = join(scratch, name);
  const bin = (command) => join(project, 'node_modules', '.bin', command);
  mkdirSync(project);
  writeFileSync(join(project, 'package.json'), '{"private": true}');
  run(project, 'npm', 'install', '--no-audit', '--no-fund', '--prefer-offline', specifier);
  await checkDemo(project, bin('engine'));
  run(project, bin('pico-engine'), 'init');
  run(project, bin('krl-check'), '--max-warnings', '0', 'rulesets');
  run(project, process.execPath, '--input-type=module', '-e', "import { startEngine } from 'picomesh'");
  console.log(`ok: installed from ${name}`);
}

try {
  const [{ filename }] = JSON.parse(run(checkout, 'npm', 'pack', '--json', '--pack-destination', scratch));
  await check('tarball', join(scratch, filename));
  await check('git', `git+${pathToFileURL(checkout).href}#${run(checkout, 'git', 'rev-parse', 'HEAD').trim()}`);
} finally {
  rmSync(scratch, { recursive: true, force: true });
}
