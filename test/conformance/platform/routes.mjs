// The HTTP surface: routes, request merging, suffixes, special directives, errors, CORS.
import assert from 'node:assert/strict';
import { assertHas, assertRefused, check } from './harness.mjs';
import { heard, installKrl, RECORDER, recorded } from './fixtures.mjs';

const WEB = 'conformance.web';

async function webPico(newPico) {
  const pico = await newPico();
  await installKrl(
    pico,
    WEB,
    `
  meta { shares pair, cookie, page, motto, broken }
  global {
    pair = function(a, b = "fallback") { [a, b] }
    cookie = function(_headers) { _headers{"cookie"} }
    page = function() { "<p>caf\u00e9</p>" }
    motto = {"not": "a function"}
    broken = function(f) { f() }
    hidden = function() { 1 }
  }
  rule greet {
    select when web greet
    every {
      send_directive("first", {"who": event:attr("who")})
      send_directive("second")
    }
  }
  rule login {
    select when web login
    every {
      send_directive("_cookie", {"cookie": "a=1; Path=/"})
      send_directive("_cookie", {"cookie": "b=2; Path=/"})
    }
  }
  rule leave {
    select when web leave
    send_directive("_redirect", {"url": event:attr("to")})
  }`,
  );
  return pico;
}

check('routes: event-wait answers with an id and the directives in order', async ({ newPico }) => {
  const pico = await webPico(newPico);
  const { eid, directives } = await pico.event('web:greet', { who: 'Ada' });
  assert.equal(typeof eid, 'string');
  assert.deepEqual(
    directives.map((d) => [d.name, d.options]),
    [
      ['first', { who: 'Ada' }],
      ['second', {}],
    ],
  );
  assertHas(directives[0].meta, { rid: WEB, rule_name: 'greet', txnId: eid });
  assert.deepEqual((await pico.event('web:unheard')).directives, []);
});

check(
  "routes: /event answers with a bare id; /event/.../query answers with the query's result",
  async ({ newPico }) => {
    const pico = await newPico();
    assert.equal(typeof (await pico.post(`/c/${pico.eci}/event/test/note`, { n: 1 })), 'string');
    const events = await pico.post(`/c/${pico.eci}/event/test/note/query/${RECORDER}/events`, { n: 2 });
    assert.deepEqual(
      events.filter((e) => e.type === 'test:note').map((e) => e.attrs.n),
      [1, 2],
    );
  },
);

check("routes: /sky/event waits, and passes its id as __eid unless that is 'none'", async ({ newPico }) => {
  const pico = await newPico();
  assert.deepEqual((await pico.json(`/sky/event/${pico.eci}/mine/test/note`)).directives, []);
  await pico.json(`/sky/event/${pico.eci}/none/test/note`);
  assert.deepEqual(
    (await recorded(pico, 'test:note')).map((e) => e.attrs.__eid),
    ['mine', undefined],
  );
});

check('routes: the body overrides the query string; forms are read; _headers is added', async ({ newPico }) => {
  const pico = await newPico();
  await pico.post(`/c/${pico.eci}/event-wait/test/note?a=1&b=url`, { b: { deep: [1, null] }, _headers: 'forged' });
  const json = await heard(pico, 'test:note');
  assertHas(json, { a: '1', b: { deep: [1, null] } });
  assert.equal(json._headers['content-type'], 'application/json');

  const body = new URLSearchParams([
    ['text', 'a b&c'],
    ['pick', 'x'],
    ['pick', 'y'],
  ]);
  await pico.json(`/sky/event/${pico.eci}/none/test/other`, { method: 'POST', headers: { 'X-Trace': 't1' }, body });
  const form = await heard(pico, 'test:other');
  assertHas(form, { text: 'a b&c', pick: ['x', 'y'] });
  assert.equal(form._headers['x-trace'], 't1');
});

check('routes: queries bind arguments by name and honour .html and .txt, on both routes', async ({ newPico }) => {
  const pico = await webPico(newPico);
  for (const prefix of [`/c/${pico.eci}/query/${WEB}`, `/sky/cloud/${pico.eci}/${WEB}`]) {
    assert.deepEqual(await pico.json(`${prefix}/pair?extra=0&a=5`), ['5', 'fallback']);
    assert.deepEqual(await pico.post(`${prefix}/pair`, { b: true, a: 5 }), [5, true]);
    assert.equal(await pico.json(`${prefix}/cookie`, { headers: { cookie: 'k=v' } }), 'k=v');
    assert.deepEqual(await pico.json(`${prefix}/motto`), { not: 'a function' });
    for (const [suffix, type] of [
      ['html', /^text\/html/],
      ['txt', /^text\/plain/],
    ]) {
      const { headers, text } = await pico.fetch(`${prefix}/page.${suffix}`);
      assert.match(headers.get('content-type'), type);
      assert.equal(text, '<p>caf\u00e9</p>');
    }
  }
});

check('routes: _cookie and _redirect directives shape the /sky/event response', async ({ newPico, mock }) => {
  const pico = await webPico(newPico);
  const login = await pico.fetch(`/sky/event/${pico.eci}/none/web/login`);
  assert.deepEqual(login.headers.getSetCookie(), ['a=1; Path=/', 'b=2; Path=/']);
  const to = `${mock.url}/next?step=2`;
  const leave = await pico.fetch(`/sky/event/${pico.eci}/none/web/leave?to=${encodeURIComponent(to)}`);
  assert.deepEqual([leave.status, leave.headers.get('location')], [302, to]);
  assert.equal((await pico.event('web:leave', { to })).directives[0].name, '_redirect');
});

check('routes: unknown channel, ruleset or function, and a failing function, are errors', async ({ newPico }) => {
  const pico = await webPico(newPico);
  await assertRefused(pico.via('nosuchchannel').event('test:note'));
  await assertRefused(pico.post('/c/nosuchchannel/event/test/note'));
  await assertRefused(pico.via('nosuchchannel').query(WEB, 'page'));
  await assertRefused(pico.query('no.such.ruleset', 'page'));
  await assertRefused(pico.query(WEB, 'hidden'));
  await assertRefused(pico.query(WEB, 'broken', { f: 1 }));
});

check('routes: a browser on any origin may call a channel', async ({ newPico }) => {
  const pico = await newPico();
  const path = `/c/${pico.eci}/event-wait/test/note`;
  const origin = 'http://app.example';
  const preflight = await pico.fetch(path, {
    method: 'OPTIONS',
    headers: { origin, 'access-control-request-method': 'POST', 'access-control-request-headers': 'content-type' },
  });
  assert.ok([200, 204].includes(preflight.status));
  assert.match(preflight.headers.get('access-control-allow-headers'), /content-type|\*/i);
  assert.deepEqual(await recorded(pico, 'test:note'), []);
  for (const { headers } of [preflight, await pico.fetch(path, { headers: { origin } })]) {
    assert.ok(['*', origin].includes(headers.get('access-control-allow-origin')));
  }
});
