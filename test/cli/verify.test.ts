import { readdirSync, readFileSync, truncateSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { Workspace } from './workspace.ts';

test('a damaged home is refused by start, verify and backup, and a restore brings it back', async () => {
  const space = new Workspace();
  const engine = space.spawn('start');
  await engine.until(/Listening/);
  await space.json('create_pico', 'kept');
  await space.json('backup', 'good.backup');
  expect(await space.json('verify')).toMatchObject({ ok: true, home: space.home });
  await engine.end();
  expect(await space.json('verify', 'good.backup')).toMatchObject({ ok: true });
  writeFileSync(join(space.folder, 'bad.backup'), readFileSync(join(space.folder, 'good.backup')).with(300, 0));
  expect((await space.json('verify', 'bad.backup')).code).toBe('backup_damaged');

  const store = join(space.home, 'store');
  const log = readdirSync(store).find((name) => name.endsWith('.log'))!;
  truncateSync(join(store, log), 1_000);
  for (const command of [['start'], ['verify', space.home], ['backup', 'never.backup']]) {
    expect(await space.json(...command)).toMatchObject({ code: 'store_damaged', error: expect.stringContaining(log) });
  }
  const { movedTo } = await space.json('restore', 'good.backup', '--force');
  expect(readFileSync(join(movedTo, log))).toHaveLength(1_000);
  expect(await space.json('verify')).toMatchObject({ ok: true });
});
