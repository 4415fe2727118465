import { readFileSync } from 'node:fs';
import { describe, expect, test } from 'vitest';
import { packagePath } from '../../src/package.ts';
import { analyze, schemaBindings, testingSurface } from '../../src/surface/index.ts';
import { expectFormat, operationOf, schemaOf } from './support.ts';

const GATE = `ruleset yard.gate {
  meta {
    version "2"
    description <<
      Opens the gate.
        Counts visitors.
    >>
    shares visits, locked
  }
  global {
    /** Whether the gate is locked. */
    locked = function() { ent:locked == true }
    /**
     * Past visits,
     * oldest first.
     *
     * Mail help@example.com for more.
     * @param limit Number "how many"
     * @returns Array
     * @example "two" { "limit": 2 }
     * @expect result.length() <= 2
     */
    visits = function(limit = 10) { ent:log.slice(limit) }
  }
  /**
   * Let a visitor in.
   * @attr height Number "in metres"
   * @attr note String optional
   * @example "tall" { "height": 2, "note": "<why>" }
   */
  // Line comments may sit here.
  rule admit {
    select when gate open   badge re#^b[0-9]+$#
    pre { h = event:attr("height")  note = event:attrs{"note"} }
    if not locked() then noop()
    fired { raise gate event "duck" if h>2 || note == <<very
      tall>> }
  }
}`;

test('a ruleset becomes its schema', () => {
  const { schema, diagnostics } = analyze(GATE);
  expect(diagnostics).toEqual([]);
  expectFormat('ruleset', schema);
  expect(schema).toEqual({
    version: 1,
    rid: 'yard.gate',
    rid_version: '2',
    description: 'Opens the gate.\nCounts visitors.',
    operations: [
      {
        rule: 'admit',
        description: 'Let a visitor in.',
        entry: [
          { domain: 'gate', name: 'open', constraints: [{ attr: 'badge', op: 'pattern', pattern: '^b[0-9]+$' }] },
        ],
        select: 'select when gate open badge re#^b[0-9]+$#',
        condition: 'not locked()',
        prechecks: [{ fn: 'locked', args: {} }],
        attrs: [
          { name: 'height', type: 'Number', required: true, description: 'in metres' },
          { name: 'note', type: 'String', required: false },
          { name: 'badge', type: 'Any', required: true, pattern: '^b[0-9]+$' },
        ],
        emits: [
          {
            via: 'raise',
            domain: 'gate',
            type: 'duck',
            when: [{ condition: 'not locked()' }, { branch: 'fired' }, { if: 'h > 2 || note == <<very\ntall>>' }],
          },
        ],
        alsoSelectedBy: [],
        examples: [{ name: 'tall', attrs: { height: 2, note: '<why>' } }],
      },
    ],
    queries: [
      {
        name: 'visits',
        description: 'Past visits, oldest first.\n\nMail help@example.com for more.',
        args: [{ name: 'limit', type: 'Number', required: false, description: 'how many', default: 10 }],
        returns: 'Array',
        examples: [{ name: 'two', args: { limit: 2 }, expect: ['result.length() <= 2'] }],
      },
      { name: 'locked', description: 'Whether the gate is locked.', args: [], returns: 'Any' },
    ],
  });
});

test.each([
  ['CRLF', (text: string) => text.replaceAll('\n', '\r\n')],
  ['tabs', (text: string) => text.replaceAll('  ', '\t').replaceAll('* ', '*\t').replaceAll(' Number ', '\tNumber\t')],
  ['a byte-order mark', (text: string) => `\uFEFF${text}`],
  ['trailing spaces', (text: string) => text.replaceAll('\n', '  \n')],
])('the schema is the same in a file saved with %s', (_, save) => {
  expect(analyze(save(GATE))).toMatchObject({ diagnostics: [], schema: analyze(GATE).schema });
});

test('the freezer example is clean and meets the published format', () => {
  const { schema, diagnostics } = analyze(readFileSync(packagePath('examples/freezer/freezer.krl'), 'utf8'));
  expect(diagnostics).toEqual([]);
  expectFormat('ruleset', schema);
});

describe('where a comment attaches', () => {
  test.each([
    ['no comment', 'rule r { select when a b }'],
    ['a plain comment', '/* x */ rule r { select when a b }'],
    ['a plain comment in between', '/** x */ /* y */ rule r { select when a b }'],
    ['an inactive rule', '/** x */ rule r is inactive { select when a b }'],
    ['a function that is only provided', 'meta { provides f } global { /** x */ f = function() { 1 } }'],
    ['comments before nothing', 'global { a = 1 /** x */ } rule r { select when a b pre { /** y */ } } /** z */'],
  ])('%s gives no schema', (_, body) => {
    expect(analyze(`/** Top. */ ruleset t { ${body} }`)).toMatchObject({ ok: true, rid: 't', schema: null });
  });

  test("an alias has its own text and its target's parameters", () => {
    const { queries } = schemaOf(
      'meta { shares c } global { a = function(x, _headers) { x } b = a /** Mine. */ c = b }',
    );
    expect(queries).toEqual([
      { name: 'c', description: 'Mine.', args: [{ name: 'x', type: 'Any', required: true }], returns: 'Any' },
    ]);
  });

  test("an alias of a module's function takes its parameters from its tags", () => {
    const { queries } = schemaOf('meta { use module m shares f } global { /** @param x Number */ f = m:f }');
    expect(queries[0]!.args).toEqual([{ name: 'x', type: 'Number', required: false }]);
  });
});

test('a default is kept as a value when it is a literal, and otherwise as text', () => {
  const { queries } = schemaOf(
    'meta { shares f } global { /** F. */ f = function(a = null, b = -1, c = {"k": [true]}, d = b+1) { a } }',
  );
  expect(queries[0]!.args).toMatchObject([
    { default: null, required: false },
    { default: -1 },
    { default: { k: [true] } },
    { defaultExpr: 'b + 1' },
  ]);
});

describe('entries', () => {
  const none = { domain: null, name: null, constraints: [] };
  test.each([
    [
      'when a b or (c d before e f)',
      [
        { domain: 'a', name: 'b', constraints: [] },
        { ...none, sequence: { op: 'before', text: 'c d before e f' } },
      ],
    ],
    [
      'when or(a b, c d) within 1 second',
      [
        { domain: 'a', name: 'b', constraints: [] },
        { domain: 'c', name: 'd', constraints: [] },
      ],
    ],
    ['when count 2 (a b)', [{ ...none, sequence: { op: 'count', text: 'count 2 (a b)' } }]],
    ['where true', [none]],
  ])('select %s', (select, entry) => expect(operationOf(`select ${select}`).entry).toEqual(entry));

  test('constants come from every way of writing them, and are attributes', () => {
    const { entry, attrs } = operationOf(
      'select when a b p re#x#gi where event:attr("k") == "v" && 2 == event:attrs{"n"} && event:attr("big") > 5 && (event:attr("o") == "1" || true)',
    );
    expect(entry[0]!.constraints).toEqual([
      { attr: 'k', op: 'const', value: 'v' },
      { attr: 'n', op: 'const', value: 2 },
      { attr: 'p', op: 'pattern', pattern: 'x', flags: 'i' },
    ]);
    expect(attrs.map(({ name, required }) => [name, required])).toEqual([
      ['k', true],
      ['n', true],
      ['p', true],
      ['big', false],
      ['o', false],
    ]);
  });

  test('a comparison inside an attribute is no constant', () => {
    expect(operationOf('select when a b where event:attrs{["m", "k"]} == "v"').entry[0]!.constraints).toEqual([]);
  });

  test('rules with the same entry are siblings, annotated or not', () => {
    const others =
      'rule same { select when a b if 1>0 then noop() } rule narrower { select when a b k re#.# } rule off is inactive { select when a b }';
    expect(operationOf('select when a b', others).alsoSelectedBy).toEqual([
      { rule: 'same', select: 'select when a b', condition: '1 > 0' },
    ]);
  });
});

test('attributes are found wherever the rule can read them', () => {
  const globals = `global {
    deep = function() { event:attr("deep") + near() }  near = function() { deep() + event:attrs{"near"} }
    hidden = function() { event:attr("hidden") }  unused = function() { event:attr("unused") } }`;
  const { attrs } = operationOf(
    `select when a b foreach event:attr("each") setting(x)
     pre { hidden = 1  all = event:attrs  y = all{"aliased"} + event:attrs.get("got") + near() + hidden + event:attr("_headers") }
     send_directive(event:attrs["acted"]) always { ent:v := event:attrs{["stored", "part"]} }`,
    globals,
  );
  expect(attrs.map((attr) => attr.name)).toEqual(['each', 'aliased', 'got', 'acted', 'stored', 'near', 'deep']);
});

test('prechecks are the shared functions that the condition calls bare', () => {
  const globals =
    'meta { shares f, g, h } global { f = function(p, q) { p } g = function(p) { p } h = function() { 1 } own = function() { 1 } }';
  const rule =
    'select when a b pre { x = event:attr("x") y = x } if f(y, q = event:attrs{"z"}) && (not g(1) || h() > 0) && own() && f(2) then noop()';
  expect(operationOf(rule, globals).prechecks).toEqual([
    { fn: 'f', args: { p: { attr: 'x' }, q: { attr: 'z' } } },
    { fn: 'g', call: 'g(1)' },
  ]);
});

describe('emits', () => {
  test('lists actions, then each branch, with their guards', () => {
    const { emits } = operationOf(`select when a b foreach [1] setting(x)
      choose x { one => event:send({"eci": event:attr("back"), "domain": "d", "name": "n"}) two => http:post("u") three => send_directive("quiet") }
      notfired { raise event "d:no" } else { schedule d event x at 0 } finally { raise d event "done" on final }`);
    const each = { foreach: '[1]' };
    expect(emits).toEqual([
      {
        via: 'send',
        domain: 'd',
        type: 'n',
        target: 'event:attr("back")',
        replyTo: 'back',
        when: [each, { choose: 'x', key: 'one' }],
      },
      { via: 'action', name: 'http:post', when: [each, { choose: 'x', key: 'two' }] },
      { via: 'schedule', domain: 'd', type: null, typeExpr: 'x', when: [each, { branch: 'fired' }] },
      { via: 'raise', domain: 'd', type: 'no', when: [each, { branch: 'notfired' }] },
      { via: 'raise', domain: 'd', type: 'done', when: [each, { branch: 'always' }, { onFinal: true }] },
    ]);
  });

  test("looks into the ruleset's own actions", () => {
    const globals =
      'global { tell = defaction(to, kind) { if to then event:send({"eci": to, "domain": "d", "type": kind}) } }';
    expect(operationOf('select when a b sample { tell("x", "y") }', globals).emits).toEqual([
      { via: 'action', name: 'tell', when: [{ sample: true }] },
      {
        via: 'send',
        domain: 'd',
        type: 'kind',
        target: 'to',
        when: [{ sample: true }, { condition: 'to' }, { every: true }],
      },
    ]);
  });
});

describe('__testing', () => {
  const testingOf = (source: string) => {
    const { ast, schema } = analyze(source);
    return testingSurface(ast!, schema);
  };

  test('without annotations lists every share and selected event', () => {
    expect(
      testingOf(`ruleset t { meta { shares f, k } global { f = function(a, b) { a } k = 1 }
      rule r { select when e a x re#.# or e b pre { y = event:attrs{"y"} } } }`),
    ).toEqual({
      queries: [
        { name: 'f', args: ['a', 'b'] },
        { name: 'k', args: [] },
      ],
      events: [
        { domain: 'e', name: 'a', attrs: ['x', 'y'] },
        { domain: 'e', name: 'b', attrs: ['y'] },
      ],
    });
  });

  test('with annotations has an item for each example, and none for a bare rule', () => {
    expect(
      testingOf(`ruleset t {
      /** @attr m Map
       * @example "one" {"m": {"k": 1}}
       * @example "none" {} */ rule r { select when e a pre { m = event:attr("m") } }
      rule s { select when e b } }`),
    ).toEqual({
      queries: [],
      events: [
        { domain: 'e', name: 'a', attrs: ['m'], exampleName: 'one', defaults: { m: '{"k":1}' } },
        { domain: 'e', name: 'a', attrs: [], exampleName: 'none', defaults: {} },
      ],
    });
  });
});

test('bindings hold the first operation for each entry', () => {
  const schema = schemaOf(
    '/** First. */ rule r { select when a b or c d before e f } /** Second. */ rule s { select when a b }',
  );
  expect(schemaBindings(schema)).toEqual({
    version: 1,
    queries: [],
    events: [{ domain: 'a', name: 'b', attrs: [], description: 'First.' }],
  });
  expect(schemaBindings(null)).toEqual({ version: 1, queries: [], events: [] });
});

test('emits follow names to constant text, and count `ctx:event` as a send, as search does', () => {
  const { schema } = analyze(`ruleset t { global { NAME = "done" }
    /** Goes. */ rule r { select when a b ctx:event(meta:eci, "t", NAME) fired { raise t event NAME } } }`);
  expect(schema!.operations[0]!.emits).toMatchObject([
    { via: 'send', domain: 't', type: 'done', target: 'meta:eci' },
    { via: 'raise', domain: 't', type: 'done' },
  ]);
});
