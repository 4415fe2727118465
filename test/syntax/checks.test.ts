import { describe, expect, test } from 'vitest';
import { checkConsole } from '../../src/krl/checks/index.ts';
import { parseConsole } from '../../src/krl/syntax/parse.ts';
import { scenarios } from '../conformance/cases.ts';
import { diagnose, global, marked, rule, ruleset } from './support.ts';

const WRANGLER = 'meta { use module io.picolabs.wrangler alias w }';
const isRefused = (source: string) => diagnose(source).some(({ severity }) => severity === 'error');

test('the recorded rulesets are refused exactly when pico-engine refuses them before running', () => {
  for (const { id, rulesets, steps } of scenarios()) {
    for (const lines of rulesets) expect(isRefused(lines.join('\n')), id).toBe(false);
    const failsOnlyWhenRun = id.startsWith('modules/') || id === 'refused/error-in-global';
    for (const { install, error = false } of steps)
      if (install) expect(isRefused(install.join('\n')), install.join('\n')).toBe(error && !failsOnlyWhenRun);
  }
});

describe('errors', () => {
  test.each([
    [global('a = b b = 1'), 'undefined_name b', /declared on line 2/],
    [global('a = [1].map(function(x) { b }) b = 1'), 'undefined_name b', /declared on line 2/],
    [global('a = [].size()'), 'undefined_name size', /length/],
    [global('a = time.now'), 'undefined_name time', /colon/],
    [rule('where level > 1'), 'undefined_name level', /event:attrs\{"level"\}/],
    [rule('fired { x = 1 } finally { log info x }'), 'undefined_name x', /Undefined/],
    [ruleset('meta { use module m with a = g } global { g = 1 }'), 'undefined_name g', /Undefined/],
    [ruleset('meta { configure using a = 1 } global { a = 2 }'), 'duplicate_declaration a', /line 2/],
    [global('f = function(a) { a = 1; a }'), 'duplicate_declaration a', /another name/],
    [rule('pre { x = 1 } always { x = 2 }'), 'duplicate_declaration x', /already bound/],
    [rule('x re#(.)# setting(x) foreach [] setting(x)'), 'duplicate_declaration x', /already bound/],
    [global('f = function(a, a) { a }'), 'duplicate_parameter a', /Rename/],
    [global('f = function(a = 1, b) { a }'), 'parameter_order b', /b = null/],
    [global('x = length(val = 1, 2)'), 'argument_order 2', /positional/],
    [global('f = defaction() { noop() } g = f x = 1.g()'), 'not_a_function g', /setting/],
    [rule('klog(1)'), 'not_an_action klog', /defaction/],
    [rule('pre { x = event:attrs() }'), 'attrs_called event:attrs', /map/],
    [ruleset('meta { shares totl } global { total = 1 }'), 'undefined_export totl', /`total`/],
  ])('%j gives %s', (source, mark, words) => {
    const errors = diagnose(source).filter(({ severity }) => severity === 'error');
    expect(marked(source)).toContain(mark);
    expect(errors.map(({ message, hint }) => `${message} ${hint}`)).toEqual([expect.stringMatching(words)]);
  });
});

describe('warnings', () => {
  test.each([
    [ruleset('rule r is inactive { absent() }'), 'inactive_rule r', /never runs/],
    [ruleset('version "1"'), 'version_outside_meta "1"', /meta/],
    [ruleset('meta { logging on }'), 'logging_ignored logging on', /no effect/],
    [ruleset('meta { shares index }'), 'exported_operator index', /not defined/],
    [global('x = {}.k'), 'deprecated_field_read k', /\{"k"\}/],
    [global('x = {"a": 1, "a": 2}'), 'duplicate_key "a"', /lost/],
    [global('x = time:nwo()'), 'unknown_member nwo', /time:now/],
    [ruleset(`${WRANGLER} global { x = w:childen() }`), 'unknown_member childen', /w:children/],
    [ruleset(`${WRANGLER} global { x = w:createChannel() }`), 'member_misuse w:createChannel', /action/],
    [global('x = wrangler:name()'), 'unknown_module wrangler', /use module io.picolabs.wrangler/],
    [global('x = meta:rid()'), 'member_misuse meta:rid', /parentheses/],
    [rule('http:post("u", from = {})'), 'unknown_argument from', /`form`/],
    [global('head = 1 f = function(xs) { xs.head() }'), 'shadowed_operator head', /Rename/],
    [global('f = function(m, keys) { m.keys() }'), 'shadowed_operator keys', /line 2/],
    [global('a = {} // note\n  ["k"].klog()'), 'continued_line [', /line 2/],
    [global('a = 1\n  -2'), 'continued_line -', /`;`/],
    [rule('x re#(.)# where true setting(x)'), 'where_before_setting x', /first/],
    [rule('setting(x)'), 'setting_without_capture x', /always null/],
    [rule('x re#(.)(?:.)# setting(a, b)'), 'setting_without_capture b', /always null/],
    [rule('always { ent:m{"k"} := null }'), 'entity_null_entry ent:m{"k"} := null', /clear ent:m\{"k"\}/],
    [rule('always { ent:m := ent:m.put("k", 1) }'), 'entity_put ent:m := ent:m.put("k", 1)', /ent:m\{key\}/],
    [rule('choose 1 { a => noop() a => noop() }'), 'duplicate_label a => noop()', /never runs/],
    [rule('always { last; log info 1 }'), 'unreachable_statement log info 1', /before `last`/],
    [
      ruleset('rule one { select when door open fired { last } } rule two { select when door open before door shut }'),
      'last_hides_event last',
      /door:open.*`two`/,
    ],
  ])('%j gives %s', (source, mark, words) => {
    expect(marked(source)).toEqual([mark]);
    const [{ message, hint, severity }] = diagnose(source) as [any];
    expect(`${message} ${hint}`).toMatch(words);
    expect(severity).toBe('warning');
  });
});

test.each([
  global('f = function() { g() } g = function() { f() } act = defaction() { act() }'),
  global('f = function(m) { keys = m.keys(); keys }'),
  global('count = 1 like = count any = like + count x = noop()'),
  global('a = 1\n  - 2\n  + [1]\n  .head()'),
  global('f = function() { event:attr("k") }'),
  ruleset('meta { use module mine alias time } global { x = time:anything() }'),
  ruleset(
    'rule r { select when e a x re#(.)# setting(v) before e b where v foreach [v] setting(w) foreach [w] setting(w) }',
  ),
  ruleset('rule two { select when door open before door shut } rule one { select when door open fired { last } }'),
  ruleset('rule one { select when door open fired { last } } rule two { select when door open or door shut }'),
  rule('pre { x = 1 } every { noop() setting(y) noop() setting(y) } fired { x = x + y; z = 1 if x }'),
  rule('pre { n = 5 x = n(1) }'),
])('%j is clean', (source) => {
  expect(marked(source)).toEqual([]);
});

test('a custom module is known once it is named', () => {
  expect(diagnose(global('x = gpio:read()'), { customModules: ['gpio'] })).toEqual([]);
});

test('the console sees the given names, may shadow them, and takes no action', () => {
  const codes = (source: string) => checkConsole(parseConsole(source).ast!, ['total']).map(({ code }) => code);
  expect(codes('total = total + 1; function() { total + m:x }')).toEqual([]);
  expect(codes('totl')).toEqual(['undefined_name']);
  expect(codes('defaction() { noop() }')).toEqual(['console_action']);
});
