// A KRL expression over `result`, such as a fan-out's `where`. It runs outside every pico and sees nothing but its
// argument, so it is safe to take from any caller.
import { PicoError } from '../errors.ts';
import type { Json } from '../json.ts';
import { BUILTIN_SIGNATURES } from '../krl/builtin-signatures.ts';
import { compileConsole } from '../krl/compile/console.ts';
import { mathModule } from '../krl/modules/math.ts';
import { timeModule } from '../krl/modules/time.ts';
import { Meter } from '../krl/runtime/meter.ts';
import type { Callable, Host, MemberSignature, Value, Work } from '../krl/runtime/types.ts';
import { toJson, truthy } from '../krl/values/index.ts';
import type { Engine } from '../engine/api.ts';
import { timeSlices } from '../time-slices.ts';

const MAX_LENGTH = 10_000;
const MODULES = new Map<string, Record<string, (host: Host, ...args: Value[]) => Value>>([
  ['math', mathModule],
  ['time', timeModule],
]);
const SIGNATURES: Record<string, Record<string, MemberSignature>> = BUILTIN_SIGNATURES;

export interface ResultExpression {
  value(result: Json): Promise<Json>;
  holds(result: Json): Promise<boolean>;
}

function refuse(): never {
  const message = 'This expression sees only `result`, and the modules math and time.';
  throw new PicoError('invalid', 'invalid_arguments', message);
}

/** Whatever else a host offers belongs to a pico, and is refused. */
function hostWith(meter: Meter, { clock }: Engine): Host {
  const offered: Partial<Host> = {
    meter,
    tracer: undefined,
    wantsValues: false,
    now: () => clock.now(),
    random: Math.random,
    log() {},
    member(module, name) {
      const signatures = MODULES.has(module) ? SIGNATURES[module] : undefined;
      const signature = signatures && Object.hasOwn(signatures, name) ? signatures[name] : undefined;
      return { ...(signature ?? refuse()), module, name };
    },
    invoke: ({ module, name }, _scope, args) => MODULES.get(module)?.[name]?.(host, ...args),
  };
  const host = new Proxy(offered, { get: (_, key: keyof Host) => (key in offered ? offered[key] : refuse) }) as Host;
  return host;
}

/**
 * `label` names the argument in errors. All evaluations share one transaction's allowance of steps and time,
 * and `renew` starts a new one.
 */
export async function compileExpression(
  engine: Engine,
  label: string,
  source: string,
): Promise<ResultExpression & { renew(): void }> {
  let host = hostWith(new Meter(engine.settings.limits), engine);
  const slice = timeSlices();

  async function finish<T>(start: (host: Host) => Work<T>): Promise<T> {
    const current = host;
    const work = start(current);
    for (;;) {
      current.meter.resume();
      let step: IteratorResult<unknown, T>;
      try {
        step = work.next();
      } finally {
        current.meter.suspend();
      }
      if (step.done) return step.value;
      await slice();
    }
  }

  let evaluate: Callable;
  try {
    if (source.length > MAX_LENGTH)
      throw new PicoError('invalid', 'invalid_arguments', `It has more than ${MAX_LENGTH} characters.`);
    // On its own first, so that a mistake has its true column and no brace can close the function early.
    compileConsole(label, source, new Map([['result', null]]), new Map());
    const code = compileConsole(label, `function(result) {\n${source}\n}`, new Map(), new Map());
    evaluate = (await finish((current) => code(current, { rid: label, isModule: true }))) as Callable;
  } catch (error) {
    if (!(error instanceof PicoError)) throw error;
    const message = `"${label}" must be a KRL expression over \`result\`. ${error.message}`;
    throw new PicoError('invalid', 'invalid_arguments', message, { ...error.details, argument: label });
  }

  const run = <T>(result: Json, convert: (value: Value, meter: Meter) => T): Promise<T> =>
    finish(function* (current) {
      return convert(evaluate.waits ? yield* evaluate(current, result) : evaluate(current, result), current.meter);
    }).catch((error: unknown) => {
      if (!(error instanceof PicoError)) throw error;
      // The place is in the wrapping function, which the caller never saw.
      throw new PicoError('failed', error.code, `"${label}" failed: ${error.message.replace(/ \(console .*\)$/, '')}`);
    });

  return {
    value: (result) => run(result, (value, meter) => toJson(meter, value)),
    holds: (result) => run(result, (value) => truthy(value)),
    renew() {
      host = hostWith(new Meter(engine.settings.limits), engine);
    },
  };
}
