/** Modules that a program, or a part of picomesh above the engine, gives to KRL. */
import { messageOf, PicoError } from '../../errors.ts';
import type { JsonMap } from '../../json.ts';
import type { Scope, Value, Work } from '../../krl/runtime/types.ts';
import { toJson } from '../../krl/values/index.ts';
import type { CustomMember, MemberContext } from '../options.ts';
import { addTask, beginOutsideCall, requireOutside } from '../run/outside.ts';
import type { Builtin, Turn } from '../run/turn.ts';
import { engineMail } from '../state/mail.ts';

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

/** `call` and `args` are what a dry run shows of a task. */
function contextFor(turn: Turn, rid: string, call: string, args: JsonMap): MemberContext {
  const { picoId, runtime, mode } = turn;
  return {
    picoId,
    rid,
    meshId: turn.pico.meshId,
    addTask({ reply, ...task }) {
      if (!mode.dryRun) requireOutside(turn, call);
      turn.requireWrites(call);
      mode.dryRun?.outsideCalls.push({ call, args, answered: false });
      const mail = reply && engineMail(turn.now(), picoId, picoId, reply, turn.cause);
      return addTask(turn, { ...task, reply: mail });
    },
    dropTask(id) {
      turn.requireWrites(call);
      if (runtime.tasks.find(id)?.picoId === picoId) runtime.tasks.drop(turn.commit, id);
    },
  };
}

export function customBuiltin(module: string, name: string, member: CustomMember): Builtin {
  const call = `${module}:${name}`;
  checkMember(call, member);
  const { kind, effect, params } = member;
  function* run(turn: Turn, { rid }: Scope, ...values: Value[]): Work<Value> {
    const args = Object.fromEntries(params.map((param, i) => [param, toJson(turn.meter, values[i])]));
    // Unless it goes through the context, a custom module's write is beyond the transaction.
    const isOutside = effect === 'outside' || (effect === 'write' && !member.transactional);
    const canned = isOutside ? yield* beginOutsideCall(turn, call, args) : undefined;
    if (canned) return canned.result;
    try {
      const result = member.run(args, contextFor(turn, rid, call, args));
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
