/** The rulesets shipped in the package. */
import { readdirSync, readFileSync } from 'node:fs';
import { packagePath } from '../../package.ts';
import type { InstallRecord } from '../picos/records.ts';

export const UI_RID = 'io.picolabs.pico-engine-ui';
export const WRANGLER_RID = 'io.picolabs.wrangler';
export const SUBSCRIPTION_RID = 'io.picolabs.subscription';
export const OAUTH_RID = 'io.picolabs.oauth';

/** What every pico is born with, in install order. */
export const STANDARD_RULESETS: readonly InstallRecord[] = [
  UI_RID,
  WRANGLER_RID,
  SUBSCRIPTION_RID,
  'io.picolabs.pds',
].map((rid) => ({ rid }));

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
