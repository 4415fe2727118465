// The developer server's resources and prompt, all taken from the manual.
import { ProtocolError, ProtocolErrorCode, ResourceNotFoundError, type Server } from '@modelcontextprotocol/server';
import { messageOf } from '../../errors.ts';
import type { OperationClient } from '../../ops/client/index.ts';
import { manualPage } from '../../ops/manual.ts';
import { requireFirstPage } from '../pages.ts';

const RESOURCES = [
  { name: 'krl-conventions', page: 'agent-guide', description: 'How to write, annotate and test a ruleset.' },
  { name: 'pico-overview', page: 'getting-started', description: 'What picos, rulesets and channels are, by example.' },
  { name: 'pico-engine', page: 'cli', description: 'The engine command and this server.' },
  { name: 'krl-reference', page: 'krl', description: 'The whole KRL language and its library.' },
].map((resource) => ({ ...resource, uri: `pico://docs/${resource.name}`, mimeType: 'text/markdown' }));

const PROMPT = {
  name: 'write-ruleset',
  description: 'Write, install and test a KRL ruleset.',
  arguments: [
    { name: 'purpose', description: 'What the ruleset should do.', required: false },
    {
      name: 'eci',
      description: 'A channel of the pico it is for. What it offers already is included.',
      required: false,
    },
  ],
};

async function offerOf(client: OperationClient, eci: string): Promise<string> {
  try {
    const { tools: _, ...schema } = await client.call('channel_schema', { eci });
    const { rulesets } = await client.call('list_rulesets', { eci });
    const own = rulesets.filter((ruleset) => ruleset.annotated && !ruleset.bundled);
    // A UI channel's own schema holds none of the pico's rulesets, although the owner may call them all on it.
    const unseen = own.filter(({ rid }) => !schema.rulesets.some((listed) => listed.rid === rid));
    const others = await Promise.all(
      unseen.map(async ({ rid }) => (await client.call('ruleset_schema', { eci, rid })).result),
    );
    const also = others.length > 0 ? `\n\nThe pico's other rulesets:\n\n${JSON.stringify(others)}` : '';
    return `It is for the pico with the channel ${eci}, whose schema is:\n\n${JSON.stringify(schema)}${also}`;
  } catch (error) {
    return `The schema of the channel ${eci} could not be read: ${messageOf(error)}`;
  }
}

export function addGuides(server: Server, client: OperationClient): void {
  server.setRequestHandler('resources/list', ({ params }) => {
    requireFirstPage(params);
    return { resources: RESOURCES.map(({ page: _, ...resource }) => resource) };
  });
  server.setRequestHandler('resources/templates/list', () => ({ resourceTemplates: [] }));
  server.setRequestHandler('resources/read', ({ params: { uri } }) => {
    const resource = RESOURCES.find((each) => each.uri === uri);
    if (!resource) throw new ResourceNotFoundError(uri, `There are: ${RESOURCES.map((each) => each.uri).join(', ')}.`);
    return { contents: [{ uri, mimeType: resource.mimeType, text: manualPage(resource.page) }] };
  });
  server.setRequestHandler('prompts/list', ({ params }) => {
    requireFirstPage(params);
    return { prompts: [PROMPT] };
  });
  server.setRequestHandler('prompts/get', async ({ params }) => {
    if (params.name !== PROMPT.name)
      throw new ProtocolError(ProtocolErrorCode.InvalidParams, `The only prompt is ${PROMPT.name}.`);
    const { purpose, eci } = params.arguments ?? {};
    const parts = [
      `Write a KRL ruleset, install it and test it.${purpose ? ` Its purpose: ${purpose}` : ''}`,
      manualPage('agent-guide'),
      ...(eci ? [await offerOf(client, eci)] : []),
    ];
    return { messages: [{ role: 'user', content: { type: 'text', text: parts.join('\n\n') } }] };
  });
}
