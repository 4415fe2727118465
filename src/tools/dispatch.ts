// One event or query through one channel, for an outside caller.
import type { Caller, Engine, EventCall } from '../engine/api.ts';
import { errorOf, eventResponse } from '../engine/index.ts';
import type { JsonMap } from '../json.ts';
import type { Call } from '../policy/index.ts';
import { type ChannelTool, checkArguments, sortArguments, type ToolField } from '../surface/index.ts';
import { heldOutcome } from './approvals.ts';
import { failure, refusal, type ToolCaller, type ToolOutcome } from './toolbox.ts';

const EVENT_ADVICE = 'The event itself ran in full; do not send it again to see more.';
const NAMED_ARGUMENTS = 10;

export const outside = ({ actOnly: _, ...caller }: ToolCaller): Caller => ({
  ...caller,
  kind: 'outside',
  anyCall: false,
});

function queryAdvice(fields: ToolField[]): string {
  const names = fields.slice(0, NAMED_ARGUMENTS).map((field) => field.property);
  if (names.length > 0) return `Ask for less with its arguments: ${names.join(', ')}.`;
  return 'This tool takes no arguments; to get less, use a narrower tool or give the function a limit parameter.';
}

async function sendEvent(engine: Engine, event: EventCall, caller: Caller): Promise<ToolOutcome> {
  const result = await engine.run(event, caller);
  if (result.status !== 'done') return failure(errorOf(result, caller).toJSON(), 'error');
  if (result.report.held !== undefined) return heldOutcome(result.report.held);
  return { status: 'done', body: eventResponse(result.report, caller) as JsonMap };
}

/** Makes the call with the values as they are. */
export async function dispatch(
  engine: Engine,
  target: { eci: string; call: Call },
  values: JsonMap,
  caller: ToolCaller,
): Promise<ToolOutcome> {
  const { eci, call } = target;
  try {
    if (call.kind === 'query') {
      const value = await engine.query({ eci, rid: call.rid, name: call.name, args: values }, outside(caller));
      return { status: 'value', value, target };
    }
    const event = { eci, domain: call.domain, name: call.name, attrs: values };
    return { advice: EVENT_ADVICE, ...(await sendEvent(engine, event, outside(caller))), target };
  } catch (error) {
    return { ...refusal(error), target };
  }
}

/** Checks the arguments against the tool's schema, and then makes its call. */
export async function runTool(
  engine: Engine,
  eci: string,
  tool: ChannelTool,
  given: JsonMap,
  caller: ToolCaller,
): Promise<ToolOutcome> {
  const target = { eci, call: tool.call };
  let values: JsonMap;
  try {
    values = checkArguments(tool, given, engine.settings.limits);
  } catch (error) {
    return { ...refusal(error), target };
  }
  const { ignored } = sortArguments(tool.fields, given);
  return { advice: queryAdvice(tool.fields), ...(await dispatch(engine, target, values, caller)), ignored };
}
