/** Images of subtrees, which are read, saved and rebuilt a pico at a time. */
import type { PicoImage } from './export.generated.ts';

/** A pico and its descendants. */
export interface ImageStream {
  /** Parents first, from the start at each call. */
  picos(): Iterable<PicoImage> | AsyncIterable<PicoImage>;
  /** The source of a ruleset that is not bundled. */
  source(hash: string): string | undefined;
  /** The siblings before the top pico, or the rulesets before the one ruleset, nearest first. */
  after?: string[];
}

export interface ImageRef {
  meshId: string;
  id: string;
}

export interface SavedImage extends ImageRef {
  picos: number;
  bytes: number;
}

export interface ReadOptions {
  /** Only the top pico, and only this ruleset. */
  rid?: string;
  /** How long to wait for what is queued on the top pico. */
  waitMs?: number;
}

/** What an import or a restore did. */
export interface Rebuilt {
  picos: number;
  /** The picos that came back under one that was still there. */
  revived: string[];
  /** Subscriptions of new picos whose peer is not on this engine, or no longer has its end. */
  endedSubscriptions: { picoId: string; name: string; id: string }[];
}

/** An image is valid until the promise of `use` settles. */
export interface Images {
  /** The subtree at one moment, after what is queued on its top pico. */
  readLive<T>(picoId: string, options: ReadOptions, use: (image: ImageStream) => Promise<T>): Promise<T>;
  /** Copies an image into the store, where it lasts until the next start unless it is kept. `check` may refuse its size. */
  save(meshId: string, image: ImageStream, check?: (bytes: number) => void): Promise<SavedImage>;
  read<T>(ref: ImageRef, use: (image: ImageStream) => Promise<T>): Promise<T>;
  keep(ref: ImageRef): void;
  drop(ref: ImageRef): void;
}
