// One `tools/call`: run the tool, record it, and say what happened in the protocol's terms.
import {
  type CallToolResult,
  type InputRequiredResult,
  isInputRequiredResult,
  ProtocolError,
  ProtocolErrorCode,
  type ServerContext,
} from '@modelcontextprotocol/server';
import type { Access, Auth, Scope } from '../../auth/api.ts';
import type { Engine } from '../../engine/api.ts';
import { PicoError } from '../../errors.ts';
import type { JsonMap } from '../../json.ts';
import type { Call } from '../../policy/index.ts';
import { inexactProblem } from '../../surface/exact-numbers.ts';
import { type ToolOutcome, toolResult } from '../../tools/index.ts';
import { refusal, type Tool } from '../../tools/toolbox.ts';
import { type Client, type ClientRequest, callerOf, requestOf } from './client.ts';
import type { Connections } from './connections.ts';
import { type AskedCall, Questions } from './questions.ts';
import { whileEntitled } from './waits.ts';

export interface ToolCount {
  meshId: string;
  tool: string;
  calls: number;
  errors: number;
}

/** Tools come and go with installs, so the count of names is bounded. */
const MAX_COUNTED_TOOLS = 1_000;

/** A tool that is not there needs no scope, so any that the token has will do. */
export function scopeFor(tool: Tool | undefined, { scopes }: Access): Scope {
  if (!tool || tool.isForAnyScope) return scopes[0] ?? 'mesh:read';
  return tool.acts ? 'mesh:act' : 'mesh:read';
}

function refusalOf({ access, inexactNumber }: ClientRequest, tool: Tool): PicoError | undefined {
  // The request's scope was checked against the tools of that moment, and an install may have come between.
  if (!access.scopes.includes(scopeFor(tool, access)))
    return new PicoError(
      'forbidden',
      'insufficient_scope',
      `This tool needs a token with the scope ${scopeFor(tool, access)}.`,
    );
  if (inexactNumber === undefined) return undefined;
  const message = `${tool.definition.name} did not run: ${inexactProblem(inexactNumber)}.`;
  return new PicoError('invalid', 'invalid_arguments', message);
}

export class ToolCalls {
  readonly counts = new Map<string, ToolCount>();
  private readonly questions: Questions;

  constructor(
    private readonly engine: Engine,
    private readonly auth: Auth,
    private readonly connections: Connections,
  ) {
    this.questions = new Questions(engine, auth);
  }

  async call(context: ServerContext, name: string, given: JsonMap): Promise<CallToolResult | InputRequiredResult> {
    const request = requestOf(context);
    const { toolbox, largeArguments: args = given } = request;
    const tool = (await toolbox.catalogue()).tools.get(name);
    const refused = tool && refusalOf(request, tool);
    const outcome = refused ? refusal(refused) : await this.outcomeOf({ context, name, args }, tool);
    if (isInputRequiredResult(outcome)) return outcome;
    const error = outcome.status === 'failed' ? outcome.code : undefined;
    this.record(request, name, error, outcome.target?.call ?? tool?.call, outcome.target?.eci);
    if (!tool && outcome.status === 'failed' && error === 'unknown_tool')
      throw new ProtocolError(ProtocolErrorCode.InvalidParams, outcome.body.error, { code: error });
    return toolResult(outcome, this.engine.settings.limits.mcpResultSize);
  }

  /** A 2026 call that asks its user a question comes twice, and is recorded when it has an outcome. */
  private async outcomeOf(call: AskedCall, tool: Tool | undefined): Promise<ToolOutcome | InputRequiredResult> {
    const { context, name, args } = call;
    const request = requestOf(context);
    const resumed = await this.questions.resume(call);
    if (resumed) return resumed;
    const run = (signal: AbortSignal) => request.toolbox.call(name, args, callerOf(request, signal));
    const { signal } = context.mcpReq;
    const outcome = await (tool?.waits ? whileEntitled(this.connections, request, signal, run) : run(signal));
    if (outcome.status !== 'held') return outcome;
    const answered = await this.questions.ask(call, outcome.id);
    return isInputRequiredResult(answered) ? answered : { ...outcome, ...answered };
  }

  /** A tool that stands for no one event or query is recorded as a query of its own name. */
  record({ channel, access }: Client, tool: string, error?: string, call?: Call, eci = channel.id): void {
    if (error !== 'unknown_tool') this.count(channel.picoId, tool, error !== undefined);
    const name = !call ? tool : call.kind === 'event' ? `${call.domain}:${call.name}` : `${call.rid}/${call.name}`;
    this.auth.recordCall(access.grantId, { eci, kind: call?.kind ?? 'query', name, tool, ...(error && { error }) });
  }

  private count(picoId: string, tool: string, hasFailed: boolean): void {
    const meshId = this.engine.pico(picoId)?.meshId;
    if (meshId === undefined) return;
    const key = `${meshId} ${tool}`;
    const count = this.counts.get(key) ?? { meshId, tool, calls: 0, errors: 0 };
    count.calls++;
    if (hasFailed) count.errors++;
    if (this.counts.size < MAX_COUNTED_TOOLS) this.counts.set(key, count);
  }
}
