// What the manual says about a standard operator, a built-in member or a doc tag. Its tables are the one source.
import { readFileSync } from 'node:fs';
import { packagePath } from '../package.ts';

let entries: Map<string, string> | undefined;

function rowsOf(page: string): string[][] {
  return page
    .split('\n')
    .filter((line) => line.startsWith('| '))
    .map((line) => line.split(/(?<!\\)\|/).slice(1, -1))
    .map((cells) => cells.map((cell) => cell.trim().replace(/\[([^\]]+)\]\([^)]*\)/g, '$1')));
}

const namesIn = (cell: string) => Array.from(cell.matchAll(/`(@?\w+)[`( ]/g), ([, name = '']) => name);

function readEntries(): Map<string, string> {
  const read = (name: string) => readFileSync(packagePath('docs', name), 'utf8');
  const section = (title: string) =>
    read('krl.md')
      .split(/^## /m)
      .find((text) => text.startsWith(title)) ?? '';
  const found = new Map<string, string>();
  for (const [written = '', meaning] of rowsOf(section('Operators')))
    for (const name of namesIn(written)) found.set(`:${name}`, `${written}: ${meaning}.`);
  for (const [first = '', ...cells] of rowsOf(section('Built-in modules'))) {
    // The rows of `ctx` are headed by topic.
    const [module = 'ctx'] = namesIn(first);
    for (const cell of cells)
      for (const name of namesIn(cell).filter((each) => !found.has(`${module}:${each}`)))
        found.set(`${module}:${name}`, `${first}: ${cell}.`);
  }
  for (const [written = '', , meaning] of rowsOf(read('annotations.md')))
    if (written.startsWith('`@')) found.set(namesIn(written)[0] ?? '', `${written}: ${meaning}.`);
  return found;
}

/** Markdown for `module:member`, `:operator` or `@tag`. */
export function manualEntry(name: string): string | undefined {
  entries ??= readEntries();
  return entries.get(name);
}
