// Models, outside MCP servers, agents' tasks and chat. Their libraries load only when one of them is used.
import { setMaxListeners } from 'node:events';
import type { Auth } from '../auth/api.ts';
import type { RunningConfig } from '../config/index.ts';
import type { Engine } from '../engine/api.ts';
import type { PicoInfo } from '../engine/records.ts';
import type { Store } from '../store/store.ts';
import type { TaskTools } from './access.ts';
import type { Chats } from './chat/index.ts';
import { Models } from './models/index.ts';
import { OutsideServers } from './servers.ts';
import { AgentTasks } from './tasks.ts';

export interface AgentServices {
  config: RunningConfig;
  engine: Engine;
  auth: Auth;
  store: Store;
  /** A builder's tools are operations, which lie above this folder. */
  builder: () => Promise<{ tools(topId: string): TaskTools; snapshot(top: PicoInfo, goal: string): Promise<string> }>;
}

export class Agents {
  readonly models: Models;
  readonly servers: OutsideServers;
  readonly tasks: AgentTasks;
  private readonly stop = new AbortController();
  readonly stopping: AbortSignal = this.stop.signal;
  private loadedChats: Promise<Chats> | undefined;

  constructor(readonly services: AgentServices) {
    const { config, engine, store } = services;
    this.models = new Models(config.models, engine, store);
    this.servers = new OutsideServers(config.mcpServers, engine);
    this.tasks = new AgentTasks(this);
    setMaxListeners(0, this.stopping);
  }

  chats(): Promise<Chats> {
    return (this.loadedChats ??= import('./chat/index.ts').then(({ Chats }) => new Chats(this)));
  }

  /** Ends every process that was started. */
  async close(): Promise<void> {
    this.stop.abort();
    await Promise.all([this.servers.close(), this.loadedChats?.then((chats) => chats.close())]);
  }
}
