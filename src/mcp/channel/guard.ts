// What a request to `/mcp/<eci>` must pass before the protocol sees it.
import type { IncomingMessage } from 'node:http';
import type { Access, Auth, Scope } from '../../auth/api.ts';
import type { Engine } from '../../engine/api.ts';
import { PicoError } from '../../errors.ts';
import { isJsonMap } from '../../json.ts';
import { type Channel, exposesToMcp } from '../../policy/index.ts';
import { scopeFor } from './calls.ts';
import type { Toolsets } from './toolsets.ts';

const notExposed = (hint: string) =>
  new PicoError('forbidden', 'not_exposed', 'Channel is not exposed to MCP', { hint });

function channelAt(engine: Engine, eci: string): Channel {
  const channel = engine.channel(eci);
  if (channel) return channel;
  const hint = 'No channel has this ECI. Check the URL, or make a channel with `engine create_channel`.';
  throw new PicoError('notFound', 'unknown_eci', 'Unknown channel ECI', { hint });
}

function scopeNeededBy(message: unknown, channel: Channel, toolsets: Toolsets): Scope | undefined {
  if (!isJsonMap(message) || typeof message.method !== 'string') return undefined;
  if (message.method !== 'tools/call')
    return /^(tools|resources|subscriptions)\//.test(message.method) ? 'mesh:read' : undefined;
  const name = isJsonMap(message.params) && message.params.name;
  const tool = typeof name === 'string' ? toolsets.of(channel).byName.get(name) : undefined;
  return tool && scopeFor(tool.call);
}

/** Throws a `PicoError` unless the channel exists and is exposed, and the token is good for it and for every message. */
export async function admit(
  { engine, auth, toolsets }: { engine: Engine; auth: Auth; toolsets: Toolsets },
  req: IncomingMessage,
  eci: string,
  body: unknown,
): Promise<{ channel: Channel; access: Access }> {
  const asked = channelAt(engine, eci);
  if (!exposesToMcp({ ...asked, mcpPolicy: undefined })) {
    throw notExposed('UI and family channels never are. Make a channel whose policy allows just what the agent needs.');
  }
  const access = await auth.checkBearer(req.headers, asked, 'mcp');
  // Checking a token can wait on its issuer, and the channel may have changed meanwhile.
  const channel = channelAt(engine, eci);
  if (!exposesToMcp(channel)) throw notExposed('Allow {"surface": "channel"} in its mcpPolicy.');
  for (const message of Array.isArray(body) ? body : [body]) {
    const scope = scopeNeededBy(message, channel, toolsets);
    if (scope) auth.requireScope(access, scope, channel, 'mcp');
  }
  return { channel, access };
}
