import { expect, test } from 'vitest';
import { diagnose, global, marked, rule, ruleset } from './support.ts';

test.each([
  ['', 'empty_source', /empty/],
  ['// nothing', 'empty_source', /empty/],
  ['\n<!DOCTYPE html><html></html>', 'not_krl', /HTML web page/],
  ['{"message": "Not Found"}', 'not_krl', /JSON/],
  [global('x = “a”'), 'curly_quote “a”', /curly quote/],
  [global('x = "a”\ny = "b"'), 'curly_quote "', /curly quote/],
  [global("x = 'a'"), "wrong_quote 'a'", /double quotes/],
  [global('x = !true'), 'unexpected_character !', /not x/],
  [global('x = 1\u200b'), 'unexpected_character \u200b', /U\+200B/],
  [global('x = "a\ny = "b"'), 'unterminated "', /never closed/],
  [global('x = <<a #{1} b'), 'unterminated <<', />>/],
  [global('x = re#(#'), 'invalid_regexp re#(#', /unterminated group/],
  [global('x = {a: 1}'), 'syntax_error a', /in quotes/],
  [global('x = {"a" + "b": 1}'), 'syntax_error +', /computed key/],
  [global('f = function(a) { b = a\n{"k": b} }'), 'swallowed_line {', /`;`/],
  [global('f = function(a) { b = a\n[b].head() }'), 'swallowed_line [', /line 2/],
  [global('f = function(a) { b = a\n-b }'), 'swallowed_line -', /line 2/],
  [global('f = function() { ent:x := 1; 2 }'), 'statement_outside_postlude ent', /postlude/],
  [global('f = defaction() { noop() return 1, 2 }'), 'several_values ,', /one value/],
  [ruleset('meta { descripton "x" }'), 'unknown_meta_item descripton', /`description`/],
  [ruleset('meta { keys api "x" }'), 'removed_meta_item keys', /rulesetConfig/],
  [ruleset('global { } meta { }'), 'section_order meta', /then one `global`/],
  [ruleset('rule a { select when e a\nrule b { select when e b }'), 'missing_brace rule', /rule `b`/],
  [rule('if true then noop() else noop()'), 'else_on_action else', /choose/],
  [rule('if true then every { noop() } else { noop() }'), 'else_on_action else', /choose/],
  [rule('fired { ent:xs.push(1) }'), 'syntax_error .', /ent:x := ent:x\.append/],
  [rule('fired { ent:n += 1 }'), 'syntax_error +', /ent:x := ent:x \+ 1/],
  [global('x = [1].map(a => a)'), 'syntax_error )', /function\(x\)/],
  [rule('noop() noop()'), 'several_actions noop', /every/],
  [rule('choose 1 { loud => every { noop() noop() } }'), 'nested_action_block every', /cannot nest.*defaction/],
  [rule('choose event:attrs{"k"} { a => noop() }'), 'syntax_error "k"', /parentheses/],
  [rule('fired { send_directive("x") }'), 'action_in_postlude send_directive', /before the postlude/],
  [rule('fired { event:send({}) }'), 'action_in_postlude event', /before the postlude/],
  [rule('fired { schedule:remove(1) }'), 'action_in_postlude schedule', /before the postlude/],
  [rule('fired { ent:m{"a"}{"b"} := 1 }'), 'nested_assignment_path {', /\{\[a, b\]\}/],
  [rule('fired { ent:x = 1 }'), 'syntax_error =', /:=/],
  [rule('noop() fierd { }'), 'syntax_error fierd', /`fired`/],
  [rule('raise e event "b"'), 'statement_outside_postlude raise', /postlude/],
])('%j gives one error: %s', (source, mark, words) => {
  expect(marked(source)).toEqual([mark]);
  const [{ message, hint, severity }] = diagnose(source) as [any];
  expect(`${message} ${hint}`).toMatch(words);
  expect(severity).toBe('error');
});

test('one run reports each mistake once, whether of syntax or of names', () => {
  const source = `ruleset t {
    meta { nmae "x"
      shares broken, lst }
    global {
      broken = function(xs) {
        a = xs.map(function(x) { x * })
        b = [1, 2
        c = 3
        a
      }
      list = function() { broken([1]) + absent }
    }
    rule one {
      select when door open
      if 1 = 1 then noop()
      fired {
        ent:m{"a"}{"b"} := 1
        noop()
        ent:n := 1
      }
    }
    rule two {
      select when door shut
      send_directive("x", {"a": 1)
      always { ent:x := }
    rule three {
      select when door shut
      send_directiv("x")
    }
  }`;
  expect(diagnose(source).map(({ line, code }) => `${line} ${code}`)).toEqual([
    '2 unknown_meta_item',
    '3 undefined_export',
    '6 syntax_error',
    '8 syntax_error',
    '11 undefined_name',
    '15 syntax_error',
    '17 nested_assignment_path',
    '18 action_in_postlude',
    '24 syntax_error',
    '25 syntax_error',
    '26 missing_brace',
    '28 undefined_name',
  ]);
});
