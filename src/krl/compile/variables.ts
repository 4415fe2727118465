/** The JavaScript behind each KRL variable, and what is known about it at compile time. */
import type { Callable } from '../runtime/types.ts';

export interface Signature {
  kind: Callable['kind'];
  params: readonly string[];
  waits: boolean;
  /** What a call adds to its caller's weight. A generator pays for itself. */
  weight: number;
}

export interface Variable {
  name: string;
  /** The JavaScript that holds it. */
  code: string;
  /** Set when it can only hold one function. It gives undefined while that function is itself being compiled. */
  signature?: () => Signature | undefined;
  /** A function may read it before it has its value. */
  readEarly?: boolean;
}
