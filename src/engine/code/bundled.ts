import type { InstallRecord } from '../state/documents.ts';

/** A bundled ruleset is stored without a URL. */
export function urlOf(record: InstallRecord): string {
  return record.url ?? `bundled:${record.rid}`;
}
