import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { pathToFileURL } from 'node:url';
import { describe, expect, test } from 'vitest';
import { tempFolder } from '../support/cleanup.ts';
import { startTestEngine, TestPico } from '../support/engine.ts';
import { heard, RECORDER, SUBSCRIPTION, WRANGLER, wellKnown } from './support.ts';

const UI = 'io.picolabs.pico-engine-ui';
const PDS = 'io.picolabs.pds';
const folder = tempFolder();
const engine = await startTestEngine({ rulesetRoots: [folder] });

const LAMP = `ruleset lamp {
  meta { use module ${WRANGLER} alias wrangler  shares isOn, watts }
  global {
    /** Whether it is lit. */
    isOn = function() { ent:on == true }
    /** What it draws. */
    watts = function() { 9 }
  }
  /** Light it. */
  rule light { select when lamp on always { ent:on := true } }
  /** Put it out. */
  rule douse { select when lamp off always { ent:on := false } }
  rule describe {
    select when discovery capabilities
    send_directive("discovery capability", {
      "bindings": wrangler:filterBindingsForCaller(wrangler:schemaBindings(meta:rid), event:attrs{"eci"}, meta:rid)
    })
  }
}`;

const NARROW = {
  eventPolicy: { allow: [{ domain: 'lamp', name: 'on' }], deny: [] },
  queryPolicy: { allow: [{ rid: 'lamp', name: 'isOn' }], deny: [] },
};

function saved(name: string, source: string): string {
  writeFileSync(join(folder, name), source);
  return pathToFileURL(join(folder, name)).href;
}

const names = (list: { name: string }[]) => list.map(({ name }) => name);

test('the bundled rulesets draw no warning, and advertise a short list with an example for each', () => {
  const rulesets = engine.engine.bundled().filter(({ rid }) => [WRANGLER, SUBSCRIPTION, PDS, UI].includes(rid));
  expect(rulesets.flatMap(({ warnings }) => warnings)).toEqual([]);
  const documented = rulesets.flatMap(({ schema }) => [...schema!.operations, ...schema!.queries]);
  const advertised = documented.filter(({ internal }) => !internal);
  expect(advertised.filter(({ description, examples }) => !description || !examples?.length)).toEqual([]);
  expect(advertised.length).toBeLessThan(30);
  const { events } = engine.engine.picoSchema(engine.root.id);
  expect(
    names(events).filter((name) => /_(?:created|added|removal|approved|cleanup)$|^new_subscription/.test(name)),
  ).toEqual([]);
});

describe('discovery', () => {
  test('answers with what the named channel permits', async () => {
    const pico = await engine.pico(LAMP);
    const discovery = new TestPico(engine, pico.id, (await pico.query(WRANGLER, 'discoveryChannel')).id);
    const offered = async (eci?: string) => {
      const { bindings } = (await discovery.event('discovery:capabilities', { eci })).directives[0].options;
      return names([...bindings.events, ...bindings.queries]);
    };
    expect(await offered()).toEqual(['on', 'off', 'isOn', 'watts']);
    expect(await offered((await pico.channel(NARROW)).eci)).toEqual(['on', 'isOn']);
    expect(await offered('unknown')).toEqual([]);
    expect(await offered(engine.root.eci)).toEqual([]);
    await expect(discovery.query('lamp', 'isOn')).rejects.toMatchObject({ status: 403 });
  });

  test('filters hand-written bindings and their notifications', async () => {
    const pico = await engine.pico();
    const notifications = {
      title: 'Lamp',
      trigger: { domain: 'lamp', name: 'on' },
      forward: { domain: 'lamp', name: 'off' },
    };
    const args = {
      bindings: { events: [notifications.forward], notifications },
      caller_eci: (await pico.channel(NARROW)).eci,
      rid: 'lamp',
    };
    expect(await pico.query(WRANGLER, 'filterBindingsForCaller', args)).toEqual({
      version: 1,
      queries: [],
      events: [],
      notifications: { title: 'Lamp', trigger: notifications.trigger },
    });
  });
});

test('the schema queries describe the pico, a ruleset and a channel', async () => {
  const pico = await engine.pico(LAMP);
  expect(names((await pico.query(WRANGLER, 'picoSchema')).queries)).toContain('watts');
  expect((await pico.query(WRANGLER, 'rulesetSchema', { rid: 'lamp' })).rid).toBe('lamp');
  expect(Object.keys(await pico.query(WRANGLER, 'rulesetSchema'))).toContain('lamp');
  expect(
    names((await pico.query(WRANGLER, 'channelSchema', { eci: (await pico.channel(NARROW)).eci })).events),
  ).toEqual(['on']);
  expect(await pico.query(WRANGLER, 'rulesetWarnings', { rid: 'lamp' })).toEqual([]);
  expect(await pico.query(WRANGLER, 'schemaBindings', { rid: 'absent' })).toEqual({
    version: 1,
    queries: [],
    events: [],
  });
});

test('schema_updated follows an install, a flush and an uninstall that change the schema', async () => {
  const pico = await engine.pico(RECORDER);
  const url = saved('lamp.krl', LAMP);
  await pico.event('wrangler:install_ruleset_request', { url });
  await pico.event('wrangler:install_ruleset_request', { url });
  saved('lamp.krl', LAMP.replace('Light it.', 'Switch it on.'));
  await pico.event('engine_ui:flush', { url });
  await engine.idle();
  await pico.event('wrangler:uninstall_ruleset_request', { rid: 'lamp' });
  expect((await heard(pico, 'wrangler:schema_updated')).map(({ action, rid }) => `${action} ${rid}`)).toEqual([
    'install lamp',
    'flush lamp',
    'uninstall lamp',
  ]);
  expect(await heard(pico, 'engine_ui:flush_succeeded')).toEqual([{ url }]);
});

test('a failed install or flush raises its failure event in place of the success', async () => {
  const pico = await engine.pico(RECORDER);
  const url = saved('fragile.krl', 'ruleset fragile {}');
  await pico.event('wrangler:install_ruleset_request', { url });
  saved('fragile.krl', 'ruleset fragile {\n  rule }');
  for (const type of ['wrangler:install_ruleset_request', 'engine_ui:flush', 'wrangler:rulesets_need_flushing'])
    await expect(pico.event(type, { url })).rejects.toMatchObject({ body: { errors: [{ line: 2 }] } });
  expect(await heard(pico, 'wrangler:ruleset_install_failed')).toMatchObject([{ url, errors: [{ line: 2 }] }]);
  expect(await heard(pico, 'wrangler:ruleset_flush_failed')).toHaveLength(2);
  expect([await heard(pico, 'engine_ui:flush_succeeded'), await heard(pico, 'wrangler:rulesets_flushed')]).toEqual([
    [],
    [],
  ]);
});

test('a sibling of a ruleset that has no folder is refused without a fetch', async () => {
  const request = engine.root.event('wrangler:install_ruleset_request', { absoluteURL: 'inline:lamp', rid: 'dimmer' });
  await expect(request).rejects.toMatchObject({ code: 'bad_url' });
});

test('channel_update_request changes only what it is given', async () => {
  const pico = await engine.pico(RECORDER, LAMP);
  const narrow = await pico.channel({ tags: ['old'], ...NARROW });
  await pico.event('wrangler:channel_update_request', { eci: narrow.eci, eventPolicy: { allow: [], deny: [] } });
  expect(await heard(pico, 'wrangler:channel_updated')).toMatchObject([
    { channel: { id: narrow.eci, tags: ['old'], queryPolicy: NARROW.queryPolicy } },
  ]);
  await expect(narrow.event('lamp:on')).rejects.toMatchObject({ status: 403 });
});

test('channels are found by their tags as they were written', async () => {
  const pico = await engine.pico();
  const { eci } = await pico.channel({ tags: ['sqtg/TAG 1', 'b'] });
  expect(await pico.query(WRANGLER, 'channels', { tags: 'B, sqtg/TAG 1' })).toMatchObject([{ id: eci }]);
});

test('a child under a narrower ceiling may have itself deleted, but not its sibling', async () => {
  const parent = await engine.pico(RECORDER);
  await parent.event('wrangler:new_child_request', { name: 'free' });
  await parent.event('wrangler:new_child_request', { name: 'confined', policyCeiling: NARROW });
  const [sibling, { uiEci }] = await heard(parent, 'wrangler:new_child_created');
  const confined = await TestPico.open(engine, engine.engine.channel(uiEci)!.picoId, NARROW);
  await confined.install(`ruleset pushy { rule ask {
    select when lamp on
    event:send({"eci": ctx:parent, "domain": "wrangler", "name": "child_deletion_request", "attrs": {"eci": event:attrs{"eci"} || ctx:identity{"eci"}}})
  } }`);
  await confined.event('lamp:on', { eci: sibling.eci });
  expect(names(await parent.query(WRANGLER, 'children'))).toEqual(['free', 'confined']);
  await confined.event('lamp:on');
  expect(names(await parent.query(WRANGLER, 'children'))).toEqual(['free']);
});

test('picoQuery does not lend a UI channel to its caller', async () => {
  const pico = await engine.pico();
  await expect(
    pico.query(WRANGLER, 'picoQuery', { eci: engine.root.uiEci, mod: UI, func: 'pico' }),
  ).rejects.toMatchObject({ message: expect.stringMatching(/UI channel/) });
});

test.each([['myDid'], ['establishRelationship'], ['picoQuery', { eci: 'did:peer:1', mod: 'm', func: 'f' }]])(
  '%s says that DIDs are not supported',
  async (name, args?) => {
    await expect(engine.root.query(WRANGLER, name, args)).rejects.toThrow(/DIDs.*not supported/);
  },
);

describe('the UI ruleset', () => {
  test('makes, links, restyles and deletes children', async () => {
    const pico = await engine.pico();
    const box = async (eci: string) => (await engine.op('query', { eci, rid: UI, name: 'box' })).result;
    await pico.event('engine_ui:new', { name: 'Shed', backgroundColor: '#112233' });
    const [eci] = (await box(pico.uiEci)).children;
    await engine.post(
      `/c/${eci}/event-wait/engine_ui/box`,
      { x: '12', y: 'far', width: 0, backgroundColor: 'red' },
      engine.ownerHeaders,
    );
    expect(await box(eci)).toEqual({
      eci,
      parent: pico.uiEci,
      children: [],
      name: 'Shed',
      backgroundColor: '#112233',
      x: 12,
      y: 100,
      width: 100,
      height: 100,
    });
    await pico.event('engine_ui:del', { eci });
    expect((await pico.query(UI, 'pico')).children).toEqual([]);
  });

  test('keeps the newest fifty requests of each ruleset', async () => {
    const pico = await engine.pico();
    for (let id = 1; id <= 52; id++)
      await pico.post('engine_ui:testing_history_record', { rid: 'lamp', entry: { id } });
    await pico.event('engine_ui:testing_history_record', { rid: 'other', entry: { id: 0 } });
    const history = await pico.query(UI, 'testingHistory', { rid: 'lamp' });
    expect([history.length, history[0], history.at(-1)]).toEqual([50, { id: 52 }, { id: 3 }]);
    await pico.event('engine_ui:testing_history_clear', { rid: 'lamp' });
    expect(await pico.query(UI, 'testingHistory')).toEqual({ other: [{ id: 0 }] });
  });

  test('replaces and deletes saved requests by id', async () => {
    const pico = await engine.pico();
    for (const entry of [{ id: 'a', n: 1 }, { id: 'b' }, { id: 'a', n: 2 }])
      await pico.event('engine_ui:testing_saved_upsert', { rid: 'lamp', entry });
    await pico.event('engine_ui:testing_saved_delete', { rid: 'lamp', id: 'b' });
    expect(await pico.query(UI, 'testingSaved')).toEqual({ lamp: [{ id: 'a', n: 2 }] });
  });
});

describe('the personal data store', () => {
  test('keeps a number-like key as a key, and takes a map as JSON text', async () => {
    const pico = await engine.pico();
    await pico.event('pds:new_data_available', { namespace: 'years', key: '2024', value: 1 });
    await pico.event('pds:map_item', { namespace: 'form', mapvalues: '{"a": 1}' });
    expect((await pico.query(PDS, 'items')).general).toEqual({ years: { 2024: 1 }, form: { a: 1 } });
    await pico.event('pds:remove_namespace', { namespace: 'years' });
    expect((await pico.query(PDS, 'items')).general).toEqual({ form: { a: 1 } });
  });

  test('keeps request headers out of the profile', async () => {
    const pico = await engine.pico(RECORDER);
    await pico.event('pds:updated_profile');
    await pico.event('pds:updated_profile', { phone: '1' });
    expect((await heard(pico, 'pds:profile_updated')).map(({ _status }) => _status)).toEqual(['failure', 'success']);
    expect((await pico.query(PDS, 'profile')).profile).not.toHaveProperty('_headers');
  });

  test('config_value asks for a rid only when a setting is ambiguous', async () => {
    const pico = await engine.pico();
    const add = (keyed_rid: string, value: string) =>
      pico.event('pds:add_settings', { keyed_rid, data_key: 'units', value });
    await add('one', 'metric');
    expect(await pico.query(PDS, 'config_value', { setKey: 'units' })).toBe('metric');
    await add('two', 'imperial');
    await expect(pico.query(PDS, 'config_value', { setKey: 'units' })).rejects.toMatchObject({
      code: 'ambiguous_setting',
    });
    expect(await pico.query(PDS, 'get_config_value', { setKey: 'units', rid: 'two' })).toBe('imperial');
  });
});

test('the rulesets on the platform page work together', async () => {
  const page = readFileSync(new URL('../../docs/platform.md', import.meta.url), 'utf8');
  const [hubUrl, , lampUrl] = [...page.matchAll(/```krl\n(ruleset (\S+)[^`]*)```/g)].map(([, source, rid]) =>
    saved(`${rid}.krl`, source!),
  );
  const hub = await engine.pico(RECORDER);
  for (const url of [hubUrl, lampUrl]) await hub.event('wrangler:install_ruleset_request', { url });
  await hub.event('hub:add_sensor', { name: 'Freezer' });
  await engine.idle();
  const sensor = await TestPico.open(engine, engine.engine.children(hub.id)[0]!.id);
  await hub.event('wrangler:subscription', {
    wellKnown_Tx: await wellKnown(sensor),
    Rx_role: 'hub',
    Tx_role: 'sensor',
  });
  await sensor.event('sensor:reading', { celsius: -18 });
  expect(await heard(hub, 'hub:reading')).toEqual([{ celsius: -18 }]);
  expect(names((await hub.event('discovery:capabilities')).directives[0].options.bindings.events)).toEqual(['on']);
});

test('every shared function of a bundled ruleset has a reference entry, and the internal ones are no tools', () => {
  for (const { source, schema } of engine.engine.bundled()) {
    const shared = /shares ([\w\s,]+?)\s*(provides|\})/.exec(source)?.[1]!.split(/,\s*/) ?? [];
    expect(names(schema?.queries ?? [])).toEqual(shared);
  }
  const { events, queries } = engine.engine.picoSchema(engine.root.id);
  expect([...names(events), ...names(queries)]).not.toEqual(expect.arrayContaining(['send_event_on_subs']));
  expect(names(queries)).not.toContain('picoQuery');
});
