// What a name can stand for, and the nested tables in which the binder looks it up.
import { STDLIB_SIGNATURES } from '../stdlib/signatures.ts';
import type { Declaration, Expression, Name } from '../syntax/ast.ts';

/** What is known before running about something that can be called. */
export interface Callee {
  kind: 'property' | 'function' | 'action' | 'both';
  params: readonly string[];
}

/** One variable. */
export interface Binding {
  name: string;
  /** `given` is a name that console input gets from outside. `setting` is set by an action or by `schedule`. */
  origin: 'standard' | 'given' | 'configure' | 'global' | 'local' | 'parameter' | 'loop' | 'selector' | 'setting';
  /** Where it is bound: nowhere for `standard` and `given`, and more than once for a repeated `setting`. */
  names: Name[];
  declaration?: Declaration;
  /** The expression that gives its value, with aliases followed. `configure` gives none, since `with` may replace it. */
  value?: Expression;
  callee?: Callee;
  /** The variable of the same name and scope that this `setting` takes over from. */
  replaces?: Binding;
}

export class Scope {
  /** The names of the block being bound, declared yet or not. */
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

  /** What is in scope now, innermost first. Names that are added before the list is read stay out of it. */
  snapshot(): () => Iterable<Binding> {
    const { own } = this;
    const count = own.size;
    const outer = this.parent?.snapshot();
    return function* () {
      let left = count;
      for (const binding of own.values()) {
        if (left-- === 0) break;
        yield binding;
      }
      if (outer) yield* outer();
    };
  }
}

const standard = (name: string, callee?: Callee): [string, Binding] => [
  name,
  { name, origin: 'standard', names: [], callee },
];

export const STANDARD_SCOPE = new Scope(
  null,
  new Map([
    ...Object.entries(STDLIB_SIGNATURES).map(([name, callee]) => standard(name, callee)),
    standard('__testing'),
  ]),
);

/** Known only for a `function` or `defaction` literal. */
export function calleeOf(value: Expression): Callee | undefined {
  if (value.kind !== 'Function' && value.kind !== 'Defaction') return undefined;
  return { kind: value.kind === 'Function' ? 'function' : 'action', params: value.params.map(({ name }) => name.text) };
}
