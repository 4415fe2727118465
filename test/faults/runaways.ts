// Rulesets that would run or grow for ever. `bench/faults.ts` times the same cases.

const doubled = (times: number) => `1.range(${times}).reduce(function(v, i) { [v, v] }, 1)`;

const computing = (expression: string, globals = '') => `ruleset runaway {
  global { ${globals} }
  rule go { select when run away pre { result = ${expression} } always { ent:result := result } }
}`;

/** By name: the source, and the limit that the error must name. */
export const RUNAWAYS: Record<string, [source: string, limit: RegExp]> = {
  'endless recursion': [computing('f(1)', 'f = function(n) { f(n + 1) }'), /limits\.callDepth/],
  'exponential recursion': [
    computing('f(80)', 'f = function(n) { n < 1 => 1 | f(n - 1) + f(n - 1) }'),
    /limits\.(computeMs|steps)/,
  ],
  'nested loops': [
    computing(
      'xs.map(function(a) { xs.filter(function(b) { xs.none(function(c) { c < 0 }) }).length() })',
      'xs = 1.range(5000)',
    ),
    /limits\.(computeMs|steps)/,
  ],
  'a raise loop': [
    'ruleset runaway { rule go { select when run away always { raise run event "away" } } }',
    /limits\.raisedEvents/,
  ],
  'a foreach that sends without end': [
    `ruleset runaway { rule go { select when run away foreach 1.range(1000) setting(a) foreach 1.range(1000) setting(b) send_directive("x") } }`,
    /limits\.(effects|computeMs)/,
  ],
  'a string that doubles': [computing('1.range(80).reduce(function(s, i) { s + s }, "x")'), /limits\.valueSize/],
  'an array that doubles': [
    computing('1.range(80).reduce(function(a, i) { a.append(a) }, [1])'),
    /limits\.collectionSize/,
  ],
  'a doubled value in encode': [computing(`${doubled(80)}.encode()`), /limits\.(valueSize|computeMs)/],
  'a doubled value in ==': [computing(`${doubled(80)} == ${doubled(80)}`), /limits\.(valueSize|computeMs|steps)/],
  'a doubled value in storage': [computing(doubled(80)), /limits\.(valueSize|computeMs)/],
  'a huge range': [computing('0.range(9999999999)'), /limits\.collectionSize/],
  'many large values': [
    computing('1.range(9999).map(function(i) { 0.range(1999999) }).length()'),
    /limits\.(heapPercent|computeMs|steps)/,
  ],
  'many slow regular expressions': [
    computing(`1.range(9999).filter(function(i) { "${'a'.repeat(22)}!".match(re#^(?=a)(a+)+\\1$#i) })`),
    /limits\.(computeMs|regexMs)/,
  ],
  'a catastrophic regular expression': [
    computing(`"${'a'.repeat(60)}!".match(re#^(?=a)(a+)+\\1$#i)`),
    /limits\.regexMs/,
  ],
};
