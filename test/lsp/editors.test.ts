import { execFile } from 'node:child_process';
import { readFileSync, writeFileSync } from 'node:fs';
import { createRequire } from 'node:module';
import { join } from 'node:path';
import { promisify } from 'node:util';
import oniguruma from 'vscode-oniguruma';
import textmate from 'vscode-textmate';
import { beforeAll, describe, expect, test } from 'vitest';
import { bundledSources } from '../../src/bundled-modules.ts';
import { packagePath } from '../../src/package.ts';
import { tempFolder } from '../support/cleanup.ts';
import { describeWith } from '../support/programs.ts';

describe("the extension's grammar, in VS Code's tokenizer", () => {
  let grammar: textmate.IGrammar;
  beforeAll(async () => {
    await oniguruma.loadWASM(
      readFileSync(createRequire(import.meta.url).resolve('vscode-oniguruma/release/onig.wasm')),
    );
    const { contributes } = JSON.parse(readFileSync(packagePath('editors/vscode/package.json'), 'utf8'));
    const [{ path, scopeName }] = contributes.grammars;
    const loadGrammar = async () => JSON.parse(readFileSync(packagePath('editors/vscode', path), 'utf8'));
    grammar = (await new textmate.Registry({ onigLib: Promise.resolve(oniguruma), loadGrammar }).loadGrammar(
      scopeName,
    ))!;
  });

  test.each([
    ['ruleset a.b-c {', 'a.b-c', 'entity.name.namespace'],
    ['rule open {', 'open', 'entity.name.function'],
    ['select when door:open', 'open', 'entity.name.tag'],
    ['raise door event "x"', 'raise', 'keyword.control'],
    ['ent:last := 1', 'last', 'variable.other.property'],
    ['at = 1', 'at', 'variable.other'],
    ['x = re#"//\\##i + y', 'y', 'variable.other'],
    ['<<a #{ {"k": 1}{"k"} + n } /* b>>', 'n', 'variable.other'],
    ['<<a #{ {"k": 1} } /* b>>', '/* b', 'string.quoted.other'],
    ['"a\\"" + 1', '1', 'constant.numeric'],
    ['/** @attr n Number optional */', 'Number', 'entity.name.type'],
  ])('in %j, %j is %s', (line, word, scope) => {
    const { tokens } = grammar.tokenizeLine(line, textmate.INITIAL);
    const token = tokens.find(({ startIndex, endIndex }) => line.slice(startIndex, endIndex).trim() === word);
    expect(token?.scopes.at(-1)).toBe(`${scope}.krl`);
  });

  test('no string or comment is left open in a bundled ruleset', () => {
    for (const source of bundledSources().values()) {
      const end = source
        .split('\n')
        .reduce((state, line) => grammar.tokenizeLine(line, state).ruleStack, textmate.INITIAL);
      expect(end.depth).toBe(1);
    }
  });
});

const SESSION = `
  local seen = {}
  vim.cmd('edit shop.krl')
  vim.wait(120000, function() return #vim.diagnostic.get(0) > 0 end)
  seen.problem = vim.diagnostic.get(0)[1].message
  local client = vim.lsp.get_active_clients()[1]
  local function ask(method, word, more)
    vim.fn.cursor(1, 1)
    vim.fn.search(word)
    local params = vim.tbl_extend('force', vim.lsp.util.make_position_params(), vim.lsp.util.make_range_params(), more or {})
    return client.request_sync('textDocument/' .. method, params, 120000, 0).result
  end
  local fixes = ask('codeAction', 'totl', { context = { diagnostics = {}, only = { 'quickfix' } } })
  vim.lsp.util.apply_workspace_edit(fixes[1].edit, 'utf-16')
  vim.wait(120000, function() return #vim.diagnostic.get(0) == 0 end)
  seen.hover = ask('hover', 'total').contents.value
  seen.completion = ask('completion', 'total')[1].label
  seen.definition = vim.fn.fnamemodify(ask('definition', 'placed')[1].uri, ':t')
  vim.lsp.util.apply_workspace_edit(ask('rename', 'total', { newName = 'sum' }), 'utf-16')
  vim.cmd('silent wall')
  io.stdout:write(vim.json.encode(seen))
`;

describeWith(['nvim'], "Neovim, set up with the manual's lines", () => {
  test('shows a problem, mends it, looks names up and renames across files', async () => {
    const folder = tempFolder();
    const files = {
      'init.lua': /^```lua\n(.*?)^```/ms
        .exec(readFileSync(packagePath('docs/editors.md'), 'utf8'))![1]!
        .replace("'engine'", `[[${process.execPath}]], [[${packagePath('dist/bin/engine.js')}]]`),
      'session.lua': SESSION,
      'prices.krl': `ruleset prices { meta { provides total } global {\n/** Adds up. */ total = function() { 1 } }
        rule pack { select when order placed } }\n`,
      'shop.krl': `ruleset shop { meta { use module prices }
        rule buy { select when a b pre { s = "😀" x = prices:totl() } fired { raise order event "placed" } } }\n`,
    };
    for (const [name, text] of Object.entries(files)) writeFileSync(join(folder, name), text);
    const args = ['--headless', '-n', '-i', 'NONE', '-u', 'init.lua', '-c', 'luafile session.lua', '-c', 'qa!'];
    const running = promisify(execFile)('nvim', args, { cwd: folder, env: { PATH: process.env.PATH, HOME: folder } });
    running.child.stdin!.end();
    const { stdout, stderr } = await running;
    expect(stdout, stderr).not.toBe('');
    expect(JSON.parse(stdout)).toEqual({
      problem: expect.stringContaining('Did you mean `prices:total`?'),
      hover: expect.stringContaining('Adds up.'),
      completion: 'total',
      definition: 'prices.krl',
    });
    expect(readFileSync(join(folder, 'shop.krl'), 'utf8')).toBe(files['shop.krl'].replace('totl', 'sum'));
    expect(readFileSync(join(folder, 'prices.krl'), 'utf8')).toBe(files['prices.krl'].replaceAll('total', 'sum'));
  });
});
