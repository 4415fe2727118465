// What the engine says about itself and about a channel. The generators load at their first use.
import { PicoError } from '../../errors.ts';
import { PAGE_HEADERS, sendPackageFile } from '../api/ui.ts';
import { admit, bringsToken, channelOf } from '../channel/admit.ts';
import type { HttpContext } from '../context.ts';
import { sendText } from '../respond.ts';
import type { Exchange, Route, RouteInfo } from '../route.ts';
import { kept } from './kept.ts';

/** A token for the channel's MCP URL will do too, since it can list the same calls. */
async function usableChannel(context: HttpContext, { request }: Exchange) {
  const { auth, engine, config } = context;
  const channel = channelOf(context, request.params.eci!);
  if (channel.familyChannelPicoID !== null) {
    throw new PicoError('forbidden', 'family_channel', 'A family channel serves only the pico it was made for.');
  }
  const open = admit(context, request, channel);
  if (!open || bringsToken(context, request, channel)) {
    const { access, opens } = await auth.bearer.identify(request.headers, channel, 'sky');
    if (!open && !opens) await auth.checkBearer(request.headers, channel, 'mcp');
    auth.requireScope(access, 'mesh:read', channel, 'mcp');
  }
  await engine.prepareCode(channel.picoId);
  return { schema: engine.channelSchema(channel), address: { baseUrl: config.baseUrl, eci: channel.id } };
}

async function manualFile(context: HttpContext, { request, response }: Exchange): Promise<void> {
  if (request.path === '/docs') return response.redirect('docs/');
  const { manualLlmsFullTxt, manualLlmsTxt, manualPage } = await import('./manual.ts');
  const file = request.path.slice('/docs/'.length);
  const missing = new PicoError('notFound', 'unknown_page', 'The manual has no such page. /docs/ lists them.');
  if (/^images\/[\w-]+\.png$/.test(file)) return sendPackageFile(response, 'docs', file, missing);
  const plain = file === 'llms.txt' ? manualLlmsTxt : file === 'llms-full.txt' ? manualLlmsFullTxt : undefined;
  const page = plain ? { type: 'text/plain', text: plain(context) } : manualPage(context, file);
  if (!page) throw missing;
  sendText(response, 200, `${page.type}; charset=utf-8`, page.text, PAGE_HEADERS);
}

/** `allRoutes` gives the whole table, of which these are a part. */
export function docsRoutes(allRoutes: () => readonly RouteInfo[]): Route[] {
  const open = { methods: ['get'], credential: 'none' } as const;
  const openApi = kept(async ({ config }) => (await import('./openapi.ts')).engineOpenApi(config.baseUrl, allRoutes()));
  return [
    {
      methods: ['get'],
      path: '/c/:eci/openapi.json',
      credential: 'channel',
      summary: 'The calls that this channel permits, as OpenAPI 3.1.',
      gives: { type: 'object' },
      async handle(context, exchange) {
        const { schema, address } = await usableChannel(context, exchange);
        const { openApiDocument } = await import('../../../docs-gen/index.ts');
        return openApiDocument(schema, { title: `Channel ${address.eci}`, ...address });
      },
    },
    {
      methods: ['get'],
      path: '/c/:eci/llms.txt',
      credential: 'channel',
      summary: 'The calls that this channel permits, for a language model.',
      gives: 'text/plain',
      async handle(context, exchange) {
        const { schema, address } = await usableChannel(context, exchange);
        return (await import('../../../docs-gen/index.ts')).channelLlmsTxt(schema, address);
      },
    },
    {
      ...open,
      path: '/openapi.json',
      summary: 'This API, as OpenAPI 3.1.',
      gives: { type: 'object' },
      handle: openApi,
    },
    {
      ...open,
      path: '/docs/openapi.yaml',
      summary: 'The same, as YAML.',
      gives: 'application/yaml',
      handle: kept(async (context) =>
        (await import('yaml')).stringify(await openApi(context), { aliasDuplicateObjects: false }),
      ),
    },
    {
      ...open,
      path: '/llms.txt',
      summary: "The manual's index, for a language model.",
      gives: 'text/plain',
      handle: async (context) => (await import('./manual.ts')).manualLlmsTxt(context),
    },
    {
      ...open,
      path: '/llms-full.txt',
      summary: 'The whole manual in one file.',
      gives: 'text/plain',
      handle: async (context) => (await import('./manual.ts')).manualLlmsFullTxt(context),
    },
    {
      ...open,
      path: '/docs{/*page}',
      summary:
        'The manual. Each page is there as `.html` and as `.md`, and so is `rulesets/<rid>` for a bundled ruleset.',
      gives: 'text/html',
      handle: manualFile,
    },
  ];
}
