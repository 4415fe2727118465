import { existsSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { VERSION } from '../../src/package.ts';
import { startMockServer } from '../support/mock-server.ts';
import { Workspace } from './workspace.ts';

test('the engine starts by default, refuses a second on its home, and exits 0 on a signal', async () => {
  const space = new Workspace();
  const engine = space.spawn();
  const [, baseUrl] = /^Listening at (\S+)\n/.exec(await engine.until(/\n/))!;
  const [status, second, link] = await Promise.all([
    space.json('status'),
    space.run('start'),
    space.run('open', '--print'),
  ]);
  expect(status).toMatchObject({ running: true, baseUrl, pid: engine.child.pid, home: space.home });
  expect(second).toMatchObject({ code: 1, stdout: '', stderr: expect.stringMatching(/engine/) });
  expect(link.stdout).toMatch(new RegExp(`^${baseUrl}/\\S+\\n$`));
  expect(await engine.end('SIGINT')).toBe(0);
  expect(await space.run('status')).toMatchObject({ code: 1, stdout: expect.stringContaining('No engine is running') });
});

test("stop ends the home's engine, and never a process that merely has a dead engine's id", async () => {
  const space = new Workspace();
  const { pid, baseUrl } = await space.json('start', '--background');
  expect(await space.json('stop')).toMatchObject({ stopped: true, pid });
  await expect(fetch(baseUrl)).rejects.toThrow();

  const bystander = space.spawn('mcp');
  const localUrl = (await startMockServer()).url;
  writeFileSync(join(space.home, 'engine.json'), JSON.stringify({ pid: bystander.child.pid, baseUrl, localUrl }));
  expect(await space.json('stop')).toMatchObject({ stopped: false });
  bystander.child.stdin.end();
  expect(await bystander.exited).toBe(0);
});

test('a start on a chosen home says how to stop that engine', async () => {
  const space = new Workspace();
  const { stdout } = await space.run('start', '--background', '--home', space.home);
  expect(stdout).toContain(`\`engine stop --home ${space.home}\` ends it.`);
});

test('version, config path and mistakes need no engine', async () => {
  const space = new Workspace();
  const [version, path, typo, port, config, absent] = await Promise.all([
    space.run('--version'),
    space.run('config', 'path', '--config=my.json'),
    space.run('list_pico'),
    space.run('--port', 'eighty'),
    space.run('-c', 'missing.json'),
    space.run('list_picos'),
  ]);
  expect(version).toMatchObject({ code: 0, stdout: `${VERSION}\n` });
  expect(path.stdout).toBe(`${join(space.folder, 'my.json')}\n`);
  expect(typo).toMatchObject({ code: 1, stderr: expect.stringContaining('list_picos') });
  expect(port).toMatchObject({ code: 1, stderr: expect.stringContaining('A port is a whole number') });
  expect(config).toMatchObject({ code: 1, stderr: expect.stringContaining('missing.json') });
  expect(absent).toMatchObject({ code: 1, stderr: expect.stringContaining('engine start --background') });
  expect(existsSync(space.home)).toBe(false);
});

test('the demo takes a free port and a home of its own, prints what works, and keeps its state for the next run', async () => {
  const space = new Workspace();
  space.env.PORT = new URL((await startMockServer()).url).port;
  const first = space.spawn('demo');
  const output = await first.until(/Ctrl\+C/);
  expect(output).toContain('freezer_reading');
  expect(output).not.toContain('freezer_reset');
  expect(existsSync(space.home)).toBe(false);

  const { url, headers } = JSON.parse(/^\{$.*?^\}$/ms.exec(output)![0]).mcpServers.freezer;
  const { Client, StreamableHTTPClientTransport } = await import('@modelcontextprotocol/client');
  const client = new Client({ name: 'test', version: '1' });
  await client.connect(new StreamableHTTPClientTransport(new URL(url), { requestInit: { headers } }));
  expect((await client.listTools()).tools.map((tool) => tool.name)).toContain('freezer_reading');
  expect(await client.callTool({ name: 'example_freezer_status', arguments: {} })).toHaveProperty(
    'structuredContent.result',
  );
  await client.close();
  const [baseUrl, eci] = url.split('/mcp/');
  expect((await fetch(`${baseUrl}/sky/event/${eci}/none/freezer/reading?celsius=5`)).status).toBe(401);
  expect((await fetch(/curl "(\S+)"/.exec(output)![1]!.replace(/reading.*/, 'acknowledge'))).status).toBe(403);
  expect(await (await fetch(/curl "(\S+)"/.exec(output)![1]!)).json()).toMatchObject({
    directives: [{ name: 'too_warm' }],
  });
  expect(await space.run('demo')).toMatchObject({ code: 0, stdout: expect.stringContaining('already running') });
  expect(await first.end()).toBe(0);

  const again = space.spawn('demo');
  expect(await again.until(/Ctrl\+C/)).toContain(new URL(url).pathname);
  const alarm = await space.json(
    '--home',
    `${space.home}-demo`,
    'query',
    '--eci',
    'Freezer',
    'example.freezer',
    'alarm',
  );
  expect(alarm.result.active).toBe(true);
});

test('a backup of a running engine restores, but never over data unasked', async () => {
  const space = new Workspace();
  const engine = space.spawn('start');
  await engine.until(/Listening/);
  const { eci } = await space.json('create_pico', 'kept');
  expect((await space.json('backup', 'live.backup')).entries).toBeGreaterThan(0);
  const [overwrite, occupied, locked] = await Promise.all([
    space.json('backup', 'live.backup'),
    space.json('restore', 'live.backup'),
    space.json('restore', 'live.backup', '--force'),
  ]);
  expect([overwrite.code, occupied.code, locked.code]).toEqual(['file_exists', 'store_exists', 'home_in_use']);
  await space.json('delete_pico', eci);
  await engine.end();

  expect((await space.json('backup', 'stopped.backup')).entries).toBeGreaterThan(0);
  writeFileSync(join(space.folder, 'cut.backup'), readFileSync(join(space.folder, 'live.backup')).subarray(0, 500));
  expect((await space.json('restore', 'cut.backup', '--force')).code).toBe('backup_damaged');
  expect(existsSync((await space.json('restore', 'live.backup', '--force')).movedTo)).toBe(true);
  await space.spawn('start').until(/Listening/);
  expect((await space.json('describe_pico', eci)).name).toBe('kept');
});
