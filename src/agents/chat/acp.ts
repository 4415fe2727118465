// A coding agent as the partner in a conversation, over the Agent Client Protocol.
import { Readable, Writable } from 'node:stream';
import * as acp from '@agentclientprotocol/sdk';
import { createTwoFilesPatch } from 'diff';
import type { Clock } from '../../engine/options.ts';
import { messageOf } from '../../errors.ts';
import { VERSION } from '../../package.ts';
import type { ChatPartner, Conversation } from './conversation.ts';
import type { ChatDiff, ChatToolCall } from './items.ts';
import { AgentProcess, type ChatAgent } from './process.ts';

const START_MS = 120_000;
const STOP_MS = 10_000;
const MAX_OUTPUT = 20_000;
const MAX_DIFF = 200_000;
const DIFF_MS = 100;
const AUTH_REQUIRED = -32_000;

const STOP_REASONS: Partial<Record<acp.StopReason, string>> = {
  max_tokens: 'The agent reached its limit on tokens.',
  max_turn_requests: 'The agent reached its limit on steps.',
  refusal: 'The agent declined to go on.',
};

/** The MCP server that the agent is handed. */
export interface Handover {
  /** Every agent takes a command, and some take a URL too. */
  server(takesHttp: boolean): acp.McpServer;
  /** Ends the access that it gave. */
  close(): Promise<void>;
}

const clip = (text: string, most = MAX_OUTPUT) =>
  text.length > most ? `${text.slice(0, most)}\n… ${text.length - most} more characters` : text;

const asJson = (value: unknown) =>
  value === undefined || value === null
    ? undefined
    : typeof value === 'string'
      ? value
      : JSON.stringify(value, null, 2);

function textOf(block: acp.ContentBlock): string {
  if (block.type === 'text') return block.text;
  if (block.type === 'resource_link') return `[${block.title ?? block.name}](${block.uri})`;
  return block.type === 'resource' && 'text' in block.resource ? block.resource.text : `(${block.type})`;
}

function diffOf({ path, oldText, newText }: acp.Diff): ChatDiff {
  // Some agents give only the piece that changes, where a missing last newline means nothing.
  const end = oldText && !oldText.endsWith('\n') && !newText.endsWith('\n') ? '\n' : '';
  const patch = createTwoFilesPatch(path, path, (oldText ?? '') + end, newText + end, '', '', { timeout: DIFF_MS });
  const whole = () => `--- ${path}\n+++ ${path}\n@@ the whole new text @@\n${newText.replace(/^/gm, '+')}`;
  return { path, diff: clip(patch?.slice(patch.search(/^--- /m)) ?? whole(), MAX_DIFF) };
}

/** An update names only what has changed. */
function updated(before: ChatToolCall | undefined, { title, kind, content, rawInput, rawOutput }: acp.ToolCallUpdate) {
  const texts = content?.flatMap((part) => (part.type === 'content' ? textOf(part.content) : [])).join('\n');
  const [input, output] = [asJson(rawInput), texts || asJson(rawOutput)];
  const diffs = content?.flatMap((part) => (part.type === 'diff' ? diffOf(part) : [])) ?? [];
  return {
    title: title ?? before?.title ?? 'A tool',
    action: kind && kind !== 'other' ? kind.replace('_', ' ') : before?.action,
    input: input === undefined ? before?.input : clip(input, MAX_DIFF),
    output: output === undefined ? before?.output : clip(output),
    diffs: diffs.length > 0 ? diffs : (before?.diffs ?? []),
  };
}

export class AcpPartner implements ChatPartner {
  private readonly process: AgentProcess;
  private readonly connection: acp.ClientConnection;
  /** The items of this turn's tool calls and plan, which later updates replace. */
  private readonly calls = new Map<string, number>();
  private plan: number | undefined;
  private sessionId = '';
  private cancelStop: (() => void) | undefined;

  constructor(
    private readonly conversation: Conversation,
    private readonly agent: ChatAgent,
    private readonly folder: string,
    private readonly handover: Handover,
    private readonly clock: Clock,
  ) {
    this.process = new AgentProcess(agent, folder);
    const { stdin, stdout } = this.process.child;
    // It is offered no files and no terminal of ours: it has its own, under its own rules.
    this.connection = acp
      .client({ name: 'picomesh' })
      .onNotification('session/update', ({ params }) => this.show(params.update))
      .onRequest('session/request_permission', ({ params, signal }) => this.askPermission(params, signal))
      .connect(acp.ndJsonStream(Writable.toWeb(stdin), Readable.toWeb(stdout) as ReadableStream<Uint8Array>));
    void this.process.ended.then((how) => conversation.end(`${agent.title} has died: ${how}`, 'bad'));
    // A process that is ending closes its output first, and is given the time to say why.
    void this.connection.closed.then(() => setTimeout(() => void this.process.end(), 500).unref());
  }

  async open(): Promise<void> {
    const silence = `${this.agent.title} did not answer. Check that its command speaks the Agent Client Protocol.`;
    const cancel = this.clock.after(START_MS, () => void this.conversation.end(silence, 'bad'));
    try {
      const { agent } = this.connection;
      const clientInfo = { name: 'picomesh', version: VERSION };
      const hello: acp.InitializeRequest = {
        protocolVersion: acp.PROTOCOL_VERSION,
        clientCapabilities: {},
        clientInfo,
      };
      const { agentCapabilities } = await agent.request('initialize', hello).catch(this.explain);
      const mcpServers = [this.handover.server(agentCapabilities?.mcpCapabilities?.http === true)];
      const session = await agent.request('session/new', { cwd: this.folder, mcpServers }).catch(this.explain);
      this.sessionId = session.sessionId;
    } finally {
      cancel();
    }
  }

  async prompt(text: string): Promise<void> {
    this.calls.clear();
    this.plan = undefined;
    const request: acp.PromptRequest = { sessionId: this.sessionId, prompt: [{ type: 'text', text }] };
    try {
      const { stopReason } = await this.connection.agent.request('session/prompt', request).catch(this.explain);
      const reason = STOP_REASONS[stopReason];
      if (reason) this.conversation.put({ kind: 'notice', tone: 'plain', text: reason });
    } catch (error) {
      // Some agents answer a stop with an error.
      if (!this.cancelStop) throw error;
    } finally {
      this.cancelStop?.();
      this.cancelStop = undefined;
    }
  }

  async stop(): Promise<void> {
    const deaf = `${this.agent.title} did not stop when it was asked to, so it was ended.`;
    this.cancelStop = this.clock.after(STOP_MS, () => void this.conversation.end(deaf, 'bad'));
    void this.connection.agent.notify('session/cancel', { sessionId: this.sessionId }).catch(() => {});
  }

  async close(): Promise<void> {
    this.connection.close();
    await Promise.all([this.process.end(), this.handover.close()]);
  }

  private readonly explain = async (error: unknown): Promise<never> => {
    const { title } = this.agent;
    if (this.connection.signal.aborted) throw new Error(`${title} has died: ${await this.process.ended}`);
    const { code, data } = error as Partial<acp.RequestError>;
    const fix = code === AUTH_REQUIRED ? `\nRun ${title} once in a terminal to sign in, then try again.` : '';
    throw new Error(`${title} answered: ${messageOf(error)} ${clip(asJson(data) ?? '', 500)}`.trim() + fix);
  };

  private show(update: acp.SessionUpdate): void {
    const { conversation } = this;
    if (conversation.hasEnded) return;
    switch (update.sessionUpdate) {
      case 'agent_message_chunk':
        return conversation.append('text', textOf(update.content));
      case 'agent_thought_chunk':
        return conversation.append('thought', textOf(update.content));
      case 'plan': {
        const entries = update.entries.map(({ content, status }) => ({ text: content, status }));
        this.plan = conversation.put({ kind: 'plan', entries }, this.plan);
        return;
      }
      case 'tool_call':
      case 'tool_call_update': {
        const before = this.callOf(update);
        const status = update.status ?? before?.status ?? 'pending';
        this.calls.set(
          update.toolCallId,
          conversation.put({ kind: 'tool', status, ...updated(before, update) }, before?.id),
        );
        return;
      }
      default:
    }
  }

  private callOf({ toolCallId }: acp.ToolCallUpdate) {
    const item = this.conversation.item(this.calls.get(toolCallId));
    return item?.kind === 'tool' ? item : undefined;
  }

  private async askPermission(
    { toolCall, options }: acp.RequestPermissionRequest,
    signal: AbortSignal,
  ): Promise<acp.RequestPermissionResponse> {
    this.show({ ...toolCall, sessionUpdate: 'tool_call_update' });
    const choices = options.map(({ optionId, name, kind }) => ({
      id: optionId,
      name,
      allows: kind.startsWith('allow'),
    }));
    const optionId = await this.conversation.ask(updated(this.callOf(toolCall), toolCall), choices, signal);
    return { outcome: optionId === null ? { outcome: 'cancelled' } : { outcome: 'selected', optionId } };
  }
}
