import { readFileSync } from 'node:fs';
import { expect, test } from 'vitest';
import { BUILTIN_SIGNATURES } from '../../src/krl/builtin-signatures.ts';
import { STDLIB_SIGNATURES } from '../../src/krl/stdlib/signatures.ts';
import { TestPico } from './support/test-pico.ts';

const page = readFileSync(new URL('../../docs/krl.md', import.meta.url), 'utf8');
const blocks = [...page.matchAll(/^```krl\n(.*?)\n```$/gms)].map((match) => match[1]!);
const rulesets = blocks.filter((block) => block.startsWith('ruleset'));
const expressions = blocks.filter((block) => !rulesets.includes(block)).flatMap((block) => block.split('\n'));

test('the rulesets in the language reference install and work', () => {
  const pico = new TestPico().install(...rulesets);
  expect(pico.query('total', { items: [100, 200] }, 'demo.shop')).toBe(321);

  pico.send('freezer:reading', { sensor: 'top', degrees: '-10' });
  expect(pico.directives).toEqual([['too_warm', { by: 5 }]]);
  pico.send('freezer:reading', { sensor: 'low', degrees: '-20' });
  expect(pico.query('warmest', {}, 'demo.freezer')).toBe(-10);

  for (let knocks = 0; knocks < 3; knocks++) pico.send('door:knock', { who: 'stranger' });
  expect(pico.directives).toEqual([['say', { text: 'GO AWAY' }]]);
});

test.each(expressions)('%s', (line) => {
  const [expression, result] = line.split(' // ');
  expect(new TestPico().value(expression!)).toEqual(JSON.parse(result!));
});

test('the reference names every operator and every member of a built-in module', () => {
  const names = [STDLIB_SIGNATURES, ...Object.values(BUILTIN_SIGNATURES)].flatMap(Object.keys);
  expect(names.filter((name) => !page.includes(`\`${name}(`) && !page.includes(`\`${name}\``))).toEqual([]);
});
