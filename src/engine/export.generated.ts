// Generated from schema/export.schema.json by `npm run generate`. Do not edit.

export type Id = string;
export type Hash = string;
export type JsonValue = (string | number | boolean | null) | JsonValue[] | JsonObject;
/**
 * A job as `schedule:list()` gives it.
 */
export type TimerImage =
  | {
      id: Id;
      type: 'at';
      time: number;
      event: TimerEvent;
    }
  | {
      id: Id;
      type: 'repeat';
      timespec: string;
      event: TimerEvent;
    };

/**
 * A pico and its descendants, as export_pico gives them and import_pico takes them.
 */
export interface Archive {
  format: 'picomesh-archive';
  version: 1;
  /**
   * Epoch milliseconds.
   */
  exportedAt: number;
  /**
   * The SHA-256, in hex, of the other fields as canonical JSON (RFC 8785).
   */
  checksum: string;
  /**
   * Parents first. The first is the top of the subtree.
   */
  picos: PicoImage[];
  /**
   * The KRL of every ruleset that is not bundled, by its SHA-256.
   */
  sources: {
    [k: string]: string;
  };
}
export interface PicoImage {
  id: Id;
  /**
   * Null for the top of the subtree.
   */
  parentId: Id | null;
  name: string;
  /**
   * Epoch milliseconds.
   */
  createdAt: number;
  /**
   * The most that its channels may allow. Null when nothing limits them.
   */
  ceiling: Ceiling | null;
  /**
   * The channel by which it reaches its parent. Null for a root.
   */
  parentEci: Id | null;
  /**
   * Oldest first.
   */
  channels: ChannelImage[];
  /**
   * In install order.
   */
  rulesets: RulesetImage[];
}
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
export interface ChannelImage {
  id: Id;
  kind:
    | 'ordinary'
    | 'self'
    | 'child'
    | 'parent'
    | 'confinedParent'
    | 'ui'
    | 'discovery'
    | 'wellKnown'
    | 'pds'
    | 'subscription';
  tags: string[];
  eventPolicy: EventPolicy;
  queryPolicy: QueryPolicy;
  mcpPolicy?: McpPolicy;
  requireToken?: boolean;
  strict?: boolean;
}
export interface RulesetImage {
  rid: string;
  url: string;
  /**
   * Its key in `sources`. Null for a bundled ruleset.
   */
  hash: Hash | null;
  config: JsonObject;
  /**
   * Epoch milliseconds.
   */
  installedAt: number;
  /**
   * Entity variables, by name.
   */
  entities: {
    [k: string]: JsonValue;
  };
  /**
   * How far each rule that waits for several events has got, by rule.
   */
  selectors: {
    [k: string]: JsonObject;
  };
  timers: TimerImage[];
}
export interface JsonObject {
  [k: string]: JsonValue;
}
export interface TimerEvent {
  eci: Id;
  domain: string;
  name: string;
  data: {
    attrs: JsonObject;
  };
  time: 0;
}
