// The channels that the engine makes for every pico, and what it knows about the bundled rulesets' calls.
import type { Call } from './channel.ts';
import type { EventPolicy, EventRule, QueryPolicy, QueryRule } from './policy.generated.ts';

export const WRANGLER_RID = 'io.picolabs.wrangler';
export const SUBSCRIPTION_RID = 'io.picolabs.subscription';
export const PDS_RID = 'io.picolabs.pds';
export const OAUTH_RID = 'io.picolabs.oauth';
export const UI_RID = 'io.picolabs.pico-engine-ui';

export const CONSOLE_QUERY = '__consoleEval';

const events = (domain: string, ...names: string[]): EventRule[] => names.map((name) => ({ domain, name }));
const queries = (rid: string, ...names: string[]): QueryRule[] => names.map((name) => ({ rid, name }));

interface StandardChannel {
  tags: string[];
  eventPolicy: EventPolicy;
  queryPolicy: QueryPolicy;
}

function standard(tags: string[], allowedEvents: EventRule[], allowedQueries: QueryRule[]): StandardChannel {
  return { tags, eventPolicy: { allow: allowedEvents, deny: [] }, queryPolicy: { allow: allowedQueries, deny: [] } };
}

export const STANDARD_CHANNELS: Record<'ui' | 'discovery' | 'wellKnown' | 'pds', StandardChannel> = {
  ui: standard(
    ['engine', 'ui'],
    [
      ...events('engine_ui', '*'),
      ...events('engine', 'started'),
      ...events('wrangler', 'channel_update_request', 'set_public_intro'),
      ...events('wrangler', 'subscription', 'pending_subscription_approval', 'subscription_cancellation'),
      ...events('wrangler', 'inbound_rejection', 'outbound_cancellation'),
      ...events('wrangler', 'relationship', 'pending_relationship_approval', 'relationship_cancellation'),
      ...events('wrangler', 'inbound_relationship_rejection', 'outbound_relationship_cancellation'),
      ...events('wrangler', 'held_subscription_approval', 'held_subscription_rejection'),
    ],
    [
      ...queries('*', '__testing', CONSOLE_QUERY),
      ...queries(UI_RID, '*'),
      ...queries(SUBSCRIPTION_RID, 'established', 'inbound', 'outbound', 'wellKnown_Rx', 'held'),
      ...queries(WRANGLER_RID, 'picoSchema', 'rulesetSchema', 'myDid', 'publicIntro'),
    ],
  ),
  discovery: standard(['discovery'], events('discovery', 'capabilities'), []),
  wellKnown: standard(
    ['wellknown_rx', 'tx_rx'],
    events('wrangler', 'subscription', 'new_subscription_request', 'inbound_removal'),
    queries(SUBSCRIPTION_RID, 'wellKnown_Rx'),
  ),
  pds: standard(['pds'], events('pds', '*'), queries(PDS_RID, '*')),
};

const HANDSHAKE_EVENTS = new Set([
  'outbound_pending_subscription_approved',
  'established_removal',
  'outbound_removal',
  'inbound_removal',
]);

/** True for what a peer must be able to send to complete or end a subscription. */
export function isHandshake(call: Call): boolean {
  return call.kind === 'event' && call.domain === 'wrangler' && HANDSHAKE_EVENTS.has(call.name);
}

// The engine's own domains and rulesets, each with the few names that give a confined child nothing.
const HARMLESS_EVENTS = new Map([
  ['wrangler', ['child_initialized', 'child_deletion_request']],
  ['engine_ui', []],
  ['engine', []],
  ['system', []],
  ['pds', []],
]);
const HARMLESS_QUERIES = new Map([
  [WRANGLER_RID, ['name', 'installedRIDs']],
  [UI_RID, ['name']],
  [SUBSCRIPTION_RID, []],
  [PDS_RID, []],
  [OAUTH_RID, []],
]);

/** True when the call would let a child act with its parent's rights, or learn an ECI that has them. */
export function escapesConfinement(call: Call): boolean {
  const harmless = call.kind === 'event' ? HARMLESS_EVENTS.get(call.domain) : HARMLESS_QUERIES.get(call.rid);
  return harmless !== undefined && !harmless.includes(call.name);
}

/** True for the rulesets that ship with the engine. */
export function isBundledRid(rid: string): boolean {
  return HARMLESS_QUERIES.has(rid);
}
