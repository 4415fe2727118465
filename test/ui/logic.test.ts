import { execFileSync } from 'node:child_process';
import { highlightCode } from '@lezer/highlight';
import fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import type { JsonMap } from '../../src/json.ts';
import { highlighter, krl } from '../../src/ui/editor/language.ts';
import { layOut, NODE } from '../../src/ui/mesh/layout.ts';
import { sidesOf } from '../../src/ui/pico/change.ts';
import { policyText, readPolicies, withCall } from '../../src/ui/pico/channels/policy-text.ts';
import { type FieldSpec, fill, readField, readForm, withExtras } from '../../src/ui/pico/testing/fields.ts';
import { asCurl, asExample, maskExchange } from '../../src/ui/pico/testing/requests.ts';

const SEEDED = { seed: 6, numRuns: 200 };

describe('form fields', () => {
  const read = (type: FieldSpec['type'], text: string) => readField({ name: 'x', type, required: false }, { text });

  test.each([
    ['String', '5', '5'],
    ['Number', ' -2.5 ', -2.5],
    ['Boolean', 'false', false],
    ['Array', '[1]', [1]],
    ['Any', '{"a": null}', { a: null }],
    ['Any', '007', '007'],
    ['Any', '12345678901234567890', '12345678901234567890'],
    ['Any', '12e999', '12e999'],
    ['Any', '', undefined],
  ] as const)('a %s typed as %j is sent as %j', (type, text, value) => {
    expect(read(type, text)).toEqual({ value });
  });

  test.each([
    ['Number', '3,5', 'Enter a number'],
    ['Number', '0x10', 'Enter a number'],
    ['Number', '12345678901234567890', 'more digits'],
    ['Map', '[1]', 'JSON object'],
    ['Map', '{“a”: 1}', 'straight quotes'],
    ['Array', '[1,', 'not JSON'],
  ] as const)('a %s typed as %j is refused', (type, text, problem) => {
    expect(read(type, text).problem).toContain(problem);
  });

  test('a preset is sent exactly as written, whatever its keys and values', () => {
    const specs: FieldSpec[] = [{ name: 'note', type: 'String', required: true }];
    const preset = JSON.parse('{"note": "", "n": "5", "nothing": null, "__proto__": {"a": 1}}');
    const values = fill(specs, preset);
    expect(JSON.stringify(readForm(withExtras(specs, values), values).payload)).toBe(JSON.stringify(preset));
    expect(values.get('n')?.text).toBe('"5"');
  });
});

describe('requests as text', () => {
  const payload: JsonMap = { user: 'ada', login: { Password: 'hunter2' }, keys: [{ api_key: 'k-"123"' }] };

  test('secrets are masked at any depth, and where a result echoes them', () => {
    const request = { kind: 'event', rid: 'r', label: 'a:b', payload: { ...payload, pin: 4711 } } as const;
    expect(maskExchange(request, { result: { said: 'ada: hunter2, k-"123", 4711' } }, ['pin'])).toEqual({
      label: 'a:b',
      payload: { user: 'ada', login: { Password: '••••••' }, keys: [{ api_key: '••••••' }], pin: '••••••' },
      result: '{"said":"ada: ••••••, ••••••, ••••••"}',
    });
  });

  test.each([
    ['ent:password', '"••••••"'],
    ['ent:login{"api-key"}.uc()', '"••••••"'],
    ['ent:pin', '"••••••"'],
    ['ent:max_tokens', '"abc"'],
  ])('the history keeps the value of %s as %s', (label, result) => {
    expect(maskExchange({ kind: 'console', rid: 'r', label }, { result: 'abc' }, ['pin']).result).toBe(result);
  });

  test('an @example drops secrets and cannot end its comment', () => {
    expect(asExample('a', { glob: '*/x', token: 't', pin: 1 }, ['pin'])).toBe(
      String.raw` * @example "a" {"glob":"*\/x"}`,
    );
  });

  test('a shell passes the curl command its arguments unchanged', () => {
    const attrs = { text: `it's $HOME "quoted" \\ \`id\`` };
    const request = { kind: 'event', rid: 'r', label: '', domain: 'a b', eventName: 'c', payload: attrs } as const;
    const command = asCurl(request, { base: 'http://localhost:3000', eci: 'ECI', channel: {} }).replace(
      'curl',
      String.raw`printf '%s\n'`,
    );
    const args = execFileSync('sh', ['-c', command], { encoding: 'utf8' }).trim().split('\n');
    expect([args[0], JSON.parse(args.at(-1)!)]).toEqual(['http://localhost:3000/sky/event/ECI/none/a%20b/c', attrs]);
  });
});

describe('policy text', () => {
  test('every policy survives being shown and read back', () => {
    const part = fc.oneof(fc.constant('*'), fc.string({ minLength: 1, unit: 'binary' }), fc.string({ minLength: 1 }));
    const policy = (scope: string) => {
      const rules = fc.array(fc.record({ [scope]: part, name: part }), { maxLength: 3 });
      return fc.record({ allow: rules, deny: rules });
    };
    const roundTrip = (policies: any) => {
      expect(readPolicies(policyText(policies)).policies).toEqual(policies);
    };
    fc.assert(fc.property(fc.record({ eventPolicy: policy('domain'), queryPolicy: policy('rid') }), roundTrip), SEEDED);
  });

  test('a bad line is named', () => {
    expect(readPolicies({ events: 'allow a:b\n\npermit a:c', queries: 'allow a/get*' }).problems).toEqual({
      events: expect.stringContaining('Line 3'),
      queries: expect.stringContaining('“get*” would match nothing'),
    });
  });

  test('ticking a tool makes the smallest edit', () => {
    const tick = (events: string, on: boolean) => withCall({ events, queries: '' }, 'events', 'a:b', on).events;
    expect([tick('', true), tick('allow a:b', false)]).toEqual(['allow a:b', '']);
    expect([tick('allow a:*', false), tick('allow a:*\ndeny a:b', true)]).toEqual(['allow a:*\ndeny a:b', 'allow a:*']);
  });
});

test('the map places every pico, and none on another', () => {
  // Pico n + 1 is the child of an earlier one. Small numbers make wide families, which are packed in grids.
  const parents = fc.array(fc.oneof(fc.nat(2), fc.nat(60)), { maxLength: 60, size: 'max' });
  const placesAll = (picks: number[]) => {
    const childrenOf = (id: string) => picks.flatMap((pick, n) => (String(pick % (n + 1)) === id ? String(n + 1) : []));
    const places = [...layOut('0', childrenOf).places.values()];
    const overlaps = places.filter((a) =>
      places.some((b) => a !== b && Math.abs(a.x - b.x) < NODE.width && Math.abs(a.y - b.y) < NODE.height),
    );
    expect([places.length, overlaps]).toEqual([picks.length + 1, []]);
  };
  fc.assert(fc.property(parents, placesAll), SEEDED);
});

test('KRL is highlighted through strings, regular expressions and nested beestings', () => {
  const source = 'rule if { x = <<a // #{ {"k": "}"}{"k"} } b>> re#"\\##i ent:n.last() // end';
  const tokens: string[] = [];
  const keep = (text: string, classes: string) => classes && tokens.push(`${classes.slice(4)} ${text}`);
  highlightCode(source, krl.parser.parse(source), highlighter, keep, () => {});
  expect(tokens).toEqual([
    'keyword rule',
    'title if',
    'string <<a // ',
    'keyword #{',
    'string "k"',
    'string "}"',
    'string "k"',
    'keyword }',
    'string  b>>',
    'string re#"\\##i',
    'name ent:n',
    'comment // end',
  ]);
});

test('a changed list or map shows what came and went, and anything else both values', () => {
  const show = (before: any, after: any) => sidesOf(before, after).map(({ label, value }) => [label, value]);
  expect(show([1, 2, 3], [2, 3, 3])).toEqual([
    ['removed', 1],
    ['added', 3],
  ]);
  expect(show([1, 2], [2, 1])).toEqual([
    ['was', [1, 2]],
    ['now', [2, 1]],
  ]);
  expect(show({ same: [1], up: 1, gone: null }, { same: [1], up: 2, come: 3 })).toEqual([
    ['was', { up: 1, gone: null }],
    ['now', { up: 2, come: 3 }],
  ]);
  expect(show(null, [1])).toEqual([
    ['was', null],
    ['now', [1]],
  ]);
});
