// The shapes of the schema chain, as generated from schema/.
import type { PicoSchema } from './pico.generated.ts';

export type { Conflict, PicoEvent, PicoQuery, PicoSchema } from './pico.generated.ts';
export type * from './ruleset.generated.ts';

/** The part of a pico schema that one channel may call. */
export type ChannelSchema = PicoSchema;
