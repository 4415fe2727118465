import { execFileSync } from 'node:child_process';
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { getMcpConfigForManifest } from '@anthropic-ai/mcpb';
import { Client } from '@modelcontextprotocol/client';
import { StdioClientTransport } from '@modelcontextprotocol/client/stdio';
import { expect, test } from 'vitest';
import { packagePath } from '../../src/package.ts';
import { Workspace } from '../cli/workspace.ts';
import { cleanUpLater } from '../support/cleanup.ts';

test('the bundle validates, and runs with its settings when unpacked elsewhere', { timeout: 600_000 }, async () => {
  const space = new Workspace();
  const { file } = await space.json('bundle');
  const folder = join(space.folder, 'unpacked');
  const mcpb = (...args: string[]) =>
    execFileSync(process.execPath, [packagePath('node_modules/@anthropic-ai/mcpb/dist/cli/cli.js'), ...args]);
  mcpb('unpack', file, folder);
  expect(String(mcpb('validate', join(folder, 'manifest.json')))).toContain('passes');

  const manifest = JSON.parse(readFileSync(join(folder, 'manifest.json'), 'utf8'));
  async function connect(userConfig: Record<string, string | boolean>) {
    const place = { extensionPath: folder, systemDirs: {}, pathSeparator: '/' };
    const { args, env } = (await getMcpConfigForManifest({ manifest, userConfig, ...place }))!;
    const client = new Client({ name: 'test', version: '1' });
    const server = {
      command: process.execPath,
      args,
      env: { ...env, HOME: space.folder, PORT: '0' },
      cwd: space.folder,
    };
    await client.connect(new StdioClientTransport(server));
    cleanUpLater(() => client.close());
    return client;
  }

  const developer = await connect({ home: space.home });
  const status = await developer.callTool({ name: 'engine_status' });
  expect(status.structuredContent).toMatchObject({ home: space.home });
  const source = 'ruleset a { meta { shares b } global { b = function() { 7 } } }';
  await developer.callTool({ name: 'install_ruleset', arguments: { source } });
  expect((await developer.callTool({ name: 'query', arguments: { rid: 'a', name: 'b' } })).content).toMatchObject([
    { text: '7' },
  ]);

  const delegate = await connect({ home: space.home, delegate: true });
  expect((await delegate.listTools()).tools.map(({ name }) => name)).toEqual(['pico_task']);
});
