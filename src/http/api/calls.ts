// The owner's operations and the channels' MCP servers.
import { hasBody } from '../body.ts';
import type { Route } from '../route.ts';

/** The levels that JSON-RPC, or an exported subtree, puts around a KRL value. */
const WRAPPING = 10;

export const OPERATION_PATH = '/api/ops/:name';

export const callRoutes: Route[] = [
  {
    methods: ['post', 'get', 'delete'],
    path: '/mcp/:eci',
    credential: 'token',
    summary: "The channel's MCP server, over Streamable HTTP.",
    takes: { type: 'object', description: 'A JSON-RPC message.' },
    gives: { type: 'object', description: 'A JSON-RPC message, or a stream of them as server-sent events.' },
    async handle(context, { request, response }) {
      const { bodies, stopping } = context;
      const text = hasBody(request) ? await bodies.text(request) : '';
      const parse = () => bodies.parseJson(text, WRAPPING);
      await (await context.mcp()).handle({ request, response, eci: request.params.eci!, text, parse, stopping });
    },
  },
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
        ? bodies.parseJson(await bodies.text(request, 'archiveBytes'), WRAPPING, 'archiveBytes')
        : undefined;
      const { runOperation } = await import('../../ops/index.ts');
      return runOperation(context, owner!, request.params.name!, input ?? {});
    },
  },
];
