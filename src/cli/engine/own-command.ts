import { existsSync, readFileSync, realpathSync, statSync } from 'node:fs';
import { delimiter, join } from 'node:path';

const MAX_SHIM_BYTES = 10_000;

/**
 * How to run this very command from a folder. Never a bare `npx engine`, which would fetch a stranger's package
 * where this one is not installed.
 */
export function ownCommand(folder = process.cwd()): string[] {
  const script = realpathSync(process.argv[1]!);
  const isThis = (path: string) => existsSync(path) && realpathSync(path) === script;
  const local = 'node_modules/picomesh/dist/bin/engine.js';
  if (isThis(join(folder, local))) return ['node', local];
  // npm puts node_modules/.bin on the PATH only for the length of one script.
  const isLasting = (entry: string) => process.env.npm_command === undefined || !entry.includes('node_modules');
  const folders = (process.env.PATH ?? '').split(delimiter).filter((entry) => entry !== '' && isLasting(entry));
  const first = folders.map((entry) => join(entry, 'engine')).find(existsSync);
  return first && (isThis(first) || isShimOf(first, script)) ? ['engine'] : ['node', script];
}

/** pnpm, and npm on Windows, put a small script on the PATH instead of a link. */
function isShimOf(path: string, script: string): boolean {
  const stats = statSync(path);
  const text = stats.isFile() && stats.size < MAX_SHIM_BYTES ? readFileSync(path, 'utf8') : '';
  return text.includes(script) || text.includes('picomesh/dist/bin/engine.js');
}

/** One word of a command that is shown to be pasted into a shell. */
export const quoted = (word: string) => (/^[\w/.:\\@-]+$/.test(word) ? word : `"${word}"`);
