// One `tools/call`: find the tool, check its arguments, run it, and say what happened.
import type { CallToolResult } from '@modelcontextprotocol/server';
import type { Auth, Scope } from '../../auth/api.ts';
import type { Caller, Engine } from '../../engine/api.ts';
import { eventResponse } from '../../engine/run/report.ts';
import { foreignCode, type ErrorKind, PicoError } from '../../errors.ts';
import type { JsonMap } from '../../json.ts';
import { didYouMean } from '../../krl/suggest.ts';
import { type Call, type Channel, decide } from '../../policy/index.ts';
import { type ChannelTool, checkArguments } from '../../surface/index.ts';
import { errorResult, objectResult, valueResult } from '../results.ts';
import type { Toolsets } from './toolsets.ts';

/** Who is calling: a token that was checked for this channel. */
export interface Client {
  channel: Channel;
  grantId: string;
  scopes: readonly string[];
}

export interface ToolCount {
  meshId: string;
  tool: string;
  calls: number;
  errors: number;
}

/** Tools come and go with installs, so the count of names is bounded. */
const MOST_COUNTED_TOOLS = 1_000;

export const scopeFor = (call: Call): Scope => (call.kind === 'event' ? 'mesh:act' : 'mesh:read');

/** Tells a model whether to fix its call, give up on it, or report a fault. */
function failureKind({ code, kind }: { code: string; kind: ErrorKind }): 'input' | 'policy' | 'error' {
  if (code === 'invalid_arguments' || code === 'unknown_tool') return 'input';
  return kind === 'forbidden' ? 'policy' : 'error';
}

function adviceFor({ call, fields }: ChannelTool): string {
  if (call.kind === 'event') return 'The event itself ran in full; do not send it again to see more.';
  if (fields.length === 0)
    return 'This tool takes no arguments; to get less, use a narrower tool or give the function a limit parameter.';
  return `Ask for less with its arguments: ${fields
    .slice(0, 10)
    .map((field) => field.name)
    .join(', ')}.`;
}

export class ToolCalls {
  readonly counts = new Map<string, ToolCount>();

  constructor(
    private readonly engine: Engine,
    private readonly auth: Auth,
    private readonly toolsets: Toolsets,
  ) {}

  async call(client: Client, name: string, args: JsonMap): Promise<CallToolResult> {
    const offered = this.toolsets.of(client.channel).byName.get(name);
    const tool = offered ?? this.toolsets.unfiltered(client.channel).byName.get(name);
    try {
      if (!offered) throw this.absence(client, name, tool);
      const result = await this.run(client, offered, args);
      this.record(client, offered);
      return result;
    } catch (error) {
      if (!(error instanceof PicoError)) throw error;
      if (tool) this.record(client, tool, error.code);
      const body = { ...error.toJSON(), kind: failureKind(error) } as JsonMap;
      return errorResult(body, { limit: this.engine.settings.limits.mcpResultSize });
    }
  }

  private absence({ channel, scopes }: Client, name: string, hidden: ChannelTool | undefined): PicoError {
    const decision = hidden && decide(channel, hidden.call, this.engine.settings.globalDeny);
    if (decision && !decision.allowed) return new PicoError('forbidden', 'policy_denied', decision.sentence);
    const names = scopes.includes('mesh:read') ? [...this.toolsets.of(channel).byName.keys()] : [];
    // An event with several forms has a tool for each, and none has the plain name.
    const forms = names.filter((each) => each.startsWith(`${name}_`)).slice(0, 5);
    const meant =
      forms.length > 0 ? `Did you mean ${forms.map((each) => `\`${each}\``).join(' or ')}?` : didYouMean(name, names);
    const hint = meant ?? 'List its tools again: they follow installs and policy.';
    const message = `This channel has no tool named ${JSON.stringify(name.slice(0, 100))}. ${hint}`;
    return new PicoError('notFound', 'unknown_tool', message);
  }

  private async run({ channel, grantId, scopes }: Client, tool: ChannelTool, given: JsonMap): Promise<CallToolResult> {
    const { call } = tool;
    // The request's scope was checked against the tools of that moment, and an install may have come between.
    if (!scopes.includes(scopeFor(call))) {
      throw new PicoError(
        'forbidden',
        'insufficient_scope',
        `This tool needs a token with the scope ${scopeFor(call)}.`,
      );
    }
    const { limits } = this.engine.settings;
    const values = checkArguments(tool, given, limits);
    const caller: Caller = { kind: 'outside', grantId, readOnly: !scopes.includes('mesh:act') };
    const options = { limit: limits.mcpResultSize, advice: adviceFor(tool) };
    if (call.kind === 'query') {
      return valueResult(
        await this.engine.query({ eci: channel.id, rid: call.rid, name: call.name, args: values }, caller),
        options,
      );
    }
    const report = await this.engine.event(
      { eci: channel.id, domain: call.domain, name: call.name, attrs: values },
      caller,
    );
    const response = eventResponse(report, caller) as JsonMap;
    if (!report.failure) return objectResult(response, options);
    throw new PicoError('failed', foreignCode(report.failure.code), report.failure.error, response);
  }

  private count({ picoId }: Channel, tool: string, hasFailed: boolean): void {
    const meshId = this.engine.pico(picoId)?.meshId;
    if (meshId === undefined) return;
    const key = `${meshId} ${tool}`;
    const count = this.counts.get(key) ?? { meshId, tool, calls: 0, errors: 0 };
    count.calls++;
    if (hasFailed) count.errors++;
    if (this.counts.size < MOST_COUNTED_TOOLS) this.counts.set(key, count);
  }

  private record(
    { channel, grantId }: Client,
    { call, definition: { name: tool } }: ChannelTool,
    error?: string,
  ): void {
    this.count(channel, tool, error !== undefined);
    const name = call.kind === 'event' ? `${call.domain}:${call.name}` : `${call.rid}/${call.name}`;
    this.auth.recordCall(grantId, { eci: channel.id, kind: call.kind, name, tool, ...(error && { error }) });
  }
}
