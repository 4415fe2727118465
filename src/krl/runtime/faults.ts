/** Gives a run-time error its place in KRL as it passes out through each rule and function. */
import { messageOf, PicoError } from '../../errors.ts';
import type { JsonMap } from '../../json.ts';
import { labelled, type Slot } from './explain.ts';
import { limitError } from './limits.ts';
import type { Host } from './types.ts';

const MAX_FRAMES = 20;

/** A place where something may fail. Lines count from 1 and columns from 0, as in diagnostics. */
export interface Site {
  rid: string;
  rule?: string;
  /** The nearest function or defaction that has a name. */
  function?: string;
  /** The position is in console input, not in the ruleset's source. */
  console?: true;
  line: number;
  column: number;
}

/** One entry of an error's `details.stack`, which lists the innermost first. */
export interface StackFrame extends Site {
  /** Only in a traced program. */
  locals?: JsonMap;
}

interface Trail {
  /** The message before any place was added. */
  cause: string;
  origin: Site;
  stack: StackFrame[];
  hasRule: boolean;
}

const trails = new WeakMap<object, Trail>();

/** What compiled code throws in place of `thrown`. A traced program also gives its variables. */
export function fault(
  thrown: unknown,
  host: Host,
  site: Site,
  names?: readonly string[],
  slots?: readonly Slot[],
): PicoError {
  const error = isLocated(thrown) ? thrown : locate(asPicoError(thrown, host), site);
  const trail = trails.get(error) as Trail;
  const isFirstRule = site.rule !== undefined && !trail.hasRule;
  // The last place is kept for the rule, which a deep recursion would otherwise crowd out.
  if (trail.stack.length < MAX_FRAMES - 1 || isFirstRule) {
    trail.stack.push(names && slots ? { ...site, locals: labelled(names, slots) } : { ...site });
  }
  if (isFirstRule) {
    trail.hasRule = true;
    error.details.rule = site.rule;
    const { cause, origin } = trail;
    const place =
      site.rid === origin.rid
        ? placeOf({ ...origin, rule: site.rule })
        : `${placeOf(origin)}; called from ${placeOf(site)}`;
    error.message = `${cause} (${place})`;
  }
  return error;
}

/** As `fault`, for the runtime's own steps around compiled code: it adds no frame to an error that has a place. */
export function placed(thrown: unknown, host: Host, site: Site): PicoError {
  return isLocated(thrown) ? thrown : fault(thrown, host, site);
}

export function runError(code: string, message: string): PicoError {
  return new PicoError('failed', code, message);
}

export function callDepthError(host: Host): PicoError {
  return limitError('callDepth', host.meter.limits.callDepth, 'calls nest too deeply');
}

function isLocated(thrown: unknown): thrown is PicoError {
  return thrown instanceof PicoError && trails.has(thrown);
}

function asPicoError(thrown: unknown, host: Host): PicoError {
  if (thrown instanceof PicoError) {
    // The engine knows its own subclasses by identity. Any other error may be thrown again, so it is left as it was.
    return thrown.constructor === PicoError
      ? new PicoError(thrown.kind, thrown.code, thrown.message, { ...thrown.details })
      : thrown;
  }
  const message = messageOf(thrown);
  if (thrown instanceof RangeError) {
    const { valueSize, collectionSize } = host.meter.limits;
    if (message.includes('call stack')) return callDepthError(host);
    if (message.includes('string length')) return limitError('valueSize', valueSize, 'a value grew too large');
    if (message.includes('array length'))
      return limitError('collectionSize', collectionSize, 'an array or map grew too large');
  }
  return Object.assign(runError('runtime_error', `The call failed: ${message}`), { cause: thrown });
}

function locate(error: PicoError, origin: Site): PicoError {
  const trail: Trail = { cause: error.message, origin, stack: [], hasRule: false };
  trails.set(error, trail);
  Object.assign(error.details, origin, { stack: trail.stack });
  error.message = `${trail.cause} (${placeOf(origin)})`;
  return error;
}

function placeOf(site: Site): string {
  const parts = [site.console ? `console input for ruleset ${site.rid}` : `ruleset ${site.rid}`];
  if (site.rule !== undefined) parts.push(`rule ${site.rule}`);
  if (site.function !== undefined) parts.push(`function ${site.function}`);
  return `${parts.join(', ')}, line ${site.line}, column ${site.column}`;
}
