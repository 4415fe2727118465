// The protocol's methods. A server holds no state: each request says who is calling.
import { Server } from '@modelcontextprotocol/server';
import type { Engine } from '../../engine/api.ts';
import type { JsonMap } from '../../json.ts';
import { VERSION } from '../../package.ts';
import { requireFirstPage } from '../pages.ts';
import type { ToolCalls } from './calls.ts';
import { type Client, requestOf } from './client.ts';
import { listResources, listTemplates, readResource } from './resources.ts';

const OUTCOMES =
  'Read-only tools are queries of state. ' +
  'The others send events: `ruleOutcomes` in the answer says which rules fired, and why any did not. ' +
  'A failure has a `kind`: `input` (fix the call), `policy` (you may not) or `error` (the pico failed).';

const SERVERS = {
  mcp: {
    identity: { name: 'pico-engine-mesh', title: 'picomesh channel', version: VERSION },
    instructions: `These tools reach one pico, a persistent actor, through one of its channels. ${OUTCOMES}`,
  },
  mesh: {
    identity: { name: 'pico-engine-subtree', title: 'picomesh mesh', version: VERSION },
    instructions:
      'These tools reach a tree of picos, which are persistent actors. pico_tree gives their paths. A tool takes ' +
      "`pico`, a path or its ending, and the ruleset's own arguments in `args`. Without `pico`, a query asks every " +
      'pico that has it in one call: narrow and rank them with `under`, `where`, `orderBy` and `limit`. ' +
      OUTCOMES,
  },
};

export function createServer(engine: Engine, calls: ToolCalls, surface: Client['surface']): Server {
  const { identity, instructions } = SERVERS[surface];
  const server = new Server(identity, {
    capabilities: { tools: { listChanged: true }, resources: { subscribe: true, listChanged: true } },
    instructions,
  });
  server.setRequestHandler('tools/list', async ({ params }, context) => {
    requireFirstPage(params);
    return { tools: await requestOf(context).toolbox.list() };
  });
  server.setRequestHandler('tools/call', ({ params }, context) =>
    calls.call(context, params.name, (params.arguments ?? {}) as JsonMap),
  );
  server.setRequestHandler('resources/list', async ({ params }, context) => {
    requireFirstPage(params);
    return { resources: await listResources(requestOf(context)) };
  });
  server.setRequestHandler('resources/templates/list', async ({ params }, context) => {
    requireFirstPage(params);
    return { resourceTemplates: await listTemplates(requestOf(context)) };
  });
  server.setRequestHandler('resources/read', async ({ params: { uri } }, context) => {
    const text = await readResource(engine, requestOf(context), uri, context.mcpReq.signal);
    return { contents: [{ uri, mimeType: 'application/json', text }] };
  });
  return server;
}
