// Permit, deny and ceilings. No I/O.
export { type Excess, exceedsCeiling, isNarrower, trimToCeiling } from './ceiling.ts';
export {
  type Call,
  type Channel,
  type ChannelKind,
  type ChannelRights,
  type ChannelSwitches,
  describeCall,
  exposesToMcp,
  exposesToMesh,
  type GlobalDeny,
  isWildcard,
  PERMIT_ALL,
} from './channel.ts';
export { type Decision, decide } from './decide.ts';
export { normalizeTags, parseCeiling, parseEventPolicy, parseMcpPolicy, parseQueryPolicy } from './parse.ts';
export type { Ceiling, EventPolicy, EventRule, McpPolicy, QueryPolicy, QueryRule } from './policy.generated.ts';
export { isBundledRid, STANDARD_CHANNELS } from './standard.ts';
