// Resources: a channel's schema, and each `@watch` query. A query's arguments are the URI's query string.
import {
  ProtocolError,
  ProtocolErrorCode,
  type Resource,
  ResourceNotFoundError,
  type ResourceTemplateType,
} from '@modelcontextprotocol/server';
import type { Engine } from '../../engine/api.ts';
import { PicoError } from '../../errors.ts';
import type { JsonMap } from '../../json.ts';
import { toolResult } from '../../tools/index.ts';
import type { Tool } from '../../tools/toolbox.ts';
import { type Client, callerOf } from './client.ts';

const JSON_TYPE = 'application/json';

const baseOf = ({ surface, channel }: Client) => `pico://${surface === 'mesh' ? 'mesh' : 'channel'}/${channel.id}`;
const schemaUri = (client: Client) => (client.surface === 'mesh' ? undefined : `${baseOf(client)}/schema`);

async function watchable(client: Client): Promise<{ uri: string; tool: Tool }[]> {
  const { tools } = await client.toolbox.catalogue();
  return [...tools.values()].flatMap((tool) =>
    tool.watch && tool.call?.kind === 'query'
      ? { uri: `${baseOf(client)}/query/${tool.call.rid}/${tool.call.name}`, tool }
      : [],
  );
}

const described = ({ definition: { name, title, description } }: Tool) => ({
  name,
  title,
  description,
  mimeType: JSON_TYPE,
});

export async function listResources(client: Client): Promise<Resource[]> {
  const description = 'The events and queries that this channel permits, with their attributes and examples.';
  const uri = schemaUri(client);
  const ready = (await watchable(client)).filter(({ tool }) => !tool.definition.inputSchema.required);
  return [
    ...(uri ? [{ uri, name: 'channel-schema', description, mimeType: JSON_TYPE }] : []),
    ...ready.map(({ uri, tool }) => ({ uri, ...described(tool) })),
  ];
}

export async function listTemplates(client: Client): Promise<ResourceTemplateType[]> {
  return (await watchable(client)).flatMap(({ uri, tool }) => {
    const names = Object.keys(tool.definition.inputSchema.properties);
    return names.length === 0 ? [] : { uriTemplate: `${uri}{?${names.join(',')}}`, ...described(tool) };
  });
}

export async function resolveResource(client: Client, uri: string): Promise<{ tool: Tool; given: JsonMap }> {
  const mark = uri.includes('?') ? uri.indexOf('?') : uri.length;
  const found = (await watchable(client)).find((each) => each.uri === uri.slice(0, mark));
  if (found) return { tool: found.tool, given: Object.fromEntries(new URLSearchParams(uri.slice(mark))) };
  const uris = (await listResources(client)).map((each) => each.uri);
  const advice = uris.length === 1 ? `There is one resource, ${uris[0]}.` : 'List the resources and their templates.';
  throw new ResourceNotFoundError(uri, `No resource has this URI. ${advice}`);
}

/** A resource has no result in which to report a failure, so it is the request that fails. */
export function asProtocolError(error: unknown): unknown {
  return error instanceof PicoError
    ? new ProtocolError(ProtocolErrorCode.InvalidParams, error.message, { code: error.code })
    : error;
}

export async function readResource(engine: Engine, client: Client, uri: string, signal: AbortSignal): Promise<string> {
  if (uri === schemaUri(client)) return JSON.stringify(engine.channelSchema(client.channel));
  const { tool, given } = await resolveResource(client, uri);
  const outcome = await client.toolbox.call(tool.definition.name, given, {
    ...callerOf(client, signal),
    readOnly: true,
  });
  if (outcome.status === 'failed') {
    const code = outcome.body.kind === 'error' ? ProtocolErrorCode.InternalError : ProtocolErrorCode.InvalidParams;
    throw new ProtocolError(code, outcome.body.error, { code: outcome.code });
  }
  const [first] = toolResult(outcome, engine.settings.limits.mcpResultSize).content;
  return first?.type === 'text' ? first.text : '';
}
