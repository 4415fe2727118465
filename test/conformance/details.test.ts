// Small behaviours that existing rulesets rest on. Expected results are pico-engine 1.4's, but for keys that hold null.
import { beforeAll, describe, expect, test } from 'vitest';
import { FakeClock, startTestEngine, type TestEngine } from '../support/engine.ts';
import { startMockServer } from '../support/mock-server.ts';

let engine: TestEngine;

beforeAll(async () => {
  engine = await startTestEngine({ clock: new FakeClock() });
});

/** A pico whose ruleset `t` shares `seen()`, which is `ent:seen`, and `or_default(x)`. */
const picoWith = (rules: string, globals = '') =>
  engine.pico(`ruleset t {
    meta { shares seen, or_default }
    global { seen = function() { ent:seen } or_default = function(x = "default") { x } ${globals} }
    ${rules}
  }`);

async function seenAfter(rules: string) {
  const pico = await picoWith(rules);
  await pico.event('e:a');
  await engine.idle();
  return pico.query('t', 'seen');
}

describe('the two nulls', () => {
  const attrs = '{"omitted": event:attr("missing"), "found": {}{"missing"}}';
  const listener = `
    rule pass_on { select when e b always { raise e event "c" attributes event:attrs } }
    rule listen {
      select when e c omitted re#^(.*)$# found re#^(.*)$# setting(omitted, found)
      always {
        ent:seen := [omitted, found, or_default(event:attr("omitted")), or_default(event:attr("found")), event:attrs.keys()]
      }
    }`;

  test.each([
    `always { raise e event "b" attributes ${attrs} }`,
    `event:send({"eci": meta:eci, "domain": "e", "name": "b", "attrs": ${attrs}})`,
    `ctx:event(meta:eci, "e", "b", ${attrs})`,
  ])('stay apart through `%s`', async (sending) => {
    const seen = await seenAfter(`rule r { select when e a ${sending} } ${listener}`);
    expect(seen).toEqual(['', 'null', 'default', null, ['omitted', 'found']]);
  });

  test('stay apart in the arguments of a query to another pico', async () => {
    const { eci } = await picoWith('');
    const ask = (value: string) => `ctx:query("${eci}", "t", "or_default", {"x": ${value}})`;
    const rule = `rule r { select when e a always { ent:seen := [${ask('null')}, ${ask('{}{"x"}')}] } }`;
    expect(await seenAfter(rule)).toEqual(['default', null]);
  });

  test('what is null for want of an event triggers no default', async () => {
    const pico = await engine.pico(`ruleset t { meta { shares all } global {
      early = [meta:eci, meta:txnId]
      all = function() {
        early.append([event:attr("x"), event:attrs, event:name, event:eci, event:time, meta:ruleName]).map(function(x = 1) { x })
      }
    } }`);
    expect(await pico.query('t', 'all')).toEqual(Array(8).fill(null));
  });

  test("`noop`'s result triggers no default, and an unmatched group in `push` does", async () => {
    const seen = await seenAfter(`rule r {
      select when count 1 (e a x re#(y)?#) push(groups)
      noop() setting(result)
      always { ent:seen := [or_default(result), or_default(groups.head())] }
    }`);
    expect(seen).toEqual([null, 'default']);
  });
});

describe('event:send', () => {
  const sending = (options: string) => `
    rule r { select when e a event:send(${options}) always { ent:seen := "sent" } }
    rule s { select when e b always { ent:seen := "delivered" } }`;

  test.each([
    ['{"eci": meta:eci, "domain": "e"}', 'sent'],
    ['{"eci": meta:eci, "name": "b"}', 'sent'],
    ['{"eci": "", "domain": "e", "name": "b"}', 'sent'],
    ['{"eci": meta:eci, "domain": "e", "name": "b", "attrs": "text"}', 'sent'],
    ['{"eci": <<#{meta:eci} >>, "domain": " e", "name": "b "}', 'delivered'],
    ['{"eci": "", "sub": {"Tx": meta:eci}, "domain": "e", "name": "b"}', 'delivered'],
  ])('of %s does not fail the rule', async (options, expected) => {
    expect(await seenAfter(sending(options))).toBe(expected);
  });

  test('fails without an ECI', () =>
    expect(seenAfter(sending('{"domain": "e", "name": "b"}'))).rejects.toThrow('eci must be a String'));
});

describe('schedule', () => {
  test('sets a name that outlives `fired`, and is null where it did not run', async () => {
    const seen = await seenAfter(`rule r {
      select when e a foreach [true, false] setting(wanted)
      if wanted then noop()
      fired { schedule e event "b" at "2999/01/02" setting(job) }
      finally { ent:seen{wanted} := job{"type"} }
    }`);
    expect(seen).toEqual({ true: 'at', false: null });
  });

  test.each([
    [' */300 * * * * * ', 2],
    ['0/30 * * * * *', 4],
  ])('takes the cron text "%s"', async (timespec, inTwoMinutes) => {
    const pico = await picoWith(`
      rule r { select when e a always { schedule e event "b" repeat "${timespec}" } }
      rule s { select when e b always { ent:seen := ent:seen.defaultsTo(0) + 1 } }
      rule stop { select when e stop schedule:clear() }`);
    await pico.event('e:a');
    await engine.advance(120_000);
    expect(await pico.query('t', 'seen')).toBe(inTwoMinutes);
    await pico.event('e:stop');
  });
});

describe('http', () => {
  test('builds its request', async () => {
    const server = await startMockServer(() => 'ok');
    await seenAfter(`rule r { select when e a every {
      http:post("${server.url}", body = "x", qs = {"a": null, "b": {}{"b"}}, headers = {"x-list": [1, 2]}, auth = {"bearer": "t"})
      http:post("${server.url}", form = {"a": event:attr("missing"), "b": 1})
    } }`);
    const [first, second] = server.requests;
    expect(first).toMatchObject({
      url: '/?b=',
      headers: { 'content-type': 'text/plain;charset=UTF-8', 'x-list': '1,2' },
    });
    expect(first!.headers).not.toHaveProperty('authorization');
    expect(second!.body).toBe('b=1');
  });

  test('gives headers and the label as text, and a redirect in full', async () => {
    const server = await startMockServer((_request, response) =>
      response.writeHead(302, { location: '/next', 'set-cookie': ['a=1', 'b=2'] }).end(),
    );
    const seen = await seenAfter(`
      rule r { select when e a http:get("${server.url}", dontFollowRedirect = true, autoraise = 5) }
      rule s { select when http get always { ent:seen := event:attrs } }`);
    expect(seen).toMatchObject({ label: '5', headers: { location: `${server.url}/next`, 'set-cookie': 'a=1, b=2' } });
  });
});

test('`__testing` lists only the attributes read in its three forms', async () => {
  const pico = await picoWith(`rule r { select when e a pre {
    x = [event:attrs{"a"}, event:attr("b"), event:attrs.get("c"), event:attrs["d"], event:attrs{["e", "f"]}, event:attrs >< "g"]
  } }`);
  expect((await pico.query('t', '__testing')).events).toEqual([{ domain: 'e', name: 'a', attrs: ['a', 'b', 'c'] }]);
});

test("`ctx:logs` gives lines, oldest first, and the UI ruleset's `logs` episodes", async () => {
  const pico = await picoWith(`
    rule r { select when e a always { log info "hello" } }
    rule s { select when e b always { ent:seen := ctx:logs() } }`);
  const { eid } = await pico.event('e:a', { k: 1 });
  await pico.event('e:b');
  const event = { eci: pico.eci, domain: 'e', name: 'a', data: { attrs: { k: 1 } } };
  expect((await pico.query('t', 'seen')).slice(-5)).toMatchObject([
    { txnId: eid, level: 'debug', msg: 'txnQueued', txn: { kind: 'event', event } },
    { msg: 'rule selected', rid: 't', rule_name: 'r' },
    { msg: 'fired' },
    { level: 'info', msg: 'hello' },
    { txnId: eid, msg: 'txnDone' },
  ]);
  const [, episode] = await pico.query('io.picolabs.pico-engine-ui', 'logs');
  expect(episode).toMatchObject({ txnId: eid, header: `EVENT ${pico.eci} e:a {"k":1}` });
});

test.each([
  ['', {}],
  ['{"a": 1}', { a: 1 }],
])('an install takes the config %j, as a form sends it', async (config, expected) => {
  const url = (await startMockServer()).serve('/c.krl', 'ruleset c {}');
  const pico = await engine.pico();
  await pico.event('wrangler:install_ruleset_request', { url, config });
  expect(await pico.query('io.picolabs.wrangler', 'rulesetConfig', { rid: 'c' })).toEqual(expected);
});
