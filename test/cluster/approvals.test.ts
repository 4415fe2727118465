import { expect, test } from 'vitest';
import { describeOnPostgres, idOf, meshOn, startCluster } from './support.ts';

const GUARDED = `ruleset guarded { meta { shares runs } global { runs = function() { ent:runs.defaultsTo(0) } }
  /** @confirm */ rule run { select when guarded run always { ent:runs := runs() + 1 } } }`;

describeOnPostgres('a held event', (postgres) => {
  test('moves with its mesh, and runs once when two engines are told to approve it', async () => {
    const engines = await startCluster(await postgres().database(), 2);
    const [a, b] = [engines[0]!, engines[1]!];
    const { eci } = await meshOn(b, GUARDED);
    const { held: id } = await a.post(`/c/${eci}/event/guarded/run`);
    await a.op('move_mesh', { eci, engine: await idOf(a) });
    expect((await b.op('list_approvals', { eci })).approvals).toMatchObject([{ id }]);
    const results = await Promise.allSettled(engines.map((each) => each.op('decide_approval', { id, approve: true })));
    expect(results.map(({ status }) => status).sort()).toEqual(['fulfilled', 'rejected']);
    expect(await b.post(`/c/${eci}/query/guarded/runs`)).toBe(1);
    expect(await (await b.fetch(`/c/${eci}/approvals/${id}`)).json()).toMatchObject({ status: 'approved' });
  });
});
