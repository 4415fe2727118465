/** The step that turns generated text into a JavaScript function. */
import { Script } from 'node:vm';
import { PicoError } from '../../errors.ts';
import { enter, hop } from '../runtime/depth.ts';
import { labelled, UNSET } from '../runtime/explain.ts';
import { fault, type Site } from '../runtime/faults.ts';
import * as support from '../runtime/support.ts';
import { STDLIB } from '../stdlib/index.ts';
import * as values from '../values/index.ts';

/** In scope, by name, throughout generated code. */
export const HELPERS: object = { ...values, ...support, enter, hop, fault, labelled, STDLIB, U: UNSET };

export type Owner = Omit<Site, 'line' | 'column'>;

/** Generated code. It is plain data, so it can be made on another thread. */
export interface GeneratedScript {
  /** A function of the helpers, the given values and the lookup of sites. */
  text: string;
  /** Three numbers for each site: its position in `owners`, its line and its column. */
  sites: Uint32Array;
  owners: Owner[];
  /** V8's bytecode for `text`, which loads several times as fast as the text compiles. */
  bytecode?: Uint8Array;
}

/** `given` are the values that the code was told to expect, in order. */
export function loadScript({ text, sites, owners, bytecode }: GeneratedScript, given: unknown[]): unknown {
  const site = (index: number): Site => {
    const [owner = 0, line = 0, column = 0] = sites.subarray(3 * index);
    return { ...(owners[owner] as Owner), line, column };
  };
  return new Script(text, { cachedData: bytecode }).runInThisContext()(HELPERS, given, site);
}

/** Runs a compilation. JavaScript has its own bounds on nesting and size, and passing one is the source's fault. */
export function withinJavaScriptBounds<T>(what: string, run: () => T): T {
  try {
    return run();
  } catch (error) {
    if (!(error instanceof RangeError || (error instanceof SyntaxError && error.message.startsWith('Too many'))))
      throw error;
    throw new PicoError(
      'invalid',
      'too_complex',
      `${what} has an expression too long or too deeply nested to compile. Split it into declarations.`,
    );
  }
}
