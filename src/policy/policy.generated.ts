// Generated from schema/policy.schema.json by `npm run generate`. Do not edit.

/**
 * The policies of a channel, or the most that the channels of a pico may allow.
 */
export interface Ceiling {
  eventPolicy: EventPolicy;
  queryPolicy: QueryPolicy;
  mcpPolicy?: McpPolicy;
}
/**
 * An event passes when an allow rule matches it and no deny rule does.
 */
export interface EventPolicy {
  allow: EventRule[];
  deny: EventRule[];
}
/**
 * Matches events. Each field is a literal or exactly `*`.
 */
export interface EventRule {
  domain: string;
  name: string;
}
/**
 * A query passes when an allow rule matches it and no deny rule does.
 */
export interface QueryPolicy {
  allow: QueryRule[];
  deny: QueryRule[];
}
/**
 * Matches queries. Each field is a literal or exactly `*`.
 */
export interface QueryRule {
  rid: string;
  name: string;
}
/**
 * Which MCP servers may reach the channel. Deny wins. Without this policy a valid token is enough.
 */
export interface McpPolicy {
  allow: McpRule[];
  deny: McpRule[];
}
export interface McpRule {
  surface: 'channel' | 'mesh' | '*';
}
