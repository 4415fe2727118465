import { DEFAULT_KRL_LIMITS, type KrlLimits } from '../krl/runtime/limits.ts';

/** Every bound the engine keeps. Each is the config key `limits.<name>`. */
export interface Limits extends KrlLimits {
  /** One transaction from start to end, waits included. */
  transactionMs: number;
  /** Events raised in one transaction. */
  raisedEvents: number;
  /** Sends, timers, channels and children made in one transaction. */
  effects: number;
  /** Characters one transaction may write, send or put in directives. */
  transactionSize: number;
  /** Events and queries waiting for one pico. */
  mailboxLength: number;
  /** Queries between picos that wait on one another in a chain. */
  queryDepth: number;
  /** Timers of one ruleset on one pico. */
  timers: number;
  /** Outside calls in one transaction. */
  outsideCalls: number;
  /** One outside call, redirects included. */
  outsideMs: number;
  /** The body of one outside answer. */
  outsideBytes: number;
  redirects: number;
  /** Messages waiting for delivery to other engines. */
  outboxLength: number;
  /** How long delivery to another engine is retried. */
  deliveryMs: number;
  /** The source of one ruleset. */
  sourceBytes: number;
  /** One request body. */
  bodyBytes: number;
  /** Transactions kept in each pico's log. */
  logEntries: number;
  /** Characters kept of one log entry. */
  logEntrySize: number;
  /** Versions kept of each ruleset on each pico. */
  rulesetVersions: number;
  /** Snapshots kept for each mesh. */
  snapshots: number;
  /** Characters of stored data kept in memory. */
  cacheSize: number;
  /** Open MCP sessions and streams. */
  mcpSessions: number;
  /** An MCP session ends after this long without a request. */
  mcpIdleMs: number;
  /** Characters in one MCP result. */
  mcpResultSize: number;
}

export const DEFAULT_LIMITS: Limits = {
  ...DEFAULT_KRL_LIMITS,
  transactionMs: 120_000,
  raisedEvents: 20_000,
  effects: 50_000,
  transactionSize: 64_000_000,
  mailboxLength: 20_000,
  queryDepth: 32,
  timers: 100_000,
  outsideCalls: 1_000,
  outsideMs: 20_000,
  outsideBytes: 10_000_000,
  redirects: 5,
  outboxLength: 50_000,
  deliveryMs: 86_400_000,
  sourceBytes: 1_000_000,
  bodyBytes: 5_000_000,
  logEntries: 200,
  logEntrySize: 32_000,
  rulesetVersions: 20,
  snapshots: 50,
  cacheSize: 24_000_000,
  mcpSessions: 1_000,
  mcpIdleMs: 1_800_000,
  mcpResultSize: 40_000,
};
