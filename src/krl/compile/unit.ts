/**
 * The state of one compilation.
 *
 * Generated code uses only names of its own making. Source text enters it through `literal` alone.
 *
 *     h  the host        S  the Scope     m  the meter       p  the index of the site that may fail next
 *     v1 a KRL variable  t1 a temporary   k1 a constant      U  a variable that has no value yet
 */
import { Script } from 'node:vm';
import type { Bindings } from '../analysis/bindings.ts';
import type { Binding } from '../analysis/scope.ts';
import type { Program } from '../runtime/types.ts';
import type { Range } from '../syntax/ast.ts';
import { type GeneratedScript, HELPERS, type Owner } from './link.ts';
import type { Variable } from './variables.ts';

export function literal(text: string | readonly string[]): string {
  return JSON.stringify(text);
}

export interface UnitOptions {
  /** Report rules, bindings and branches to `Host.tracer`, and keep variables in stack traces. */
  traced?: boolean;
  /** Compile every function to bytecode now, and not at its first call, so that the thread that runs it need not. */
  eager?: boolean;
}

export class Unit {
  readonly traced: boolean;
  readonly eager: boolean;
  readonly branches: Program['branches'][number][] = [];
  /** For each `use module` alias, the code that gives the module. */
  readonly aliases = new Map<string, string>();
  readonly variables = new Map<Binding, Variable>();
  /** The code for each name whose value is given at link time. */
  readonly given = new Map<string, string>();
  /** How many functions are being compiled ahead of their turn. */
  lookahead = 0;
  private readonly owners = new Map<Owner, number>();
  private readonly sites: number[] = [];
  private readonly constants: string[] = [];
  private readonly sharedConstants = new Map<string, string>();
  private variableCount = 0;

  constructor(
    readonly rid: string,
    readonly bindings: Bindings,
    { traced = false, eager = false }: UnitOptions = {},
  ) {
    this.traced = traced;
    this.eager = eager;
  }

  /** A name for the value of `code`, which runs once, at link time. */
  constant(code: string): string {
    const name = this.sharedConstants.get(code) ?? this.ownConstant(code);
    this.sharedConstants.set(code, name);
    return name;
  }

  /** A `constant` that is not shared with equal ones. */
  ownConstant(code: string): string {
    return `k${this.constants.push(code) - 1}`;
  }

  /** A name for the value at this position among those given at link time. */
  linked(position: number): string {
    return this.constant(`K[${position}]`);
  }

  newVariable(): string {
    return `v${this.variableCount++}`;
  }

  /** Gives the site's index. */
  addSite(owner: Owner, { line, column }: Range): number {
    const position = this.owners.get(owner) ?? this.owners.size;
    this.owners.set(owner, position);
    return this.sites.push(position, line, column) / 3 - 1;
  }

  /** A whole script that returns the value of `code`. */
  script(code: string): GeneratedScript {
    const constants = this.constants.map((value, index) => `,k${index}=${value}`).join('');
    const text = `(function(R,K,site){"use strict";const{${Object.keys(HELPERS).join()}}=R${constants};return ${code}})`;
    const bytecode = this.eager ? new Script(text).createCachedData() : undefined;
    return { text, sites: Uint32Array.from(this.sites), owners: [...this.owners.keys()], bytecode };
  }
}
