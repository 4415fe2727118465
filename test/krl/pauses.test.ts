import { describe, expect, test, vi } from 'vitest';
import type { Work } from '../../src/krl/runtime/types.ts';
import { failureOf, TestPico } from './support/test-pico.ts';

/** How often the work pauses when every turn is used up at once. */
function pausesOf(pico: TestPico, start: () => Work<unknown>): number {
  const { meter } = pico;
  vi.spyOn(meter, 'refuel').mockImplementation(() => {
    meter.fuel = 10_000;
    return true;
  });
  return [...start()].length;
}

describe('other picos get their turn', () => {
  test.each([
    'ent:list.unique()',
    'ent:list.once()',
    'ent:list.difference([1])',
    '[1].intersection(ent:list)',
    '[1].has(ent:list)',
    'ent:list.collect(null)',
    'ent:list.join()',
    'ent:list.keys()',
    `[${'ent:list.encode(), '.repeat(20)}]`,
    `[${'ent:list == ent:copy, '.repeat(20)}]`,
    `[${'encoded(), '.repeat(20)}]`,
  ])('during %s', (expression) => {
    const pico = new TestPico().with(
      `meta { shares f } global { encoded = function() { ent:list.encode() } f = function() { ${expression} } }`,
    );
    const list = Array.from({ length: 100_000 }, (_, index) => index);
    pico.entities.set('t/list', list).set('t/copy', [...list]);
    expect(pausesOf(pico, () => pico.instances.get('t')!.query(pico, 'f', {}))).toBeGreaterThan(8);
  });

  test('while a selector goes through its states', () => {
    const parts = Array.from({ length: 200 }, (_, index) => `e a where ${index + 1}`);
    const pico = new TestPico().with(`rule r { select when any 5 (${parts.join()}) }`);
    pico.send('a');
    const event = { domain: 'e', name: 'a', attrs: {} };
    expect(pausesOf(pico, () => pico.instances.get('t')!.handle(pico, event))).toBeGreaterThan(8);
  });
});

describe('a Map too large to list without a long wait is not built', () => {
  const pico = () => new TestPico({ limits: { collectionSize: 800 } });
  const entries = '1.range(101).map(function(n) { <<"key #{n}": 1>> })';

  test.each(['1.range(101).collect(null)', `("{" + ${entries}.join() + "}").decode()`])('by %s', (expression) => {
    expect(failureOf(() => pico().value(expression)).message).toContain('limits.collectionSize');
  });

  test('but as many keys in small Maps are fine', () => {
    expect(pico().value(`("[{" + ${entries}.join("},{") + "}]").decode().length()`)).toBe(101);
  });
});
