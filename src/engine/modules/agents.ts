/** `model:ask`, `mcp:call`, and what the bundled agent runs on. Each only commits a task, which an event then answers. */
import { bundledSources } from '../../bundled-modules.ts';
import { PicoError } from '../../errors.ts';
import type { JsonMap } from '../../json.ts';
import type { KrlEvent, Scope, Value } from '../../krl/runtime/types.ts';
import { isNull, str, valueError } from '../../krl/values/index.ts';
import { newId } from '../ids.ts';
import { runsAgents } from '../platform.ts';
import { addTask, requireOutside } from '../run/outside.ts';
import type { Turn } from '../run/turn.ts';
import { engineMail } from '../state/mail.ts';
import { AGENT_WORK, cannedWork, type WorkKind, workOf } from './agent-work.ts';
import { type Implementation, jsonMap, text } from './arguments.ts';

/** In a dry run a canned answer is raised at once, so that the run shows what would follow. Gives the task's id. */
function startWork(turn: Turn, kind: WorkKind, input: JsonMap, reply: KrlEvent, forRid?: string): string {
  const { dryRun } = turn.mode;
  if (!dryRun) requireOutside(turn, kind);
  turn.requireWrites(kind);
  if (dryRun) {
    const { call, attrs } = cannedWork(kind, input, dryRun.answers);
    dryRun.outsideCalls.push(call);
    if (attrs) turn.raise({ ...reply, attrs: { ...reply.attrs, ...attrs } }, forRid);
    return newId();
  }
  const work = workOf(kind);
  const target = work.target(input);
  return addTask(turn, {
    kind,
    title: `${kind} ${target}`.trim(),
    input,
    group: `${turn.pico.meshId} ${target}`,
    retry: true,
    noteStart: work.noteStart?.(input),
    reply: { ...engineMail(turn.now(), turn.picoId, turn.picoId, reply, turn.cause), forRid },
  });
}

/** Gives the id that the answering event carries. */
function ask(turn: Turn, kind: 'model:ask' | 'mcp:call', input: JsonMap, label: Value): string {
  const id = newId();
  const domain = kind === 'model:ask' ? 'model' : 'mcp';
  startWork(turn, kind, input, { domain, name: 'answered', attrs: { id, label: turn.keep(label) } });
  return id;
}

export const modelModule: Implementation<'model'> = {
  *ask(turn, _scope, prompt, schema, model, label) {
    const question = {
      prompt: text(prompt, "model:ask's prompt"),
      schema: isNull(schema) ? null : jsonMap(turn, schema, "model:ask's schema"),
      model: isNull(model) ? null : text(model, "model:ask's model"),
    };
    return ask(turn, 'model:ask', question, label);
  },
};

export const mcpModule: Implementation<'mcp'> = {
  *call(turn, _scope, server, tool, args, label) {
    const call = {
      server: text(server, "mcp:call's server"),
      tool: text(tool, "mcp:call's tool"),
      args: jsonMap(turn, args, "mcp:call's args"),
    };
    return ask(turn, 'mcp:call', call, label);
  },
};

function requireAgent(turn: Turn, { rid }: Scope, member: string): void {
  // A copy that was installed from a file is as good, if it is the same.
  if (runsAgents(rid) && turn.code.require(rid).source === bundledSources().get(rid)) return;
  throw new PicoError(
    'forbidden',
    'policy_denied',
    `${member} is only for the bundled agent. Install bundled:picomesh.agent, and raise agent:task.`,
  );
}

export const workMembers: Pick<Implementation<'ctx'>, 'startWork' | 'dropWork'> = {
  startWork(turn, scope, kind, input, attrs) {
    requireAgent(turn, scope, 'ctx:startWork');
    if (!Object.hasOwn(AGENT_WORK, str(kind))) throw valueError(`There is no work of the kind ${str(kind)}.`);
    const reply = { domain: 'agent', name: 'worked', attrs: jsonMap(turn, attrs, 'attrs') };
    return startWork(turn, kind as WorkKind, jsonMap(turn, input, 'input'), reply, scope.rid);
  },
  dropWork(turn, scope, id) {
    requireAgent(turn, scope, 'ctx:dropWork');
    const { tasks } = turn.runtime;
    if (tasks.find(str(id))?.picoId === turn.picoId) tasks.drop(turn.commit, str(id));
  },
};
