import type { Basics } from '../background/basics.ts';
import type { Runtime } from '../run/runtime.ts';

/** What work on many picos at once needs. It runs no KRL. */
export type SubtreeParts = Basics & Pick<Runtime, 'settings' | 'registry' | 'deletions' | 'timers'>;
