// One pico, server or fault must not hold up the rest.
import { expect, test } from 'vitest';
import { heard, RECORDER, WRANGLER } from '../rulesets/support.ts';
import { startTestEngine } from '../support/engine.ts';
import { startMockServer } from '../support/mock-server.ts';

const engine = await startTestEngine();

const CALLER = `ruleset caller {
  meta { shares get, ask, answer }
  global {
    get = function(url) { http:get(url){"status_code"} }
    answer = function() { 42 }
    ask = function(path, gate) {
      opened = gate && get(gate);
      return path == [] => answer() | ctx:query(path.head(), meta:rid, "ask", {"path": path.tail()})
    }
  }
  rule post { select when caller post http:post(event:attrs{"url"}, autoraise = "sent") }
  rule recover { select when system error always { raise caller event "recovered" attributes event:attrs } }
}`;

test('two picos that query each other at once both answer, and so does one that queries itself', async () => {
  const [a, b] = [await engine.pico(CALLER), await engine.pico(CALLER)];
  // Holds both picos inside their functions until each has begun.
  const gate = await startMockServer(() => gate.received(2).then(() => 'open'));
  const crossed = [
    a.query('caller', 'ask', { path: [b.eci], gate: gate.url }),
    b.query('caller', 'ask', { path: [a.eci], gate: gate.url }),
  ];
  expect(await Promise.all(crossed)).toEqual([42, 42]);
  expect(await a.query('caller', 'ask', { path: [b.eci, a.eci, a.eci] })).toBe(42);
});

test("a parent lists a child that waits on a silent server, and the child's queue moves on after the timeout", async () => {
  const impatient = await startTestEngine({ limits: { outsideMs: 1_000 } });
  const silent = await startMockServer(() => undefined);
  const child = await impatient.root.child('stuck', CALLER);
  const stuck = child.query('caller', 'get', { url: silent.url }).catch((error) => error);
  await silent.received();
  const behind = child.query('caller', 'answer');
  expect(await impatient.root.query(WRANGLER, 'children')).toMatchObject([{ name: 'stuck' }]);
  expect((await stuck).message).toMatch(/limits\.outsideMs/);
  expect(await behind).toBe(42);
});

test('listing children does not wait for one that is busy', async () => {
  const [parent, silent] = [await engine.pico(), await startMockServer(() => undefined)];
  const child = await parent.child('busy', CALLER);
  let isWaiting = true;
  const busy = child.query('caller', 'get', { url: silent.url }).catch(() => (isWaiting = false));
  await silent.received();
  expect([await parent.query(WRANGLER, 'children'), isWaiting]).toMatchObject([[{ name: 'busy' }], true]);
  await silent.close();
  await busy;
});

test('an unreachable server is named with the cause, and a rule on system:error can react', async () => {
  const closed = await startMockServer();
  await closed.close();
  const pico = await engine.pico(CALLER, RECORDER);
  await expect(pico.event('caller:post', { url: closed.url })).rejects.toThrow(
    new RegExp(`${closed.port}.*refused`, 'i'),
  );
  expect(await heard(pico, 'caller:recovered')).toMatchObject([{ rule_name: 'post' }]);
});

const FAULTY = `ruleset faulty {
  meta { shares handled }
  global { handled = function() { ent:handled } }
  rule slip {
    select when faulty go
    pre { n = 5
          x = n(1) }
  }
  rule count { select when system error always { ent:handled := ent:handled.defaultsTo(0) + 1 } }
  rule slip_again { select when system error pre { n = 5  x = n(1) } }
}`;

test('a fault fails the call, runs the handler once, and does not loop when the handler faults too', async () => {
  const pico = await engine.pico(FAULTY);
  await expect(pico.event('faulty:go')).rejects.toThrow();
  await engine.idle();
  expect(await pico.query('faulty', 'handled')).toBe(1);
});

test("a fault gives the ruleset, rule and line, in KRL's terms", async () => {
  const { message, body } = await (await engine.pico(FAULTY)).event('faulty:go').catch((error) => error);
  expect(message).toMatch(/ruleset faulty, rule slip, line 7/);
  expect(JSON.stringify(body)).not.toMatch(/TypeError|\.[jt]s:\d|undefined/);
});
