// event:send, picoQuery, and the ordering that applications rely on.
import assert from 'node:assert/strict';
import { assertHas, assertRefused, check, PERMIT_ALL, until, WRANGLER } from './harness.mjs';
import { heard, installKrl, note, recorded } from './fixtures.mjs';

const SLOW = 'conformance.slow';

/** Installs a ruleset whose test:stall event keeps the pico busy for a while. */
const makeSlow = (pico, mock) =>
  installKrl(
    pico,
    SLOW,
    `
  meta { shares done }
  global { done = function() { ent:done.defaultsTo(false) } }
  rule stall {
    select when test stall
    http:get("${mock.url}/slow")
    fired { ent:done := true }
  }`,
  );

const stall = (eci) => ({ eci, domain: 'test', type: 'stall' });

check('send: event:send takes type or name, a subscription, or a host', async ({ newPico, mock }) => {
  const [from, to] = [await newPico(), await newPico()];
  await from.forward([
    note(to.eci, { by: 'type' }),
    { eci: to.eci, domain: 'test', name: 'note', attrs: { by: 'name' } },
    { sub: { Tx: to.eci }, domain: 'test', type: 'note', attrs: { by: 'sub' } },
  ]);
  for (const by of ['type', 'name', 'sub']) assert.deepEqual(await heard(to, 'test:note', (a) => a.by === by), { by });

  await from.forward([note('faraway', { list: [1, 2] })], mock.url);
  const request = await mock.received('/c/faraway/event/test/note');
  assert.deepEqual([request.method, JSON.parse(request.body)], ['POST', { list: [1, 2] }]);
  assert.match(request.headers['content-type'], /^application\/json/);
});

check('send: an unknown or forbidden channel does not fail the sender; a missing one does', async ({ newPico }) => {
  const [from, to] = [await newPico(), await newPico()];
  await from.forward([note('nosuchchannel'), note(to.familyEci, { n: 1 }), note(to.eci, { n: 2 })]);
  await heard(to, 'test:note', (a) => a.n === 2);
  assert.equal((await recorded(to, 'test:note')).length, 1);
  await assertRefused(from.forward([note(null)]));
});

check('query: picoQuery returns the bare result, locally and from another host', async ({ newPico, mock }) => {
  const [from, to] = [await newPico(), await newPico(undefined, 'Asked')];
  assert.equal(await from.ask(to.eci, WRANGLER, 'name'), 'Asked');
  assert.equal((await from.ask(to.eci, WRANGLER, 'channels', { tags: 'conformance' }))[0].id, to.eci);
  await assertRefused(from.ask(to.eci, 'no.such.ruleset', 'name'));

  assert.deepEqual(await from.ask('faraway', 'some.rid', 'fn', { x: 1 }, mock.url), { hello: 'world' });
  assertHas(await mock.received('/sky/cloud/faraway/some.rid/fn'), { method: 'GET', query: { x: '1' } });
  assert.equal(await from.wrangler('skyQuery', { eci: to.eci, mod: WRANGLER, func: 'name', params: {} }), 'Asked');
});

check("query: picoQuery on the caller's own channel returns a 400 map and does not throw", async ({ newPico }) => {
  const pico = await newPico();
  assert.equal((await pico.ask(pico.familyEci, 'no.such.ruleset', 'anything')).status_code, 400);
});

check('order: rulesets run in install order, raised events last, and `last` stops one ruleset', async ({ newPico }) => {
  const pico = await newPico();
  await installKrl(
    pico,
    'conformance.order.z',
    `
  rule one { select when order go send_directive("z1") fired { raise order event "x"; raise order event "y" } }
  rule two { select when order go send_directive("z2") fired { last } }
  rule never { select when order go send_directive("z3") }
  rule x { select when order x send_directive("zx") fired { raise order event "deep" } }
  rule deep { select when order deep send_directive("zdeep") }`,
  );
  await installKrl(
    pico,
    'conformance.order.a',
    `
  rule y { select when order y send_directive("ay") }
  rule x { select when order x send_directive("ax") }
  rule one { select when order go send_directive("a1") }`,
  );
  const { directives } = await pico.event('order:go');
  assert.deepEqual(
    directives.map((d) => d.name),
    ['z1', 'z2', 'a1', 'zx', 'ax', 'ay', 'zdeep'],
  );
});

check('order: a failing rule ends the event; what earlier rules wrote and sent stands', async ({ newPico }) => {
  const [pico, witness] = [await newPico(), await newPico()];
  await installKrl(
    pico,
    'conformance.failing',
    `
  meta { shares state }
  global { state = function() { [ent:before, ent:after] } }
  rule early {
    select when test fail
    event:send({"eci": event:attr("witness"), "domain": "test", "type": "note"})
    fired { ent:before := "kept"; raise test event "other" }
  }
  rule failing { select when test fail pre { f = event:attr("witness"); x = f() } }
  rule late { select when test fail always { ent:after := "ran" } }`,
  );
  await assertRefused(pico.event('test:fail', { witness: witness.eci }));
  assert.deepEqual(await pico.query('conformance.failing', 'state'), ['kept', null]);
  assert.deepEqual(await recorded(pico, 'test:other'), []);
  await heard(witness, 'test:note');
});

check('order: events from one sender arrive in order; concurrent events lose no writes', async ({ newPico }) => {
  const [from, to] = [await newPico(), await newPico()];
  const numbers = Array.from({ length: 25 }, (_, n) => n);
  await Promise.all([
    from.forward(numbers.map((n) => note(to.eci, { n }))),
    ...numbers.map((n) => to.event('test:other', { n })),
  ]);
  await heard(to, 'test:note', (a) => a.n === 24);
  assert.deepEqual(
    (await recorded(to, 'test:note')).map((e) => e.attrs.n),
    numbers,
  );
  assert.equal((await recorded(to, 'test:other')).length, 25);
});

check('order: an accepted event still runs after an earlier one deleted its channel', async ({ newPico, mock }) => {
  const [from, to] = [await newPico(), await newPico()];
  await makeSlow(to, mock);
  await to.event('wrangler:new_channel_request', { tags: ['doomed'], ...PERMIT_ALL });
  const [{ id: eci }] = await to.wrangler('channels', { tags: 'doomed' });
  await from.forward([
    stall(eci),
    { eci, domain: 'wrangler', type: 'channel_deletion_request', attrs: { eci } },
    note(eci),
  ]);
  await heard(to, 'test:note');
  assert.deepEqual(await to.wrangler('channels', { tags: 'doomed' }), []);
});

// Manifold's bootstrap sends an install request, then reads the result once from a timer.
check('order: picoQuery sees the effects of what the caller sent in an earlier event', async ({ newPico, mock }) => {
  const [from, to] = [await newPico(), await newPico()];
  await makeSlow(to, mock);
  await from.forward([stall(to.eci)]);
  assert.equal(await from.ask(to.eci, SLOW, 'done'), true);
});

// Manifold deletes a thing in this shape, and counts on the thing's clean-up rules running.
check('order: a child handles a last event sent by the very event that deletes it', async ({ newPico }) => {
  const [parent, witness] = [await newPico(), await newPico()];
  const child = await parent.child();
  await installKrl(
    parent,
    'conformance.farewell',
    `
  meta { use module ${WRANGLER} alias wrangler }
  rule warn { select when test farewell event:send(event:attr("message")) }
  rule remove {
    select when test farewell
    if wrangler:children().any(function(c) { c{"eci"} == event:attr("eci") }) then noop()
    fired { raise wrangler event "child_deletion_request" attributes {"eci": event:attr("eci")} }
  }`,
  );
  const message = { eci: child.eci, domain: 'relay', type: 'forward', attrs: { messages: [note(witness.eci)] } };
  await parent.event('test:farewell', { eci: child.familyEci, message });
  await heard(witness, 'test:note');
  await until('the child to go', async () => (await parent.wrangler('children')).length === 0);
});
