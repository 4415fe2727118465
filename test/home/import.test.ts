import { createHash } from 'node:crypto';
import { existsSync, mkdirSync, readdirSync, readFileSync, renameSync, statSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { isoCBOR } from '@simplewebauthn/server/helpers';
import { Level } from 'level';
import { describe, expect, test } from 'vitest';
import { buildStore } from '../../src/archive/home/index.ts';
import { type ConfigOptions, resolveConfig } from '../../src/config/index.ts';
import { PERMIT_ALL } from '../../src/policy/index.ts';
import { Authenticator } from '../auth/authenticator.ts';
import { bearer, postForm, Visitor } from '../auth/support.ts';
import { Workspace } from '../cli/workspace.ts';
import { tempFolder } from '../support/cleanup.ts';
import { FakeClock, startTestEngine, TestPico } from '../support/engine.ts';
import { DID, OldHome, type OldPico, PDS, SUBSCRIPTION, UI, WRANGLER } from './old-home.ts';

const APP = `ruleset app {
  meta { use module io.picolabs.subscription alias subs  shares heard, config, timers, state }
  global {
    heard = function() { ent:heard.defaultsTo([]) }
    config = function() { meta:rulesetConfig }
    timers = function() { schedule:list() }
    state = function() { ent:state }
  }
  rule tell {
    select when app tell
    foreach subs:established() setting(bus)
    event:send({"eci": bus{"Tx"}, "domain": "app", "type": "ring", "attrs": {"from": bus{"Rx_role"}}}, bus{"Tx_host"})
  }
  rule ring { select when app ring always { ent:heard := heard().append(event:attrs{"from"} || "nobody") } }
  rule installed { select when wrangler ruleset_installed always { ent:state := "installed again" } }
}`;

const HOUR = 3_600_000;

async function build(old: OldHome, config: ConfigOptions = {}) {
  const options = { config: resolveConfig(config), scratch: tempFolder(), onProgress() {} };
  return buildStore(await old.write(tempFolder()), options);
}

async function imported(old: OldHome, config: ConfigOptions = {}) {
  const report = await build(old, config);
  const home = tempFolder();
  renameSync(report.folder, join(home, 'store'));
  const engine = await startTestEngine({ ...config, home, clock: new FakeClock(Date.now()) });
  await engine.idle();
  const at = ({ id, eci }: OldPico, through = eci) => new TestPico(engine, id, through);
  const found = (code: string) => report.notCarriedOver.filter((finding) => finding.code === code);
  return { engine, report, at, found };
}

describe('an imported home', () => {
  test('keeps its family, names, channels, configs and state', async () => {
    const old = new OldHome();
    const root = old.root().set(UI, { name: 'Home', x: 7, testingECI: 'chosen' });
    const [first, second] = [root.child('Küche'), root.child('second')];
    root.record.children.reverse();
    const state = JSON.parse('{"z": [1, null, "é😀"], "a": false, "__proto__": {"kept": 0}}');
    const leaf = first
      .child('leaf')
      .install(APP, { key: 'k' })
      .set('app', { state, heard: Array(5_000).fill('x') });
    leaf.set(PDS, { general: { rooms: { count: 2 } }, pds_channel_eci: 'old' });
    const narrow = leaf.channel(['device'], { eventPolicy: { allow: [{ domain: 'app', name: 'ring' }], deny: [] } });
    const { engine, report, at } = await imported(old);

    expect(report.imported).toMatchObject({ meshes: 1, picos: 4, rulesets: 1, entityVariables: 2 });
    expect(engine.engine.roots().map(({ id }) => id)).toEqual([root.id]);
    expect(await at(root).query(WRANGLER, 'children')).toEqual([
      { eci: second.familyEci, name: 'second', parent_eci: second.record.parent },
      { eci: first.familyEci, name: 'Küche', parent_eci: first.record.parent },
    ]);
    expect(await at(root).query(UI, 'box')).toMatchObject({
      eci: root.uiEci,
      name: 'Home',
      x: 7,
      backgroundColor: '#87cefa',
    });
    expect(await at(root).query(UI, 'testingECI')).toBe('chosen');
    expect(await at(leaf).query(WRANGLER, 'myself')).toEqual({ name: 'leaf', id: leaf.id, eci: leaf.familyEci });
    expect(JSON.stringify(await at(leaf).query('app', 'state'))).toBe(JSON.stringify(state));
    expect(await at(leaf).query('app', 'config')).toEqual({ key: 'k' });
    expect((await at(leaf).query(PDS, 'items', { namespace: 'rooms' })).general).toEqual({ count: 2 });
    await at(leaf, narrow).event('app:ring');
    expect(await at(leaf).query('app', 'heard')).toHaveLength(5_001);
    await expect(at(leaf, narrow).event('app:tell')).rejects.toMatchObject({ status: 403 });
    await expect(at(leaf, leaf.familyEci).query('app', 'state')).rejects.toMatchObject({ status: 403 });
    await expect(at(leaf, leaf.uiEci).query(UI, 'box')).rejects.toMatchObject({ status: 401 });
    await at(first).event('wrangler:new_child_request', { name: 'new' });
    await at(first).event('wrangler:child_deletion_request', { eci: leaf.familyEci });
    expect(await at(first).query(WRANGLER, 'children')).toMatchObject([{ name: 'new' }]);
  });

  test('has subscriptions that carry events, and requests that can be approved', async () => {
    const old = new OldHome();
    const hub = old.root().install(APP);
    const [sensor, late] = [hub.child('sensor').install(APP), hub.child('late').install(APP)];
    const [ours, theirs] = hub.busesWith(sensor, 'one');
    const [{ Tx: _, ...asking }, asked] = hub.busesWith(late, 'two');
    const [byDid, peerByDid] = sensor
      .busesWith(late, 'three')
      .map((bus) => ({ ...bus, Tx: undefined, layer2: true, Tx_did: 'did:peer:4' }));
    const remote = { Id: 'far', Rx: late.channel(['far']), Tx: 'an-eci-elsewhere', Tx_host: 'https://peer.invalid' };
    hub.set(SUBSCRIPTION, {
      established: [{ ...ours, Tx_host: 'http://old-name.invalid:3000' }],
      outbound: [{ ...asking, wellKnown_Tx: late.wellKnown }],
    });
    sensor.set(SUBSCRIPTION, { established: [theirs, byDid], autoAcceptConfig: { mine: { entries: {} } } });
    late.set(SUBSCRIPTION, {
      inbound: [asked],
      established: [peerByDid, remote, { Id: 'lost', Rx: 'x', Tx_did: 'did:web:y' }],
    });
    const { engine, report, at, found } = await imported(old);

    expect(await at(hub).query(SUBSCRIPTION, 'established')).toEqual([ours]);
    expect(await at(late).query(SUBSCRIPTION, 'established')).toMatchObject([{ Id: 'three', Tx: byDid!.Rx }, remote]);
    expect(await at(sensor).query(SUBSCRIPTION, 'autoAcceptConfig')).toEqual({ mine: { entries: {} } });
    expect((await at(late).query(SUBSCRIPTION, 'wellKnown_Rx')).id).toBe(late.wellKnown);
    await at(late).event('wrangler:pending_subscription_approval', { Id: 'two' });
    await engine.idle();
    await at(hub).event('app:tell');
    await at(sensor).event('app:tell');
    await engine.idle();
    expect(await Promise.all([hub, sensor, late].map((pico) => at(pico).query('app', 'heard')))).toEqual([
      ['sensor'],
      ['hub'],
      ['hub', 'hub'],
    ]);
    await at(hub).event('wrangler:subscription_cancellation', { Id: 'one' });
    await engine.idle();
    expect(engine.engine.channel(theirs.Rx as string)).toBeUndefined();
    expect(found('subscription_changed')).toHaveLength(2);
    expect(found('didcomm')).toContainEqual(expect.objectContaining({ picos: [{ id: late.id, name: 'late' }] }));
    expect(report.config.find(({ key }) => key === 'baseUrl')?.reason).toContain('https://peer.invalid');
  });

  test('fires its timers once the engine runs, and not during the import', async () => {
    const old = new OldHome();
    const from = (name: string) => ({ data: { attrs: { from: name } } });
    const root = old.root().install(APP);
    root.schedule(
      'app',
      { time: Date.now() + 30 * 60_000, event: from('soon') },
      { time: Date.now() - HOUR, event: from('missed') },
      { time: Date.now() - 2 * HOUR },
      { timespec: 'every tuesday' },
      { timespec: '* * * * *', event: { eci: 'a-deleted-channel' } },
    );
    const ticking = root
      .child('ticking')
      .install(APP)
      .schedule('app', { timespec: '0 * * * *', event: from('cron') });
    const unstarted = await build(old);
    const stored = new Level(unstarted.folder);
    expect(
      (await stored.values().all()).filter((text) => text.includes('"nobody"') && !text.includes('ruleset app')),
    ).toEqual([]);
    await stored.close();

    const { engine, at, found, report } = await imported(old);
    expect(await at(root).query('app', 'heard')).toEqual(['nobody', 'missed']);
    await engine.advance(2 * HOUR);
    expect(await at(root).query('app', 'heard')).toEqual(['nobody', 'missed', 'soon']);
    expect(await at(ticking).query('app', 'heard')).toEqual(['cron', 'cron']);
    expect(await at(ticking).query('app', 'timers')).toMatchObject([{ type: 'repeat', timespec: '0 * * * *' }]);
    expect(engine.engine.entityNames(ticking.id, 'app')).toEqual(['heard']);
    expect(report.imported.timers).toBe(4);
    expect(found('timer_dropped').map(({ message }) => message)).toEqual([
      expect.stringContaining('"every tuesday"'),
      expect.stringContaining('has been deleted'),
    ]);
  });

  test('keeps the state of a ruleset that cannot run, until a working one is installed', async () => {
    const old = new OldHome();
    const pico = old
      .root()
      .child('odd')
      .install(APP, 'plain text')
      .install('ruleset broken { rule }')
      .set('broken', { n: 41 });
    pico
      .install(`ruleset needy { meta { use module ${DID} alias did } }`)
      .installFrom('lost', 'https://gone.invalid/x.krl');
    pico
      .set('lost', { n: 1 })
      .set('uninstalled', { n: 2 })
      .set(DID, { didDocs: { 'did:peer:1': {} } });
    const { engine, at, found } = await imported(old);

    expect(found('ruleset_unavailable').map(({ message }) => message)).toEqual([
      expect.stringMatching(/^broken, .* no longer compiles \(line 1: /),
      expect.stringMatching(/^lost, .* has no source/),
      expect.stringMatching(/^needy, .* uses the module io.picolabs.did-o/),
    ]);
    expect(found('didcomm')).toMatchObject([{ count: 1 }, { count: 1, picos: [{ name: 'odd' }] }]);
    expect(found('left_behind')).toMatchObject([{ message: expect.stringContaining('uninstalled') }]);
    expect(await at(pico).query('app', 'config')).toEqual({ value: 'plain text' });
    await expect(at(pico).query('broken', 'n')).rejects.toMatchObject({ code: 'ruleset_unavailable' });
    const { id } = await engine.op('create_snapshot', { eci: pico.eci });
    await engine.op('restore_snapshot', { id, confirm: true });
    await at(pico).install('ruleset broken { meta { shares n } global { n = function() { ent:n + 1 } } }');
    expect(await at(pico).query('broken', 'n')).toBe(42);
    expect(engine.engine.entity(pico.id, 'lost', 'n')).toBe(1);
  });

  test('loses no pico that its parent forgot, or whose parent is gone', async () => {
    const old = new OldHome();
    const root = old.root();
    const [, orphan] = [root.child('unlisted'), root.child('orphan')];
    root.record.children = ['a-child-that-is-gone'];
    old.remove(['pico-channel', orphan.record.parent!]);
    const { at, found } = await imported(old);
    expect(await at(root).query(WRANGLER, 'children')).toMatchObject([{ name: 'unlisted' }, { name: 'orphan' }]);
    expect(found('pico_adopted')).toMatchObject([{ picos: [{ id: orphan.id }] }]);
  });

  test('names the config keys that it needs, and not those that are set', async () => {
    const old = new OldHome();
    const later = { time: Date.now() + HOUR };
    old
      .root()
      .install(APP, {}, 'file:///srv/krl')
      .install('ruleset b {}', {}, 'file:///srv/krl/more')
      .schedule('app', later, later);
    const needs = async (config: ConfigOptions) =>
      Object.fromEntries((await build(old, config)).config.map(({ key, value }) => [key, value]));
    const set = { host: '0.0.0.0', legacyErrorStatus: true, allowLocalhostChannelBypass: true };
    expect(await needs({ limits: { timers: 1 } })).toEqual({ ...set, rulesetRoots: ['/srv/krl'], 'limits.timers': 4 });
    expect(await needs({ ...set, rulesetRoots: ['/srv'] })).toEqual({});
  });

  test('from 1.8 keeps every mesh, its ceilings, passkeys and OAuth secrets', async () => {
    const old = new OldHome();
    const only = (domain: string) => ({ ...PERMIT_ALL, eventPolicy: { allow: [{ domain, name: '*' }], deny: [] } });
    const [second, first] = [old.root('second', { policyCeiling: PERMIT_ALL }), old.root('first')];
    old.put(['root-pico'], first.id);
    const confined = second.child('confined', { policyCeiling: only('app') }).install(APP);
    const hook = confined.channel(['oauth-webhook'], { ...only('app'), mcpPolicy: { allow: [], deny: [] } });
    const passkey = new Authenticator('');
    const made = passkey.create({ challenge: '', rp: { id: 'localhost' } }) as any;
    const authData = isoCBOR
      .decodeFirst<any>(Buffer.from(made.response.attestationObject, 'base64url'))
      .get('authData');
    const publicKey = Buffer.from(authData)
      .subarray(55 + 16)
      .toString('base64url');
    const secret = { secretSalt: 'salt', secretHash: createHash('sha256').update('saltsecret').digest('base64url') };
    old.put(['auth-account', 'ann'], { accountId: 'ann', rootPicoId: second.id, displayName: 'Ann' });
    old.put(['auth-credential', passkey.id], { accountId: 'ann', publicKey, counter: 0, label: 'passkey' });
    old.put(['oauth-channel', hook], { channelEci: hook, rootPicoId: second.id, ...secret });
    old.put(['oauth-app', 'app_1'], {
      rootPicoId: second.id,
      name: 'App',
      redirectUris: ['https://app.invalid/'],
      ...secret,
    });
    for (const section of ['oauth-token', 'pico-identity', 'invented-later']) old.put([section, 'x'], {});
    const { engine, found } = await imported(old);

    expect(engine.engine.roots().map(({ name, ceiling }) => [name, ceiling])).toEqual([
      ['first', null],
      ['second', null],
    ]);
    expect(engine.engine.pico(confined.id)?.ceiling).toEqual(only('app'));
    expect(engine.engine.channel(confined.eci)?.eventPolicy).toEqual(only('app').eventPolicy);
    expect(engine.engine.channel(hook)?.mcpPolicy).toEqual({ allow: [], deny: [] });
    passkey.origin = engine.baseUrl;
    expect((await new Visitor(engine).signIn(passkey)).body).toMatchObject({ verified: true, rootPicoId: second.id });
    const token = (client_secret: string) =>
      postForm(engine, '/oauth/token', { grant_type: 'client_credentials', client_id: hook, client_secret });
    expect((await token('saltsecret')).status).toBe(401);
    await engine.post(`/c/${hook}/event-wait/app/ring`, {}, bearer((await token('secret')).body.access_token));
    expect(await engine.auth.clients.authenticate('app_1', { client_secret: 'secret' }, undefined)).toBe(true);
    await expect(engine.auth.clients.authenticate('app_1', { client_secret: 'other' }, undefined)).rejects.toThrow(
      /secret/,
    );
    expect(['channel_trimmed', 'credentials', 'left_behind'].map((code) => found(code).length)).toEqual([1, 1, 1]);
  });
});

describe('engine import_home', () => {
  const contentsOf = (folder: string) =>
    readdirSync(folder, { recursive: true, encoding: 'utf8' })
      .filter((name) => /^(rulesets-)?db\/./.test(name))
      .map((name) => [name, statSync(join(folder, name)).mtimeMs, readFileSync(join(folder, name), 'latin1')]);

  function family(children = 1): OldHome {
    const old = new OldHome();
    const root = old.root().install(APP);
    for (let i = 0; i < children; i++) root.child(`child ${i}`);
    return old;
  }

  test('reports in a dry run, then imports once, and never changes the old home', async () => {
    const space = new Workspace();
    const from = await family().write(tempFolder());
    writeFileSync(join(from, 'pico-engine.log'), '{"level":30,"msg":"Listening at https://picos.example"}\n');
    const before = contentsOf(from);
    const dry = await space.run('import_home', from, '--dry-run');
    expect(dry.stdout).toMatch(/^Would import .*\n2 picos, .*DIDComm.*baseUrl: "https:\/\/picos.example"/s);
    expect(existsSync(space.home)).toBe(false);

    const real = await space.run('import_home', from, '--json');
    expect(JSON.parse(real.stdout)).toMatchObject({ dryRun: false, into: space.home, imported: { picos: 2 } });
    expect(real.stderr).toContain('Wrote 2 of 2 picos');
    expect(readdirSync(space.home)).toEqual(['store']);
    expect(await space.json('import_home', from)).toMatchObject({ code: 'store_exists' });
    expect(existsSync((await space.json('import_home', from, '--force')).movedTo)).toBe(true);
    expect(contentsOf(from)).toEqual(before);
    expect(readdirSync(from).sort()).toEqual(['db', 'pico-engine.log', 'rulesets-db']);
  });

  test('is named by an engine that starts empty beside the old data, and then fills that home', async () => {
    const space = new Workspace();
    mkdirSync(space.home);
    await family().write(space.home);
    const before = contentsOf(space.home);
    const empty = space.spawn('start');
    await empty.until(/engine import_home/);
    expect(await space.json('import_home', space.home)).toMatchObject({ code: 'home_in_use' });
    await empty.end();
    expect((await space.run('import_home', space.home)).code).toBe(0);
    const full = space.spawn('start');
    await full.until(/Listening at/);
    await full.end();
    expect(full.stdout).not.toContain('import_home');
    expect(contentsOf(space.home)).toEqual(before);
  });

  test('leaves no store when it is killed, and can be run again', async () => {
    const space = new Workspace();
    const from = await family(300).write(tempFolder());
    const killed = space.spawn('import_home', from);
    await new Promise((resolve) =>
      killed.child.stderr.on('data', () => killed.stderr.includes('Wrote') && resolve(killed.end('SIGKILL'))),
    );
    // On a busy machine the signal may come after the end.
    if (!existsSync(join(space.home, 'store')))
      expect((await space.json('import_home', from)).imported.picos).toBe(301);
    const engine = await startTestEngine({ home: space.home });
    expect(engine.engine.children(engine.root.id)).toHaveLength(300);
  });

  test('refuses a damaged home and a folder that is none, and writes nothing', async () => {
    const space = new Workspace();
    const from = await family().write(tempFolder());
    expect(await space.json('import_home', join(from, 'db'))).toMatchObject({
      code: 'not_a_home',
      error: expect.stringContaining(`above it, ${from}`),
    });
    const log = join(from, 'db', readdirSync(join(from, 'db')).find((name) => name.endsWith('.log'))!);
    const bytes = readFileSync(log);
    bytes[100]! ^= 1;
    writeFileSync(log, bytes);
    expect(await space.json('import_home', from)).toMatchObject({
      code: 'home_damaged',
      error: expect.stringContaining('altered'),
    });
    expect(existsSync(space.home)).toBe(false);
  });

  test('copies a home that is in use, and says so', async () => {
    const from = await family().write(tempFolder());
    const held = new Level(join(from, 'db'));
    await held.open();
    const report = await new Workspace().json('import_home', from).finally(() => held.close());
    expect(report).toMatchObject({ imported: { picos: 2 }, notCarriedOver: [{ code: 'engine_running' }, {}] });
  });
});
