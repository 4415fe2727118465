import { describe, expect, test } from 'vitest';
import { startTestEngine, TestPico } from '../support/engine.ts';
import { startMockServer } from '../support/mock-server.ts';
import { heard, RECORDER, records, SUBSCRIPTION, subscribe, WRANGLER, wellKnown } from './support.ts';

const engine = await startTestEngine();
const pair = () => Promise.all([engine.pico(RECORDER), engine.pico(RECORDER)]);
/** The pico as a stranger meets it. */
const front = async (pico: TestPico) => new TestPico(engine, pico.id, await wellKnown(pico));
const channelCount = async (pico: TestPico) => (await pico.query(WRANGLER, 'channels')).length;
const patiently = { timeout: 30_000 };

describe('relationship events', () => {
  test('ask, approve, send and cancel', async () => {
    const [a, b] = await pair();
    await a.event('wrangler:relationship', { wellKnown_Tx: await wellKnown(b), Rx_role: 'hub', Tx_role: 'sensor' });
    const [{ Id }] = await records(b, 'inbound');
    await b.event('wrangler:pending_relationship_approval', { Id });
    await a.event('wrangler:send_event_on_relationships', {
      Tx_role: 'sensor',
      domain: 'hub',
      type: 'hello',
      attrs: { n: 1 },
    });
    expect(await heard(b, 'hub:hello')).toEqual([{ n: 1 }]);
    await b.event('wrangler:relationship_cancellation', { Id });
    expect([await records(a, 'established'), await records(b, 'established')]).toEqual([[], []]);
  });

  test.each([
    [0, 'outbound_relationship_cancellation'],
    [1, 'inbound_relationship_rejection'],
  ])('side %i ends a request with %s', async (side, name) => {
    const picos = await pair();
    await picos[0].event('wrangler:relationship', { wellKnown_Tx: await wellKnown(picos[1]), Id: 'mine' });
    await picos[side]!.event(`wrangler:${name}`, { Id: 'mine' });
    expect([await records(picos[0], 'outbound'), await records(picos[1], 'inbound')]).toEqual([[], []]);
  });
});

describe('a stranger who tells a pico to subscribe', () => {
  async function told() {
    const [pico, peer] = [await engine.pico(RECORDER), await startMockServer(() => '')];
    const channels = await channelCount(pico);
    await (await front(pico)).event('wrangler:subscription', {
      wellKnown_Tx: 'theirs',
      Tx_host: peer.url,
      Rx_role: 'donor',
      note: 7,
    });
    const [request] = await records(pico, 'held');
    return {
      pico,
      peer,
      channels,
      request,
      owner: (name: string) =>
        engine.op('raise_event', { eci: pico.uiEci, domain: 'wrangler', name, attrs: { Id: request.Id } }),
    };
  }

  test('gets nothing until the owner approves', async () => {
    const { pico, peer, channels, request, owner } = await told();
    expect(request).toMatchObject({ wellKnown_Tx: 'theirs', Tx_host: peer.url, Rx_role: 'donor' });
    expect(await heard(pico, 'wrangler:subscription_held')).toEqual([request]);
    expect([await records(pico, 'outbound'), await channelCount(pico), peer.requests]).toEqual([[], channels, []]);
    await expect((await front(pico)).event('wrangler:held_subscription_approval', request)).rejects.toMatchObject({
      status: 403,
    });

    await owner('held_subscription_approval');
    const [sent] = await peer.received();
    expect(sent!.path).toBe('/c/theirs/event/wrangler/new_subscription_request');
    expect(JSON.parse(sent!.body)).toMatchObject({ Id: request.Id, Tx_role: 'donor', note: 7 });
    expect(sent!.body).not.toContain('_headers');
    expect(await records(pico, 'held')).toEqual([]);
  });

  test('gets nothing if the owner rejects', async () => {
    const { pico, channels, owner } = await told();
    await owner('held_subscription_rejection');
    expect([await records(pico, 'held'), await records(pico, 'outbound'), await channelCount(pico)]).toEqual([
      [],
      [],
      channels,
    ]);
    await expect(owner('held_subscription_approval')).rejects.toMatchObject({ code: 'unknown_subscription' });
  });

  test('cannot pile up more than a hundred requests', async () => {
    const door = await front(await engine.pico());
    const ask = () => door.event('wrangler:subscription', { wellKnown_Tx: 'theirs' });
    await Promise.all(Array.from({ length: 100 }, ask));
    await expect(ask()).rejects.toMatchObject({ code: 'too_many_requests' });
  });

  test('is told apart from a pico of the mesh, and from a rule that answers a stranger', async () => {
    const [a, b] = await pair();
    const matchmaker = await engine.pico(
      `ruleset matchmaker { rule go { select when go go event:send(event:attrs) } }`,
    );
    await matchmaker.event('go:go', {
      eci: await wellKnown(a),
      domain: 'wrangler',
      name: 'subscription',
      attrs: { wellKnown_Tx: await wellKnown(b) },
    });
    await a.install(`ruleset reciprocate { rule back {
      select when wrangler inbound_pending_subscription_added
      always { raise wrangler event "subscription" attributes {"wellKnown_Tx": "${await wellKnown(b)}"} }
    } }`);
    await (await front(a)).event('wrangler:new_subscription_request', { Tx: 'theirs' });
    expect([(await records(a, 'outbound')).length, await records(a, 'held')]).toEqual([2, []]);
  });
});

describe("someone else's subscription", () => {
  test('cannot be ended or taken over through the well-known channel by its Id', async () => {
    const [a, b] = await pair();
    const { Id } = await subscribe(engine, a, b);
    await a.event('wrangler:subscription', { wellKnown_Tx: await wellKnown(b), Id: 'pending' });
    const state = async () => [await records(b, 'established'), await records(b, 'inbound')];
    const before = await state();
    const door = await front(b);
    for (const attrs of [{ Id }, { Id: 'pending' }, { Id: 'pending', Tx: 'guess' }, {}])
      await door.event('wrangler:inbound_removal', attrs);
    for (const taken of [Id, 'pending']) {
      const request = door.event('wrangler:new_subscription_request', { Id: taken, Tx: 'mine' });
      await expect(request).rejects.toMatchObject({ code: 'subscription_id_taken' });
    }
    expect(await state()).toEqual(before);
  });

  test('cannot be ended or completed by the handshake of another', async () => {
    const [[a, b], c] = [await pair(), await engine.pico()];
    const [ours, theirs] = [await subscribe(engine, a, b), await subscribe(engine, c, b)];
    await b.event('wrangler:subscription', { wellKnown_Tx: await wellKnown(a), Id: 'pending' });
    const peer = new TestPico(engine, b.id, theirs.Tx);
    await peer.event('wrangler:established_removal', { Id: ours.Id });
    await peer.event('wrangler:outbound_pending_subscription_approved', { Id: 'pending', Tx: theirs.Rx });
    await peer.event('wrangler:outbound_removal', { Id: 'pending' });
    expect((await records(b, 'established')).map(({ Id }) => Id)).toEqual([ours.Id, theirs.Id]);
    expect(await records(b, 'outbound')).toHaveLength(1);
  });
});

test('a request that arrives twice makes one record and one channel', async () => {
  const pico = await engine.pico();
  const channels = await channelCount(pico);
  for (const _ of [1, 2])
    await (await front(pico)).event('wrangler:new_subscription_request', { Id: 'once', Tx: 'theirs' });
  expect([(await records(pico, 'inbound')).length, await channelCount(pico)]).toEqual([1, channels + 1]);
});

test('a withdrawal that crosses the approval still ends both sides', async () => {
  const pico = await engine.pico();
  const door = await front(pico);
  await door.event('wrangler:new_subscription_request', { Id: 'late', Tx: 'theirs' });
  await pico.event('wrangler:pending_subscription_approval', { Id: 'late' });
  await door.event('wrangler:inbound_removal', { Id: 'late', Tx: 'theirs' });
  expect(await records(pico, 'established')).toEqual([]);
});

test('a pico can subscribe to itself, and cancel', async () => {
  const pico = await engine.pico();
  const channels = await channelCount(pico);
  const { Id } = await subscribe(engine, pico, pico);
  const [first, second] = await records(pico, 'established');
  expect(first).toEqual({ Id, Rx: second.Tx, Tx: second.Rx });
  await pico.event('wrangler:subscription_cancellation', { Id });
  expect([await records(pico, 'established'), await channelCount(pico)]).toEqual([[], channels]);
});

test('any name will do, and an Id in use is replaced', async () => {
  const [a, b] = await pair();
  const first = await subscribe(engine, a, b, { name: '東京', channel_type: 'System', Id: 'same' });
  const second = await subscribe(engine, a, b, { Id: 'same' });
  expect([first.Id, second.Id === 'same']).toEqual(['same', false]);
});

test('a subscription can be cancelled after its channel was deleted by hand', async () => {
  const [a, b] = await pair();
  const { Id, Rx } = await subscribe(engine, a, b);
  await a.event('wrangler:channel_deletion_request', { eci: Rx });
  await a.event('wrangler:subscription_cancellation', { Id });
  expect([await records(a, 'established'), await records(b, 'established')]).toEqual([[], []]);
});

test('intent_to_delete ends the subscription, then the pico', async () => {
  const [a, b] = await pair();
  await a.post('wrangler:intent_to_delete', { Id: (await subscribe(engine, a, b)).Id });
  await engine.idle();
  expect([engine.engine.pico(a.id), await records(b, 'established')]).toEqual([undefined, []]);
});

test('sending to no one says what was missing', async () => {
  const pico = await engine.pico(RECORDER);
  await pico.event('wrangler:send_event_on_subs', { Tx_role: 'nobody', domain: 'd' });
  expect(await heard(pico, 'wrangler:failed_to_send_event_to_sub')).toMatchObject([
    { foundSubsToSendTo: false, domainGiven: true, typeGiven: false },
  ]);
});

test.each([
  ['pending_subscription_approval', { Id: 'nope' }, 'unknown_subscription'],
  ['inbound_rejection', { Id: 'nope' }, 'unknown_subscription'],
  ['outbound_cancellation', { Id: 'nope' }, 'unknown_subscription'],
  ['subscription', { wellKnown_Tx: 'x', Tx_host: 'localhost:3000' }, 'bad_host'],
  ['autoAcceptConfigUpdate', { configName: 'c', regexMap: { Tx_role: ['('] } }, 'bad_value'],
])('wrangler:%s refuses %j', async (name, attrs, code) => {
  await expect(engine.root.event(`wrangler:${name}`, attrs)).rejects.toMatchObject({ code });
});

test('an auto-accept configuration can be deleted', async () => {
  const pico = await engine.pico();
  await pico.event('wrangler:autoAcceptConfigUpdate', { configName: 'c', regexMap: { name: ['.'] } });
  expect(await pico.query(SUBSCRIPTION, 'autoAcceptConfig')).toEqual({
    c: { configName: 'c', entries: { name: ['.'] } },
  });
  await pico.event('wrangler:autoAcceptConfigUpdate', { configName: 'c', delete: true });
  expect(await pico.query(SUBSCRIPTION, 'autoAcceptConfig')).toEqual({});
});

test('picos on two engines subscribe, talk and part', async () => {
  const other = await startTestEngine();
  const [near, far] = [await engine.pico(RECORDER), await other.pico(RECORDER)];
  await far.event('wrangler:autoAcceptConfigUpdate', { configName: 'hubs', regexMap: { Tx_role: ['^hub$'] } });
  await near.event('wrangler:subscription', {
    wellKnown_Tx: await wellKnown(far),
    Tx_host: other.baseUrl,
    Rx_role: 'hub',
    Tx_role: 'sensor',
  });
  await expect
    .poll(() => records(near, 'established'), patiently)
    .toMatchObject([{ Tx_role: 'sensor', Tx_host: other.baseUrl }]);
  const [bus] = await records(far, 'established');
  expect(bus).toMatchObject({ Tx_role: 'hub', Tx_host: engine.baseUrl });

  await far.event('wrangler:send_event_on_subs', {
    subID: bus.Id,
    domain: 'sensor',
    type: 'reading',
    attrs: { celsius: 4 },
  });
  await expect.poll(() => heard(near, 'sensor:reading'), patiently).toMatchObject([{ celsius: 4 }]);
  const ask = (func: string) =>
    far.query(WRANGLER, 'picoQuery', { eci: bus.Tx, mod: WRANGLER, func, _host: bus.Tx_host });
  expect(await ask('id')).toBe(near.id);
  expect(await ask('missing')).toMatchObject({
    httpStatus: { code: 404 },
    picoQueryError: expect.stringContaining('missing'),
  });

  await other.engine.deletePico(far.id);
  await expect.poll(() => records(near, 'established'), patiently).toEqual([]);
});
