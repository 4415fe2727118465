// A configured model as the partner in a conversation. The conversation is one task of `picomesh.agent`, shown as it goes.
import type { Owner } from '../../auth/api.ts';
import type { PicoInfo } from '../../engine/records.ts';
import type { Agents } from '../index.ts';
import type { Draft } from '../models/call.ts';
import { effectOfHeld } from '../permits.ts';
import { type AgentTask, isOver, type TaskRequest } from '../tasks.ts';
import type { ChatPartner, Conversation } from './conversation.ts';
import type { ChatContent } from './items.ts';

const OPTIONS = [
  { id: 'allow', name: 'Allow', allows: true },
  { id: 'reject', name: 'Reject', allows: false },
];

const approverOf = (owner: Owner) =>
  ({ kind: 'owner', id: owner.kind === 'account' ? owner.accountId : null, label: 'owner' }) as const;

export class ModelPartner implements ChatPartner {
  private taskId: string | undefined;
  private starting: Promise<unknown> = Promise.resolve();
  /** The items that stand for the parts of the transcript, by place and kind. */
  private readonly items = new Map<string, number>();
  /** How many messages of the transcript have been shown, and the items of the calls that have no result yet. */
  private shown = 0;
  private readonly calls: number[] = [];
  private question: { held: string; withdraw: AbortController } | undefined;
  private readonly closed = new AbortController();

  constructor(
    private readonly conversation: Conversation,
    private readonly agents: Agents,
    private readonly owner: Owner,
    private readonly pico: PicoInfo,
    private readonly request: Omit<TaskRequest, 'goal'>,
  ) {}

  async open(): Promise<void> {}

  async prompt(text: string): Promise<void> {
    const { tasks } = this.agents;
    await (this.starting = this.taskId === undefined ? this.start(text) : tasks.say(this.taskId, text));
    const id = this.taskId!;
    const stopDrafts = tasks.onDraft(id, (index, draft) => {
      this.catchUp(tasks.get(id));
      this.showDraft(index, draft);
    });
    await tasks.until(id, (task) => this.catchUp(task), this.closed.signal).finally(stopDrafts);
    const { error } = tasks.get(id);
    if (error) throw new Error(error);
  }

  private async start(goal: string): Promise<void> {
    const { id, snapshot } = await this.agents.tasks.start(this.pico, { ...this.request, goal });
    this.taskId = id;
    if (snapshot)
      this.conversation.put({
        kind: 'notice',
        tone: 'plain',
        text: 'A snapshot was taken first, so this can be undone.',
      });
  }

  async stop(): Promise<void> {
    await this.starting.catch(() => {});
    if (this.taskId !== undefined) await this.agents.tasks.cancel(this.taskId);
  }

  /** The task is durable, so it goes on after the engine has stopped, but not after the person has closed it. */
  async close(): Promise<void> {
    if (!this.agents.stopping.aborted) await this.stop().catch(() => {});
    this.closed.abort();
  }

  private show(key: string, content: ChatContent): number {
    const id = this.conversation.put(content, this.items.get(key));
    this.items.set(key, id);
    return id;
  }

  private showDraft(index: number, { thoughts, text }: Draft): void {
    if (thoughts) this.show(`${index} thought`, { kind: 'thought', text: thoughts });
    if (text) this.show(`${index} text`, { kind: 'text', text });
  }

  /** Shows what is new, and says whether the task is over. */
  private catchUp(task: AgentTask): boolean {
    const { conversation } = this;
    for (const message of task.length > this.shown ? this.agents.tasks.transcript(task.id).slice(this.shown) : []) {
      const index = this.shown++;
      if (message.role === 'assistant') {
        this.showDraft(index, { thoughts: message.thoughts.map(({ text }) => text).join('\n'), text: message.text });
        for (const { name, args, malformed } of message.calls) {
          const input = malformed ?? JSON.stringify(args, null, 2);
          this.calls.push(conversation.put({ kind: 'tool', status: 'in_progress', title: name, input, diffs: [] }));
        }
      } else if (message.role === 'tool') {
        const call = conversation.item(this.calls.shift());
        const status = message.isError ? 'failed' : 'completed';
        if (call?.kind === 'tool') conversation.put({ ...call, status, output: message.text }, call.id);
      }
    }
    if (this.question?.held !== (task.held ?? undefined)) this.ask(task);
    return isOver(task);
  }

  /** The same question stands in the owner's inbox, and whichever is answered first counts. */
  private ask(task: AgentTask): void {
    const [held, call] = [task.held, task.calls[0]];
    this.question?.withdraw.abort();
    this.question = held && call ? { held, withdraw: new AbortController() } : undefined;
    if (!held || !call) return;
    const { engine, auth } = this.agents.services;
    const output = effectOfHeld(engine, task);
    const about = { title: call.name, input: JSON.stringify(call.args, null, 2), output, diffs: [] };
    const decide = (approve: boolean) =>
      engine.decide(held, { approve, by: approverOf(this.owner), isGrantLive: (id) => auth.isLive(id) });
    void this.conversation
      .ask(about, OPTIONS, this.question?.withdraw.signal)
      .then((answer) => (answer === null ? undefined : decide(answer === 'allow')))
      .catch((error: Error) => this.conversation.put({ kind: 'notice', tone: 'bad', text: error.message }));
  }
}
