// A set of tools that an outside caller lists and calls, with no protocol. MCP and agents in picos share it.
import type { Caller } from '../engine/api.ts';
import { type ErrorBody, PicoError } from '../errors.ts';
import type { Json, JsonMap } from '../json.ts';
import { didYouMean } from '../krl/suggest.ts';
import type { Call } from '../policy/index.ts';
import type { ChannelTool, ToolDefinition } from '../surface/index.ts';
import type { WatchListener } from './watch.ts';

/** Tools are always called as an outside caller, so policy and `@confirm` bind whoever this is. */
export interface ToolCaller extends Omit<Caller, 'kind' | 'anyCall'> {
  /** It may send events but not read, so errors name no other tools. */
  actOnly?: boolean;
}

/**
 * Tells a model whether to fix its call (`input`), give up on it (`policy`) or report a fault. The first two ran
 * nothing.
 */
export type FailureKind = 'input' | 'policy' | 'error';

export type ToolOutcome = (
  | { status: 'value'; value: Json /** The `offset` of the next page. */; next?: number }
  | { status: 'done'; body: JsonMap }
  /** The event waits for approval, and nothing has run. */
  | { status: 'held'; id: string; body: JsonMap }
  | { status: 'failed'; code: string; body: JsonMap & { error: string; kind: FailureKind } }
) & {
  /** The one event or query that the tool made, or would have. */
  target?: { eci: string; call: Call };
  /** The names given that the tool does not take. */
  ignored?: string[];
  /** How to ask for less, should the answer be cut. */
  advice?: string;
};

export interface Tool extends Pick<ChannelTool, 'confirm' | 'isBundled'> {
  definition: ToolDefinition;
  /** It sends events, and so needs more than the right to read. */
  acts: boolean;
  /** It needs no right of its own, since it tells a caller only about that caller's own calls. */
  isForAnyScope?: true;
  /** The event or query that it stands for, if it is one. */
  call?: Call;
  /** May throw a `PicoError` for a refusal. */
  run(given: JsonMap, caller: ToolCaller): Promise<ToolOutcome>;
  /** It may wait for long, so the edge ends it through the caller's signal when the caller's rights end. */
  waits?: true;
  /** Present for a `@watch` query. Gives a function that stops the watch. */
  watch?: (given: JsonMap, caller: ToolCaller, listener: WatchListener) => Promise<() => void>;
}

/** The tools of one moment. */
export interface Catalogue {
  /** The same array until the tools change. */
  definitions: ToolDefinition[];
  tools: Map<string, Tool>;
  /** The refusal for a name that is not listed only because of policy, where the caller may be told so. */
  denial?(name: string): ToolOutcome | undefined;
}

const INPUT_CODES = new Set<string>(['invalid_arguments', 'unknown_tool', 'unknown_pico', 'ambiguous_name']);

export function failure(body: ErrorBody, kind: FailureKind): ToolOutcome {
  return { status: 'failed', code: body.code, body: { ...(body as JsonMap), error: body.error, kind } };
}

/** A thrown refusal as an outcome. Anything else is thrown on. */
export function refusal(error: unknown): ToolOutcome {
  if (!(error instanceof PicoError)) throw error;
  const kind = error.kind === 'forbidden' ? 'policy' : 'error';
  return failure(error.toJSON(), INPUT_CODES.has(error.code) && error.kind !== 'failed' ? 'input' : kind);
}

export function unknownTool({ definitions }: Catalogue, name: string, { actOnly }: ToolCaller): PicoError {
  const names = actOnly ? [] : definitions.map((each) => each.name);
  // An event with several forms has a tool for each, and none has the plain name.
  const forms = names.filter((each) => each.startsWith(`${name}_`)).slice(0, 5);
  const meant =
    forms.length > 0 ? `Did you mean ${forms.map((each) => `\`${each}\``).join(' or ')}?` : didYouMean(name, names);
  const hint = meant ?? 'List the tools again: they follow installs and policy.';
  return new PicoError('notFound', 'unknown_tool', `No tool is named ${JSON.stringify(name.slice(0, 100))}. ${hint}`);
}

/** It follows installs and policy, so one may be kept for as long as it is needed. */
export class Toolbox {
  /** `catalogue` throws a `PicoError` once the channel is gone. */
  constructor(readonly catalogue: () => Catalogue | Promise<Catalogue>) {}

  async list(): Promise<ToolDefinition[]> {
    return (await this.catalogue()).definitions;
  }

  /** Every refusal and fault is an outcome. */
  async call(name: string, given: JsonMap, caller: ToolCaller = {}): Promise<ToolOutcome> {
    try {
      const catalogue = await this.catalogue();
      const tool = catalogue.tools.get(name);
      if (tool) return await tool.run(given, caller);
      return catalogue.denial?.(name) ?? refusal(unknownTool(catalogue, name, caller));
    } catch (error) {
      return refusal(error);
    }
  }
}
