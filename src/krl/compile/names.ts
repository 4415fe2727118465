/** Lexical scopes, and what is known at compile time about each name. */
import type { Callable } from '../runtime/types.ts';

export interface Signature {
  kind: Callable['kind'];
  params: readonly string[];
  waits: boolean;
  /** What a call adds to its caller's weight. A generator pays for itself. */
  weight: number;
}

export interface Binding {
  name: string;
  /** The JavaScript variable. */
  code: string;
  /** Set when the name can only hold one function. It gives undefined while that function is itself being compiled. */
  signature?: () => Signature | undefined;
  /** A function may read it before it has its value. */
  readEarly?: boolean;
}

export interface Resolved {
  binding: Binding;
  mayBeUnset: boolean;
}

export class Names {
  private readonly own = new Map<string, Binding>();

  /** `outer` finds what this scope does not declare. */
  constructor(private readonly outer?: (name: string) => Resolved | undefined) {}

  child(): Names {
    return new Names((name) => this.resolve(name));
  }

  declare(binding: Binding): Binding {
    this.own.set(binding.name, binding);
    return binding;
  }

  ownBinding(name: string): Binding | undefined {
    return this.own.get(name);
  }

  resolve(name: string): Resolved | undefined {
    const binding = this.own.get(name);
    return binding ? { binding, mayBeUnset: false } : this.outer?.(name);
  }
}
