import { STDLIB_SIGNATURES } from '../stdlib/signatures.ts';
import type { Expression, Range } from '../syntax/ast.ts';

/** What is known before running about something that can be called. */
export interface Callee {
  kind: 'property' | 'function' | 'action' | 'both';
  params: readonly string[];
}

export interface Binding {
  origin: 'standard' | 'declaration' | 'parameter' | 'loop' | 'setting';
  /** Where it is bound. Null for what the ruleset did not bind itself. */
  range: Range | null;
  callee?: Callee;
}

export class Scope {
  /** The names of the block being checked, declared yet or not. Only for hints. */
  upcoming?: ReadonlyMap<string, Binding>;

  constructor(
    private readonly parent: Scope | null,
    readonly own = new Map<string, Binding>(),
  ) {}

  find(name: string): Binding | undefined {
    return this.own.get(name) ?? this.parent?.find(name);
  }

  findUpcoming(name: string): Binding | undefined {
    return this.upcoming?.get(name) ?? this.parent?.findUpcoming(name);
  }

  /** Innermost first. */
  *names(): Iterable<string> {
    yield* this.own.keys();
    if (this.parent) yield* this.parent.names();
  }
}

export const STANDARD_SCOPE = new Scope(
  null,
  new Map<string, Binding>([
    ...Object.entries(STDLIB_SIGNATURES).map(([name, callee]): [string, Binding] => [
      name,
      { origin: 'standard', range: null, callee },
    ]),
    ['__testing', { origin: 'standard', range: null }],
  ]),
);

/** Known only for a `function` or `defaction` literal. */
export function calleeOf(value: Expression): Callee | undefined {
  if (value.kind !== 'Function' && value.kind !== 'Defaction') return undefined;
  return { kind: value.kind === 'Function' ? 'function' : 'action', params: value.params.map(({ name }) => name.text) };
}

const parameterSets = new WeakMap<Callee, Set<string>>();

/** Takes constant time, since a source may hold any number of parameters and of calls. */
export function hasParameter(callee: Callee, name: string): boolean {
  const names = parameterSets.get(callee) ?? new Set(callee.params);
  parameterSets.set(callee, names);
  return names.has(name);
}
