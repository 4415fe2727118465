/**
 * Regular expressions with JavaScript's meaning, no state and bounded time.
 * A match that is sure to be quick runs directly; any other runs under a timeout, which costs about 0.1 ms.
 */
import { type Context, createContext, Script } from 'node:vm';
import { messageOf, PicoError } from '../../errors.ts';
import { limitError } from '../runtime/limits.ts';
import type { Meter } from '../runtime/meter.ts';
import type { Value } from '../runtime/types.ts';
import { chargeText } from './bounds.ts';
import { str, valueError } from './kinds.ts';
import { quickTextLength } from './regex-cost.ts';

const CACHED_PATTERNS = 500;
const CACHED_PATTERN_LENGTH = 1_000;
/** What a direct match pays when its text is as long as the pattern allows. */
const QUICK_MATCH_FUEL = 200;

const compiled = new Map<string, RegExp>();
const quickLengths = new WeakMap<RegExp, number>();
let timed: { script: Script; context: Context } | undefined;

/** A RegExp as it is; anything else compiled from its `str`. */
export function toRegExp(meter: Meter, value: Value): RegExp {
  if (value instanceof RegExp) return value;
  const source = str(value);
  let regex = compiled.get(source);
  if (regex) return regex;
  meter.spend(100 + source.length);
  try {
    regex = new RegExp(source);
  } catch (error) {
    throw badPattern(error);
  }
  if (compiled.size >= CACHED_PATTERNS) compiled.clear();
  if (source.length <= CACHED_PATTERN_LENGTH) compiled.set(source, regex);
  return regex;
}

export function regexTest(meter: Meter, regex: RegExp, text: string): boolean {
  return boundedMatch(meter, regex, text, () => regex.test(text));
}

/** The first match and its groups, whatever the `g` flag says. */
export function regexExec(meter: Meter, regex: RegExp, text: string): RegExpExecArray | null {
  return boundedMatch(meter, regex, text, () => regex.exec(text));
}

/** Runs `match`, which may scan `text` with `regex` once and must not run KRL. */
export function boundedMatch<T>(meter: Meter, regex: RegExp, text: string, match: () => T): T {
  let quickLength = quickLengths.get(regex);
  if (quickLength === undefined) {
    quickLength = quickTextLength(regex);
    quickLengths.set(regex, quickLength);
  }
  regex.lastIndex = 0;
  chargeText(meter, text.length);
  if (text.length >= quickLength) return underTimeout(meter, match);
  meter.spend(Math.ceil((QUICK_MATCH_FUEL * (text.length + 1)) / quickLength));
  return match();
}

function underTimeout<T>(meter: Meter, match: () => T): T {
  const { regexMs } = meter.limits;
  timed ??= { script: new Script('match()'), context: createContext({ match: undefined }) };
  const { script, context } = timed;
  context.match = match;
  let result: T;
  try {
    result = script.runInContext(context, { timeout: Math.ceil(regexMs), displayErrors: false }) as T;
  } catch (error) {
    if (error instanceof PicoError) throw error;
    if ((error as NodeJS.ErrnoException).code !== 'ERR_SCRIPT_EXECUTION_TIMEOUT') throw badPattern(error);
    throw limitError('regexMs', regexMs, 'a regular expression took too long to match');
  } finally {
    context.match = undefined;
  }
  // The match may have taken far longer than the fuel it paid, so look at the clock now.
  if (meter.refuel()) meter.fuel = -1;
  return result;
}

function badPattern(error: unknown): PicoError {
  const message = messageOf(error);
  const reason = error instanceof SyntaxError ? message.slice(message.lastIndexOf(':') + 2) : 'it is too complex';
  return valueError(`The regular expression cannot be used: ${reason}.`);
}
