// Rulesets of a given size, in the shapes that are hardest on each part of the compiler.
function filled(characters: number, part: (index: number) => string): string {
  let text = '';
  for (let index = 0; text.length < characters - 400; index++) text += part(index);
  return text;
}

const rule = (index: number) => `
  rule r${index} {
    select when big e${index} id re#(.+)# setting(id)
    pre { total = ent:totals{id}.defaultsTo(0) + event:attrs{"n"} }
    if total > ${index} then send_directive("total", {"total": total})
    fired { ent:totals{id} := total; raise big event "e${index + 1}" }
  }`;

const doc = (index: number) => `
  /**
   * Adds to total ${index}.
   * @attr n Number "How much"
   */`;

const wrap = (rid: string, globals: string, rules = '') =>
  `ruleset ${rid} {\n  meta { shares answer }\n  global {${globals}\n    answer = function() { 42 }\n  }${rules}\n}`;

/** Each shares `answer`, which gives 42. */
export const LARGE_SOURCES: Record<string, (rid: string, characters: number) => string> = {
  rules: (rid, size) => wrap(rid, '', filled(size, rule)),
  'annotated rules': (rid, size) =>
    wrap(
      rid,
      '',
      filled(size, (index) => doc(index) + rule(index)),
    ),
  'tiny rules': (rid, size) =>
    wrap(
      rid,
      '',
      filled(size, (index) => `\nrule r${index}{select when big e${index}}`),
    ),
  functions: (rid, size) =>
    wrap(
      rid,
      filled(size, (n) => `\n    f${n} = function(a, b) { a.map(function(x) { x * ${n} + b }) }`),
    ),
  table: (rid, size) =>
    wrap(rid, ` rows = [${filled(size, (n) => `\n{"id": ${n}, "name": "row ${n}", "next": ${n} + 1},`)} 0]`),
};
