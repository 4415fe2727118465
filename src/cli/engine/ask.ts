// `engine ask`: runs a task, shows its steps as they come, and puts its questions to the person at the terminal.
import { createInterface } from 'node:readline/promises';
import { setTimeout } from 'node:timers/promises';
import { showMessage, showQuestion, showStanding, type TaskStanding } from '../../ops/agents.ts';
import { OperationClient } from '../../ops/client/index.ts';
import { showUndo } from '../../ops/undo.ts';
import { ensureEngine } from './background.ts';
import { print, printLine } from './output.ts';
import type { GlobalFlags } from './settings.ts';

interface AskFlags extends GlobalFlags {
  channel?: string;
  model?: string;
  eci?: string;
  maxSteps?: number;
  continue?: string;
}

async function agrees(flags: AskFlags, approval: NonNullable<TaskStanding['approval']>): Promise<boolean> {
  printLine(flags, {}, showQuestion(approval));
  const terminal = createInterface({ input: process.stdin, output: process.stdout });
  // Ctrl+C and Ctrl+D are a no.
  const answer = await terminal.question('Allow it? [y/N] ').catch(() => '');
  terminal.close();
  return /^y(es)?$/i.test(answer.trim());
}

/** Exits 0 when the task is done, 2 when it waits for an approval that cannot be asked for here, and otherwise 1. */
export async function ask(goal: string, flags: AskFlags): Promise<void> {
  const { channel, model, eci, maxSteps, continue: earlier, json } = flags;
  const client = new OperationClient(() => ensureEngine(flags));
  const read = (id: string, offset: number, wait = true) =>
    client.call('get_task', { id, offset, wait, transcript: true, limit: 1000 });

  let offset = earlier === undefined ? 0 : (await read(earlier, 0, false)).transcript!.length;
  const started: TaskStanding & { snapshot?: string } =
    earlier === undefined
      ? await client.call('run_task', { goal, channel, model, eci, maxSteps, wait: false })
      : await client.call('continue_task', { id: earlier, text: goal, wait: false });
  const { id, snapshot } = started;
  const cancel = () => void client.call('cancel_task', { id }).catch(() => process.exit(1));
  process.once('SIGINT', cancel);

  for (;;) {
    const { transcript = [], next, ...task } = await read(id, offset);
    offset += transcript.length;
    const lines = transcript.flatMap((message) => (message.role === 'user' || json ? [] : showMessage(message)));
    for (const line of lines) printLine(flags, {}, line);
    if (task.status === 'running' || next !== undefined) continue;
    if (task.approval && process.stdin.isTTY && !json) {
      const approve = await agrees(flags, task.approval);
      // Someone may have decided it elsewhere meanwhile.
      await client.call('decide_approval', { id: task.approval.id, approve }).catch(() => {});
      while ((await client.call('get_task', { id })).approval?.id === task.approval.id) await setTimeout(50);
      continue;
    }
    process.off('SIGINT', cancel);
    print(flags, { ...task, snapshot }, [showStanding(task), ...showUndo(snapshot)].join('\n'));
    process.exitCode = task.status === 'done' ? 0 : task.status === 'waiting' ? 2 : 1;
    return;
  }
}
