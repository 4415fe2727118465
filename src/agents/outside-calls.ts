// A call of an outside MCP tool as a durable task, for `mcp:call` and for tools that are lent to an agent.
import type { CallToolResult } from '@modelcontextprotocol/client';
import type { TaskAttempt } from '../engine/options.ts';
import { PicoError } from '../errors.ts';
import type { JsonMap } from '../json.ts';
import type { OutsideServers } from './servers.ts';

export type OutsideCall = { server: string; tool: string; args: JsonMap };

export function textOf({ content, structuredContent }: Pick<CallToolResult, 'content' | 'structuredContent'>): string {
  const texts = content.map((part) => {
    if (part.type === 'text') return part.text;
    if (part.type === 'resource_link') return part.uri;
    return part.type === 'resource' && 'text' in part.resource ? part.resource.text : `(${part.type}, not shown)`;
  });
  return texts.join('\n') || (JSON.stringify(structuredContent) ?? '');
}

/** A call that may have run is made again only if its server says that the tool is safe to repeat. */
export async function callOutside(
  servers: OutsideServers,
  { meshId, signal, interrupted }: TaskAttempt,
  { server, tool, args }: OutsideCall,
): Promise<CallToolResult> {
  const described = servers.describe(meshId, server, tool);
  // A later attempt would no longer know of the interruption, so this one must settle it.
  const { annotations } = interrupted ? await described.catch(() => ({ annotations: undefined })) : await described;
  const isRepeatable = annotations?.readOnlyHint === true || annotations?.idempotentHint === true;
  if (interrupted && !isRepeatable) {
    const message = `The engine stopped during the call of ${tool} on the MCP server "${server}". The tool may or may not have run.`;
    throw new PicoError('failed', 'mcp_call_lost', message);
  }
  return servers.call(meshId, server, tool, args, signal).catch((error: unknown) => {
    const isLost = error instanceof PicoError && error.code === 'mcp_call_lost';
    throw isLost && isRepeatable ? new PicoError('unavailable', error.code, error.message) : error;
  });
}
