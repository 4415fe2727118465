// The subscription handshake on one engine, and on the wire with the mock as the other engine.
import assert from 'node:assert/strict';
import { assertHas, assertRefused, check, SUBSCRIPTION, unique, until } from './harness.mjs';
import { heard, recorded } from './fixtures.mjs';

const list = (pico, state, args) => pico.query(SUBSCRIPTION, state, args);
const first = (pico, state) => until(`a subscription in ${state}`, async () => (await list(pico, state))[0]);
const wellKnown = async (pico) => (await pico.query(SUBSCRIPTION, 'wellKnown_Rx')).id;

const TERMS = { name: 'Lease One', channel_type: 'Lease', Rx_role: 'tenant', Tx_role: 'landlord', custom: { rent: 5 } };

/** `a` asks `b`; returns both picos and both pending records. */
async function requested(newPico) {
  const [a, b] = [await newPico(), await newPico()];
  await a.event('wrangler:subscription', { ...TERMS, wellKnown_Tx: await wellKnown(b) });
  return { a, b, outbound: await first(a, 'outbound'), inbound: await first(b, 'inbound') };
}

async function assertNothingLeft(...picos) {
  for (const pico of picos) {
    for (const state of ['outbound', 'inbound', 'established']) assert.deepEqual(await list(pico, state), []);
    assert.deepEqual(await pico.wrangler('channels', { tags: 'lease-one,lease' }), []);
  }
}

check('subscriptions: a request is pending on both sides, with mirrored roles', async ({ newPico }) => {
  const { a, b, outbound, inbound } = await requested(newPico);
  assertHas(outbound, { Rx_role: 'tenant', Tx_role: 'landlord', wellKnown_Tx: await wellKnown(b) });
  assertHas(inbound, { Id: outbound.Id, Rx_role: 'landlord', Tx_role: 'tenant', Tx: outbound.Rx });
  assert.equal(inbound.Tx_host ?? null, null);
  assertHas(await heard(a, 'wrangler:outbound_pending_subscription_added'), {
    ...TERMS,
    Id: outbound.Id,
    Rx: outbound.Rx,
  });
  assertHas(await heard(b, 'wrangler:inbound_pending_subscription_added'), {
    ...TERMS,
    Rx_role: 'landlord',
    Tx_role: 'tenant',
    Id: outbound.Id,
    Rx: inbound.Rx,
    Tx: outbound.Rx,
  });
  assert.equal((await b.wrangler('channels', { tags: 'lease-one,lease' }))[0].id, inbound.Rx);
});

check("subscriptions: approval establishes both sides and passes on the approver's attributes", async ({ newPico }) => {
  const { a, b, outbound, inbound } = await requested(newPico);
  const { Id } = inbound;
  await b.event('wrangler:pending_subscription_approval', { Id, Tx_role: 'as the approver said' });
  const [mine, theirs] = [await first(a, 'established'), await first(b, 'established')];
  assert.deepEqual(mine, { Id, Rx_role: 'tenant', Tx_role: 'landlord', Rx: outbound.Rx, Tx: inbound.Rx });
  assert.deepEqual(theirs, inbound);
  assertHas(await heard(a, 'wrangler:subscription_added'), {
    Id,
    Tx_role: 'as the approver said',
    Tx: inbound.Rx,
    bus: mine,
  });
  assertHas(await heard(b, 'wrangler:subscription_added'), { Id, Tx_role: 'as the approver said', bus: theirs });
  assert.deepEqual([await list(a, 'outbound'), await list(b, 'inbound')], [[], []]);
  assert.deepEqual(await list(a, 'established', { key: 'Tx_role', value: 'landlord' }), [mine]);
  assert.deepEqual(await list(a, 'established', { key: 'Tx_role', value: 'tenant' }), []);

  await a.event('wrangler:send_event_on_subs', {
    Tx_role: 'landlord',
    domain: 'test',
    type: 'note',
    attrs: { paid: true },
  });
  assert.deepEqual(await heard(b, 'test:note'), { paid: true });
});

check('subscriptions: rejecting or withdrawing a request removes records and channels', async ({ newPico }) => {
  for (const [side, event] of [
    ['b', 'wrangler:inbound_rejection'],
    ['a', 'wrangler:outbound_cancellation'],
  ]) {
    const pair = await requested(newPico);
    await pair[side].event(event, { Id: pair.inbound.Id });
    assert.deepEqual((await heard(pair.a, 'wrangler:outbound_subscription_cancelled')).bus, pair.outbound);
    assert.deepEqual((await heard(pair.b, 'wrangler:inbound_subscription_cancelled')).bus, pair.inbound);
    await assertNothingLeft(pair.a, pair.b);
  }
});

check('subscriptions: cancelling, singly or all at once, tells both sides', async ({ newPico }) => {
  for (const event of ['wrangler:subscription_cancellation', 'wrangler:rulesets_need_to_cleanup']) {
    const {
      a,
      b,
      inbound: { Id },
    } = await requested(newPico);
    await b.event('wrangler:pending_subscription_approval', { Id });
    const buses = [await first(a, 'established'), await first(b, 'established')];
    await a.event(event, { Id, reason: 'moving' });
    assertHas(await heard(a, 'wrangler:subscription_removed'), { Id, reason: 'moving', bus: buses[0] });
    assertHas(await heard(b, 'wrangler:subscription_removed'), { Id, reason: 'moving', bus: buses[1] });
    await assertNothingLeft(a, b);
  }
});

check('subscriptions: an auto-accept configuration approves matching requests only', async ({ newPico }) => {
  const [a, b] = [await newPico(), await newPico()];
  const config = { configName: 'friends', entries: { Tx_role: ['^friend$'] } };
  await b.event('wrangler:autoAcceptConfigUpdate', { config });
  assert.deepEqual(await list(b, 'autoAcceptConfig'), { friends: config });
  for (const Rx_role of ['stranger', 'friend']) {
    await a.event('wrangler:subscription', { wellKnown_Tx: await wellKnown(b), Rx_role, Tx_role: 'host' });
  }
  assert.equal((await first(a, 'established')).Rx_role, 'friend');
  assert.deepEqual(
    (await list(b, 'inbound')).map((s) => s.Tx_role),
    ['stranger'],
  );
  assert.equal((await recorded(b, 'wrangler:auto_accepted_subscription_request')).length, 1);
});

check('subscriptions: the well-known channel admits requests and little else', async ({ newPico }) => {
  const pico = await newPico();
  const front = pico.via(await wellKnown(pico));
  assert.equal(await wellKnown(front), front.eci);
  await assertRefused(list(front, 'established'));
  await assertRefused(front.event('wrangler:pending_subscription_approval'));
  await front.event('wrangler:subscription', TERMS); // no wellKnown_Tx
  await heard(pico, 'wrangler:wellKnown_Tx_format_failure');
  await assertNothingLeft(pico);
});

const fromEngine = async (mock, eci, name) =>
  JSON.parse((await mock.received(`/c/${eci}/event/wrangler/${name}`)).body);
const toEngine = (pico, eci, name, attrs) => pico.post(`/c/${eci}/event/wrangler/${name}`, attrs);

check('subscriptions: wire format when asking a pico on another engine', async ({ newPico, mock, base }) => {
  const [pico, remoteFront, remoteRx] = [await newPico(), unique('front'), unique('rx')];
  await pico.event('wrangler:subscription', { ...TERMS, wellKnown_Tx: remoteFront, Tx_host: mock.url });
  const { Id, Rx } = await first(pico, 'outbound');
  assertHas(await fromEngine(mock, remoteFront, 'new_subscription_request'), {
    ...TERMS,
    Rx_role: 'landlord',
    Tx_role: 'tenant',
    Id,
    Tx: Rx,
    Tx_host: base,
    channel_name: TERMS.name,
  });
  await toEngine(pico, Rx, 'outbound_pending_subscription_approved', { Id, Tx: remoteRx });
  assertHas(await first(pico, 'established'), { Id, Rx, Tx: remoteRx, Tx_host: mock.url });
  await pico.event('wrangler:subscription_cancellation', { Id });
  assertHas(await fromEngine(mock, remoteRx, 'established_removal'), { Id, Rx: remoteRx, Tx: Rx });
});

check('subscriptions: wire format when asked by a pico on another engine', async ({ newPico, mock }) => {
  const [pico, Id, remoteRx] = [await newPico(), unique('id'), unique('rx')];
  await toEngine(pico, await wellKnown(pico), 'new_subscription_request', {
    ...TERMS,
    Id,
    Rx: remoteRx,
    Tx: remoteRx,
    Tx_host: mock.url,
    channel_name: TERMS.name,
  });
  const { Rx } = await first(pico, 'inbound');
  await pico.event('wrangler:pending_subscription_approval', { Id });
  assertHas(await fromEngine(mock, remoteRx, 'outbound_pending_subscription_approved'), { Id, Tx: Rx });
  assertHas(await first(pico, 'established'), { Id, Rx, Tx: remoteRx, Tx_host: mock.url, Rx_role: 'tenant' });
  await toEngine(pico, Rx, 'established_removal', { Id, Rx, Tx: remoteRx });
  await heard(pico, 'wrangler:subscription_removed');
  await assertNothingLeft(pico);
});
