import { existsSync, readdirSync, readFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { fileURLToPath } from 'node:url';

// This module runs from src/ in tests and from a chunk under dist/ when built, so the depth varies.
function findRoot(): string {
  let folder = dirname(fileURLToPath(import.meta.url));
  while (!existsSync(join(folder, 'package.json')) && dirname(folder) !== folder) folder = dirname(folder);
  return folder;
}

const root = findRoot();

/** The absolute path of something shipped in the package, such as `rulesets` or `docs/krl.md`. */
export function packagePath(...parts: string[]): string {
  return join(root, ...parts);
}

/** The names of the manual's pages, such as `krl` and `reference/operations`. */
export function manualPages(): string[] {
  return readdirSync(packagePath('docs'), { recursive: true, encoding: 'utf8' })
    .flatMap((file) => (file.endsWith('.md') ? file.slice(0, -3).replaceAll('\\', '/') : []))
    .sort();
}

export const manualText = (page: string): string => readFileSync(packagePath('docs', `${page}.md`), 'utf8');

export const VERSION = (JSON.parse(readFileSync(packagePath('package.json'), 'utf8')) as { version: string }).version;
