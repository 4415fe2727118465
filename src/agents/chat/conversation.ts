// One conversation: its items, its state and its open questions. It lives in the engine, so a page may come and go.
import { randomUUID } from 'node:crypto';
import { EventEmitter, once } from 'node:events';
import { messageOf, PicoError } from '../../errors.ts';
import type { ChatChanges, ChatContent, ChatItem, ChatOption, ChatSummary, ChatToolCall } from './items.ts';

const MAX_ITEMS = 2_000;
const MAX_TEXT = 100_000;

/** Whoever answers in a conversation. */
export interface ChatPartner {
  /** Resolves when it can take a message. */
  open(): Promise<void>;
  /** Resolves when its turn is over. */
  prompt(text: string): Promise<void>;
  stop(): Promise<void>;
  /** May be called at any time, even while it opens. */
  close(): Promise<void>;
}

export class Conversation {
  readonly summary: ChatSummary;
  private readonly partner: ChatPartner;
  private readonly items = new Map<number, ChatItem>();
  private readonly questions = new Map<number, (answer: string | null) => void>();
  private readonly changes = new EventEmitter().setMaxListeners(0);
  private readonly opened: Promise<void>;
  private closed: Promise<void> | undefined;
  private revision = 0;
  private lastId = 0;
  private turn: { isStopped: boolean } | undefined;

  constructor(
    readonly meshId: string,
    about: Pick<ChatSummary, 'agent' | 'folder' | 'tools'>,
    partnerFor: (conversation: Conversation) => ChatPartner,
  ) {
    this.summary = { id: randomUUID(), title: '', state: 'starting', ...about };
    this.partner = partnerFor(this);
    this.opened = this.partner.open().then(
      () => this.become(this.turn ? 'working' : 'ready'),
      (error: unknown) => this.end(messageOf(error), 'bad'),
    );
  }

  get hasEnded(): boolean {
    return this.summary.state === 'ended';
  }

  /** Adds an item, or with `id` replaces one. */
  put(content: ChatContent, id = ++this.lastId): number {
    this.items.set(id, { ...content, id, revision: ++this.revision });
    if (this.items.size > MAX_ITEMS) this.items.delete(this.items.keys().next().value!);
    this.changes.emit('change');
    return id;
  }

  item(id: number | undefined): ChatItem | undefined {
    return id === undefined ? undefined : this.items.get(id);
  }

  /** Goes on with the last item, if that is of the same kind. */
  append(kind: 'text' | 'thought', text: string): void {
    const last = this.items.get(this.lastId);
    if (last?.kind === kind && last.text.length < MAX_TEXT) this.put({ kind, text: last.text + text }, last.id);
    else if (text !== '') this.put({ kind, text });
  }

  /** Puts a question to the person. Gives the option that they chose, or null if it lapsed. */
  ask(about: ChatToolCall, options: ChatOption[], withdrawn?: AbortSignal): Promise<string | null> {
    if (this.hasEnded || this.turn?.isStopped || withdrawn?.aborted) return Promise.resolve(null);
    const question = { ...about, kind: 'permission' as const, options };
    const id = this.put(question);
    return new Promise((resolve) => {
      this.questions.set(id, (answer) => {
        this.questions.delete(id);
        this.put({ ...question, answer }, id);
        resolve(answer);
      });
      withdrawn?.addEventListener('abort', () => this.questions.get(id)?.(null));
    });
  }

  answer(id: number, option: string): void {
    const [item, settle] = [this.items.get(id), this.questions.get(id)];
    if (item?.kind !== 'permission' || !settle) {
      throw new PicoError('conflict', 'chat_question_closed', 'That question has been answered, or has lapsed.');
    }
    const ids = item.options.map((each) => each.id);
    if (!ids.includes(option))
      throw new PicoError('invalid', 'invalid_request', `"option" is one of: ${ids.join(', ')}.`);
    settle(option);
  }

  /** A message that comes while the agent starts waits for it. */
  send(text: string): void {
    if (this.hasEnded) throw new PicoError('conflict', 'chat_ended', 'This conversation has ended. Start a new one.');
    if (this.turn) throw new PicoError('conflict', 'chat_busy', 'The agent is still working. Wait, or stop it first.');
    this.turn = { isStopped: false };
    this.summary.title ||= /^.{0,80}/su.exec(text)?.[0] ?? '';
    this.put({ kind: 'user', text });
    if (this.summary.state === 'ready') this.become('working');
    void this.takeTurn(this.turn, text);
  }

  private async takeTurn(turn: { isStopped: boolean }, text: string): Promise<void> {
    try {
      await this.opened;
      if (!this.hasEnded && !turn.isStopped) await this.partner.prompt(text);
      if (!this.hasEnded && turn.isStopped) this.put({ kind: 'notice', tone: 'plain', text: 'Stopped.' });
    } catch (error) {
      if (!this.hasEnded) this.put({ kind: 'notice', tone: 'bad', text: messageOf(error) });
    }
    this.turn = undefined;
    this.settle();
    this.become('ready');
  }

  async stop(): Promise<void> {
    if (!this.turn || this.turn.isStopped) return;
    this.turn.isStopped = true;
    if (this.summary.state === 'starting') return this.end('Stopped before the agent had started.');
    for (const settle of this.questions.values()) settle(null);
    await this.partner.stop();
  }

  /** The items stay, with the reason as the last of them. */
  end(reason: string, tone: 'plain' | 'bad' = 'plain'): Promise<void> {
    if (this.hasEnded) return this.closed ?? Promise.resolve();
    this.settle();
    this.put({ kind: 'notice', tone, text: reason });
    this.become('ended');
    return (this.closed = this.partner.close());
  }

  /** When a turn is over, nothing of it is still open. */
  private settle(): void {
    for (const settle of this.questions.values()) settle(null);
    for (const item of this.items.values()) {
      if (item.kind === 'tool' && item.status !== 'completed' && item.status !== 'failed') {
        this.put({ ...item, status: 'failed' }, item.id);
      }
    }
  }

  private become(state: ChatSummary['state']): void {
    if (this.hasEnded) return;
    this.summary.state = state;
    this.revision++;
    this.changes.emit('change');
  }

  /** What changed after that revision. If nothing has, it first waits for a change or for the signal. */
  async changesAfter(revision: number, until?: AbortSignal): Promise<ChatChanges> {
    if (until && revision === this.revision) await once(this.changes, 'change', { signal: until }).catch(() => {});
    const items = [...this.items.values()].filter((item) => item.revision > revision);
    return { ...this.summary, revision: this.revision, items };
  }
}
