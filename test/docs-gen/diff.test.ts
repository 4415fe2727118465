import { expect, test } from 'vitest';
import { breakingChanges } from '../../src/surface/diff.ts';
import { mergeSchemas } from '../../src/surface/index.ts';
import { schemaOf } from './support.ts';

const event = (tags: string, filter = '', name = 'set') =>
  `ruleset t { /** Sets.\n${tags} */ rule r { select when lamp ${name} ${filter} } }`;
const query = (tags: string, params = '') =>
  `ruleset t { meta { shares f } global { /** Gives.\n${tags} */ f = function(${params}) { 1 } } }`;

test.each([
  [event(''), event('', '', 'dim'), ['call_removed']],
  [event(''), event('@attr a String'), ['input_required']],
  [event('@attr a String optional'), event('@attr a String'), ['input_required']],
  [event('@attr a String'), event(''), ['input_removed']],
  [event('@attr a Any'), event('@attr a Number'), ['input_type']],
  [event('', 'a re#^(on|off)$#'), event('', 'a re#^on$#'), ['constraint_narrowed']],
  [event('', 'a re#x#i'), event('', 'a re#x#'), ['constraint_narrowed']],
  [event('', 'where event:attr("a") == "x"'), event('', 'where event:attr("a") == "y"'), ['constraint_narrowed']],
  [query(''), event(''), ['call_removed']],
  [query('', 'a = 1'), query('', 'a'), ['input_required']],
  [query('', 'a, b'), query('', 'b, a'), ['parameter_moved']],
  [query('@returns Map'), query('@returns Array'), ['result_type']],
  [event(''), event('Other words.\n@attr a String optional'), []],
  [event('@attr a Number'), event('@attr a Any optional'), []],
  [event('', 'a re#^(on|off)$#'), event('', 'a re#^(on|off|dim)$#'), []],
  [event('@attr a String', 'a re#x#'), event('@attr a String'), []],
  [query('', 'a'), query('@returns Number', 'a = 1, b = 2'), []],
])('from %j to %j breaks %j', (before, after, codes) => {
  const changes = breakingChanges(mergeSchemas([schemaOf(before)]), mergeSchemas([schemaOf(after)]));
  expect(changes.map(({ code }) => code)).toEqual(codes);
});
