// `wait_for`: a watch for clients that cannot subscribe.
import type { Engine } from '../engine/api.ts';
import { PicoError } from '../errors.ts';
import { isJsonMap, type Json, type JsonMap } from '../json.ts';
import type { Answer } from './fan-out.ts';
import { badArguments, countOf, needed, optional, ownTool } from './own-tools.ts';
import { failure, type Tool, type ToolCaller, type ToolOutcome } from './toolbox.ts';
import type { WatchListener } from './watch.ts';

export const WAIT_FOR = 'wait_for';

/** Under the minute after which the official clients give up on a call. */
const USUAL_TIMEOUT_MS = 50_000;
const MAX_TIMEOUT_MS = 3_600_000;

export const TIMEOUT_PARAM = optional('timeoutMs', 'Number', `How long to wait. Default: ${USUAL_TIMEOUT_MS}.`);

interface Input {
  tool: string;
  args?: JsonMap;
  until?: string;
  timeoutMs?: number;
}

export const timeoutOf = (given: number | undefined, usual = USUAL_TIMEOUT_MS) =>
  countOf('timeoutMs', given, usual, 0, MAX_TIMEOUT_MS);

export function abortError({ reason }: AbortSignal): PicoError {
  return reason instanceof PicoError ? reason : new PicoError('unavailable', 'cancelled', 'The wait was cancelled.');
}

/** The answers of a watch, for one reader who takes them in turn. It ends when the time is up. */
class Answers {
  private readonly waiting: Answer<Json>[] = [];
  private wake = () => {};
  private isLate = false;

  readonly add: WatchListener = (answer) => {
    // The reader may be slower than the changes, and only the first answer and the latest matter then.
    this.waiting[Math.min(this.waiting.length, 1)] = answer;
    this.wake();
  };

  readonly expire = () => {
    this.isLate = true;
    this.wake();
  };

  /** Undefined once the time is up. */
  async next(signal: AbortSignal | undefined): Promise<Answer<Json> | undefined> {
    const wake = () => this.wake();
    signal?.addEventListener('abort', wake);
    while (this.waiting.length === 0 && !this.isLate && !signal?.aborted)
      await new Promise<void>((resolve) => (this.wake = resolve));
    signal?.removeEventListener('abort', wake);
    if (signal?.aborted) throw abortError(signal);
    return this.waiting.shift();
  }
}

function timedOut(timeoutMs: number, result: Json): ToolOutcome {
  const error = `Waited ${timeoutMs} ms (timeoutMs). \`result\` is the value now. Call again to wait longer.`;
  return failure({ error, code: 'wait_timeout', timedOut: true, result }, 'error');
}

async function wait(
  engine: Engine,
  watch: NonNullable<Tool['watch']>,
  input: Input,
  caller: ToolCaller,
): Promise<ToolOutcome> {
  const timeoutMs = timeoutOf(input.timeoutMs);
  const until = input.until
    ? await (await import('./expression.ts')).compileExpression(engine, 'until', input.until)
    : undefined;
  const answers = new Answers();
  const stop = await watch(input.args ?? {}, caller, answers.add);
  let cancelTimer: (() => void) | undefined;
  let result: Json = null;
  try {
    // The time counts from the first answer, so that even the shortest wait sees a value.
    for (let answer = await answers.next(caller.signal); answer; answer = await answers.next(caller.signal)) {
      if (answer.error !== undefined)
        return failure(
          { error: answer.error, code: answer.code },
          answer.code === 'policy_denied' ? 'policy' : 'error',
        );
      ({ result } = answer);
      until?.renew();
      if (until ? await until.holds(result) : cancelTimer) return { status: 'done', body: { result } };
      cancelTimer ??= engine.clock.after(timeoutMs, answers.expire);
    }
    return timedOut(timeoutMs, result);
  } finally {
    cancelTimer?.();
    stop();
  }
}

const OWN_NAMES = ['tool', 'args', 'until', 'timeoutMs'];

/** `tools` are those that can be watched. */
export function waitForTool(engine: Engine, tools: Tool[]): Tool {
  const byName = new Map(tools.map((tool) => [tool.definition.name, tool]));
  const names = [...byName.keys()];
  const tool = ownTool<Input>(engine, {
    name: WAIT_FOR,
    description:
      'Wait until the value of a query changes, or until a condition is true of it, and give {result}. ' +
      'Use it instead of polling.',
    params: [
      needed('tool', 'String', 'The query tool to watch.'),
      optional('args', 'Map', 'The arguments that you would give that tool.'),
      optional(
        'until',
        'String',
        'A KRL expression over `result`, such as result{"active"} == true. Default: until the value changes.',
      ),
      TIMEOUT_PARAM,
    ],
    waits: true,
    // The watched tool's own arguments, such as `pico`, are often given beside `tool` rather than in `args`.
    prepare(given) {
      const known = byName.get(given.tool as string)?.definition.inputSchema.properties ?? {};
      const isMisplaced = ([name]: [string, Json]) => Object.hasOwn(known, name) && !OWN_NAMES.includes(name);
      const entries = Object.entries(given);
      if (!entries.some(isMisplaced) || (given.args && !isJsonMap(given.args))) return given;
      const args = { ...(given.args as JsonMap), ...Object.fromEntries(entries.filter(isMisplaced)) };
      return { ...Object.fromEntries(entries.filter((entry) => !isMisplaced(entry))), args };
    },
    run(input, caller) {
      const watch = byName.get(input.tool)?.watch;
      if (watch) return wait(engine, watch, input, caller);
      const quoted = JSON.stringify(input.tool.slice(0, 100));
      throw badArguments(`${quoted} cannot be watched. These tools can: ${names.slice(0, 50).join(', ')}.`);
    },
  });
  Object.assign(tool.definition.inputSchema.properties.tool ?? {}, { enum: names });
  return tool;
}
