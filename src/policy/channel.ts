import type { Ceiling, EventPolicy, EventRule, McpPolicy, QueryPolicy, QueryRule } from './policy.generated.ts';

/** What a channel is for. The engine sets it, and privilege comes from it, never from tags. */
export type ChannelKind =
  | 'ordinary'
  | 'self'
  | 'child'
  | 'parent'
  /** A child's way to its parent, when the child is under a narrower ceiling than the parent. */
  | 'confinedParent'
  | 'ui'
  | 'discovery'
  | 'wellKnown'
  | 'pds'
  | 'subscription';

/** What a channel asks of its outside callers, beyond its policies. */
export interface ChannelSwitches {
  /** Its ECI alone opens nothing. */
  requireToken?: boolean;
  /** Attributes are checked and converted against the schema before anything runs. */
  strict?: boolean;
}

export interface Channel extends ChannelSwitches {
  id: string;
  picoId: string;
  kind: ChannelKind;
  tags: string[];
  eventPolicy: EventPolicy;
  queryPolicy: QueryPolicy;
  mcpPolicy?: McpPolicy;
  /** The one pico that may use a family channel; null on every other channel. */
  familyChannelPicoID: string | null;
}

/** All of a channel that a decision depends on, so a channel that is only a draft can be tried too. */
export type ChannelRights = Pick<Channel, 'kind' | 'eventPolicy' | 'queryPolicy'>;

export type Call = { kind: 'event'; domain: string; name: string } | { kind: 'query'; rid: string; name: string };

/** Calls that the engine's config refuses on every channel. */
export interface GlobalDeny {
  events: EventRule[];
  queries: QueryRule[];
}

export const PERMIT_ALL: Ceiling = {
  eventPolicy: { allow: [{ domain: '*', name: '*' }], deny: [] },
  queryPolicy: { allow: [{ rid: '*', name: '*' }], deny: [] },
};

/** Such as `event freezer:reset` or `query demo.freezer/readings`. */
export function describeCall(call: Call): string {
  return call.kind === 'event' ? `event ${call.domain}:${call.name}` : `query ${call.rid}/${call.name}`;
}

/** True when either allow list holds a rule that matches everything. */
export function isWildcard({ eventPolicy, queryPolicy }: Ceiling): boolean {
  return (
    eventPolicy.allow.some((rule) => rule.domain === '*' && rule.name === '*') ||
    queryPolicy.allow.some((rule) => rule.rid === '*' && rule.name === '*')
  );
}

export function allowsSurface({ allow, deny }: McpPolicy, surface: 'channel' | 'mesh'): boolean {
  const matches = (rule: { surface: string }) => rule.surface === '*' || rule.surface === surface;
  return allow.some(matches) && !deny.some(matches);
}

/** Whether `/mcp/<eci>` serves this channel. UI and family channels never are; others are unless `mcpPolicy` says no. */
export function exposesToMcp(channel: Pick<Channel, 'kind' | 'mcpPolicy' | 'familyChannelPicoID'>): boolean {
  if (channel.kind === 'ui' || channel.familyChannelPicoID !== null) return false;
  return channel.mcpPolicy === undefined || allowsSurface(channel.mcpPolicy, 'channel');
}

/** Whether `/mcp/mesh/<eci>` reaches this channel. Its `mcpPolicy` has to say so. */
export function exposesToMesh({ kind, mcpPolicy, familyChannelPicoID }: Parameters<typeof exposesToMcp>[0]): boolean {
  return kind !== 'ui' && familyChannelPicoID === null && mcpPolicy !== undefined && allowsSurface(mcpPolicy, 'mesh');
}
