/**
 * The state of one compilation, and the step that turns its text into a JavaScript function.
 *
 * Generated code uses only names of its own making. Source text enters it through `literal` alone.
 *
 *     h  the host        S  the Scope     m  the meter       p  the index of the site that may fail next
 *     v1 a KRL variable  t1 a temporary   k1 a constant      U  a variable that has no value yet
 */
import { PicoError } from '../../errors.ts';
import { enter, hop } from '../runtime/depth.ts';
import { labelled, UNSET } from '../runtime/explain.ts';
import { fault, type Site } from '../runtime/faults.ts';
import * as support from '../runtime/support.ts';
import type { Program } from '../runtime/types.ts';
import * as values from '../values/index.ts';

/** In scope, by name, throughout generated code. */
const HELPERS = { ...values, ...support, enter, hop, fault, labelled, U: UNSET };

export function literal(text: string): string {
  return JSON.stringify(text);
}

export class Unit {
  readonly sites: Site[] = [];
  readonly branches: Program['branches'][number][] = [];
  /** For each `use module` alias, the code that gives the module. */
  readonly aliases = new Map<string, string>();
  /** How many functions are being compiled ahead of their turn. */
  lookahead = 0;
  private readonly constants = new Map<unknown, string>();
  private variables = 0;

  constructor(
    readonly rid: string,
    readonly traced: boolean,
  ) {}

  /** Code for a value made at compile time. */
  constant(value: unknown): string {
    const name = this.constants.get(value) ?? `k${this.constants.size}`;
    this.constants.set(value, name);
    return name;
  }

  newVariable(): string {
    return `v${this.variables++}`;
  }

  /** A whole script that returns the value of `code`. */
  script(code: string): string {
    const constants = [...this.constants.values()].map((name, index) => `,${name}=K[${index}]`).join('');
    return `"use strict";const{${Object.keys(HELPERS).join(',')}}=R${constants};return ${code}`;
  }

  link(script: string): unknown {
    // oxlint-disable-next-line typescript/no-implied-eval -- Running generated code is this module's purpose.
    return new Function('R', 'K', 'sites', script)(HELPERS, [...this.constants.keys()], this.sites);
  }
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
