import { describe, expect, test } from 'vitest';
import { failureOf, TestPico } from './support/test-pico.ts';

const rule = (selector: string, options = '{}') =>
  `rule r { select when ${selector} send_directive("hit", ${options}) }`;

/** Sends one event for each letter, and gives the letters with those that selected the rule in upper case. */
function hits(pico: TestPico, events: string): string {
  return events.replace(/./g, (name) => (pico.send(name).length > 0 ? name.toUpperCase() : name));
}

describe('event expressions', () => {
  test.each([
    ['e a or e b', 'ABcA'],
    ['e a and e b', 'aaBbbA'],
    ['e a and e a', 'aAaA'],
    ['e a before e b', 'bacaBb'],
    ['e a after e b', 'abbAa'],
    ['e a then e b', 'aabacB'],
    ['e c before (e a then e b)', 'caaaB'],
    ['then(e a, e b, e c)', 'abacabC'],
    ['e m between(e a, e z)', 'mazmZ'],
    ['e m not between(e a, e z)', 'aZamzaZ'],
    ['e c before (e m not between(e a, e z))', 'camaZ'],
    ['(e m before e n) not between(e a, e z)', 'amnzaZ'],
    ['any 2 (e a, e b, e c)', 'aaCbbA'],
    ['any 3 (e a, e b, e c)', 'caBcbA'],
    ['(e a before e b) and e c', 'acbC'],
    ['(e a before e b) or e c', 'CacBC'],
    ['count 3 (e a)', 'aaAaaA'],
    // Parts do not disturb each other, as they do in pico-engine.
    ['e a or repeat 2 (e b)', 'AAbB'],
    ['e a not between(e b, e a before e a)', 'aaa'],
    ['e a then (e b and e c)', 'abaC'],
    ['any 2 (e a, e b then e a, e c)', 'cbbA'],
    ['repeat 2 (e a)', 'aAbA'],
    ['e b before repeat 2 (e a)', 'baAbAA'],
    ['repeat 2 (e a) before e b', 'abaaaBb'],
    ['repeat 2 (e a) or e b', 'BBaAAbA'],
  ])('`%s` on %s', (selector, expected) => {
    expect(hits(new TestPico().with(rule(selector)), expected.toLowerCase())).toBe(expected);
  });

  test.each([
    ['e a x re#1# or e a x re#(2)# setting(v)', '2'],
    ['e b x re#(.)# setting(v) or e a', null],
    ['e a setting(v)', null],
    ['count 1 (e a) sum(v)', 0],
    ['count 1 (e a x re#(y)?#) push(v)', [null]],
    ['e a x re#(.)# setting(v) where false or e a', null],
  ])('`%s` selects', (selector, expected) => {
    const pico = new TestPico().with(rule(selector, '[v]'));
    pico.send('a', { x: 2 });
    expect(pico.directives).toEqual([['hit', [expected]]]);
  });

  test('`where` sees a name set by an earlier event', () => {
    const pico = new TestPico().with(rule('e a id re#(.+)# setting(id) before e b where event:attr("id") == id'));
    pico.send('a', { id: 'x' });
    expect(pico.send('b', { id: 'x' })).toEqual(['hit']);
  });

  test('a name with no capture triggers a default, even after being saved', () => {
    const pico = new TestPico().with(
      `global { d = function(x = "default") { x } } ${rule('e a x re#(y)?# setting(v) before e b', '[d(v)]')}`,
    );
    hits(pico, 'ab');
    expect(pico.directives).toEqual([['hit', ['default']]]);
  });

  test('attributes that JavaScript objects inherit count as absent', () => {
    expect(new TestPico().with(rule('e a constructor re#^$#')).send('a')).toEqual(['hit']);
  });
});

describe('within', () => {
  test.each(['e a before e a', 'repeat 2 (e a)'])('the clock of `%s` starts afresh after a match', (selector) => {
    const pico = new TestPico().with(rule(`${selector} within 10 seconds`));
    const at = (seconds: number) => hits(Object.assign(pico, { clock: seconds * 1000 }), 'a');
    expect([0, 8].map(at).join('')).toBe('aA');
    expect([9, 17].map(at).at(-1)).toBe('A');
    expect([40, 51, 61].map(at).join('')).toBe('aaA');
  });

  test('needs a number', () => {
    expect(failureOf(() => new TestPico().with(rule('e a before e b within "soon" days'))).message).toContain(
      '`within` needs a number',
    );
  });
});

describe('saved state', () => {
  const afterRestart = (selector: string) => {
    const first = new TestPico().with(rule('e a x re#(.)# setting(x) before e b'));
    first.send('a', { x: 7 });
    const second = new TestPico().with(rule(selector, '[x]'));
    second.selectors.set('r', first.selectors.get('r')!);
    second.send('b');
    return second;
  };

  test('outlives the program, its layout and its body', () => {
    const pico = afterRestart('e:a  x re#(.)# setting(x) // comment\n before e:b');
    expect(pico.directives).toEqual([['hit', ['7']]]);
    expect(pico.selectors.size).toBe(0);
  });

  test('is dropped when the selector has changed', () => {
    const pico = afterRestart('e c x re#(.)# setting(x) before e b');
    expect([pico.directives, pico.selectors.size]).toEqual([[], 0]);
  });

  test('is not written when nothing changed', () => {
    const pico = new TestPico().with(rule('e a before e b'));
    hits(pico, 'aa');
    expect(pico.calls).toEqual(['enter r']);
  });
});

describe('selectors with many parts', () => {
  const parts = (part: (index: number) => string) => Array.from({ length: 40 }, (_, index) => part(index)).join(', ');

  test.each([
    [`and(${parts((i) => `e n${i}`)})`, 40, (i: number) => `n${39 - i}`],
    [`any 20 (${parts((i) => `e n${i}`)})`, 20, (i: number) => `n${i * 2}`],
    [`and(${parts(() => 'e a')})`, 40, () => 'a'],
    [`any 10 (${parts((i) => `e a where ${i + 1}`)})`, 10, () => 'a'],
  ])('complete on time with little state (%#)', (selector, count, nameOf) => {
    const pico = new TestPico().with(rule(selector));
    for (let i = 0; i < count; i++) {
      expect(pico.send(nameOf(i))).toEqual(i === count - 1 ? ['hit'] : []);
      expect(pico.selectors.get('r')?.length ?? 0).toBeLessThan(20_000);
    }
  });
});

describe('an attribute pattern', () => {
  test('may be an expression, which is evaluated for each event', () => {
    const pico = new TestPico().with(
      rule('e a id re#(.+)#.klog("x") kind re#x# && event:attr("want").as("RegExp") setting(v, k)', '{"v": v, "k": k}'),
    );
    pico.send('a', { id: '7', kind: 'big', want: '^(b)' });
    expect(pico.directives).toEqual([['hit', { v: '7', k: 'b' }]]);
    expect(pico.send('a', { id: '7', kind: 'big', want: '^(s)' })).toEqual([]);
  });

  test('that gives no RegExp is a fault with its place', () => {
    const pico = new TestPico().with(rule('e a id re#x#.typeof()'));
    expect(() => pico.send('a')).toThrow(/pattern must be a RegExp.*rule r, line 1/);
  });
});

test('`on final` does not run when the last inner list is empty', () => {
  const pico = new TestPico().with(`rule r { select when e a foreach event:attr("lists") setting(list)
    foreach list setting(x) always { ent:last := x on final } }`);
  pico.send('a', { lists: [[1], []] });
  expect(pico.entities.get('t/last')).toBeUndefined();
  pico.send('a', { lists: [[], [1, 2]] });
  expect(pico.entities.get('t/last')).toBe(2);
});

test.each(['\n', '\r\n', '\r'])('a << >> string saved with %j has LF line ends', (end) => {
  expect(new TestPico().value(`<<a${end}#{1}${end}b>>`)).toBe('a\n1\nb');
});
