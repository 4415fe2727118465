// What the engine is given to run agents' work with. The code behind it loads with the first such task.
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

/** The engine resumes its stored tasks before the `Agents` that need it can exist. Until `serve`, those are parked. */
export function agentRunners(): { runners: Record<string, TaskRunner>; serve(agents: Agents): void } {
  let agents: Agents | undefined;
  let onReady: () => void;
  const until = new Promise<void>((resolve) => (onReady = resolve));
  return {
    runners: runnersOf(async (kind, attempt) =>
      agents ? (await import('./work.ts')).runWork(agents, kind, attempt) : { status: 'parked', until },
    ),
    serve(ready) {
      agents = ready;
      onReady();
    },
  };
}
