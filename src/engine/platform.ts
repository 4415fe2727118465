/** All that the kernel knows of the bundled rulesets: their ids, their events, and where it treats them apart. */
import { isJsonMap, type JsonMap } from '../json.ts';
import type { KrlEvent } from '../krl/runtime/types.ts';
import type { Call } from '../policy/index.ts';
import { OAUTH_RID, PDS_RID, SUBSCRIPTION_RID, UI_RID, WRANGLER_RID } from '../policy/standard.ts';
import type { PicoImage } from './export.generated.ts';

export { OAUTH_RID, SUBSCRIPTION_RID, UI_RID, WRANGLER_RID };

export const AGENT_RID = 'picomesh.agent';

const PLATFORM_DOMAINS = ['wrangler', 'engine_ui', 'pds'];

/** The bundled rulesets turn events of these domains into one another. */
export const isPlatformDomain = (domain: string): boolean => PLATFORM_DOMAINS.includes(domain);

/** These send what their caller chooses, so what they send for an outsider is still that outsider's. */
export const relaysEvents = (rid: string | undefined): boolean => rid === WRANGLER_RID || rid === SUBSCRIPTION_RID;

/** What every pico is born with, in install order. */
export const STANDARD_RULESETS: readonly { rid: string }[] = [UI_RID, WRANGLER_RID, SUBSCRIPTION_RID, PDS_RID].map(
  (rid) => ({ rid }),
);

const wrangler = (name: string, attrs: JsonMap = {}): KrlEvent => ({ domain: 'wrangler', name, attrs });

/** The events by which rules hear of what the engine or the owner did, as they would from wrangler. */
export const platformEvents = {
  rootCreated: (name: string) => wrangler('pico_created', { name }),
  childRequest: (attrs: JsonMap) => wrangler('new_child_request', attrs),
  childDeleted: (eci: string) => wrangler('child_deleted', { eci }),
  cleanUp: () => wrangler('rulesets_need_to_cleanup'),
  imported: (eci: string) => wrangler('pico_imported', { eci }),
  installed: (url: string, config: JsonMap, rid: string) => wrangler('ruleset_installed', { url, config, rids: [rid] }),
  installFailed: (code: string, attrs: JsonMap) => wrangler(`ruleset_${code}`, attrs),
  uninstalled: (rid: string) => wrangler('ruleset_uninstalled', { rid }),
  flushed: (url: string): KrlEvent => ({ domain: 'engine_ui', name: 'flush_succeeded', attrs: { url } }),
  channelDeleted: (eci: string) => wrangler('channel_deleted', { eci }),
  channelChanged(change: 'created' | 'updated', channel: JsonMap): KrlEvent {
    const { id = null, tags = [], eventPolicy = null, queryPolicy = null } = channel;
    return wrangler(`channel_${change}`, { eci: id, tags, eventPolicy, queryPolicy, channel });
  },
};

/** The new child's family channel, among the events that a `childRequest` raised. */
export function newChildEci(raised: KrlEvent[]): unknown {
  return raised.find(({ domain, name }) => domain === 'wrangler' && name === 'new_child_created')?.attrs.eci;
}

/** Whoever may make this call can run any code on the pico. */
export const INSTALL_CALL: Call = { kind: 'event', domain: 'wrangler', name: 'install_ruleset_request' };

/** Wrangler's shared functions, such as `picoQuery`, go where their caller says. */
export const relaysQueries = (rid: string | undefined): boolean => rid === WRANGLER_RID;

/** A subscription passes attributes along, and its peer has no business with the first caller's headers. */
export const dropsHeaders = (rid: string | undefined): boolean => rid === SUBSCRIPTION_RID;

/** True for a request to a parent to delete some child other than the one with this family channel. */
export function deletesAnother({ domain, name, attrs }: KrlEvent, familyEci: string): boolean {
  return domain === 'wrangler' && name === 'child_deletion_request' && attrs.eci !== familyEci;
}

/** The agent alone may start the work behind its steps, since it decides who may give a task which tools. */
export const runsAgents = (rid: string): boolean => rid === AGENT_RID;

/** With the OAuth ruleset on its root, a mesh's channels ask for tokens. */
export const demandsTokens = (rid: string): boolean => rid === OAUTH_RID;

/** Subscriptions have two ends and own channels, neither of which a restore rewinds, so their records stay too. */
export const keepsStateOnRestore = (rid: string): boolean => rid === SUBSCRIPTION_RID;

/** For each state of a subscription, the event that ends it on both sides. */
const ENDINGS = {
  established: 'subscription_cancellation',
  inbound: 'inbound_rejection',
  outbound: 'outbound_cancellation',
};

/** The pico's subscriptions, each with the channels that it needs and the peer's host if that is another engine. */
export function* subscriptionsIn({
  rulesets,
}: PicoImage): Generator<{ id: string; ecis: string[]; host?: string; ending: KrlEvent }> {
  const entities = rulesets.find(({ rid }) => rid === SUBSCRIPTION_RID)?.entities ?? {};
  for (const [state, name] of Object.entries(ENDINGS)) {
    const records = entities[state];
    for (const bus of isJsonMap(records) ? Object.values(records).filter(isJsonMap) : []) {
      const { Id = null, Rx = null, Tx, wellKnown_Tx, Tx_host: host } = bus;
      const ecis = [Rx, Tx ?? wellKnown_Tx].filter((eci) => typeof eci === 'string');
      const id = typeof Id === 'string' ? Id : JSON.stringify(Id);
      yield { id, ecis, host: typeof host === 'string' ? host : undefined, ending: wrangler(name, { Id, Rx }) };
    }
  }
}
