// An operator that reads much must pay for it in steps, or a loop of them would run past every limit.
import { expect, test } from 'vitest';
import { failureOf, TestPico } from '../krl/support/test-pico.ts';

const text = `0x${'1'.repeat(200_000)}`;
const list = Array.from({ length: 20_000 }, (_, index) => index);
const args = { text, list, copy: [...list], table: Object.fromEntries(list.map((n) => [`k${n}`, n])) };

/** Runs the expression 1,000 times, with 1,000 steps for each. */
function repeat(expression: string): unknown {
  const body = `1.range(1000).map(function(n) { ${expression} }).length()`;
  const source = `meta { shares f } global { f = function(text, list, copy, table) { ${body} } }`;
  return new TestPico({ limits: { steps: 1_000_000 } }).with(source).query('f', args);
}

test.each(
  `text.typeof() | text.as("String") | text.as("Number") | text.lc() | text.trim() | text.contains("z") | text < 1
  text.split("z") | text.replace("z", "") | text.match(re#z#) | text.encode() | text.decode() | text cmp text
  math:hash("md5", text) | table{text} | table[text] | table{["k1", text]} | table.get(text) | table.keys(text) | table >< text
  table >< [text] | {}.put(text, 1) | {}.set([text], 1) | {}.delete(text) | [text].collect(null) | [text].unique()
  [1, 2].sort(function(a, b) { text }) | [1, 2].sort(function(a, b) { table }) | [text].join() | table.length()
  table.values() | table{list} | list == copy | list >< -1 | list.index(-1) | list.reverse() | list.tail() | list.append(1)`.split(
    / \| |\n */,
  ),
)('%s pays for what it reads', (expression) => {
  expect(failureOf(() => repeat(expression)).message).toContain('limits.steps');
});

test.each([
  'text.substr(n, 1)',
  'text.startsWith("0")',
  'list[n]',
  'list.length()',
  'table{"k" + n}',
  'table.put("k", n)',
])('%s pays only for the little that it reads', (expression) => expect(repeat(expression)).toBe(1000));
