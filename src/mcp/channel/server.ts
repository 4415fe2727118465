// The protocol's methods. A server holds no state: each request says who is calling.
import { ResourceNotFoundError, Server } from '@modelcontextprotocol/server';
import type { Engine } from '../../engine/api.ts';
import type { JsonMap } from '../../json.ts';
import { VERSION } from '../../package.ts';
import type { Channel } from '../../policy/index.ts';
import { requireFirstPage } from '../pages.ts';
import type { ToolCalls } from './calls.ts';
import { requestOf } from './client.ts';

const IDENTITY = { name: 'pico-engine-mesh', title: 'picomesh channel', version: VERSION };

const INSTRUCTIONS =
  'These tools reach one pico, a persistent actor, through one of its channels. Read-only tools are queries of its state. ' +
  'The others send it events: `ruleOutcomes` in the answer says which rules fired, and why any did not. ' +
  'A failure has a `kind`: `input` (fix the call), `policy` (this channel may not) or `error` (the pico failed).';

const schemaUri = (channel: Channel) => `pico://channel/${channel.id}/schema`;

export function createServer(engine: Engine, calls: ToolCalls): Server {
  const server = new Server(IDENTITY, {
    capabilities: { tools: { listChanged: true }, resources: {} },
    instructions: INSTRUCTIONS,
  });
  server.setRequestHandler('tools/list', async ({ params }, context) => {
    requireFirstPage(params);
    return { tools: await requestOf(context).toolbox.list() };
  });
  server.setRequestHandler('tools/call', ({ params }, context) =>
    calls.call(context, params.name, (params.arguments ?? {}) as JsonMap),
  );
  server.setRequestHandler('resources/list', ({ params }, context) => {
    requireFirstPage(params);
    return {
      resources: [
        {
          uri: schemaUri(requestOf(context).channel),
          name: 'channel-schema',
          description: 'The events and queries that this channel permits, with their attributes and examples.',
          mimeType: 'application/json',
        },
      ],
    };
  });
  server.setRequestHandler('resources/templates/list', () => ({ resourceTemplates: [] }));
  server.setRequestHandler('resources/read', ({ params: { uri } }, context) => {
    const { channel } = requestOf(context);
    if (uri !== schemaUri(channel))
      throw new ResourceNotFoundError(uri, `This channel has one resource, ${schemaUri(channel)}.`);
    return { contents: [{ uri, mimeType: 'application/json', text: JSON.stringify(engine.channelSchema(channel)) }] };
  });
  return server;
}
