import { readFileSync } from 'node:fs';
import { request } from 'node:http';
import { join } from 'node:path';
import { Readable } from 'node:stream';
import { json } from 'node:stream/consumers';
import { expect, test } from 'vitest';
import { dumpDatabase, restoreDatabase } from '../../src/cluster/transfer.ts';
import { keys } from '../../src/engine/state/keys.ts';
import { writeBackup } from '../../src/store/backup.ts';
import { bearer } from '../auth/support.ts';
import { Workspace } from '../cli/workspace.ts';
import { tempFolder } from '../support/cleanup.ts';
import { FakeClock, startTestEngine, type TestEngine } from '../support/engine.ts';
import { add, BASE_URL, COUNTER, count, describeOnPostgres, equip, spawnMember, startCluster } from './support.ts';

const LATER = `ruleset later {
  meta { shares long }
  global { long = function() { ent:long.keys().map(function(key) { key.length() }) } }
  rule set {
    select when later set
    always {
      schedule counter event "add" at time:add(time:now(), {"hours": 1});
      ent:long{event:attr("key") + "1"} := 1;
      ent:long{event:attr("key") + "22"} := 2
    }
  }
}`;

describeOnPostgres('commands', (postgres) => {
  test('a backup takes two meshes to a database and back, with tokens, mail, timers, approvals and snapshots', async () => {
    const [from, back] = [new Workspace(), new Workspace()];
    const clock = new FakeClock();
    const embedded = await startTestEngine({ home: from.home, baseUrl: BASE_URL, clock });
    const meshes = [];
    for (const root of [embedded.root.uiEci, (await embedded.op('create_mesh', { name: 'second' })).eci]) {
      const eci = await equip(embedded, root, COUNTER);
      await embedded.op('install_ruleset', { eci, source: LATER });
      await embedded.post(`/c/${eci}/event-wait/later/set`, { key: `\0${'语'.repeat(3_000)}` });
      const { id: snapshot } = await embedded.op('create_snapshot', { eci });
      await embedded.post(`/c/${eci}/event-wait/counter/leap`);
      await embedded.op('pause_pico', { eci });
      await embedded.post(`/c/${eci}/event/counter/add`);
      const { access_token: token } = await embedded.op('create_token', { eci, surface: 'sky' });
      meshes.push({ eci, token, snapshot });
    }
    await embedded.stop();

    const store = await postgres().database();
    await from.json('backup', 'out.backup');
    expect((await from.json('restore', 'out.backup', '--store', store)).entries).toBeGreaterThan(50);
    expect((await from.json('restore', 'out.backup', '--store', store)).code).toBe('store_exists');
    const [member] = (await startCluster(store, 1, { clock })) as [TestEngine];
    expect((await from.json('restore', 'out.backup', '--store', store, '--force')).code).toBe('home_in_use');
    for (const { eci } of meshes) {
      expect(await member.post(`/c/${eci}/query/later/long`)).toEqual([3_002, 3_003]);
      expect((await member.op('list_snapshots', { eci })).snapshots).toHaveLength(1);
      expect((await member.op('list_approvals', { eci })).approvals).toHaveLength(1);
      await member.post(`/c/${eci}/event/counter/add`);
    }
    // From the running engine, and from the database itself.
    const { entries } = await back.json('backup', 'back.backup', '--home', member.home);
    await member.stop();
    expect((await back.json('verify', '--store', store)).entries).toBe(entries);
    expect((await from.json('restore', 'out.backup', '--store', store, '--force')).movedTo).toMatch(/^picomesh_before/);

    await back.json('restore', 'back.backup');
    const again = await startTestEngine({ home: back.home, baseUrl: BASE_URL, clock });
    expect(again.engine.roots().map(({ name }) => name)).toEqual([expect.any(String), 'second']);
    for (const { eci } of meshes) await again.op('resume_pico', { eci });
    await again.advance(3_600_000);
    for (const { eci, token, snapshot } of meshes) {
      await again.op('update_channel', { eci, requireToken: true });
      expect(await again.post(`/c/${eci}/query/counter/count`, {}, bearer(token))).toBe(3);
      await again.op('restore_snapshot', { id: snapshot, confirm: true });
    }
  });

  test('a restore leaves out the mail of a broadcast that had not committed, in every mesh', async () => {
    const embedded = await startTestEngine();
    const { picoId } = embedded.engine.channel((await embedded.op('create_mesh', { name: 'second' })).eci)!;
    embedded.store.commit([
      [keys.unsentMail('open'), { picoId: embedded.root.id }],
      [keys.mail(1, picoId), { picoId, sentIn: 'open' }],
      [keys.mail(2, picoId), { picoId, sentIn: 'committed' }],
    ]);
    const url = await postgres().database();
    const backup = Readable.from(writeBackup(embedded.store.dump()), { objectMode: false });
    await restoreDatabase(backup, { url, scratchFolder: tempFolder() });
    const restored = await Readable.from(dumpDatabase(url)).toArray();
    expect(restored.map(([key]) => key).filter((key) => key.startsWith('mail/'))).toEqual([keys.mail(2, picoId)]);
  });

  test('--workers runs several engines on one port, and needs a database', async () => {
    expect((await new Workspace().json('start', '--workers', '2')).error).toContain('--store');
    const engine = await spawnMember(await postgres().database(), {}, '--workers', '2');
    const headers = { 'x-pico-internal': readFileSync(join(engine.home, 'internal-token'), 'utf8') };
    const onNewConnection = (path: string): Promise<any> =>
      new Promise((resolve) =>
        request(engine.url + path, { method: 'POST', headers, agent: false }, (answer) => resolve(json(answer))).end(),
      );
    const eci = await equip(engine, (await engine.op('create_mesh', { name: 'second' })).eci, COUNTER);
    const answered = new Set();
    let added = 0;
    for (; answered.size < 2 || added < 4; added++) {
      answered.add((await onNewConnection('/api/ops/cluster_status')).self);
      await add({ post: onNewConnection }, eci);
      await count({ post: onNewConnection }, eci);
    }
    expect(await count(engine, eci)).toBe(added);
    expect(await engine.end('SIGTERM')).toBe(0);
  });
});
