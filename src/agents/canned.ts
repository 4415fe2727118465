// Stands in for models and outside MCP servers in a test. An agent's tools are called for real, unless an answer fits.
import { cannedWork } from '../engine/modules/agent-work.ts';
import type { TaskRunner } from '../engine/options.ts';
import type { JsonMap } from '../json.ts';
import type { Sandbox } from '../testing/sandbox.ts';
import { refusal } from '../tools/toolbox.ts';
import { channelTools } from './access.ts';
import { runnersOf } from './runners.ts';
import { callerOf, shown, type ToolStep } from './steps.ts';

export function cannedRunners(sandbox: () => Sandbox, unanswered: string[]): Record<string, TaskRunner> {
  return runnersOf(async (kind, attempt) => {
    const { engine, answers, outsideCalls } = sandbox();
    const { call, attrs } = cannedWork(kind, attempt.input as JsonMap, answers);
    const step = attempt.input as ToolStep;
    if (kind === 'agent:withdraw') return { status: 'done' };
    if (!attrs && kind === 'agent:tool' && !step.call.name.startsWith('mcp__')) {
      const calling = async () => {
        return channelTools(engine, attempt.picoId, step.access).call(
          step.call.name,
          step.call.args,
          callerOf(attempt, step),
        );
      };
      return { status: 'done', result: shown(engine, await calling().catch(refusal)) };
    }
    outsideCalls.push({ call: kind, url: call.url ?? '', args: call.args });
    if (attrs) return { status: 'done', result: attrs };
    unanswered.push(`${kind} to ${call.url}`);
    const error = `A test makes no outside call, and no answer fits ${kind} to ${call.url}.`;
    return { status: 'done', result: { error, code: 'outside_call' } };
  });
}
