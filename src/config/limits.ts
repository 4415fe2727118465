import { DEFAULT_KRL_LIMITS, type KrlLimits } from '../krl/runtime/limits.ts';
import type { LimitsConfig } from './config.generated.ts';

/** Every bound the engine keeps. Each is the config key `limits.<name>`, described in schema/config.schema.json. */
export type Limits = Required<LimitsConfig> & KrlLimits;

export const DEFAULT_LIMITS: Limits = {
  ...DEFAULT_KRL_LIMITS,
  transactionMs: 120_000,
  raisedEvents: 20_000,
  effects: 50_000,
  transactionSize: 64_000_000,
  entitySize: 250_000_000,
  mailboxLength: 20_000,
  waitingSize: 64_000_000,
  queryDepth: 32,
  queries: 30_000,
  timers: 100_000,
  outsideCalls: 1_000,
  outsideMs: 20_000,
  outsideBytes: 10_000_000,
  redirects: 5,
  outboxLength: 50_000,
  deliveryMs: 86_400_000,
  idempotencyMs: 172_800_000,
  sourceBytes: 1_000_000,
  bodyBytes: 5_000_000,
  archiveBytes: 100_000_000,
  receivingBytes: 128_000_000,
  logEntries: 200,
  logEntrySize: 32_000,
  logFileBytes: 20_000_000,
  rulesetVersions: 20,
  snapshots: 50,
  cacheSize: 24_000_000,
  mcpSessions: 1_000,
  mcpIdleMs: 1_800_000,
  mcpResultSize: 40_000,
  liveStreams: 100,
  liveBufferBytes: 2_000_000,
  leaseMs: 5_000,
  drainMs: 10_000,
};
