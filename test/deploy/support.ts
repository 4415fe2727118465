import { cpSync, mkdirSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { packagePath } from '../../src/package.ts';
import { scanAll } from '../../src/store/scan.ts';
import { tempFolder } from '../support/cleanup.ts';
import type { TestEngine } from '../support/engine.ts';

/** A folder of files. Writing again replaces them. */
export function project(files: Record<string, string> = {}) {
  const folder = tempFolder();
  function write(more: Record<string, string>) {
    for (const [name, text] of Object.entries(more)) {
      mkdirSync(dirname(join(folder, name)), { recursive: true });
      writeFileSync(join(folder, name), text);
    }
  }
  write(files);
  return { folder, write, file: join(folder, 'mesh.yaml') };
}

/** A copy of examples/cold-chain. */
export function coldChain() {
  const copy = project();
  cpSync(packagePath('examples/cold-chain'), copy.folder, { recursive: true });
  return copy;
}

export const counter = (version = '1', extra = '') => `ruleset counter {
  meta { version "${version}" shares total, config }
  global {
    total = function() { ent:total.defaultsTo(0) }
    config = function() { meta:rulesetConfig }
  }
  rule add { select when counter add always { ent:total := total() + event:attrs{"by"} } }
  ${extra}
}`;

export const brief = (changes: any[]) =>
  changes.map(({ action, kind, path, name }) => [action, kind, path, name].filter(Boolean).join(' '));

/** Every document of the store, as one text. */
export async function storedText({ store }: TestEngine): Promise<string> {
  const documents: string[] = [];
  for await (const entry of scanAll(store, '')) documents.push(JSON.stringify(entry));
  return documents.join('\n');
}
