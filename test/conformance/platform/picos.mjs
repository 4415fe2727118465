// Children, family channels, deletion, channels and policies.
import assert from 'node:assert/strict';
import { assertHas, assertRefused, check, isRefused, PERMIT_ALL, SUBSCRIPTION, until, WRANGLER } from './harness.mjs';
import { heard, installKrl, note, RECORDER, recorded } from './fixtures.mjs';

async function newChannel(pico, tag, policies) {
  await pico.event('wrangler:new_channel_request', { tags: [tag], ...PERMIT_ALL, ...policies });
  return pico.via((await pico.wrangler('channels', { tags: tag }))[0].id);
}

check(
  'children: the parent hears new_child_created, then child_initialized, with its attributes',
  async ({ newPico }) => {
    const parent = await newPico();
    await parent.event('wrangler:new_child_request', { backgroundColor: '#112233' }); // no name: ignored
    const child = await parent.child('Kid', { extra: { a: [1] } });
    await heard(parent, 'wrangler:child_initialized');
    const events = (await recorded(parent)).filter((e) => e.type.includes('child'));
    assert.deepEqual(
      events.map((e) => e.type),
      ['wrangler:new_child_created', 'wrangler:child_initialized'],
    );
    for (const { attrs } of events) assertHas(attrs, { name: 'Kid', extra: { a: [1] }, eci: child.familyEci });
  },
);

check('children: myself, id, parent_eci, children and name_changed agree', async ({ newPico }) => {
  const parent = await newPico();
  const [first, second] = [await parent.child('Zed'), await parent.child('Abe')];
  assertHas(await first.wrangler('myself'), { name: 'Zed', id: await first.wrangler('id'), eci: first.familyEci });
  await second.event('wrangler:name_changed', { name: 'Abraham' });
  assert.deepEqual(
    (await parent.wrangler('children')).map((c) => [c.eci, c.name, c.parent_eci]),
    [
      [first.familyEci, 'Zed', await first.wrangler('parent_eci')],
      [second.familyEci, 'Abraham', await second.wrangler('parent_eci')],
    ],
  );
});

check('children: a new pico has the standard rulesets and channels', async ({ newPico }) => {
  const parent = await newPico();
  const child = await parent.child();
  const rids = await child.wrangler('installedRIDs');
  for (const rid of [WRANGLER, SUBSCRIPTION, 'io.picolabs.pds']) assert.ok(rids.includes(rid), rid);
  const ids = async (pico, tags) => (await pico.wrangler('channels', { tags })).map((c) => c.id);
  assert.deepEqual(await ids(child, 'system,self'), [await child.wrangler('id')]);
  assert.deepEqual(await ids(child, 'system,child'), [child.familyEci]);
  assert.deepEqual(await ids(parent, 'system,parent'), [await child.wrangler('parent_eci')]);
  assert.deepEqual(await ids(child, 'wellKnown_Rx,Tx_Rx'), [(await child.query(SUBSCRIPTION, 'wellKnown_Rx')).id]);
  assert.deepEqual(await ids(child, 'pds'), [await child.query('io.picolabs.pds', 'getChannelEci')]);
});

check('children: a rule on new_child_created can already query the child', async ({ newPico }) => {
  const parent = await newPico();
  await installKrl(
    parent,
    'conformance.eager',
    `
  meta { use module ${WRANGLER} alias wrangler }
  rule look {
    select when wrangler new_child_created
    send_directive("seen", {
      "names": wrangler:children().map(function(c) { c{"name"} }),
      "wellKnown": wrangler:picoQuery(event:attr("eci"), "${SUBSCRIPTION}", "wellKnown_Rx"){"id"}
    })
  }`,
  );
  const { directives } = await parent.event('wrangler:new_child_request', { name: 'Newborn' });
  const { names, wellKnown } = directives.find((d) => d.name === 'seen').options;
  assert.deepEqual([names, typeof wellKnown], [['Newborn'], 'string']);
});

check('children: family channels work for their owner only, never over HTTP', async ({ newPico }) => {
  const [parent, stranger] = [await newPico(undefined, 'Mother'), await newPico()];
  const child = await newPico(parent);
  const up = await child.wrangler('parent_eci');
  await parent.forward([note(child.familyEci)]);
  await child.forward([note(up)]);
  await Promise.all([heard(child, 'test:note'), heard(parent, 'test:note')]);
  assert.equal(await child.ask(up, WRANGLER, 'name'), 'Mother');
  for (const eci of [child.familyEci, up, await child.wrangler('id')]) {
    await assertRefused(parent.via(eci).event('test:note'));
    await assertRefused(parent.via(eci).wrangler('name'));
    await assertRefused(stranger.ask(eci, WRANGLER, 'name'));
  }
});

check('deletion: removes the child and its descendants; only a parent may ask', async ({ newPico }) => {
  const parent = await newPico();
  const child = await parent.child();
  const grandchild = await child.child();
  await assertRefused(parent.deleteChild(grandchild));
  await parent.event('wrangler:child_deletion_request', { eci: child.familyEci, why: 'test' });
  assertHas(await heard(parent, 'wrangler:child_deleted'), { eci: child.familyEci, why: 'test' });
  assert.deepEqual(await parent.wrangler('children'), []);
  assert.deepEqual(await parent.wrangler('channels', { tags: 'system,parent' }), []);
  for (const pico of [child, grandchild]) await until('the channel to close', () => isRefused(pico.wrangler('name')));
});

check('deletion: a child asks for its own with ready_for_deletion', async ({ newPico }) => {
  const parent = await newPico();
  const child = await parent.child();
  await child.post(`/c/${child.eci}/event/wrangler/ready_for_deletion`);
  assert.equal((await heard(parent, 'wrangler:child_deleted')).eci, child.familyEci);
  assert.deepEqual(await parent.wrangler('children'), []);
});

check('channels: tags are normalised, matched as a whole set, and listed oldest first', async ({ newPico }) => {
  const pico = await newPico();
  for (const n of [1, 2, 3])
    await pico.event('wrangler:new_channel_request', { tags: ['My App/V.2', 'B_b'], ...PERMIT_ALL, n });
  const created = (await recorded(pico, 'wrangler:channel_created')).map((e) => e.attrs);
  assertHas(created[0].channel, { tags: ['my-app-v-2', 'b_b'], ...PERMIT_ALL, familyChannelPicoID: null });
  assert.deepEqual(
    created.map((a) => a.n),
    [1, 2, 3],
  );
  for (const tags of ['B_B,my-app-v-2', ['my-app-v-2', 'b_b']]) {
    assert.deepEqual(
      (await pico.wrangler('channels', { tags })).map((c) => c.id),
      created.map((a) => a.channel.id),
    );
  }
  assert.deepEqual(await pico.wrangler('channels', { tags: 'b_b' }), []);
});

check('channels: deny beats allow, the rest is refused, and raised events are exempt', async ({ newPico }) => {
  const [pico, other] = [await newPico(), await newPico()];
  await installKrl(pico, 'conformance.inner', `rule go { select when door open fired { raise test event "other" } }`);
  const door = await newChannel(pico, 'door', {
    eventPolicy: { allow: [{ domain: 'door', name: '*' }], deny: [{ domain: '*', name: 'kick' }] },
    queryPolicy: { allow: [{ rid: WRANGLER, name: '*' }], deny: [{ rid: '*', name: 'channels' }] },
  });
  await door.event('door:open');
  assert.deepEqual(
    (await recorded(pico, 'test:other')).map((e) => e.eci),
    [door.eci],
  );
  await assertRefused(door.event('door:kick'));
  await assertRefused(door.event('test:note'));
  await door.wrangler('name');
  await assertRefused(door.wrangler('channels'));
  await assertRefused(door.query(RECORDER, 'events'));
  await assertRefused(other.ask(door.eci, RECORDER, 'events'));
});

check('channels: createChannel with null policies permits everything; bad requests are errors', async ({ newPico }) => {
  const pico = await newPico();
  await installKrl(
    pico,
    'conformance.opener',
    `
  meta { use module ${WRANGLER} alias wrangler }
  rule open {
    select when test open
    every {
      wrangler:createChannel(["Open"], null, null) setting(channel)
      send_directive("made", channel)
    }
  }`,
  );
  const channel = (await pico.event('test:open')).directives[0].options;
  assertHas(channel, { tags: ['open'], ...PERMIT_ALL });
  await pico.via(channel.id).event('any:thing');
  await assertRefused(newChannel(pico, 'system'));
  await assertRefused(newChannel(pico, 'bad', { eventPolicy: { allow: 'everything', deny: [] } }));
});

check('channels: deletion closes a channel, but never a family channel', async ({ newPico }) => {
  const pico = await newPico();
  const spare = await newChannel(pico, 'spare');
  await pico.event('wrangler:channel_deletion_request', { eci: spare.eci });
  assert.equal((await heard(pico, 'wrangler:channel_deleted')).eci, spare.eci);
  await assertRefused(spare.wrangler('name'));
  await assertRefused(pico.event('wrangler:channel_deletion_request', { eci: pico.familyEci }));
});
