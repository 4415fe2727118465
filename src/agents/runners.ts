// What the engine is given to run agents' work with. The code behind it loads with the first such task.
import { lateRunner } from '../engine/late-runner.ts';
import { AGENT_WORK, type WorkKind } from '../engine/modules/agent-work.ts';
import type { TaskAttempt, TaskOutcome, TaskRunner } from '../engine/options.ts';
import type { Agents } from './index.ts';

/** A tool that waits, such as `wait_for`, must not hold up the other tasks' calls of it. */
const TOOLS_AT_ONCE = 1_024;

export function runnersOf(
  run: (kind: WorkKind, attempt: TaskAttempt) => Promise<TaskOutcome>,
): Record<string, TaskRunner> {
  return Object.fromEntries(
    (Object.keys(AGENT_WORK) as WorkKind[]).map((kind): [string, TaskRunner] => [
      kind,
      { concurrency: kind === 'agent:tool' ? TOOLS_AT_ONCE : undefined, run: (attempt) => run(kind, attempt) },
    ]),
  );
}

export function agentRunners(): { runners: Record<string, TaskRunner>; serve(agents: Agents): void } {
  const { run, serve } = lateRunner<Agents>();
  const runners = runnersOf((kind, attempt) =>
    run(async (agents) => (await import('./work.ts')).runWork(agents, kind, attempt)),
  );
  return { runners, serve };
}
