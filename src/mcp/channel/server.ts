// The protocol's methods for a channel. A server holds no state: each request says who is calling.
import {
  type AuthInfo,
  ProtocolError,
  ProtocolErrorCode,
  ResourceNotFoundError,
  Server,
  type ServerContext,
} from '@modelcontextprotocol/server';
import type { Access } from '../../auth/api.ts';
import type { Engine } from '../../engine/api.ts';
import type { JsonMap } from '../../json.ts';
import { VERSION } from '../../package.ts';
import type { Channel } from '../../policy/index.ts';
import type { Client, ToolCalls } from './calls.ts';
import type { Toolsets } from './toolsets.ts';

const IDENTITY = { name: 'pico-engine-mesh', title: 'picomesh channel', version: VERSION };

const INSTRUCTIONS =
  'These tools reach one pico, a persistent actor, through one of its channels. Read-only tools are queries of its state. ' +
  'The others send it events: `ruleOutcomes` in the answer says which rules fired, and why any did not. ' +
  'A failure has a `kind`: `input` (fix the call), `policy` (this channel may not) or `error` (the pico failed).';

const clients = new WeakMap<AuthInfo, Client>();

/** What the SDK carries from an HTTP request to its handler. The token itself stays behind. */
export function authInfoFor(channel: Channel, { grantId, clientId, scopes }: Access): AuthInfo {
  const info = { token: '', clientId, scopes: [...scopes] };
  clients.set(info, { channel, grantId, scopes });
  return info;
}

function clientOf({ http }: ServerContext): Client {
  const client = http?.authInfo && clients.get(http.authInfo);
  if (!client)
    throw new ProtocolError(ProtocolErrorCode.InternalError, 'The request reached the server without a checked token.');
  return client;
}

const schemaUri = (channel: Channel) => `pico://channel/${channel.id}/schema`;

export function createServer(engine: Engine, toolsets: Toolsets, calls: ToolCalls): Server {
  const server = new Server(IDENTITY, {
    capabilities: { tools: { listChanged: true }, resources: {} },
    instructions: INSTRUCTIONS,
  });
  server.setRequestHandler('tools/list', (_request, context) => ({
    tools: toolsets.of(clientOf(context).channel).definitions,
  }));
  server.setRequestHandler('tools/call', ({ params }, context) =>
    calls.call(clientOf(context), params.name, (params.arguments ?? {}) as JsonMap),
  );
  server.setRequestHandler('resources/list', (_request, context) => ({
    resources: [
      {
        uri: schemaUri(clientOf(context).channel),
        name: 'channel-schema',
        description: 'The events and queries that this channel permits, with their attributes and examples.',
        mimeType: 'application/json',
      },
    ],
  }));
  server.setRequestHandler('resources/templates/list', () => ({ resourceTemplates: [] }));
  server.setRequestHandler('resources/read', ({ params: { uri } }, context) => {
    const { channel } = clientOf(context);
    if (uri !== schemaUri(channel))
      throw new ResourceNotFoundError(uri, `This channel has one resource, ${schemaUri(channel)}.`);
    return { contents: [{ uri, mimeType: 'application/json', text: JSON.stringify(engine.channelSchema(channel)) }] };
  });
  return server;
}
