// Random rulesets meet random events: a dry run foretells the real one, and a move changes no answer.
import fc from 'fast-check';
import { expect, test } from 'vitest';
import type { Caller, Engine } from '../../src/engine/api.ts';
import type { EventReport } from '../../src/engine/records.ts';
import type { JsonMap } from '../../src/json.ts';
import { FakeClock } from '../support/engine.ts';
import { dump, startLive } from './support.ts';

const SEED = 20_260_108;
const OWNER: Caller = { kind: 'owner', anyCall: true };

const key = fc.constantFrom('a', 'b', '7', '3', '__proto__', 'x/y', 'é');
const json = fc.jsonValue({ maxDepth: 2 }).map((value) => JSON.parse(JSON.stringify(value)));
const select = fc.constantFrom(
  'p a',
  'p b',
  'p c',
  'p a or p c',
  'p a before p b',
  'count 2 (p b)',
  'p c k re#^[ab]$#',
  'q raised',
);
const condition = fc.constantFrom(
  'true',
  'event:attr("v")',
  'ent:n.defaultsTo(0) % 2 == 0',
  'not (ent:map >< event:attr("k"))',
);
const action = fc.constantFrom(
  'noop()',
  'send_directive("saw", {"n": ent:n, "v": event:attr("v")})',
  'event:send({"eci": meta:eci, "domain": "nobody", "name": "hears", "attrs": {"n": ent:n}})',
  'ctx:newChannel(["made"], {"allow": [], "deny": []}, {"allow": [], "deny": []})',
);
const statement = fc.constantFrom(
  'ent:n := ent:n.defaultsTo(0) + 1',
  'ent:v := event:attr("v")',
  'ent:map{[event:attr("k") || "none"]} := event:attr("v")',
  'clear ent:map{[event:attr("k") || "none"]}',
  'ent:map := 1.range(300).reduce(function(map, n) { map.put(["entry " + (300 - n)], "a value long enough to need pages") }, {})',
  'clear ent:v',
  'raise q event "raised" attributes event:attrs if event:domain == "p"',
  'raise wrangler event "new_child_request" attributes {"name": "kid"} if ent:n == 1',
  'schedule p event "a" at "2999-01-01" attributes event:attrs',
  'schedule p event "b" repeat "0 0 1 1 *"',
  'ent:v := ent:n() if ent:n.defaultsTo(0) % 3 == 0',
  'last',
);
const rule = fc.tuple(
  select,
  fc.boolean(),
  condition,
  action,
  fc.array(statement, { minLength: 1, maxLength: 3 }),
  statement,
);
const ruleset = fc.array(rule, { minLength: 2, maxLength: 5 }).map(
  (rules) => `ruleset random {
    meta { shares state, timers }
    global {
      state = function() { {"n": ent:n, "v": ent:v, "map": ent:map} }
      timers = function() { schedule:list() }
    }
    ${rules
      .map(
        ([when, loops, test, act, fired, otherwise], index) =>
          `rule r${index} { select when ${when} ${loops ? 'foreach [1, 2] setting(i)' : ''}
            if ${test} then ${act} fired { ${fired.join('; ')} } else { ${otherwise} } }`,
      )
      .join('\n')}
  }`,
);
const event = fc
  .tuple(fc.constantFrom('a', 'b', 'c'), key, json)
  .map(([name, k, v]) => ({ domain: 'p', name, attrs: { k, v } as JsonMap }));
const events = fc.array(event, { minLength: 3, maxLength: 8 });

/** What an event did, without the ids that each run makes anew. */
function gist({ outcomes, directives, raised, sent, timers, changes }: EventReport): unknown {
  return JSON.parse(
    JSON.stringify({ outcomes, directives, raised, sent, timers, changes }).replace(/"c[a-z0-9]{24}"/g, '"id"'),
  );
}

test('a dry run leaves the store byte for byte as it was, and predicts the real run', async () => {
  const { engine: host } = await startLive({ clock: new FakeClock() });
  const { engine } = host;
  const seen = { faults: 0, changes: 0 };
  const property = fc.asyncProperty(ruleset, events, async (source, sequence) => {
    const pico = await host.pico(source);
    for (const each of sequence) {
      const call = { ...each, eci: pico.eci };
      const before = JSON.stringify(await dump(host));
      const state: any = await pico.query('random', 'state');
      const rehearsal = await engine.rehearse(call, OWNER, { trace: each.name === 'a' });
      expect(JSON.stringify(await dump(host))).toBe(before);

      const real = await engine.event(call, OWNER).catch((error: Error) => error);
      if (real instanceof Error) {
        expect(rehearsal.error?.error).toBe(real.message);
        expect(
          engine
            .log(pico.id)
            .find(({ error }) => error)
            ?.outcomes?.map(({ rule, status }) => [rule, status]) ?? [],
        ).toEqual(rehearsal.outcomes.map(({ rule, status }) => [rule, status]));
        seen.faults++;
      } else {
        expect([rehearsal.error, gist(rehearsal)]).toEqual([undefined, gist(real)]);
      }
      const predicted = rehearsal.changes.find(({ name }) => name === 'n');
      expect((await pico.query('random', 'state')).n).toBe(predicted ? predicted.after : state.n);
      seen.changes += rehearsal.changes.length;
    }
    await engine.deletePico(pico.id);
  });
  await fc.assert(property, { seed: SEED, numRuns: 30 });
  expect(Math.min(seen.faults, seen.changes)).toBeGreaterThan(5);
});

/** Every shared name of every ruleset on the pico and below it, as text, so that the order of keys counts. */
async function answers(engine: Engine, picoId: string): Promise<string[]> {
  const { uiEci: eci, parentId } = engine.pico(picoId)!;
  const found: string[] = [];
  for (const { rid, compiled } of engine.rulesets(picoId)) {
    const names = compiled!.ast.meta.flatMap((item) =>
      item.kind === 'MetaShares' ? item.names.map(({ text }) => text) : [],
    );
    // A log is the engine's record, and stays with it.
    for (const name of names.filter((each) => each !== 'logs')) {
      const answer = await engine.query({ eci, rid, name, args: {} }, OWNER).catch((error: Error) => error.message);
      found.push(`${rid}/${name} ${JSON.stringify(answer)}`);
    }
  }
  for (const child of engine.children(picoId)) found.push(...(await answers(engine, child.id)));
  // The top pico has another parent now.
  return found.map((text) => text.replaceAll(parentId!, 'parent').replaceAll(engine.pico(parentId!)!.uiEci, 'parent'));
}

test("export then import preserves every query's answer, then and after more events", async () => {
  const options = () => ({ clock: new FakeClock('2026-06-01'), baseUrl: 'http://localhost:3000' });
  const [from, to] = [await startLive(options()), await startLive(options())];
  const property = fc.asyncProperty(ruleset, events, events, async (source, earlier, later) => {
    const { id, eci } = await from.engine.pico(source);
    const send = (engine: Engine, each: (typeof later)[number]) =>
      engine.event({ ...each, eci }, OWNER).then(gist, (error: Error) => error.message);
    for (const each of earlier) await send(from.engine.engine, each);
    await from.engine.advance(1_000);
    await to.engine.advance(1_000);
    await to.op('import_pico', { archive: (await from.op('export_pico', { eci })).archive });
    await to.engine.idle();
    expect(await answers(to.engine.engine, id)).toEqual(await answers(from.engine.engine, id));
    for (const each of later) expect(await send(to.engine.engine, each)).toEqual(await send(from.engine.engine, each));
  });
  await fc.assert(property, { seed: SEED, numRuns: 20 });
});
