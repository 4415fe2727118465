// What an undo or a move does to order, subscriptions and stored sources.
import { beforeAll, expect, test } from 'vitest';
import { sha256 } from '../../src/engine/ids.ts';
import { SUBSCRIPTION, subscribe, WRANGLER } from '../rulesets/support.ts';
import { TestPico } from '../support/engine.ts';
import { COUNTER, type Live, startLive } from './support.ts';

let live: Live;

beforeAll(async () => {
  live = await startLive({ limits: { rulesetVersions: 2 } });
});

const undo = ({ snapshot }: { snapshot: string }) => live.op('restore_snapshot', { id: snapshot, confirm: true });

const established = (pico: TestPico) => pico.query(SUBSCRIPTION, 'established');

test('children come back in their places, in whichever order they are deleted and restored', async () => {
  const parent = await live.engine.pico();
  const names = ['a', 'b', 'c', 'd'];
  const children = [];
  for (const name of names) children.push(await parent.child(name));
  for (const order of [[0], [1, 2], [2, 1, 0], [3, 0]]) {
    const deletions = [];
    for (const place of order) deletions.push(await live.op('delete_pico', { eci: children[place]!.eci }));
    for (const deletion of deletions) await undo(deletion);
    expect(await parent.query(WRANGLER, 'children')).toMatchObject(names.map((name) => ({ name })));
  }
});

test('an uninstalled ruleset comes back in its place', async () => {
  const pico = await live.engine.pico('ruleset one {}', 'ruleset two {}', 'ruleset three {}');
  const before = live.engine.engine.pico(pico.id)!.rids;
  await undo(await live.op('uninstall_ruleset', { eci: pico.eci, rid: 'one' }));
  expect(live.engine.engine.pico(pico.id)!.rids).toEqual(before);
});

async function family() {
  const top = await live.engine.pico();
  const [inside, outside] = [await top.child('inside', COUNTER), await live.engine.pico()];
  await subscribe(live.engine, top, inside, { Id: 'within' });
  await subscribe(live.engine, top, outside, { Id: 'beyond' });
  return { top, inside, outside };
}

test('after a move, a subscription inside the archive works, and one that leaves it is ended and reported', async () => {
  const { top, inside } = await family();
  const other = await startLive();
  const { archive } = await live.op('export_pico', { eci: top.eci });
  expect((await other.op('import_pico', { archive })).endedSubscriptions).toMatchObject([{ id: 'beyond' }]);
  await other.engine.idle();
  const [bus, ...others] = await established(new TestPico(other.engine, top.id, top.eci));
  expect([bus.Id, others]).toEqual(['within', []]);
  await new TestPico(other.engine, inside.id, bus.Tx).event('counter:add');
  expect(other.engine.engine.entity(inside.id, 'counter', 'total')).toBe(1);
});

test('after a deletion is undone, both ends agree on each subscription, and the ended one is reported', async () => {
  const { top, inside, outside } = await family();
  const deletion = await live.op('delete_pico', { eci: top.eci });
  await live.engine.idle();
  expect((await undo(deletion)).notes.join()).toContain('beyond has ended');
  await live.engine.idle();
  for (const pico of [top, inside]) expect(await established(pico)).toMatchObject([{ Id: 'within' }]);
  expect(await established(outside)).toEqual([]);
});

test('undoing a restore removes the picos that it brought back', async () => {
  const parent = await live.engine.pico();
  const child = await parent.child();
  const { id } = await live.op('create_snapshot', { eci: parent.eci });
  await live.op('delete_pico', { eci: child.eci, permanent: true });
  const restore = await undo({ snapshot: id });
  expect(await parent.query(WRANGLER, 'children')).toHaveLength(1);
  await undo(restore);
  expect(await parent.query(WRANGLER, 'children')).toEqual([]);
});

test('a source is kept while a pico or its history uses it, and a snapshot has its own copy', async () => {
  const edition = (n: number) => `ruleset book { meta { shares edition } global { edition = ${n} } }`;
  const stored = () => [1, 2, 3].filter((n) => live.engine.engine.source(sha256(edition(n))) !== undefined);
  const [pico, other] = [await live.engine.pico(edition(1)), await live.engine.pico(edition(1))];
  await pico.install(edition(2));
  await pico.install(edition(3));
  expect(stored()).toEqual([1, 2, 3]);
  await live.op('delete_pico', { eci: other.eci, permanent: true });
  await live.engine.idle();
  expect(stored()).toEqual([2, 3]);
  const deletion = await live.op('delete_pico', { eci: pico.eci });
  await live.engine.idle();
  expect(stored()).toEqual([]);
  await undo(deletion);
  expect(await pico.query('book', 'edition')).toBe(3);
});
