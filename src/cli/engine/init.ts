// `engine init`: makes a project ready for KRL and for a coding agent. It adds to what is there and replaces nothing.
import { existsSync, mkdirSync, readFileSync, writeFileSync } from 'node:fs';
import { dirname, join, resolve } from 'node:path';
import { applyEdits, modify, type ParseError, parse } from 'jsonc-parser';
import { expandPath } from '../../config/config.ts';
import { PicoError } from '../../errors.ts';
import { isJsonMap } from '../../json.ts';
import { packagePath } from '../../package.ts';
import { print } from './output.ts';
import { ownCommand } from './own-command.ts';
import type { GlobalFlags } from './settings.ts';

/** Gives a file's new text from what it holds now, if anything. */
type Edit = (present: string | undefined) => string;

const shipped = (...path: string[]) => readFileSync(packagePath(...path), 'utf8');

const create =
  (text: string): Edit =>
  (present) =>
    present ?? text;

/** Adds the text at the end, unless its first line is already there. */
const append =
  (text: string): Edit =>
  (present) => {
    if (present === undefined) return text;
    return present.includes(text.slice(0, text.indexOf('\n'))) ? present : `${present.trimEnd()}\n\n${text}`;
  };

const addServer =
  (file: string, server: object): Edit =>
  (present) => {
    const text = present?.replace(/^\uFEFF/, '').trim() || '{}';
    const errors: ParseError[] = [];
    const config: unknown = parse(text, errors, { allowTrailingComma: true });
    const servers = isJsonMap(config) ? (config.mcpServers ?? {}) : undefined;
    if (errors.length > 0 || !isJsonMap(servers))
      throw new PicoError(
        'invalid',
        'invalid_mcp_config',
        `${file} is not a JSON object with an "mcpServers" object. Mend it and run this again.`,
      );
    if (present !== undefined && 'picomesh' in servers) return present;
    const edits = modify(text, ['mcpServers', 'picomesh'], server, {
      formattingOptions: { insertSpaces: true, tabSize: 2 },
    });
    return `${applyEdits(text, edits)}\n`;
  };

export function init(target: string, flags: GlobalFlags): void {
  const folder = resolve(target);
  const [command, ...args] = ownCommand(folder);
  if (flags.config !== undefined) args.push('--config', expandPath(flags.config));
  if (flags.home !== undefined) args.push('--home', expandPath(flags.home));
  if (flags.port !== undefined) args.push('--port', String(flags.port));
  const server = { command, args: [...args, 'mcp', '--stdio'] };
  const edits: Record<string, Edit> = {
    'rulesets/hello.krl': create(shipped('examples', 'starter', 'hello.krl')),
    'AGENTS.md': append(shipped('docs', 'agent-guide.md')),
    'CLAUDE.md': append('@AGENTS.md\n'),
    '.mcp.json': addServer('.mcp.json', server),
    '.github/workflows/krl.yml': create(shipped('examples', 'starter', 'workflow.yml')),
    '.cursor/mcp.json': addServer('.cursor/mcp.json', server),
    'mesh.yaml': create(shipped('examples', 'starter', 'mesh.yaml')),
  };
  // Every edit is worked out before the first is written, so a refusal changes nothing.
  const planned = Object.entries(edits).map(([file, edit]) => {
    const path = join(folder, file);
    const present = existsSync(path) ? readFileSync(path, 'utf8') : undefined;
    const text = edit(present);
    return { file, path, text, action: present === undefined ? 'created' : text === present ? 'kept' : 'extended' };
  });
  for (const { path, text } of planned.filter(({ action }) => action !== 'kept')) {
    mkdirSync(dirname(path), { recursive: true });
    writeFileSync(path, text);
  }
  const files = planned.map(({ file, action }) => ({ file, action }));
  const text = [
    ...files.map(({ file, action }) => `${action.padEnd(8)}  ${file}`),
    '',
    'Next, ask your coding agent for a pico, or run `engine dev` and edit rulesets/hello.krl.',
    'The CI workflow needs picomesh among the devDependencies of this project.',
  ];
  print(flags, { folder, files }, text.join('\n'));
}
