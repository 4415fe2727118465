// A builder's questions. Each is an event that `@confirm owner` holds, so it stands in the owner's inbox like any other.
import type { Engine } from '../engine/api.ts';
import { previewLines } from '../tools/approvals.ts';
import { dispatch } from '../tools/dispatch.ts';
import type { ToolCaller, ToolOutcome } from '../tools/index.ts';
import { pathOf } from '../tools/paths.ts';
import { failure } from '../tools/toolbox.ts';
import type { AgentTask } from './tasks.ts';
import type { ToolRequest } from './transcript.ts';

const PERMIT = { domain: 'agent', name: 'permit' };
const TAG = 'builder-questions';

/** Only an outside caller's event is held, and that needs a channel. */
async function permitChannel(engine: Engine, picoId: string): Promise<string> {
  const found = engine.channels(picoId).find(({ tags }) => tags.includes(TAG));
  if (found) return found.id;
  const policies = { eventPolicy: { allow: [PERMIT], deny: [] }, queryPolicy: { allow: [], deny: [] } };
  return (await engine.createChannel(picoId, { tags: [TAG], requireToken: true, ...policies })).channel.id;
}

/** What a person needs to know of the call that a task waits with, beside its arguments. */
export function effectOfHeld(engine: Engine, { held, access }: AgentTask): string | undefined {
  const approval = held ? engine.approval(held) : undefined;
  if (!approval) return undefined;
  if (access.builder !== undefined) return `It acts on the pico ${approval.attrs.pico as string}.`;
  const lines = previewLines(approval.preview).map((line) => `- ${line}`);
  return [`In a dry run on the pico ${pathOf(engine, approval.picoId)} it:`, ...lines].join('\n');
}

/** The outcome is `held`, or a failure. */
export async function askOwner(
  engine: Engine,
  picoId: string,
  { id, call: { name: tool, args }, pico }: { id: string; call: ToolRequest; pico: string },
  caller: ToolCaller,
): Promise<ToolOutcome> {
  const target = { eci: await permitChannel(engine, picoId), call: { kind: 'event' as const, ...PERMIT } };
  const outcome = await dispatch(engine, target, { tool, pico, arguments: args, id }, caller);
  if (outcome.status === 'held' || outcome.status === 'failed') return outcome;
  return failure({ error: 'The owner could not be asked, so nothing ran.', code: 'agent_access_refused' }, 'policy');
}
