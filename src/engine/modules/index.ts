/** The one place where built-in and custom modules are handed to running KRL. */
import { PicoError } from '../../errors.ts';
import { BUILTIN_SIGNATURES, type BuiltinModuleName } from '../../krl/builtin-signatures.ts';
import { mathModule } from '../../krl/modules/math.ts';
import { randomModule } from '../../krl/modules/random.ts';
import { timeModule } from '../../krl/modules/time.ts';
import type { Host, MemberSignature, Value } from '../../krl/runtime/types.ts';
import type { CustomModules } from '../options.ts';
import type { Builtin } from '../run/turn.ts';
import { mcpModule, modelModule } from './agents.ts';
import { ctxModule } from './ctx.ts';
import { customBuiltin } from './custom.ts';
import { didsUnsupported, eventModule, metaModule, scheduleModule } from './event.ts';
import { httpModule } from './http.ts';
import { mqttModule } from './mqtt.ts';

type Run = Builtin['run'];

/** Programs written for earlier releases were free to give these names to modules of their own, which then win. */
const REPLACEABLE = ['model', 'mcp', 'mqtt'];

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
      model: modelModule,
      mcp: mcpModule,
      mqtt: mqttModule,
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
      if ((this.modules.has(module) && !REPLACEABLE.includes(module)) || module === 'ent') {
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
