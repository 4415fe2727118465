import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { Workspace } from '../cli/workspace.ts';
import { startTestEngine } from '../support/engine.ts';

test('init writes a manifest, which plan shows and dev applies again at each save', async () => {
  const space = new Workspace();
  const engine = await startTestEngine({ home: space.home });
  const edit = (file: string, from: string, to: string) =>
    writeFileSync(join(space.folder, file), readFileSync(join(space.folder, file), 'utf8').replace(from, to));
  await space.run('init');
  expect(JSON.parse(readFileSync(join(space.folder, '.cursor/mcp.json'), 'utf8')).mcpServers).toHaveProperty(
    'picomesh',
  );
  expect((await space.json('plan', 'mesh.yaml')).changes).toHaveLength(3);

  const dev = space.spawn('dev');
  expect(await dev.until(/Watching/)).toContain('+ ruleset      /Hello my.hello');
  edit('mesh.yaml', 'rulesets:', 'ruleset:');
  expect(await dev.until(/Not applied/)).toContain('mesh.yaml:4:5: "Hello" has no key "ruleset"');
  edit('mesh.yaml', 'ruleset:', 'rulesets:');
  await dev.until(/No changes/);
  edit('rulesets/hello.krl', 'defaultsTo(0)', 'defaultsTo(7)');
  await dev.until(/Made 1 change/);
  expect((await engine.op('query', { eci: '/Hello', rid: 'my.hello', name: 'visits' })).result).toBe(7);
  expect(await dev.end('SIGINT')).toBe(0);
});
