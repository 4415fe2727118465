/** The rulesets shipped in the package. */
import { readdirSync, readFileSync } from 'node:fs';
import { packagePath } from '../../package.ts';
import type { InstallRecord } from '../state/documents.ts';

let sources: Map<string, string> | undefined;

/** Source by rid. */
export function bundledSources(): ReadonlyMap<string, string> {
  sources ??= new Map(
    readdirSync(packagePath('rulesets'))
      .filter((file) => file.endsWith('.krl'))
      .map((file) => [file.slice(0, -'.krl'.length), readFileSync(packagePath('rulesets', file), 'utf8')]),
  );
  return sources;
}

export function urlOf(record: InstallRecord): string {
  return record.url ?? `bundled:${record.rid}`;
}
