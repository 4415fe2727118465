/**
 * Regular expressions with JavaScript's meaning, no state and bounded time.
 * A match that is sure to be quick runs directly. Any other runs under a short timeout, which costs about 0.1 ms,
 * and if that is not enough, on another thread for up to `limits.regexMs`.
 */
import { type Context, createContext, Script } from 'node:vm';
import { messageOf, PicoError } from '../../errors.ts';
import { limitError } from '../runtime/limits.ts';
import type { Meter } from '../runtime/meter.ts';
import { PAUSE, type Value, type Work } from '../runtime/types.ts';
import { chargeText } from './bounds.ts';
import { str, valueError } from './kinds.ts';
import { quickTextLength } from './regex-cost.ts';
import { execOnThread, type ThreadResult } from './regex-thread.ts';

const CACHED_PATTERNS = 500;
const CACHED_PATTERN_LENGTH = 1_000;
/** Compiling a pattern cannot be interrupted. */
const MAX_PATTERN_LENGTH = 200_000;
/** What a direct match pays when its text is as long as the pattern allows. */
const QUICK_MATCH_FUEL = 200;
/** The longest that matching may keep other picos waiting. */
const MAIN_THREAD_MS = 50;
const MATCHES_PER_BATCH = 4_000;

const compiled = new Map<string, RegExp>();
const quickLengths = new WeakMap<RegExp, number>();
let timed: { script: Script; context: Context } | undefined;

/** A RegExp as it is; anything else compiled from its `str`. */
export function toRegExp(meter: Meter, value: Value): RegExp {
  if (value instanceof RegExp) return value;
  const source = str(value);
  let regex = compiled.get(source);
  if (regex) return regex;
  if (source.length > MAX_PATTERN_LENGTH) throw badPattern('it is too long');
  meter.spend(100 + source.length);
  try {
    regex = new RegExp(source);
  } catch (error) {
    throw badPattern(reasonIn(error));
  }
  if (compiled.size >= CACHED_PATTERNS) compiled.clear();
  if (source.length <= CACHED_PATTERN_LENGTH) compiled.set(source, regex);
  return regex;
}

/** True if one scan of `text` is sure to be quick. The scan is then paid for, and may be run directly. */
export function isQuickScan(meter: Meter, regex: RegExp, text: string): boolean {
  let quickLength = quickLengths.get(regex);
  if (quickLength === undefined) {
    quickLength = quickTextLength(regex);
    quickLengths.set(regex, quickLength);
  }
  regex.lastIndex = 0;
  chargeText(meter, text.length);
  if (text.length >= quickLength) return false;
  meter.spend(Math.ceil((QUICK_MATCH_FUEL * (text.length + 1)) / quickLength));
  return true;
}

/** For code that cannot wait. It may hold the thread for all of `limits.regexMs`. */
export function regexTest(meter: Meter, regex: RegExp, text: string): boolean {
  if (isQuickScan(meter, regex, text)) return regex.test(text);
  let matches = false;
  if (!finishesIn(meter.limits.regexMs, () => (matches = regex.test(text)))) throw tooSlow(meter);
  if (meter.refuel()) meter.fuel = -1;
  return matches;
}

/** The first match and its groups, whatever the `g` flag says. */
export function* firstMatch(meter: Meter, regex: RegExp, text: string): Work<RegExpExecArray | null> {
  if (isQuickScan(meter, regex, text)) return regex.exec(text);
  return (yield* new Matches(meter, regex, text, 1).next())[0] ?? null;
}

/** The first match, or with `g` every match, a batch at a time. */
export class Matches {
  private from: number | undefined = 0;
  private readonly isQuick: boolean;

  constructor(
    private readonly meter: Meter,
    private readonly regex: RegExp,
    private readonly text: string,
    private readonly perBatch = regex.global ? MATCHES_PER_BATCH : 1,
  ) {
    this.isQuick = isQuickScan(meter, regex, text);
  }

  /** Empty only when there are no more. */
  *next(): Work<RegExpExecArray[]> {
    const { meter, regex, text, from } = this;
    if (from === undefined) return [];
    const found: RegExpExecArray[] = [];
    const position = (last = found.at(-1)): number => (last ? last.index + Math.max(1, last[0].length) : from);
    let isEnd = false;
    // A timeout may cut this off anywhere, so `found` is all of its state.
    const scan = (): void => {
      while (!isEnd && found.length < this.perBatch) {
        regex.lastIndex = position();
        const match = regex.exec(text);
        if (match) found.push(match);
        else isEnd = true;
      }
    };
    if (this.isQuick) scan();
    else if (!finishesIn(Math.min(meter.limits.regexMs, MAIN_THREAD_MS), scan) && found.length === 0 && !isEnd)
      found.push(...(yield* slowMatch(meter, regex, text, from)));
    this.from = isEnd || found.length === 0 || !regex.global ? undefined : position();
    meter.fuel -= found.length * (found[0]?.length ?? 0);
    // A timed scan may have taken far longer than the fuel it paid, so it always looks at the clock.
    if ((meter.fuel < 0 || !this.isQuick) && meter.refuel()) yield PAUSE;
    return found;
  }
}

function* slowMatch(meter: Meter, regex: RegExp, text: string, from: number): Work<RegExpExecArray[]> {
  const { regexMs } = meter.limits;
  if (regexMs <= MAIN_THREAD_MS) throw tooSlow(meter);
  let result: ThreadResult | undefined;
  const running = execOnThread(regex, text, from, regexMs).then((ended) => (result = ended));
  while (!result) yield running;
  if (result.kind === 'timeout') throw tooSlow(meter);
  if (result.kind === 'failed') throw badPattern('it is too complex');
  return result.match ? [result.match] : [];
}

/** False if `work` had to be stopped. It is run again when the time passed while the process was not running. */
function finishesIn(ms: number, work: () => unknown): boolean {
  timed ??= { script: new Script('work()'), context: createContext({ work: undefined }) };
  const { script, context } = timed;
  const start = process.cpuUsage();
  context.work = work;
  try {
    for (;;) {
      try {
        script.runInContext(context, { timeout: Math.ceil(ms), displayErrors: false });
        return true;
      } catch (error) {
        if ((error as NodeJS.ErrnoException).code !== 'ERR_SCRIPT_EXECUTION_TIMEOUT') throw badPattern(reasonIn(error));
        const { user, system } = process.cpuUsage(start);
        if ((user + system) / 1_000 >= ms / 2) return false;
      }
    }
  } finally {
    context.work = undefined;
  }
}

function tooSlow({ limits }: Meter): PicoError {
  return limitError('regexMs', limits.regexMs, 'a regular expression took too long to match');
}

function reasonIn(error: unknown): string {
  const message = messageOf(error);
  return error instanceof SyntaxError ? message.slice(message.lastIndexOf(':') + 2) : 'it is too complex';
}

function badPattern(reason: string): PicoError {
  return valueError(`The regular expression cannot be used: ${reason}.`);
}
