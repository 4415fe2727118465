/** The standard library: every operator and action that needs no module prefix. */
import type { Callable } from '../runtime/types.ts';
import { arrayOperators, waitingArrayOperators } from './arrays.ts';
import type { Operator, WaitingOperator } from './define.ts';
import { encodingOperators } from './encoding.ts';
import { generalOperators } from './general.ts';
import { iterationOperators } from './iteration.ts';
import { keys, mapOperators, put } from './maps.ts';
import { numberOperators } from './numbers.ts';
import { patternOperators } from './patterns.ts';
import { setOperators } from './sets.ts';
import { STDLIB_SIGNATURES, type StdlibName } from './signatures.ts';
import { sort } from './sort.ts';
import { stringOperators } from './strings.ts';

/** The type holds each operator to what its signature says about waiting. */
const implementations: {
  [Name in StdlibName]: (typeof STDLIB_SIGNATURES)[Name]['waits'] extends true ? WaitingOperator : Operator;
} = {
  ...generalOperators,
  ...encodingOperators,
  ...numberOperators,
  ...stringOperators,
  ...patternOperators,
  ...iterationOperators,
  ...arrayOperators,
  ...setOperators,
  ...mapOperators,
  ...waitingArrayOperators,
  keys,
  put,
  sort,
};

export const STDLIB: Record<string, Callable> = Object.create(null);

for (const [name, implementation] of Object.entries(implementations))
  STDLIB[name] = Object.assign(implementation, STDLIB_SIGNATURES[name as StdlibName]) as Callable;
