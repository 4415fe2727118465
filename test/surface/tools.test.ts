import fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import type { JsonMap } from '../../src/json.ts';
import { DEFAULT_KRL_LIMITS } from '../../src/krl/runtime/limits.ts';
import { describeCall, PERMIT_ALL } from '../../src/policy/index.ts';
import {
  analyze,
  type ChannelTool,
  channelTools,
  checkArguments,
  filterSchema,
  mergeSchemas,
  type RulesetSchema,
} from '../../src/surface/index.ts';
import {
  anyMatches,
  eventRules,
  NO_GLOBAL_DENY,
  permits,
  policies,
  queryRules,
  SEEDED,
  WORDS,
} from '../policy/arbitraries.ts';
import { ajv, expectFormat, schemaOf } from './support.ts';

function toolsOf(schemas: RulesetSchema[]): ChannelTool[] {
  const pico = mergeSchemas(schemas);
  expectFormat('pico', pico);
  const tools = channelTools(filterSchema(pico, { kind: 'ordinary', ...PERMIT_ALL }, NO_GLOBAL_DENY));
  for (const { definition } of tools) {
    expect(definition.name).toMatch(/^\w{1,64}$/);
    expect(ajv.validateSchema(definition.inputSchema)).toBe(true);
    expect(JSON.stringify([definition.inputSchema, definition.outputSchema])).not.toMatch(
      /"(oneOf|anyOf|allOf|const|\$ref|format|additionalProperties)":|"type":\[/,
    );
  }
  return tools;
}

const toolOf = (body: string) => toolsOf([schemaOf(body)])[0]!;
const namesOf = (schemas: RulesetSchema[]) => toolsOf(schemas).map((tool) => tool.definition.name);
const sharing = (rid: string, name: string) =>
  schemaOf(`meta { shares ${name} } global { /** Q. */ ${name} = function() { 1 } }`, rid);
const check = (tool: ChannelTool, args: JsonMap) => checkArguments(tool, args, DEFAULT_KRL_LIMITS);
const rule = (name: string, tags: string, select: string) =>
  `/** ${tags} */ rule ${name} { select when ${select} pre { all = event:attrs } }`;

describe('merging', () => {
  const first = schemaOf(rule('r', '@attr a Any\n @attr b Number\n @attr only String', 'd e'), 'one');
  const second = schemaOf(rule('s', 'Second.\n @attr a Map "from two"\n @attr b String', 'd e'), 'two');

  test('Any yields to a real type, and what one rule omits is optional', () => {
    expect(mergeSchemas([first, second]).events).toEqual([
      {
        domain: 'd',
        name: 'e',
        constraints: [],
        description: 'Second.',
        attrs: [
          { name: 'a', type: 'Map', required: true, description: 'from two' },
          { name: 'b', type: 'Number', required: true },
          { name: 'only', type: 'String', required: false },
        ],
        sources: [
          { rid: 'one', rule: 'r' },
          { rid: 'two', rule: 's' },
        ],
      },
    ]);
  });

  test('two real types are a conflict, which a channel sees only with the event', () => {
    const pico = mergeSchemas([first, second]);
    const types = [
      { type: 'Number', rid: 'one', rule: 'r' },
      { type: 'String', rid: 'two', rule: 's' },
    ];
    expect(pico.conflicts).toEqual([{ domain: 'd', name: 'e', constraints: [], attr: 'b', types }]);
    const hidden = filterSchema(
      pico,
      { kind: 'ordinary', ...PERMIT_ALL },
      { events: [{ domain: 'd', name: '*' }], queries: [] },
    );
    expect(hidden).toEqual({ version: 1, rulesets: [], events: [], queries: [], conflicts: [] });
  });

  test("one side of an `or` is not held to the other side's pattern", () => {
    const { events } = mergeSchemas([schemaOf(rule('r', 'R.', 'd e k re#x# or d f k re#y# or d g'))]);
    expect(events.map((event) => event.attrs[0])).toEqual([
      { name: 'k', type: 'Any', required: true, pattern: 'x' },
      { name: 'k', type: 'Any', required: true, pattern: 'y' },
      { name: 'k', type: 'Any', required: false },
    ]);
  });
});

test('a call is listed exactly when it is annotated and permitted', () => {
  const word = fc.constantFrom(...WORDS);
  const ruleset = fc.record({
    rules: fc.array(
      fc.record({ domain: word, name: word, annotated: fc.boolean(), active: fc.constantFrom(true, true, false) }),
      { maxLength: 5 },
    ),
    functions: fc.uniqueArray(fc.record({ name: word, annotated: fc.boolean(), shared: fc.boolean() }), {
      selector: (each) => each.name,
    }),
  });
  const globalDenies = fc.record({
    events: eventRules.map((rules) => rules.slice(3)),
    queries: queryRules.map((rules) => rules.slice(3)),
  });
  let listed = 0;
  fc.assert(
    fc.property(fc.tuple(ruleset, ruleset, ruleset), policies, globalDenies, (rulesets, rights, globalDeny) => {
      const expected = new Set<string>();
      const schemas = rulesets.flatMap(({ rules, functions }, index) => {
        const rid = WORDS[index]!;
        for (const { domain, name, annotated, active } of rules) {
          const call = { domain, name };
          if (annotated && active && permits(rights, call) && !anyMatches(globalDeny.events, call))
            expected.add(`event ${domain}:${name}`);
        }
        for (const { name, annotated, shared } of functions) {
          const call = { rid, name };
          if (annotated && shared && permits(rights, call) && !anyMatches(globalDeny.queries, call))
            expected.add(`query ${rid}/${name}`);
        }
        const doc = ({ annotated }: { annotated: boolean }) => (annotated ? '/** Doc. */' : '');
        const source = `ruleset ${rid} { meta { ${functions.map((each) => (each.shared ? `shares ${each.name}` : '')).join(' ')} }
          global { ${functions.map((each) => `${doc(each)} ${each.name} = function() { 1 }`).join(' ')} }
          ${rules.map((each, i) => `${doc(each)} rule r${i} is ${each.active ? '' : 'in'}active { select when ${each.domain} ${each.name} }`).join(' ')} }`;
        return analyze(source).schema ?? [];
      });
      const schema = filterSchema(mergeSchemas(schemas), { kind: 'ordinary', ...rights }, globalDeny);
      expectFormat('channel', schema);
      expectFormat('policy', rights);
      const tools = channelTools(schema);
      expect(tools.map((tool) => describeCall(tool.call)).sort()).toEqual([...expected].sort());
      expect(new Set(tools.map((tool) => tool.definition.name)).size).toBe(tools.length);
      listed += tools.length;
    }),
    SEEDED,
  );
  expect(listed).toBeGreaterThan(200);
});

describe('names', () => {
  test('are the event or query with underscores, events first', () => {
    expect(namesOf([sharing('org.example-shed', 'tally'), schemaOf(rule('r', 'R.', 'door open'))])).toEqual([
      'door_open',
      'org_example_shed_tally',
    ]);
  });

  test('that collide are kept apart, whatever the order of installs', () => {
    const [a, b] = [sharing('a.b', 'c'), sharing('a', 'b_c')];
    const names = namesOf([a, b]);
    expect(names).toEqual([expect.stringMatching(/^a_b_c_[0-9a-f]{8}$/), expect.stringMatching(/^a_b_c_[0-9a-f]{8}$/)]);
    expect(new Set(names).size).toBe(2);
    expect(namesOf([b, a])).toEqual(names.toReversed());
    expect(
      new Set(namesOf([a, b, sharing('a.b.c', `x${names[0]!.slice(-7)}`), sharing('a', names[0]!.slice(2))])).size,
    ).toBe(4);
  });

  test('that are too long are cut short, keep the function, and stay put', () => {
    const long = sharing('r'.repeat(40), 'f'.repeat(30));
    const [name] = namesOf([long]);
    expect(name).toMatch(/^r{8}_f{30}_[0-9a-f]{8}$/);
    expect(namesOf([sharing(`${'r'.repeat(40)}x`, 'f'.repeat(30)), long])[1]).toBe(name);
  });
});

test("the application's tools come before the bundled rulesets'", () => {
  const wrangler = schemaOf(rule('r', 'R.', 'wrangler e'), 'io.picolabs.wrangler');
  expect(namesOf([wrangler, sharing('app', 'f')])).toEqual(['app_f', 'wrangler_e']);
});

test('a description tells what to check, what may follow, and shows examples', () => {
  const [event, query] = toolsOf([
    schemaOf(`meta { shares ready } global { /** @deprecated Ask later. */ ready = function(_headers) { true } }
    /** Go.
     * @destructive
     * @example "plain" {"_headers": {}} */
    rule r { select when a go if ready() then http:post("u") fired { raise a event "gone" } }`),
  ]);
  expect(event!.definition).toMatchObject({
    description: 'Go.\nCheck first: t_ready.\nMay emit: call http:post, raise a:gone.\nExample (plain): {}',
    annotations: { readOnlyHint: false, destructiveHint: true, idempotentHint: false },
  });
  expect(query!.definition).toMatchObject({
    description: expect.stringMatching(/^Deprecated: Ask later\./),
    annotations: { readOnlyHint: true },
  });
  expect(JSON.stringify([event!.definition, query!.definition])).not.toContain('_headers');
});

describe('patterns', () => {
  test.each([
    ['^(on|off)$#', { type: 'string', enum: ['on', 'off'] }],
    ['^on$|^v1\\.2$#', { type: 'string', enum: ['on', 'v1.2'] }],
    ['^(?:on)$#i', { type: 'string', enum: ['on'] }],
    ['^on|off$#', { type: 'string', pattern: '^on|off$' }],
    ['^(a)|(b)$#', { type: 'string', pattern: '^(a)|(b)$' }],
    ['^p\\d+$#', { type: 'string', pattern: '^p\\d+$' }],
    ['^p\\d$#i', { type: 'string', description: 'must match /^p\\d$/i' }],
    ['a\\-b#', { type: 'string', description: 'must match /a\\-b/' }],
  ])('re#%s', (regex, schema) => {
    expect(toolOf(rule('r', 'R.', `a b k re#${regex}`)).definition.inputSchema).toEqual({
      type: 'object',
      properties: { k: schema },
      required: ['k'],
    });
  });

  test('one that the listing cannot state is still enforced', () => {
    const tool = toolOf(rule('r', '@attr n Number', 'a b n re#^(1|2)$#'));
    expect(tool.definition.inputSchema.properties.n).toEqual({
      type: 'number',
      description: 'must be one of "1", "2"',
    });
    expect(check(tool, { n: 2 })).toEqual({ n: 2 });
    expect(() => check(tool, { n: 3 })).toThrow('"n" must be one of "1", "2", not 3');
  });

  test('one that never finishes is stopped', () => {
    const tool = toolOf(rule('r', 'R.', 'a b k re#^(a+)+$#'));
    expect(() => checkArguments(tool, { k: `${'a'.repeat(60)}!` }, { ...DEFAULT_KRL_LIMITS, regexMs: 20 })).toThrow(
      'limits.regexMs',
    );
  });

  test('rules on one event share a tool, and a call must suit one of them', () => {
    const tools = toolsOf([
      schemaOf(rule('r', 'By pin.', 'door open pin re#^\\d+$#') + rule('s', 'By badge.', 'door open badge re#^b#')),
    ]);
    expect(tools).toMatchObject([{ definition: { name: 'door_open', description: 'By pin.\nBy badge.' } }]);
    expect(tools[0]!.definition.inputSchema).toEqual({
      type: 'object',
      properties: { pin: { type: 'string' }, badge: { type: 'string' } },
    });
    expect(check(tools[0]!, { badge: 'b1' })).toEqual({ badge: 'b1' });
    expect(() => check(tools[0]!, { pin: 'x' })).toThrow(/"pin" must match .*, or else "badge" is required/);
  });
});

describe('constants', () => {
  const on = rule('on', 'On.\n @attr level Number', 'lamp set where event:attr("mode") == "on"');

  test('are shown as one choice, filled in, and cannot be changed', () => {
    const tool = toolOf(on);
    expect(tool.definition).toMatchObject({
      name: 'lamp_set',
      inputSchema: { properties: { mode: { type: 'string', enum: ['on'] } }, required: ['level'] },
    });
    expect(check(tool, { level: 1 })).toEqual({ mode: 'on', level: 1 });
    expect(() => check(tool, { level: 1, mode: 'off' })).toThrow('"mode" must be "on"');
  });

  test('that differ make separate tools, each with the rules that it also reaches', () => {
    const tools = toolsOf([
      schemaOf(
        on +
          rule('off', 'Off.', 'lamp set where event:attr("mode") == "off"') +
          rule('any', '@attr by String\n @destructive', 'lamp set'),
      ),
    ]);
    expect(tools.map((tool) => tool.definition.name.replace(/[0-9a-f]{8}$/, '#'))).toEqual([
      'lamp_set_mode_on_#',
      'lamp_set_mode_off_#',
      'lamp_set',
    ]);
    expect(check(tools[1]!, { by: 'me' })).toEqual({ mode: 'off', by: 'me' });
    expect(tools[1]!.definition.annotations.destructiveHint).toBe(true);
  });
});

describe('arguments', () => {
  const tool = toolOf(`meta { shares f } global { /**
    @param count Number
    @param tags Array
    @param text String
    @param on Boolean
    @param map Map */ f = function(count, tags = [], text = null, on = null, map = null, any = count) { 1 } }`);

  test('have one type each, or none for Any', () => {
    expect(tool.definition.inputSchema).toEqual({
      type: 'object',
      required: ['count'],
      properties: {
        count: { type: 'number' },
        tags: { type: 'array', items: {}, default: [] },
        text: { type: 'string' },
        on: { type: 'boolean' },
        map: { type: 'object' },
        any: { description: 'default: count' },
      },
    });
  });

  test('sent as text become their declared types, and text stays text', () => {
    expect(check(tool, { count: '3', tags: '["a"]', text: '3', on: 'false', map: '{}', any: '4' })).toEqual({
      count: 3,
      tags: ['a'],
      text: '3',
      on: false,
      map: {},
      any: '4',
    });
    expect(check(tool, { count: 0, text: null, any: { k: 1 }, _note: 'x' })).toEqual({ count: 0, any: { k: 1 } });
  });

  test.each([
    [{}, '"count" is required (a number)'],
    [{ count: null }, '"count" is required'],
    [{ count: 'three' }, '"count" must be a number, not "three"'],
    [{ count: '1e999' }, '"count" must be a number'],
    [{ count: 1, tags: '{}', text: 3 }, '"tags" must be an array, not "{}"; "text" must be a string, not 3'],
    [{ count: 1, _headers: {} }, '"_headers" is not one of its arguments. It takes count, tags?'],
  ])('%j is refused', (args, message) => expect(() => check(tool, args as JsonMap)).toThrow(message));
});
