/** Gives a run-time error its place in KRL as it passes out through each rule and function. */
import { type ErrorCode, messageOf, PicoError } from '../../errors.ts';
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
  /** The innermost place that is in a rule. */
  ruleSite: Site | undefined;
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
  const error = asPicoError(thrown, host);
  const trail = trails.get(error) ?? { cause: error.message, origin: site, stack: [], ruleSite: undefined };
  const ruleSite = trail.ruleSite ?? (site.rule === undefined ? undefined : site);
  // The last place is kept for the rule, which a deep recursion would otherwise crowd out.
  if (trail.stack.length >= MAX_FRAMES - 1 && ruleSite === trail.ruleSite) return error;
  const frame = names && slots ? { ...site, locals: labelled(names, slots) } : { ...site };
  return withTrail(error, { ...trail, ruleSite, stack: [...trail.stack, frame] });
}

/** As `fault`, for the runtime's own steps around compiled code: it adds no frame to an error that has a place. */
export function placed(thrown: unknown, host: Host, site: Site): PicoError {
  return thrown instanceof PicoError && trails.has(thrown) ? thrown : fault(thrown, host, site);
}

export function runError(code: ErrorCode, message: string): PicoError {
  return new PicoError('failed', code, message);
}

export function callDepthError(host: Host): PicoError {
  return limitError('callDepth', host.meter.limits.callDepth, 'calls nest too deeply');
}

function asPicoError(thrown: unknown, host: Host): PicoError {
  if (thrown instanceof PicoError) return thrown;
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

function withTrail(original: PicoError, trail: Trail): PicoError {
  // The engine knows its own subclasses by identity. Any other error may be thrown again, so it is left as it was.
  const { kind, code, details } = original;
  const error = original.constructor === PicoError ? new PicoError(kind, code, '', { ...details }) : original;
  const { cause, origin, stack, ruleSite } = trail;
  const site = ruleSite ? { ...origin, rule: ruleSite.rule } : origin;
  const place =
    ruleSite && ruleSite.rid !== origin.rid ? `${placeOf(origin)}; called from ${placeOf(ruleSite)}` : placeOf(site);
  error.message = `${cause} (${place})`;
  if (original.cause !== undefined) error.cause = original.cause;
  Object.assign(error.details, site, { stack });
  trails.set(error, trail);
  return error;
}

function placeOf(site: Site): string {
  const parts = [site.console ? `console input for ruleset ${site.rid}` : `ruleset ${site.rid}`];
  if (site.rule !== undefined) parts.push(`rule ${site.rule}`);
  if (site.function !== undefined) parts.push(`function ${site.function}`);
  return `${parts.join(', ')}, line ${site.line}, column ${site.column}`;
}
