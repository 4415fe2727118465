// The MCP tools that a schema amounts to, in brief.
import { z } from 'zod';
import { type Ceiling, PERMIT_ALL } from '../policy/index.ts';
import type { ChannelSchema } from '../surface/index.ts';

export const toolList = z.array(
  z.object({
    name: z.string(),
    kind: z.enum(['event', 'query']),
    call: z.string().describe('domain:name, or rid/name.'),
    description: z.string(),
  }),
);

/** `policies` are those the schema was filtered by. A whole pico's schema gives the tools of its own rulesets. */
export async function briefTools(
  schema: ChannelSchema,
  policies: Ceiling = PERMIT_ALL,
): Promise<z.output<typeof toolList>> {
  const { channelTools } = await import('../surface/index.ts');
  return channelTools(schema, policies).map(({ call, definition: { name, description } }) => ({
    name,
    kind: call.kind,
    call: call.kind === 'event' ? `${call.domain}:${call.name}` : `${call.rid}/${call.name}`,
    description,
  }));
}
