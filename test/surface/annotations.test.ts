import fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { ANNOTATION_CODES, analyze, annotationSkeletons } from '../../src/surface/index.ts';
import { SEEDED } from '../policy/arbitraries.ts';
import { expectFormat } from './support.ts';

/** The tags start at line 3, column 3. */
const onRule = (tags: string, body = 'select when a b pre { n = event:attr("n") }') =>
  `ruleset t {\n/**\n * ${tags}\n */ rule r { ${body} } }`;
const onFunction = (tags: string) =>
  `ruleset t { meta { shares f } global {\n/**\n * ${tags}\n */ f = function(n) { n } } }`;
const N = '\n * @attr n Number';
const codesOf = (source: string) => analyze(source).diagnostics.map((each) => each.code);

describe('tags as people write them', () => {
  test.each([
    ['@attr n', { type: 'Any', required: true }],
    ['@attr n optional', { type: 'Any', required: false }],
    ['@attr n String optional the "long" name', { type: 'String', required: false, description: 'the long name' }],
    ['@attr n Array "like [\\"a\\"]"', { type: 'Array', required: true, description: 'like ["a"]' }],
    ['@attr n number of items', { type: 'Any', required: true, description: 'number of items' }],
    ['@attr n "optional"', { type: 'Any', required: true, description: 'optional' }],
    ['@attr n String\n * dropped\n * @attr n Map', { type: 'Map', required: true }],
  ])('%s', (tags, attr) => {
    const { schema, diagnostics } = analyze(onRule(tags));
    expect([schema!.operations[0]!.attrs, diagnostics]).toEqual([[{ name: 'n', ...attr }], []]);
  });

  test.each([
    ['@param n String optional "id"', { args: [{ required: true, description: 'optional id' }] }],
    ['@returns Map or Array\n * @returns Number', { returns: 'Map' }],
    ['@view "Front door" /door', { view: { title: 'Front door', path: '/door' } }],
    ['@deprecated Use g.', { deprecated: 'Use g.' }],
    ['\n *****\n * Banner.\n *****', { description: 'Banner.' }],
  ])('%s', (tags, query) =>
    expect(analyze(onFunction(tags))).toMatchObject({ diagnostics: [], schema: { queries: [query] } }),
  );

  test('a misspelled type keeps the rest of its tag', () => {
    expect(analyze(onRule('@attr n Integer optional "count"')).schema!.operations[0]!.attrs).toEqual([
      { name: 'n', type: 'Any', required: false, description: 'count' },
    ]);
  });
});

const AT_THE_TAG: [code: keyof typeof ANNOTATION_CODES, source: string, says: RegExp][] = [
  ['tag_without_name', onRule(`@attr${N}`), /needs a name/],
  ['bad_return_type', onFunction('@returns'), /needs a type/],
  ['bad_return_type', onFunction('@returns Integer'), /Did you mean Number/],
  ['bad_example', onFunction('@example {"n": 1}'), /name in quotes/],
  ['bad_example', onFunction('@example "x" [1]\n * @expect true'), /JSON object/],
  ['bad_example', onFunction('@example "x" {n: 1}'), /bad JSON/],
  ['bad_example', onFunction(`@example "x" {"n": ${'['.repeat(5000)}${']'.repeat(5000)}}`), /nests/],
  ['bad_expectation', onFunction('@expect true'), /must follow/],
  ['unknown_parameter', onFunction('@param count Number'), /Its parameters are n/],
  ['unknown_tag', onFunction('@return Map'), /Did you mean @returns/],
  ['unknown_tag', onFunction('@arg n'), /Did you mean @param/],
  ['misplaced_tag', onFunction('@attr n'), /Use @param/],
  ['misplaced_tag', onRule(`@param n${N}`), /Use @attr/],
  ['unknown_type', onRule('@attr n Strng "name"'), /Did you mean String/],
  ['unknown_type', onRule('@attr n boolean'), /Did you mean Boolean/],
  ['unknown_type', onRule('@attr n Strng the name'), /Did you mean String/],
  ['unknown_type', onRule('@attr n bool set to arm it'), /Did you mean Boolean/],
  ['unknown_type', onRule('@attr n {Object} settings'), /Did you mean Map/],
  ['unknown_type', onRule('@attr n String[] "names"'), /Did you mean Array/],
  ['unknown_type', onRule('@attr n optional Number "count"'), /NAME TYPE optional/],
  ['misspelled_optional', onRule('@attr n Number optinal "count"'), /is required/],
  ['bad_view', onFunction('@view'), /title/],
  ['unread_attribute', onRule(`@attr other${N}`), /never read/],
  ['unknown_example_key', onRule(`@example "x" {"m": 1}${N}`), /`m`/],
  ['example_mismatch', onRule(`@example "x" {"n": "1"}${N}`), /String, but it is declared as Number/],
  ['example_mismatch', onRule('@example "x" {"k": "up"}', 'select when a b k re#^(on|off)$#'), /one of "on", "off"/],
  ['unshared_annotation', onFunction('@param n Number').replace('shares f', ''), /shares f/],
  ['detached_annotation', 'ruleset t {\n/**\n * @attr n\n */ }', /annotates nothing/],
];

const lines = (count: number, line: (i: number) => string, separator = '\n') =>
  Array.from({ length: count }, (_, i) => line(i)).join(separator);

const ELSEWHERE: typeof AT_THE_TAG = [
  ['bad_confirm', onRule('@confirm onwer', 'select when a b'), /read as that/],
  ['unknown_secret', onRule('@attr n Number\n * @secret m'), /not an attribute/],
  ['long_tool_name', onRule('Long.', `select when ${'d'.repeat(31)} ${'n'.repeat(32)}`), /64 characters.*prefix/],
  [
    'schema_too_large',
    onRule('Wide.', `select when or(${lines(600, (i) => `a b${i} k${i} re#x#`, ', ')})`),
    /Split it/,
  ],
  [
    'schema_too_large',
    `ruleset t { global { f = function() { [${'1, '.repeat(3000)}] } } ${lines(400, (i) => `/** R. */ rule r${i} { select when a b${i} pre { x = f() } }`)} }`,
    /too large/,
  ],
  ['bad_expectation', onFunction('@example "x" {}\n * @expect result =='), /one KRL expression/],
  ['annotated_non_function', 'ruleset t { meta { shares k } global { /** K. */ k = 1 } }', /not a function/],
  ['undocumented_attribute', onRule('Text.'), /@attr n TYPE/],
  [
    'attribute_type_conflict',
    onRule('@attr n Number').replace(/}$/, '/** @attr n String */ rule s { select when a b } }'),
    /String here but Number/,
  ],
];

describe('checks', () => {
  test.each([...AT_THE_TAG, ...ELSEWHERE])('%s (%#)', (code, source, says) => {
    const { diagnostics, ok } = analyze(source);
    const { severity } = ANNOTATION_CODES[code];
    expect(diagnostics).toMatchObject([{ code, severity }]);
    expect(`${diagnostics[0]!.message} ${diagnostics[0]!.hint}`).toMatch(says);
    expect(ok).toBe(severity === 'warning');
    expect(analyze(source, { purpose: 'install' })).toMatchObject({
      ok: true,
      diagnostics: [{ code, severity: 'warning' }],
    });
  });

  test('they point at the tag', () => {
    for (const [, source] of AT_THE_TAG)
      expect(analyze(source).diagnostics).toMatchObject([{ line: 3, column: 3, endLine: 3 }]);
    expect(analyze('ruleset t { /** @odd x */ rule r { select when a b } }').diagnostics).toMatchObject([
      { column: 16, endColumn: 22 },
    ]);
  });

  test('one mistake made thousands of times is reported a hundred times', () => {
    expect(
      codesOf(
        onRule(
          lines(3000, (i) => `@attr a${i}`),
          'select when a b',
        ),
      ),
    ).toEqual(Array(100).fill('unread_attribute'));
  });

  test('every code in the catalogue is tried', () => {
    expect(new Set([...AT_THE_TAG, ...ELSEWHERE].map(([code]) => code))).toEqual(
      new Set(Object.keys(ANNOTATION_CODES)),
    );
  });

  test.each([
    'pre { all = event:attrs }',
    'always { raise c event "d" attributes event:attrs }',
    'always { raise c event "d" attributes event:attrs.put("k", 1) }',
    'event:send({"eci": "e", "domain": "c", "type": "d", "attrs": event:attrs})',
    '} rule sibling { select when a b pre { n = event:attr("n") }',
  ])('an attribute is not unread with: %s', (body) =>
    expect(codesOf(onRule('@attr n', `select when a b ${body}`))).toEqual([]),
  );

  test.each([
    onRule(`@example "x" {"n": "<how many>"}${N}`),
    onRule('@example "x" {"k": "ON"}', 'select when a b k re#^on$#i'),
    onRule('@example "x" {"k": "y"}', 'select when a b k re#x# or a c k re#y#'),
    onRule(`@example "x" {"k": "${'a'.repeat(60)}!"}`, 'select when a b k re#^(a+)+$#'),
    onRule('@attr n Number').replace(/}$/, '/** @attr n Any */ rule s { select when a b } }'),
    'ruleset t { global { /** Only prose. */ f = function() { 1 } } }',
  ])('case %# draws nothing', (source) => expect(codesOf(source)).toEqual([]));

  test('at install the good tags of a comment still count', () => {
    const { schema } = analyze(onFunction('Old prose.\n * @param gone\n * @param n Number\n * @returns the thing'), {
      purpose: 'install',
    });
    expect(schema!.queries).toEqual([
      { name: 'f', description: 'Old prose.', args: [{ name: 'n', type: 'Number', required: true }], returns: 'Any' },
    ]);
  });
});

test('no doc comment stops an install or breaks the format', () => {
  const pieces = [
    '@attr ',
    '@param ',
    '@returns ',
    '@example ',
    '@expect ',
    '@view ',
    '@deprecated',
    '@destructive',
    '@',
    'n ',
    'Number ',
    'optional ',
  ].concat([
    '"',
    '\\',
    '"x" ',
    '{',
    '}',
    '{"n":',
    '{"__proto__":1}',
    '{}',
    '1',
    '__proto__ ',
    'constructor ',
    '*',
    '\n',
    '\n * ',
    '\r\n',
    '\r',
    '\t',
    '<<',
  ]);
  const comment = fc.array(
    fc.oneof({ weight: 9, arbitrary: fc.constantFrom(...pieces) }, fc.string({ unit: 'binary', maxLength: 3 })),
    { maxLength: 30, size: 'max' },
  );
  fc.assert(
    fc.property(comment, fc.constantFrom(onRule, onFunction), (parts, wrap) => {
      const source = wrap(parts.join('').replaceAll('*/', '* /'));
      const { ok, schema, diagnostics } = analyze(source, { purpose: 'install' });
      expect(ok).toBe(true);
      expectFormat('ruleset', schema);
      const lines = source.split(/\r\n|\r|\n/);
      for (const { line, column } of diagnostics) expect(lines[line - 1]![column]).toMatch(/[@e]/);
    }),
    { ...SEEDED, numRuns: 1500 },
  );
});

describe('skeletons', () => {
  const OLD = [
    'ruleset t {',
    '\tmeta { shares list, __testing }',
    '\tglobal {',
    '\t\tlist = function(from, size = 5, _headers = null) { [from, size] }',
    '\t\t__testing = {}',
    '\t}',
    '\trule store {',
    '\t\tselect when box put id re#.+#',
    '\t\tpre { n = event:attr("the count").defaultsTo(1) }',
    '\t}',
    '\trule setup { select when wrangler ruleset_installed }',
    '}',
  ].join('\r\n');

  test("they are written from the code, in the file's own style, and pass the checks", () => {
    const fixed = annotationSkeletons(OLD);
    const { schema, diagnostics } = analyze(fixed);
    expect(diagnostics).toEqual([]);
    expect(fixed).toContain(
      '\t/**\r\n\t * Handles box:put.\r\n\t * @attr id Any\r\n\t * @attr "the count" Number optional\r\n\t */\r\n\trule store {',
    );
    expect(schema!.operations).toHaveLength(1);
    expect(schema!.queries).toMatchObject([
      {
        returns: 'Array',
        args: [
          { name: 'from', type: 'Any' },
          { name: 'size', type: 'Number' },
        ],
      },
    ]);
    expect(fixed.replace(/\/\*\*[^]*?\*\/\s*/g, '')).toBe(OLD);
  });

  test('a second run, or source that does not parse, changes nothing', () => {
    for (const source of [annotationSkeletons(OLD), OLD.slice(0, -5)]) expect(annotationSkeletons(source)).toBe(source);
  });
});
