// What a request to an MCP URL must pass before the protocol sees it.
import type { IncomingMessage } from 'node:http';
import type { Auth } from '../../auth/api.ts';
import type { Engine } from '../../engine/api.ts';
import { PicoError } from '../../errors.ts';
import { isJsonMap } from '../../json.ts';
import { exposesToMcp } from '../../policy/index.ts';
import { channelToolbox, requireChannel } from '../../tools/channel.ts';
import { meshToolbox } from '../../tools/index.ts';
import { scopeFor, type ToolCalls } from './calls.ts';
import type { Client } from './client.ts';

const notExposed = (hint: string) =>
  new PicoError('forbidden', 'not_exposed', 'Channel is not exposed to MCP', { hint });

export class Guard {
  constructor(
    private readonly engine: Engine,
    private readonly auth: Auth,
    private readonly calls: ToolCalls,
  ) {}

  /** Throws a `PicoError` unless the channel exists and is exposed, and the token is good for it. */
  async identify({ headers }: IncomingMessage, eci: string, surface: Client['surface']): Promise<Client> {
    const { engine, auth } = this;
    const asked = requireChannel(engine, eci);
    if (surface === 'mesh') {
      const access = await auth.checkBearer(headers, asked, surface);
      return { surface, channel: asked, access, toolbox: meshToolbox(engine, eci) };
    }
    if (!exposesToMcp({ ...asked, mcpPolicy: undefined }))
      throw notExposed(
        'UI and family channels never are. Make a channel whose policy allows just what the agent needs.',
      );
    const access = await auth.checkBearer(headers, asked, 'mcp');
    // Checking a token can wait on its issuer, and the channel may have changed meanwhile.
    const channel = requireChannel(engine, eci);
    if (!exposesToMcp(channel)) throw notExposed('Allow {"surface": "channel"} in its mcpPolicy.');
    return { surface, channel, access, toolbox: channelToolbox(engine, eci) };
  }

  /** Throws unless the token has the scope of every message, and is within its rate. A refused call is recorded. */
  async requireScopes(client: Client, body: unknown): Promise<void> {
    const { surface, channel, access, toolbox } = client;
    for (const message of Array.isArray(body) ? body : [body]) {
      if (!isJsonMap(message) || typeof message.method !== 'string') continue;
      if (!/^(tools|resources|subscriptions)\//.test(message.method)) continue;
      const named = message.method === 'tools/call' && isJsonMap(message.params) ? message.params.name : undefined;
      const name = typeof named === 'string' ? named : undefined;
      const tool = name === undefined ? undefined : (await toolbox.catalogue()).tools.get(name);
      const scope = name === undefined ? 'mesh:read' : scopeFor(tool, access);
      try {
        this.auth.requireScope(access, scope, channel, surface);
      } catch (error) {
        if (name !== undefined && error instanceof PicoError)
          this.calls.record(client, name, tool ? error.code : 'unknown_tool', tool?.call);
        throw error;
      }
    }
  }
}
