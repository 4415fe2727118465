import { existsSync, realpathSync } from 'node:fs';
import { delimiter, join } from 'node:path';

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
  const lasting = (process.env.PATH ?? '').split(delimiter).filter((entry) => !entry.includes('node_modules'));
  return lasting.some((entry) => isThis(join(entry, 'engine'))) ? ['engine'] : ['node', script];
}

/** One word of a command that is shown to be pasted into a shell. */
export const quoted = (word: string) => (/^[\w/.:\\@-]+$/.test(word) ? word : `"${word}"`);
