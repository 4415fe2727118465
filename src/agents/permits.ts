// A builder's questions. Each is an event that `@confirm owner` holds, so it stands in the owner's inbox like any other.
import type { Engine } from '../engine/api.ts';
import { dispatch } from '../tools/dispatch.ts';
import type { ToolCaller, ToolOutcome } from '../tools/index.ts';
import { failure } from '../tools/toolbox.ts';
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

/** The outcome is `held`, or a failure. */
export async function askOwner(
  engine: Engine,
  picoId: string,
  { id, call: { name: tool, args } }: { id: string; call: ToolRequest },
  caller: ToolCaller,
): Promise<ToolOutcome> {
  const target = { eci: await permitChannel(engine, picoId), call: { kind: 'event' as const, ...PERMIT } };
  const outcome = await dispatch(engine, target, { id, tool, arguments: args }, caller);
  if (outcome.status === 'held' || outcome.status === 'failed') return outcome;
  return failure({ error: 'The owner could not be asked, so nothing ran.', code: 'agent_access_refused' }, 'policy');
}
