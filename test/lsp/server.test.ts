import { mkdtempSync, readFileSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { afterAll, beforeAll, describe, expect, test } from 'vitest';
import { packagePath } from '../../src/package.ts';
import { CURSOR, Editor } from './editor.ts';

const LIBRARY = `ruleset shop.prices {
  meta { provides total, bill  configure using rate = 1 }
  global {
    /**
     * Adds up a basket.
     * @param items Array "The prices"
     * @example "two" {"items": [1, 2]}
     */
    total = function(items) { items.reduce(function(a, b) { a + b }) * rate }
    bill = defaction() { noop() }
    hidden = 1
  }
  /** Packs an order. */
  rule pack { select when order placed fired { raise order event "packed" } }
}`;

const META = 'meta { use module shop.prices alias prices }';
const ruleset = (body: string) => `ruleset shop.main {\n${body}\n}`;
const inRule = (body: string) =>
  ruleset(
    `${META}\nglobal { limit = 5\n twice = function(n) { n * 2 } }\nrule r { select when a b id re#(.)# setting(id)\n${body}\n}`,
  );

let editor: Editor;
beforeAll(async () => {
  editor = new Editor(mkdtempSync(join(tmpdir(), 'picomesh-lsp-')));
  editor.save('lib/prices.krl', LIBRARY);
  await editor.start({ textDocument: { documentSymbol: { hierarchicalDocumentSymbolSupport: true } } });
});
afterAll(async () => {
  expect(await editor.stop()).toBe(0);
  rmSync(editor.folder, { recursive: true });
});

const plain = (marked: string) => marked.replace(CURSOR, '');
const labels = async (marked: string) => (await editor.ask('completion', marked)).map((item: any) => item.label);
const places = async (method: string, marked: string) =>
  (await editor.ask(method, marked, { context: { includeDeclaration: true } })).map(editor.show);
const renamed = async (marked: string, newName: string) =>
  editor.applied(await editor.ask('rename', marked, { newName }));

describe('diagnostics', () => {
  test('follow the text as it is typed, in UTF-16 columns and with any line ends', async () => {
    const { at, diagnostics } = editor.write('typed.krl', 'ruleset a {\r\n global { s = "😀" x = ‸lenght } }');
    const range = { start: at.position, end: { line: 1, character: 29 } };
    expect(await diagnostics).toMatchObject([{ code: 'undefined_name', severity: 1, range }]);

    const next = editor.diagnostics('typed.krl', ({ version }) => version === 2);
    await editor.connection.sendNotification('textDocument/didChange', {
      textDocument: { ...at.textDocument, version: 2 },
      contentChanges: [{ range, text: 's' }],
    });
    expect(await next).toEqual([]);
  });

  test("know a module's members, and follow an unsaved edit of the module", async () => {
    editor.write('dates.krl', 'ruleset dates { meta { provides today } global { today = 1 } }');
    const user = 'ruleset user { meta { use module dates } global { x = dates:tomorrow } }';
    expect(await editor.write('user.krl', user).diagnostics).toMatchObject([{ code: 'unknown_member' }]);
    const cleared = editor.diagnostics('user.krl', ({ diagnostics }) => diagnostics.length === 0);
    editor.write('dates.krl', 'ruleset dates { meta { provides tomorrow } global { tomorrow = 1 } }');
    expect(await cleared).toEqual([]);
  });

  test.each([
    ['undefined_name', inRule('pre { x = ‸limt }'), 'x = limit'],
    ['undefined_name', ruleset('rule r { select when a b where ‸colour == 1 }'), 'event:attrs{"colour"} == 1'],
    ['unknown_member', inRule('pre { x = prices:‸totl([]) }'), 'prices:total([])'],
    ['unknown_argument', inRule('pre { x = prices:total(‸itmes = []) }'), '(items = [])'],
    [
      'unknown_module',
      ruleset('global { x = ‸wrangler:children() }'),
      'use module io.picolabs.wrangler alias wrangler',
    ],
    ['unknown_module', ruleset('meta { }\nglobal { x = ‸prices:total([]) }'), 'use module shop.prices alias prices'],
    ['wrong_quote', inRule("pre { x = ‸'a' }"), 'x = "a"'],
    ['attrs_called', inRule('pre { x = ‸event:attrs() }'), 'x = event:attrs }'],
    ['deprecated_field_read', inRule('pre { x = limit.‸top }'), 'limit{"top"}'],
    ['unknown_tag', ruleset('/** Does.\n * ‸@idempotnt\n */\nrule r { select when a b }'), '* @idempotent\n'],
    [
      'undocumented_attribute',
      ruleset('/** Does. */\nrule r { select when a b pre { n = ‸event:attr("n") } }'),
      '@attr n Any',
    ],
    ['unshared_annotation', ruleset('global {\n/** ‸@returns Number */\nf = function() { 1 } }'), 'shares f'],
  ])('%s has a fix that mends it', async (code, marked, result) => {
    const { at, diagnostics } = editor.write('main.krl', marked);
    const context = { diagnostics: await diagnostics, only: ['quickfix'] };
    expect(context.diagnostics).toMatchObject([{ code }]);
    const range = { start: at.position, end: at.position };
    const [action]: any = await editor.connection.sendRequest('textDocument/codeAction', { ...at, range, context });
    const mended = editor.applied(action.edit)['main.krl']!;
    expect(mended).toContain(result);
    expect(await editor.write('main.krl', mended).diagnostics).toEqual([]);
  });
});

describe('completion', () => {
  test.each([
    [
      inRule('pre { near = 1\n x = ‸\n far = 2 }'),
      ['near', 'id', 'limit', 'prices', 'event'],
      ['far', 'x', 'n', 'raise'],
    ],
    [inRule('foreach [1] setting(item) if it‸'), ['item', 'id'], []],
    [inRule('if ‸ fired { last }'), ['id'], ['fired']],
    [inRule('pre { f = function(own) { [1].map(function(inner) { inner + o‸'), ['own', 'inner', 'id'], ['n']],
    [inRule('pre { s = "never closed\n y = 1 z = twice(‸ }'), ['y', 'id'], []],
    [inRule('pre { s = <<a #{i‸} b>> }'), ['id'], []],
    [inRule('send‸'), ['send_directive', 'fired', 'if'], []],
    [inRule('fired { ent:seen := 1\n ‸ }'), ['raise', 'ent'], ['select']],
    [inRule('fired { ent:seen := 1\n ent:‸ }'), ['seen'], ['limit']],
    [inRule('pre { x = prices:‸ }'), ['total', 'bill'], ['hidden', 'limit']],
    [inRule('pre { x = time:n‸'), ['now', 'add'], ['limit']],
    [inRule('pre { x = [1].‸ }'), ['map', 'twice'], ['limit', 'noop']],
    [inRule('pre { x = event:attrs{"‸"} }'), ['id'], ['limit']],
    [inRule('fired { raise ‸ }'), ['order', 'event'], ['limit']],
    [inRule('fired { raise order event "‸'), ['placed', 'packed'], ['b']],
    [inRule('fired { raise event "order:p‸" }'), ['order:placed', 'a:b'], []],
    [ruleset('rule r { select when ‸ }'), ['order', 'wrangler'], ['placed']],
    [ruleset('rule r { select when a b where 1 or order ‸ }'), ['packed'], ['order']],
    [ruleset('rule r { select when wrangler:‸ }'), ['ruleset_installed'], ['order']],
    [ruleset('meta { use module io.pico‸ }'), ['io.picolabs.wrangler', 'shop.prices'], ['shop.main']],
    [ruleset('meta { use module io.picolabs.wrangler alias w } global { x = w:‸ }'), ['children'], ['total']],
    [ruleset('meta { shares a, ‸ } global { a = 1 b = 2 }'), ['b'], ['a']],
    [ruleset('/**\n * @‸\n */\nrule r { select when a b }'), ['@attr', '@example'], ['@param']],
    [ruleset('global { /** @param ‸ */ f = function(who) { who } }'), ['who'], ['f']],
    [ruleset('/** @attr n ‸'), ['Number', 'String'], ['n']],
    [ruleset('‸'), ['meta', 'global', 'rule'], ['true']],
  ])('in %j', async (marked, offered, left) => {
    const found = await labels(marked);
    expect(found).toEqual(expect.arrayContaining(offered));
    expect(found.filter((label: string) => left.includes(label) || label.includes('$'))).toEqual([]);
  });

  test.each(['// li‸', '/* li‸ */', 'pre { x = "li‸" }', 'pre { x = <<li‸>> }', 'pre { x = re#li‸# }'])(
    'offers nothing in %j',
    async (text) => expect(await labels(inRule(text))).toEqual([]),
  );

  test('an item replaces what was typed, and carries its documentation', async () => {
    const items = await editor.ask('completion', inRule('pre { x = prices:to‸ }'));
    const item = items.find(({ label }: any) => label === 'total');
    expect(item).toMatchObject({ detail: '(items)', documentation: { value: expect.stringContaining('Adds up') } });
    expect(editor.applied({ changes: { [editor.uri('main.krl')]: [item.textEdit] } })['main.krl']).toContain(
      'prices:total }',
    );
  });
});

test.each([
  ['pre { x = prices:to‸tal([]) }', /total = function\(items\)[^]*Adds up a basket[^]*The prices/],
  ['pre { y = \n x = li‸mit + }', /limit = 5/],
  ['pre { x = "a".sub‸str(1) }', /val\.substr\(start, len\)[^]*counts from the end/],
  ['event:se‸nd({})', /event:send\(options, host\)[^]*does not wait/],
  ['fired { raise order event "pla‸ced" }', /rule `pack` of shop.prices[^]*Packs an order/],
  ['pre { x = i‸d }', /Set by the selector/],
])('hover explains %j', async (text, expected) => {
  expect((await editor.ask('hover', inRule(text))).contents.value).toMatch(expected);
});

describe('definition and references', () => {
  test('follow scopes, and reach modules in files that are not open', async () => {
    const marked = inRule('pre { limit = 1\n x = ‸limit }');
    expect(await editor.ask('definition', marked)).toMatchObject([{ range: { start: { line: 5, character: 6 } } }]);
    expect(await places('references', marked)).toHaveLength(2);
    expect(await places('definition', inRule('pre { x = prices:‸total( }'))).toEqual(['prices.krl: total']);
    expect(await places('references', inRule('prices:‸bill()'))).toEqual([
      'main.krl: bill',
      'prices.krl: bill',
      'prices.krl: bill',
    ]);
    expect(await places('definition', ruleset('meta { use module io.picolabs.‸pds }'))).toEqual([
      'io.picolabs.pds.krl: io.picolabs.pds',
    ]);
  });

  test('lead from a raise to its rules and back, also in a file that has just been saved', async () => {
    editor.save('late.krl', 'ruleset late { rule r { select when order:placed or x y } }');
    const found = await places('definition', inRule('fired { ‸raise order event "placed" }'));
    expect(found.sort()).toEqual(['late.krl: order:placed', 'prices.krl: order placed']);
    rmSync(join(editor.folder, 'late.krl'));
    expect(await places('definition', inRule('fired { raise event "order:pl‸aced" }'))).toEqual([
      'prices.krl: order placed',
    ]);
    expect(await places('definition', ruleset('rule r { select when order ‸packed }'))).toEqual([
      'prices.krl: raise order event "packed"',
    ]);
  });
});

describe('rename', () => {
  test('of a global reaches its lists and its users', async () => {
    const marked = inRule('pre { total = prices:‸total([]) }');
    expect(await renamed(marked, 'sum')).toEqual({
      'main.krl': plain(marked).replace('prices:total', 'prices:sum'),
      'prices.krl': LIBRARY.replaceAll('total', 'sum'),
    });
  });

  test('of a parameter reaches named arguments and doc tags', async () => {
    const marked = inRule('pre { x = prices:total(‸items = []) }');
    expect(await renamed(marked, 'list')).toEqual({
      'main.krl': plain(marked).replace('items', 'list'),
      'prices.krl': LIBRARY.replaceAll('items', 'list'),
    });
  });

  test('of an event reaches those that select and raise it', async () => {
    const marked = inRule('fired { raise order event "‸placed" }');
    expect(await renamed(marked, 'made')).toEqual({
      'main.krl': plain(marked).replace('placed', 'made'),
      'prices.krl': LIBRARY.replace('placed', 'made'),
    });
  });

  test.each([
    ['noop() setting(id) fired { log info ‸id }', /\bid(?! re)\b/g],
    ['fired { ent:‸seen := ent:seen + 1 }', /seen/g],
    ['pre { x = ‸prices:total([]) }', /(?<!\.)prices/g],
    ['pre { x = ‸limit + \n y = twice(limit }', /limit/g],
  ])('in %j', async (text, old) => {
    expect(await renamed(inRule(text), 'fresh')).toEqual({ 'main.krl': plain(inRule(text)).replace(old, 'fresh') });
  });

  test.each([
    ['pre { x = ‸limit }', 'twice', /already means/],
    ['pre { ‸x = 1\n y = limit }', 'limit', /already means something else on line 7/],
    ['pre { x = ‸limit }', 'function', /not a KRL name/],
    ['pre { x = [].‸length() }', 'size', /part of KRL/],
    ['fired { raise wrangler event "‸new_child_request" }', 'born', /ships with the engine/],
    ['fired { raise order event "‸packed" }', 'placed', /would merge/],
    ['pre { x = ‸limit } fired { ) limit }', 'top', /Mend the syntax error/],
  ])('in %j to %s is refused', async (text, newName, reason) => {
    await expect(editor.ask('rename', inRule(text), { newName })).rejects.toThrow(reason);
  });
});

test('the outline keeps a function and a rule that are half written', async () => {
  const source = ruleset(
    'global { f = function(a) { a + }\n k = 1 }\nrule one { select when a b pre { x = \nrule two { select when c d }',
  );
  expect(await editor.ask('documentSymbol', source)).toMatchObject([
    {
      name: 'shop.main',
      children: [{ name: 'f', detail: '(a)' }, { name: 'k' }, { name: 'one' }, { name: 'two', detail: 'when c d' }],
    },
  ]);
  expect(await editor.connection.sendRequest('workspace/symbol', { query: 'BILL' })).toMatchObject([{ name: 'bill' }]);
});

test('every request is answered wherever a real ruleset is cut off or has a hole', async () => {
  const source = readFileSync(packagePath('examples/freezer/freezer.krl'), 'utf8');
  for (let at = 0; at < source.length; at += 37) {
    const marked = source.slice(0, at) + CURSOR + (at % 2 ? '' : source.slice(at + 9));
    const { at: params, diagnostics } = editor.write('main.krl', marked);
    for (const method of ['completion', 'documentHighlight', 'documentSymbol'])
      expect(await editor.connection.sendRequest(`textDocument/${method}`, params)).toBeInstanceOf(Array);
    await editor.connection.sendRequest('textDocument/hover', params);
    await diagnostics;
  }
});
