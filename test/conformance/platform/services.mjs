// PDS, scheduled events and the http module.
import assert from 'node:assert/strict';
import { assertHas, check, PERMIT_ALL, until } from './harness.mjs';
import { heard, installKrl, recorded } from './fixtures.mjs';

const PDS = 'io.picolabs.pds';

check('pds: items are added, merged and removed by namespace and key', async ({ newPico }) => {
  const pico = await newPico();
  const pds = pico.via(await pico.query(PDS, 'getChannelEci'));
  const at = { namespace: 'garden', key: 'rose' };
  await pds.event('pds:new_data_available', { ...at, value: { colour: 'red' } });
  await pds.event('pds:updated_data_available', { ...at, value: { height: 3 } });
  await pds.event('pds:new_data_available', { namespace: 'garden', key: 'fern', value: 1 });
  assert.deepEqual(await pds.query(PDS, 'items', at), { status: 'success', general: { colour: 'red', height: 3 } });
  assert.deepEqual(await pds.query(PDS, 'get_keys', { namespace: 'garden' }), ['rose', 'fern']);
  await pds.event('pds:remove_old_data', at);
  assert.deepEqual((await pds.query(PDS, 'items', { namespace: 'garden' })).general, { fern: 1 });
  for (const type of ['pds:data_added', 'pds:data_deleted']) {
    assert.deepEqual(await heard(pico, type), { namespace: 'garden', keyvalue: 'rose' });
  }
});

check("pds: the profile starts with the pico's name; settings are kept per ruleset", async ({ newPico }) => {
  const pico = await newPico(undefined, 'Profiled');
  assert.deepEqual(await pico.query(PDS, 'profile', { key: 'name' }), { status: 'success', profile: 'Profiled' });
  await pico.event('pds:updated_profile', { email: 'a@example.com' });
  await pico.event('pds:updated_profile', { description: 'second' });
  assertHas((await pico.query(PDS, 'profile')).profile, {
    name: 'Profiled',
    email: 'a@example.com',
    description: 'second',
  });
  assert.equal((await heard(pico, 'pds:profile_updated'))._status, 'success');

  await pico.event('pds:add_settings', { keyed_rid: 'my.app', name: 'App', data_key: 'units', value: 'metric' });
  assert.deepEqual((await pico.query(PDS, 'settings', { Rid: 'my.app' })).settings, {
    name: 'App',
    rid: 'my.app',
    data: { units: 'metric' },
  });
  assert.equal(await pico.query(PDS, 'get_setting_data_value', { setRID: 'my.app', setKey: 'units' }), 'metric');
  assert.deepEqual(await pico.query(PDS, 'settings_names'), [{ setRID: 'my.app', setName: 'App' }]);
});

const TIMER = 'conformance.timer';

async function timerPico(newPico) {
  const pico = await newPico();
  await installKrl(
    pico,
    TIMER,
    `
  meta { shares pending }
  global { pending = function() { schedule:list() } }
  rule once {
    select when timer once
    always { schedule test event "note" at time:add(time:now(), {"seconds": event:attr("seconds")}) attributes {"n": event:attr("n")} }
  }
  rule often { select when timer often always { schedule test event "other" repeat "* * * * * *" attributes {} } }
  rule stop { select when timer stop schedule:remove(event:attr("id")) }`,
  );
  return pico;
}

const fired = (pico) => until('the timer', async () => (await recorded(pico, 'test:note')).length);

check("schedule: `at` fires once, on the scheduling event's channel, whatever its policy", async ({ newPico }) => {
  const pico = await timerPico(newPico);
  const eventPolicy = { allow: [{ domain: 'timer', name: 'once' }], deny: [] };
  await pico.event('wrangler:new_channel_request', { tags: ['narrow'], ...PERMIT_ALL, eventPolicy });
  const narrow = pico.via((await pico.wrangler('channels', { tags: 'narrow' }))[0].id);
  await narrow.event('timer:once', { seconds: 3600, n: 1 });
  await narrow.event('timer:once', { seconds: 1, n: 2 });
  await fired(pico);
  assert.deepEqual(await recorded(pico, 'test:note'), [{ type: 'test:note', eci: narrow.eci, attrs: { n: 2 } }]);
  const [left, ...others] = await pico.query(TIMER, 'pending');
  assert.deepEqual([left.type, left.event.domain, left.event.name, others], ['at', 'test', 'note', []]);
});

check('schedule: `repeat` fires until it is removed', async ({ newPico }) => {
  const pico = await timerPico(newPico);
  const ticks = async () => (await recorded(pico, 'test:other')).length;
  await pico.event('timer:often');
  await until('two ticks', async () => (await ticks()) >= 2);
  const [job] = await pico.query(TIMER, 'pending');
  assertHas(job, { type: 'repeat', timespec: '* * * * * *' });
  await pico.event('timer:stop', { id: job.id });
  assert.deepEqual(await pico.query(TIMER, 'pending'), []);
  const atRemoval = await ticks();
  await pico.event('timer:once', { seconds: 3 });
  await fired(pico);
  assert.ok((await ticks()) <= atRemoval + 1, 'ticks went on'); // one may have been queued already
});

const CALLER = 'conformance.caller';

async function callerPico(newPico) {
  const pico = await newPico();
  await installKrl(
    pico,
    CALLER,
    `
  meta { shares fetch }
  global {
    fetch = function(url, parse) { http:get(url, qs = {"q": "a b"}, headers = {"x-key": "k"}, parseJSON = parse) }
  }
  rule bodies {
    select when call bodies
    pre { url = event:attr("url") }
    every {
      http:post(url + "/json", json = {"n": [1]}, autoraise = "saved") setting(response)
      http:put(url + "/form", form = {"to": "+1 2"}, auth = {"username": "u", "password": "p"})
      http:patch(url + "/raw", body = "plain")
      http:delete(url + "/gone")
      send_directive("status", {"code": response{"status_code"}})
    }
  }
  rule later {
    select when call later
    http:post(event:attr("url"), autosend = {"eci": meta:eci, "domain": "test", "name": "note"})
  }`,
  );
  return pico;
}

check('http: get returns the response as a map, also for a 404', async ({ newPico, mock }) => {
  const pico = await callerPico(newPico);
  const response = await pico.query(CALLER, 'fetch', { url: `${mock.url}/get` });
  assertHas(response, {
    status_code: 200,
    status_line: 'OK',
    content: '{"hello":"world"}',
    content_type: 'application/json',
  });
  assert.equal(response.headers['x-mock'], 'yes');
  const request = await mock.received('/get');
  assert.deepEqual([request.method, request.query, request.headers['x-key']], ['GET', { q: 'a b' }, 'k']);
  assertHas(await pico.query(CALLER, 'fetch', { url: `${mock.url}/missing`, parse: true }), {
    status_code: 404,
    content: { hello: 'world' },
  });
});

check('http: json, form and raw bodies, basic auth, autoraise and autosend', async ({ newPico, mock }) => {
  const pico = await callerPico(newPico);
  assert.deepEqual((await pico.event('call:bodies', { url: mock.url })).directives[0].options, { code: 200 });
  const [json, form, raw, gone] = await Promise.all(['/json', '/form', '/raw', '/gone'].map(mock.received));
  assert.deepEqual(
    [json, form, raw, gone].map((r) => r.method),
    ['POST', 'PUT', 'PATCH', 'DELETE'],
  );
  assert.deepEqual(
    [JSON.parse(json.body), new URLSearchParams(form.body).get('to'), raw.body],
    [{ n: [1] }, '+1 2', 'plain'],
  );
  assert.match(json.headers['content-type'], /^application\/json/);
  assert.match(form.headers['content-type'], /^application\/x-www-form-urlencoded/);
  assert.equal(form.headers.authorization, `Basic ${btoa('u:p')}`);
  assertHas(await heard(pico, 'http:post'), { label: 'saved', status_code: 200 });

  await pico.event('call:later', { url: `${mock.url}/later` });
  assertHas(await heard(pico, 'test:note'), { status_code: 200, content: '{"hello":"world"}' });
});
