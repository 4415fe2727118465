// The MCP tools that a schema amounts to, in brief.
import { z } from 'zod';
import type { ChannelSchema } from '../surface/index.ts';

export const toolList = z.array(
  z.object({
    name: z.string(),
    kind: z.enum(['event', 'query']),
    call: z.string().describe('domain:name, or rid/name.'),
    description: z.string(),
  }),
);

export async function briefTools(schema: ChannelSchema): Promise<z.output<typeof toolList>> {
  const { channelTools } = await import('../surface/index.ts');
  return channelTools(schema).map(({ call, definition: { name, description } }) => ({
    name,
    kind: call.kind,
    call: call.kind === 'event' ? `${call.domain}:${call.name}` : `${call.rid}/${call.name}`,
    description,
  }));
}
