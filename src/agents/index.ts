// Models, outside MCP servers and chat. Their libraries load only when one of them is used.
import type { Auth } from '../auth/api.ts';
import type { RunningConfig } from '../config/index.ts';
import type { Engine } from '../engine/api.ts';
import type { Store } from '../store/store.ts';
import type { Chats } from './chat/index.ts';
import { Models } from './models/index.ts';
import { OutsideServers } from './servers.ts';

export interface AgentServices {
  config: RunningConfig;
  engine: Engine;
  auth: Auth;
  store: Store;
}

export class Agents {
  readonly models: Models;
  readonly servers: OutsideServers;
  private loadedChats: Promise<Chats> | undefined;

  constructor(readonly services: AgentServices) {
    const { config, engine, store } = services;
    this.models = new Models(config.models, engine, store);
    this.servers = new OutsideServers(config.mcpServers, engine);
  }

  chats(): Promise<Chats> {
    return (this.loadedChats ??= import('./chat/index.ts').then(({ Chats }) => new Chats(this)));
  }

  /** Ends every process that was started. */
  async close(): Promise<void> {
    await Promise.all([this.servers.close(), this.loadedChats?.then((chats) => chats.close())]);
  }
}
