// The OpenAPI 3.1 document of the whole HTTP API, from the route table and the operations.
import { CHANNEL_SCHEMAS } from '../../../docs-gen/index.ts';
import { summaryOf } from '../../ops/define.ts';
import { describeOperation, operations } from '../../ops/index.ts';
import { VERSION } from '../../package.ts';
import { OPERATION_PATH } from '../api/calls.ts';
import type { Credential, RouteInfo } from '../route.ts';
import { AUTH_ROUTES, CHANNEL_ROUTES } from './other-routes.ts';

const OWNER = [{ internalToken: [] }, { session: [] }];

/** An empty requirement says that the route can also be called without a credential. */
const SECURITY: Record<Credential, object[]> = {
  none: [],
  owner: OWNER,
  ownerOrLocal: OWNER,
  ownerOrMetrics: [...OWNER, { bearer: [] }],
  local: [{ internalToken: [] }],
  internal: [{ internalToken: [] }],
  channel: [{}, { bearer: [] }, ...OWNER],
  token: [{ bearer: [] }],
  session: [{ session: [] }],
};

const COMPONENTS = {
  schemas: CHANNEL_SCHEMAS,
  securitySchemes: {
    internalToken: {
      type: 'apiKey',
      in: 'header',
      name: 'X-Pico-Internal',
      description: 'From <home>/internal-token.',
    },
    session: {
      type: 'apiKey',
      in: 'cookie',
      name: 'pico-session',
      description: 'Its name ends in -<port> if the URL has one.',
    },
    bearer: { type: 'http', scheme: 'bearer', description: 'From `create_token` or OAuth.' },
  },
  responses: {
    Error: {
      description: 'A sentence that names the cause, and a stable code. OAuth routes answer as RFC 6749 says.',
      content: { 'application/json': { schema: { $ref: '#/components/schemas/Error' } } },
    },
  },
};

const TAGS: [pattern: RegExp, tag: string][] = [
  [/^\/(c|sky|mcp)\//, 'Channels'],
  [/^\/api\/ops\//, 'Operations'],
  [/^\/auth\//, 'Accounts'],
  [/oauth|^\/\.well-known|mesh-context/, 'OAuth'],
  [/^\/(api|metrics|krl)/, 'Engine'],
  [/^/, 'Pages'],
];

type Entry = RouteInfo & { id?: string; description?: string };

function operationObject(entry: Entry, path: string, method: string) {
  const { credential, summary, description, parameters = {}, takes, gives } = entry;
  const text = { type: 'string' };
  const content = typeof gives === 'string' ? { [gives]: { schema: text } } : { 'application/json': { schema: gives } };
  return {
    operationId: entry.id ?? `${method}${path}`.replace(/\W+/g, '_').replace(/_$/, ''),
    summary,
    description,
    tags: [TAGS.find(([pattern]) => pattern.test(path))![1]],
    security: SECURITY[credential],
    parameters: [
      ...[...path.matchAll(/\{(\w+)\}/g)].map(([, name]) => ({ name, in: 'path', required: true, schema: text })),
      ...Object.entries(parameters).map(([name, meaning]) => ({
        name,
        in: 'query',
        description: meaning,
        schema: text,
      })),
    ],
    requestBody: takes && method === 'post' ? { content: { 'application/json': { schema: takes } } } : undefined,
    responses: { 200: { description: 'Success.', content }, default: { $ref: '#/components/responses/Error' } },
  };
}

/** A schema's own `#/$defs` would be looked for at the document's root, so it is told where it sits. */
function placedAt(schema: object, path: string, pointer: string): object {
  const place = `#/paths/${path.replaceAll('/', '~1')}/post/${pointer}/content/application~1json/schema`;
  return JSON.parse(JSON.stringify(schema).replaceAll('"$ref":"#', `"$ref":"${place}`)) as object;
}

function operationEntries(route: RouteInfo): Entry[] {
  return operations.map(describeOperation).map(({ name, description, inputSchema, outputSchema }) => {
    const path = route.path.replace(':name', name);
    const takes = placedAt(inputSchema, path, 'requestBody');
    const gives = placedAt(outputSchema, path, 'responses/200');
    return { ...route, id: name, path, summary: summaryOf({ description }), description, takes, gives };
  });
}

export function engineOpenApi(baseUrl: string, routes: readonly RouteInfo[]): object {
  const entries = [...CHANNEL_ROUTES, ...routes, ...AUTH_ROUTES].flatMap((route): Entry[] =>
    route.path === OPERATION_PATH ? operationEntries(route) : [route],
  );
  const paths: Record<string, Record<string, object>> = {};
  for (const entry of entries) {
    const path = entry.path.replace(/\{.*\}/, '').replace(/[:*](\w+)/g, '{$1}');
    for (const method of entry.methods) (paths[path] ??= {})[method] = operationObject(entry, path, method);
  }
  const description = 'The HTTP API of a picomesh engine. A channel describes its own calls at /c/{eci}/openapi.json.';
  return {
    openapi: '3.1.0',
    info: { title: 'picomesh', version: VERSION, description, license: { name: 'MIT', identifier: 'MIT' } },
    servers: [{ url: baseUrl }],
    tags: TAGS.map(([, name]) => ({ name })),
    paths,
    components: COMPONENTS,
  };
}
