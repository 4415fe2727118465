// The tasks of `picomesh.agent`, as the owner starts, reads and follows them.
import { EventEmitter } from 'node:events';
import { AGENT_RID } from '../engine/platform.ts';
import type { Caller, Engine } from '../engine/api.ts';
import type { PicoInfo } from '../engine/records.ts';
import { PicoError } from '../errors.ts';
import type { JsonMap } from '../json.ts';
import { Masker } from '../masking.ts';
import { type Access, channelTools, lentTools } from './access.ts';
import type { Agents } from './index.ts';
import type { Draft } from './models/call.ts';
import type { Message, ToolRequest, Usage } from './transcript.ts';

export const TASK_STATUSES = ['done', 'failed', 'cancelled', 'running', 'waiting'] as const;

/** As the ruleset stores it, less what only the ruleset uses. Times are epoch milliseconds. */
export type AgentTask = {
  id: string;
  goal: string;
  status: (typeof TASK_STATUSES)[number];
  answer: string | null;
  error?: string;
  code?: string;
  steps: number;
  usage: Usage;
  model: string | null;
  access: Access;
  /** The calls that have no result yet. The first is under way. */
  calls: ToolRequest[];
  /** The approval that it waits for. */
  held?: string | null;
  /** How many messages its transcript has. */
  length: number;
  createdAt: number;
  updatedAt: number;
};

/** The attributes of `agent:task`. Without `channel` or `surface` it is for a builder. */
export interface TaskRequest {
  goal: string;
  channel?: string;
  surface?: 'channel' | 'mesh';
  lend?: string[];
  model?: string;
  maxSteps?: number;
  maxTokens?: number;
  maxMs?: number;
}

const OWNER: Caller = { kind: 'owner', anyCall: true };

export const isOver = ({ status }: AgentTask): boolean => status !== 'running' && status !== 'waiting';

export class AgentTasks {
  /** By task id. It passes on what a model is writing, which is stored only when it is whole. */
  private readonly drafts = new EventEmitter().setMaxListeners(0);

  private readonly engine: Engine;
  /** Installs that are under way, by mesh. */
  private readonly installs = new Map<string, Promise<unknown>>();

  constructor(private readonly agents: Agents) {
    this.engine = agents.services.engine;
  }

  /** The pico that a task lives on, which its id names. */
  picoOf(id: string): PicoInfo | undefined {
    return this.engine.pico(id.slice(0, id.lastIndexOf('-')));
  }

  private stored(name: string, id: string) {
    const pico = this.picoOf(id);
    return pico && this.engine.entity(pico.id, AGENT_RID, name, id);
  }

  /** `mayRead` is asked about the task's mesh. */
  get(id: string, mayRead: (meshId: string) => boolean = () => true): AgentTask {
    const task = mayRead(this.picoOf(id)?.meshId ?? '') && (this.stored('tasks', id) as AgentTask | null);
    if (task) return task;
    throw new PicoError(
      'notFound',
      'unknown_task',
      `There is no task "${id}". list_agent_tasks gives those that are kept.`,
    );
  }

  transcript(id: string): Message[] {
    return (this.stored('transcripts', id) ?? []) as Message[];
  }

  /** For a person to read. The secrets among its calls' arguments are hidden wherever they stand. */
  masked({ id, access }: AgentTask, shown: Message[]): Message[] {
    const picoId = this.engine.channel(access.channel ?? '')?.picoId;
    const { events = [], queries = [] } = picoId === undefined ? {} : this.engine.picoSchema(picoId);
    const masker = new Masker().declare([...events, ...queries].flatMap(({ secrets = [] }) => secrets));
    for (const message of this.transcript(id)) if (message.role === 'assistant') masker.learn(message.calls);
    return shown.map((message) => ({ ...masker.map(message), role: message.role }) as Message);
  }

  onPico(picoId: string): AgentTask[] {
    return Object.values((this.engine.entity(picoId, AGENT_RID, 'tasks') ?? {}) as Record<string, AgentTask>);
  }

  /** The owner's tasks live on the root, so that no pico that an agent works on gains a ruleset or a tool by it. */
  private async install(meshId: string): Promise<void> {
    if (this.engine.rulesets(meshId).some(({ rid }) => rid === AGENT_RID)) return;
    const install = this.installs.get(meshId) ?? this.engine.install(meshId, { url: `bundled:${AGENT_RID}` });
    this.installs.set(meshId, install);
    await install.finally(() => this.installs.delete(meshId));
  }

  /** `pico` is the channel's, or the top of the subtree. What can be refused now is, before anything changes. */
  async start(pico: PicoInfo, request: TaskRequest): Promise<{ id: string; snapshot?: string }> {
    const { models, servers, services } = this.agents;
    const { meshId } = pico;
    const channel = request.channel ?? (request.surface === 'mesh' ? pico.uiEci : undefined);
    const model = models.nameFor(meshId, request.model);
    models.permitted.get(meshId, model);
    for (const { server, tool } of lentTools(request)) servers.require(meshId, server, tool);
    if (channel !== undefined) channelTools(this.engine, meshId, { ...request, channel });

    await this.install(meshId);
    const snapshot = channel === undefined ? await (await services.builder()).snapshot(pico, request.goal) : undefined;
    const attrs = JSON.stringify({
      ...request,
      model,
      ...(channel === undefined ? { builder: pico.id } : { channel }),
    });
    const { directives } = await this.send(this.engine.pico(meshId)!, 'task', JSON.parse(attrs));
    const started = directives.find(({ name, meta }) => name === 'task' && meta.rid === AGENT_RID);
    if (started) return { id: (started.options as AgentTask).id, snapshot };
    const message = `The root pico's ${AGENT_RID} started no task. Install bundled:${AGENT_RID} there, and try again.`;
    throw new PicoError('conflict', 'agent_access_refused', message);
  }

  async say(id: string, text: string): Promise<void> {
    await this.send(this.picoOf(this.get(id).id)!, 'message', { id, text });
  }

  async cancel(id: string): Promise<void> {
    await this.send(this.picoOf(this.get(id).id)!, 'cancel', { id });
  }

  private send({ uiEci }: PicoInfo, name: string, attrs: JsonMap) {
    return this.engine.event({ eci: uiEci, domain: 'agent', name, attrs }, OWNER);
  }

  /** Resolves when `isReady` holds, which is asked now and after each change, or when a signal or the time ends the wait. */
  until(id: string, isReady: (task: AgentTask) => boolean, signal?: AbortSignal, waitMs?: number): Promise<void> {
    const picoId = this.picoOf(id)?.id;
    const signals = [this.agents.stopping, signal ?? []].flat();
    return new Promise((resolve) => {
      const end = () => {
        unsubscribe();
        clearTimeout(timer);
        for (const each of signals) each.removeEventListener('abort', end);
        resolve();
      };
      const check = () => {
        const task = this.stored('tasks', id) as AgentTask | null;
        if (!task || isReady(task) || signals.some(({ aborted }) => aborted)) end();
      };
      const timer = waitMs === undefined ? undefined : setTimeout(end, waitMs);
      const unsubscribe = this.engine.subscribe((notice) => notice.picoId === picoId && check());
      for (const each of signals) each.addEventListener('abort', end);
      check();
    });
  }

  /** `index` is the place in the transcript that the draft will take. */
  draftsOf(id: string, index: number): (draft: Draft) => void {
    return (draft) => void this.drafts.emit(id, index, draft);
  }

  onDraft(id: string, listener: (index: number, draft: Draft) => void): () => void {
    this.drafts.on(id, listener);
    return () => this.drafts.off(id, listener);
  }
}
