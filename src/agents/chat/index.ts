// The conversations of an engine, and who may start and see them.
import { statSync } from 'node:fs';
import { type Owner, ownsMesh } from '../../auth/api.ts';
import { expandPath } from '../../config/config.ts';
import { PicoError } from '../../errors.ts';
import type { Agents } from '../index.ts';
import { isOperatorMesh } from '../permission.ts';
import { Conversation } from './conversation.ts';
import { handOver } from './handover.ts';
import type { ChatChoices, ChatTools } from './items.ts';
import { ModelPartner } from './model.ts';
import { chatAgents } from './process.ts';

/** For each mesh. Past that the oldest that has ended is forgotten. */
const MAX_CONVERSATIONS = 20;

export interface ChatRequest {
  /** One of the two. */
  agent?: string;
  model?: string;
  folder?: string;
  tools: ChatTools;
}

export class Chats {
  private readonly conversations = new Map<string, Conversation>();
  private isClosed = false;

  constructor(private readonly agents: Agents) {}

  private meshOf(owner: Owner): string {
    return owner.kind === 'account' ? owner.meshId : (this.agents.services.engine.roots()[0]?.id ?? '');
  }

  choices(owner: Owner): ChatChoices {
    const { config, engine } = this.agents.services;
    const meshId = this.meshOf(owner);
    const isOperator = isOperatorMesh(engine, meshId);
    return {
      agents: isOperator ? chatAgents(config.chatAgents).map(({ name, title }) => ({ name, title })) : [],
      models: this.agents.models.permitted.names(meshId),
      isOperator,
      ...(isOperator && { folder: process.cwd() }),
      conversations: this.ofMesh(meshId).map(({ summary }) => summary),
    };
  }

  private ofMesh(meshId: string): Conversation[] {
    return [...this.conversations.values()].filter((each) => each.meshId === meshId);
  }

  get(owner: Owner, id: string): Conversation {
    const found = this.conversations.get(id);
    if (found && ownsMesh(owner, found.meshId)) return found;
    const message = 'There is no such conversation. It was closed, or it ended when the engine stopped.';
    throw new PicoError('notFound', 'unknown_chat', message);
  }

  async start(owner: Owner, request: ChatRequest): Promise<Conversation> {
    const { services } = this.agents;
    if (request.model !== undefined) return this.startWithModel(owner, request.model, request.tools);
    const meshId = this.meshOf(owner);
    if (!isOperatorMesh(services.engine, meshId)) {
      const message = "Only the operator, who owns the engine's first mesh, can start an agent on its machine.";
      throw new PicoError('forbidden', 'operator_only', message);
    }
    const all = chatAgents(services.config.chatAgents);
    const agent = all.find(({ name }) => name === request.agent);
    if (!agent) {
      const names = all.map(({ name }) => name).join(', ') || 'none';
      const message = `No chat agent is named "${request.agent}" (there are: ${names}). Add it to chatAgents in the config.`;
      throw new PicoError('notFound', 'unknown_chat_agent', message);
    }
    const folder = expandPath(request.folder ?? '.');
    if (!statSync(folder, { throwIfNoEntry: false })?.isDirectory()) {
      throw new PicoError('invalid', 'invalid_request', `${folder} is not a folder on the engine's machine.`);
    }
    const { AcpPartner } = await import('./acp.ts');
    const handover = await handOver(services, owner, request.tools, agent.title);
    try {
      return this.add(meshId, { agent: agent.title, folder, tools: request.tools }, (conversation) => {
        return new AcpPartner(conversation, agent, folder, handover, services.engine.clock);
      });
    } catch (error) {
      await handover.close();
      throw error;
    }
  }

  private startWithModel(owner: Owner, model: string, tools: ChatTools): Conversation {
    const { engine } = this.agents.services;
    const pico = engine.pico(tools.eci === undefined ? this.meshOf(owner) : (engine.channel(tools.eci)?.picoId ?? ''));
    if (!pico || !ownsMesh(owner, pico.meshId)) {
      throw new PicoError('notFound', 'unknown_eci', '"tools.eci" is no channel of your mesh.');
    }
    this.agents.models.permitted.get(pico.meshId, model);
    const channel = tools.kind === 'developer' ? undefined : tools.eci;
    const request = { model, channel, surface: tools.kind === 'subtree' ? ('mesh' as const) : undefined };
    return this.add(pico.meshId, { agent: `The model ${model}`, tools }, (conversation) => {
      return new ModelPartner(conversation, this.agents, owner, pico, request);
    });
  }

  private add(...parts: ConstructorParameters<typeof Conversation>): Conversation {
    if (this.isClosed) throw new PicoError('unavailable', 'engine_stopping', 'The engine is stopping.');
    const others = this.ofMesh(parts[0]);
    if (others.length >= MAX_CONVERSATIONS) {
      const oldest = others.find(({ hasEnded }) => hasEnded);
      const message = `${MAX_CONVERSATIONS} conversations are open. Close one first.`;
      if (!oldest) throw new PicoError('busy', 'too_many_chats', message);
      this.conversations.delete(oldest.summary.id);
    }
    const conversation = new Conversation(...parts);
    this.conversations.set(conversation.summary.id, conversation);
    return conversation;
  }

  async remove(owner: Owner, id: string): Promise<void> {
    await this.get(owner, id).end('This conversation was closed.');
    this.conversations.delete(id);
  }

  async close(): Promise<void> {
    this.isClosed = true;
    await Promise.all([...this.conversations.values()].map((each) => each.end('The engine has stopped.')));
  }
}
