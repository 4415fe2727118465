// The owner's view of what an event did, which every operation that changes a pico also gives.
import { z } from 'zod';
import type {
  Directive,
  EventReport,
  LogLine,
  Outcome,
  SentEvent,
  StateChange,
  TimerRecord,
} from '../engine/records.ts';
import { briefJson, type JsonMap } from '../json.ts';
import { unlessEmpty } from '../surface/collections.ts';
import { pathOf } from '../tools/paths.ts';
import { record } from './fields.ts';
import { loadPath, type OperationContext } from './context.ts';

const SENDS_WITH_PATHS = 200;

export const responseFields = {
  eid: z.string().describe("The transaction's id."),
  directives: z.array(record<Directive>('{name, options, meta}')).describe('What the rules sent back to the caller.'),
  ruleOutcomes: z
    .array(record<Omit<Outcome, 'annotated'>>('{rid, rule, status, reason?, values?}'))
    .optional()
    .describe('Each rule concerned: fired, not_fired or not_selected, and why.'),
  events: z
    .array(record<{ domain: string; name: string; attrs: JsonMap }>('{domain, name, attrs}'))
    .optional()
    .describe('The events that rules raised.'),
  changes: z
    .array(record<StateChange>('{rid, name, key?, before, after}'))
    .optional()
    .describe('The entity variables that changed.'),
  sent: z
    .array(record<SentEvent & { path?: string }>('{eci, path?, domain, name, attrs}'))
    .optional()
    .describe('Events sent to other picos.'),
  timers: z.array(record<TimerRecord>('A scheduled event.')).optional().describe('The timers that were set.'),
  lines: z.array(record<LogLine>('{level, rid, text}')).optional().describe('Output of klog and log.'),
};

export type OwnerResponse = z.output<z.ZodObject<typeof responseFields>>;

/** Nothing for a pico that is gone, or in another owner's mesh. */
export function pathInMesh({ engine, pico }: OperationContext, picoId = ''): string | undefined {
  return engine.pico(picoId)?.meshId === pico.meshId ? pathOf(engine, picoId) : undefined;
}

export async function respond(report: EventReport, context: OperationContext): Promise<OwnerResponse> {
  const { eventResponse } = await import('../engine/index.ts');
  const { timers, lines } = report;
  // The other fields of a failed install, such as `rid`, would pass for the operation's own.
  const failure = report.failure && { error: report.failure.error, code: report.failure.code };
  for (const { picoId } of report.sent.slice(0, SENDS_WITH_PATHS)) {
    if (picoId && context.engine.pico(picoId)?.meshId === context.pico.meshId) await loadPath(context, picoId);
  }
  const sent = report.sent.map((event, index) =>
    index < SENDS_WITH_PATHS ? { ...event, path: pathInMesh(context, event.picoId) } : event,
  );
  return {
    ...eventResponse({ ...report, failure }, context.caller),
    ...unlessEmpty('sent', sent),
    ...unlessEmpty('timers', timers),
    ...unlessEmpty('lines', lines),
  };
}

/** What the user's own rulesets did, as lines for people. */
export function showResponse(
  response: OwnerResponse,
  isShown = (rid: string) => !rid.startsWith('io.picolabs.'),
): string[] {
  const { ruleOutcomes = [], lines = [], directives, changes = [] } = response;
  const shown = <Part extends { rid: string }>(parts: Part[]) => parts.filter(({ rid }) => isShown(rid));
  return [
    ...shown(ruleOutcomes).map(
      ({ rid, rule, status, reason, values }) =>
        `${status.padEnd(12)} ${rid}/${rule}${reason ? `: ${reason}` : ''}${values ? ` ${briefJson(values)}` : ''}`,
    ),
    ...shown(lines).map(({ level, text }) => `${level.padEnd(12)} ${text}`),
    ...directives.map(({ name, options }) => `directive    ${briefJson(name)} ${briefJson(options)}`),
    ...shown(changes).map(
      ({ name, key, before, after }) =>
        `changed      ent:${name}${key === undefined ? '' : `{${briefJson(key)}}`}: ${briefJson(before)} -> ${briefJson(after)}`,
    ),
  ];
}
