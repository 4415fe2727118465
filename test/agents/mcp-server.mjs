// An outside MCP server on the official SDK. Run as a command it serves standard input and output.
import { fileURLToPath } from 'node:url';
import { McpServer } from '@modelcontextprotocol/sdk/server/mcp.js';
import { StdioServerTransport } from '@modelcontextprotocol/sdk/server/stdio.js';
import { z } from 'zod';

const say = (text) => ({ content: [{ type: 'text', text }] });

/** `onOrder` is awaited in the one tool that is not safe to repeat. */
export function shop(onOrder = async () => {}) {
  const server = new McpServer({ name: 'shop', version: '1' });
  server.registerTool(
    'price',
    { inputSchema: { item: z.string() }, annotations: { readOnlyHint: true } },
    ({ item }) => ({
      ...say(`${item} costs 3`),
      structuredContent: { price: 3 },
    }),
  );
  server.registerTool('order', {}, async () => say(`Ordered${(await onOrder()) ?? ''}.`));
  server.registerTool('fail', {}, () => ({ ...say('Out of stock.'), isError: true }));
  server.registerTool('about', {}, () => say(JSON.stringify({ pid: process.pid, env: process.env })));
  return server;
}

if (process.argv[1] === fileURLToPath(import.meta.url))
  await shop(() => process.exit(1)).connect(new StdioServerTransport());
