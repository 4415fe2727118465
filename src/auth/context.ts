import type { Clock } from '../engine/options.ts';
import type { AuthOptions } from './api.ts';
import type { Site } from './site.ts';

/** What every part of this layer is given. */
export interface Context extends AuthOptions {
  clock: Clock;
  site: Site;
}
