// The owner's operations and the channels' MCP servers.
import { hasBody } from '../body.ts';
import type { Route } from '../route.ts';

/** The levels that JSON-RPC, or an exported subtree, puts around a KRL value. */
const WRAPPING = 10;

export const OPERATION_PATH = '/api/ops/:name';

const mcpRoute = (surface: 'mcp' | 'mesh', path: string, summary: string): Route => ({
  methods: ['post', 'get', 'delete'],
  path,
  credential: 'token',
  summary,
  takes: { type: 'object', description: 'A JSON-RPC message.' },
  gives: { type: 'object', description: 'A JSON-RPC message, or a stream of them as server-sent events.' },
  async handle(context, { request, response }) {
    const { bodies, stopping } = context;
    const text = hasBody(request) ? await bodies.text(request) : '';
    const parse = () => bodies.parseLargeJson(text, WRAPPING);
    await (await context.mcp()).handle({ request, response, surface, eci: request.params.eci!, text, parse, stopping });
  },
});

export const callRoutes: Route[] = [
  mcpRoute('mcp', '/mcp/:eci', "The channel's MCP server, over Streamable HTTP."),
  mcpRoute('mesh', '/mcp/mesh/:eci', "The MCP server of the channel's pico and its descendants."),
  {
    methods: ['post'],
    path: OPERATION_PATH,
    credential: 'owner',
    summary: "Runs one of the owner's operations.",
    gives: { type: 'object' },
    async handle(context, { request, owner }) {
      const { bodies } = context;
      // Whatever its Content-Type, because `curl -d` calls JSON a form.
      const input = hasBody(request)
        ? await bodies.parseLargeJson(await bodies.text(request, 'archiveBytes'), WRAPPING, 'archiveBytes')
        : undefined;
      if (context.cluster) return context.cluster.runOperation(owner!, request.params.name!, input ?? {});
      const { runOperation } = await import('../../ops/index.ts');
      return runOperation(context, owner!, request.params.name!, input ?? {});
    },
  },
];
