/** The top of the key layout. Every other key is the engine's: see `engine/state/keys.ts`. */
import type { Key } from './store.ts';

export const keys = {
  format: 'format' as Key<number>,
  /** Present only while a migration is unfinished: how far it has come. */
  migration: 'migration' as Key<{ from: number; step: number; after?: string }>,
  /** Accounts, sessions, clients and grants. The auth layer lays out what follows. */
  auth: <T>(rest: string): Key<T> => `auth/${rest}`,
  /** What the layers above the engine keep, such as snapshots. Each lays out what follows its own first word. */
  ops: <T>(rest: string): Key<T> => `ops/${rest}`,
};
