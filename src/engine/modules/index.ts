/** The one place where built-in and custom modules are handed to running KRL. */
import { messageOf, PicoError } from '../../errors.ts';
import { BUILTIN_SIGNATURES, type BuiltinModuleName } from '../../krl/builtin-signatures.ts';
import { mathModule } from '../../krl/modules/math.ts';
import { randomModule } from '../../krl/modules/random.ts';
import { timeModule } from '../../krl/modules/time.ts';
import type { Host, Member, MemberSignature, Scope, Value, Work } from '../../krl/runtime/types.ts';
import { toJson } from '../../krl/values/index.ts';
import type { CustomMember, CustomModules } from '../options.ts';
import { beginOutsideCall } from '../run/outside.ts';
import type { Turn } from '../run/turn.ts';
import { ctxModule } from './ctx.ts';
import { didsUnsupported, eventModule, metaModule, scheduleModule } from './event.ts';
import { httpModule } from './http.ts';

type Run = (turn: Turn, scope: Scope, ...args: Value[]) => Value | Work<Value>;

export interface Builtin extends Member {
  run: Run;
}

function withoutScope(module: Record<string, (host: Host, ...args: Value[]) => Value>): Record<string, Run> {
  return Object.fromEntries(
    Object.entries(module).map(([name, run]): [string, Run] => [name, (turn, _scope, ...args) => run(turn, ...args)]),
  );
}

export class Modules {
  private readonly modules = new Map<string, Map<string, Builtin>>();

  constructor(custom: CustomModules) {
    const implementations: Record<BuiltinModuleName, Record<string, unknown>> = {
      event: eventModule,
      meta: metaModule,
      schedule: scheduleModule,
      ctx: ctxModule,
      http: httpModule,
      time: withoutScope(timeModule),
      math: withoutScope(mathModule),
      random: withoutScope(randomModule),
    };
    for (const [module, runs] of Object.entries(implementations)) {
      const signatures: Record<string, MemberSignature> = BUILTIN_SIGNATURES[module as BuiltinModuleName];
      this.add(
        module,
        Object.entries(signatures).map(([name, signature]) => ({ ...signature, module, name, run: runs[name] as Run })),
      );
    }
    for (const [module, members] of Object.entries(custom)) {
      if (this.modules.has(module) || module === 'ent') {
        throw new PicoError(
          'invalid',
          'module_name_taken',
          `A custom module cannot be called ${module}, which is built in. Choose another name.`,
        );
      }
      this.add(
        module,
        Object.entries(members).map(([name, member]) => customBuiltin(module, name, member)),
      );
    }
  }

  private add(module: string, members: Builtin[]): void {
    this.modules.set(module, new Map(members.map((member) => [member.name, member])));
  }

  find(module: string, name: string): Builtin {
    const members = this.modules.get(module);
    const member = members?.get(name);
    if (member) return member;
    if (module === 'dido' || module === 'ursa') throw didsUnsupported(`${module}:${name}`);
    const advice = members
      ? `The module ${module} has: ${[...members.keys()].join(', ')}.`
      : `No module is called ${module} here; declare it in meta with \`use module <rid> alias ${module}\`.`;
    throw new PicoError(
      'failed',
      members ? 'unknown_member' : 'unknown_module',
      `${module}:${name} is not defined. ${advice}`,
    );
  }
}

/** A program in plain JavaScript has no types to hold its modules to this shape. */
function checkMember(call: string, member: Partial<CustomMember> | null): void {
  const { kind = '', effect = '', params, run } = member ?? {};
  const problems = [
    !['function', 'action', 'both'].includes(kind) && '`kind` ("function", "action" or "both")',
    !['pure', 'read', 'write', 'outside'].includes(effect) && '`effect` ("read", "write" or "outside")',
    !Array.isArray(params) && '`params` (an array of names)',
    typeof run !== 'function' && '`run` (a function)',
  ].filter(Boolean);
  if (problems.length > 0)
    throw new PicoError(
      'invalid',
      'invalid_module',
      `The custom member ${call} must be an object with ${problems.join(', ')}.`,
    );
}

function customBuiltin(module: string, name: string, member: CustomMember): Builtin {
  const call = `${module}:${name}`;
  checkMember(call, member);
  const { kind, effect, params } = member;
  function* run(turn: Turn, { rid }: Scope, ...values: Value[]): Work<Value> {
    const args = Object.fromEntries(params.map((param, i) => [param, toJson(turn.meter, values[i])]));
    // A custom module's writes are beyond the transaction, so they count as outside calls.
    const canned = effect === 'write' || effect === 'outside' ? yield* beginOutsideCall(turn, call, args) : undefined;
    if (canned) return canned.result;
    try {
      const result = member.run(args, { picoId: turn.picoId, rid });
      const value: unknown = result instanceof Promise ? yield result : result;
      return toJson(turn.meter, JSON.parse(JSON.stringify(value) ?? 'null') as Value);
    } catch (error) {
      throw error instanceof PicoError
        ? error
        : new PicoError('failed', 'module_failed', `${call} failed: ${messageOf(error)}`);
    }
  }
  return { module, name, kind, effect, params, waits: true, run };
}
