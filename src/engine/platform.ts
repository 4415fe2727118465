/** All that the kernel knows of the bundled rulesets. */
import type { InstallRecord } from './state/picos.ts';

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
