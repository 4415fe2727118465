import fc from 'fast-check';
import { expect, test } from 'vitest';
import { memoryBackend } from '../../src/store/index.ts';
import { meshToolbox } from '../../src/tools/index.ts';
import { anyMatches, permits, policies, SEEDED, WORDS } from '../policy/arbitraries.ts';
import { startTestEngine } from '../support/engine.ts';

const SURFACES = [undefined, ['mesh'], ['mesh'], ['*'], ['channel']];
const GLOBAL_DENY = [{ domain: 'c', name: 'c' }];

/** Each word is a ruleset with an event and a query of each name. */
const rulesetOf = (rid: string) => `ruleset ${rid} { meta { shares ${WORDS.join(', ')} }
  global { ${WORDS.map((name) => `/** Q. */ ${name} = function() { meta:picoId }`).join(' ')} }
  ${WORDS.map((name) => `/** E. */ rule r${name} { select when ${rid} ${name} }`).join(' ')} }`;

/** Random policies seldom allow anything, so half of them allow all that they do not deny. */
const rights = fc.oneof(
  policies,
  policies.map(({ eventPolicy, queryPolicy }) => ({
    eventPolicy: { allow: [{ domain: '*', name: '*' }], deny: eventPolicy.deny.slice(0, 1) },
    queryPolicy: { allow: [{ rid: '*', name: '*' }], deny: queryPolicy.deny.slice(0, 1) },
  })),
);

const picos = fc.array(
  fc.record({
    parent: fc.nat(),
    rids: fc.subarray(WORDS, { minLength: 1 }),
    ceiling: fc.oneof({ weight: 3, arbitrary: fc.constant(undefined) }, { weight: 1, arbitrary: rights }),
    channels: fc.array(fc.record({ rights, surfaces: fc.constantFrom(...SURFACES) }), { minLength: 1, maxLength: 2 }),
    isDeleted: fc.constantFrom(true, ...Array(9).fill(false)),
  }),
  { minLength: 3, maxLength: 7 },
);

const CALLS = WORDS.flatMap((scope) =>
  WORDS.flatMap((name) => [
    { domain: scope, name },
    { rid: scope, name },
  ]),
) as any[];
const titleOf = (call: any) => (call.domain ? `${call.domain}:${call.name}` : `${call.rid}/${call.name}`);

test('over random trees, policies and ceilings, what a mesh lists is exactly what may be called', async () => {
  const host = await startTestEngine({ backend: memoryBackend(), globalEventDeny: GLOBAL_DENY });
  const { engine } = host;
  const seen = { allowed: 0, refused: 0, overCeiling: 0 };
  const property = fc.asyncProperty(picos, fc.nat(), async (plans, topChoice) => {
    const made: any[] = [];
    const trunk = (await engine.createPico(host.root.id, { name: 'trunk' })).pico;
    for (const [index, plan] of plans.entries()) {
      const parent = made[plan.parent % (index + 1)];
      const create = (policyCeiling?: object) =>
        engine.createPico(parent?.id ?? trunk.id, { name: `p${index}`, policyCeiling });
      const { pico } = await create(plan.ceiling).catch(() => create());
      for (const rid of plan.rids) await engine.install(pico.id, { source: rulesetOf(rid) });
      const channels: any[] = [];
      for (const { rights, surfaces } of plan.channels) {
        const mcpPolicy = surfaces && { allow: surfaces.map((surface) => ({ surface })), deny: [] };
        const created = await engine.createChannel(pico.id, { tags: ['t'], ...rights, mcpPolicy }).catch(() => {
          seen.overCeiling++;
        });
        if (created)
          channels.push({
            eci: created.channel.id,
            rights,
            isExposed: surfaces !== undefined && surfaces[0] !== 'channel',
          });
      }
      made.push({ ...pico, ...plan, channels, above: [pico.id, ...(parent?.above ?? [])] });
    }
    const top = topChoice % 2 ? trunk : made[topChoice % made.length];
    const toolbox = meshToolbox(engine, top.uiEci);
    // Listed before the deletions, so that the index has to follow them.
    await toolbox.list();
    for (const pico of made)
      if (pico.isDeleted && !top.above?.includes(pico.id) && engine.pico(pico.id)) await engine.deletePico(pico.id);

    const isInside = (pico: any) =>
      engine.pico(pico.id) !== undefined && (top === trunk || pico.above.includes(top.id));
    const allows = (pico: any, channel: any, call: any) =>
      isInside(pico) &&
      channel.isExposed &&
      pico.rids.includes(call.domain ?? call.rid) &&
      permits(channel.rights, call) &&
      !(call.domain && anyMatches(GLOBAL_DENY, call));
    const offers = (pico: any, call: any) => pico.channels.some((channel: any) => allows(pico, channel, call));

    const listed = (await toolbox.list()).filter(({ title }) => /^[abc][:/]/.test(title));
    const expected = CALLS.filter((call) => made.some((pico) => offers(pico, call)));
    expect(listed.map(({ title }) => title).sort()).toEqual(expected.map(titleOf).sort());
    for (const call of expected) {
      const { name } = listed.find(({ title }) => title === titleOf(call))!;
      const { body } = (await toolbox.call(name, { under: '/' })) as any;
      expect(body.total).toBe(made.filter((pico) => offers(pico, call)).length);
      for (const pico of made) {
        const outcome = await toolbox.call(name, { pico: pico.name });
        expect(outcome.status !== 'failed', `${name} on ${pico.name}`).toBe(offers(pico, call));
        if (outcome.status === 'value') expect(outcome.value).toBe(pico.id);
        seen[outcome.status === 'failed' ? 'refused' : 'allowed']++;
      }
    }
    for (const pico of made) {
      for (const channel of pico.channels) {
        for (const call of CALLS.filter(({ domain, rid }) => pico.rids.includes(domain ?? rid))) {
          const outcome = await toolbox.call(call.domain ? 'raise_event' : 'query', { eci: channel.eci, ...call });
          expect(outcome.status !== 'failed').toBe(allows(pico, channel, call));
        }
      }
    }
    await engine.deletePico(trunk.id);
  });
  await fc.assert(property, { ...SEEDED, numRuns: 25, endOnFailure: true });
  expect(Math.min(seen.allowed, seen.refused)).toBeGreaterThan(80);
  expect(seen.overCeiling).toBeGreaterThan(5);
});
