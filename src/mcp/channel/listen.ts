// A 2026 client's `subscriptions/listen`: one stream of changes to tools and resources.
import { randomUUID } from 'node:crypto';
import type { ServerResponse } from 'node:http';
import { toNodeHandler } from '@modelcontextprotocol/node';
import type { McpHttpHandler } from '@modelcontextprotocol/server';
import { isJsonMap, type Json, type JsonMap } from '../../json.ts';
import type { ClientRequest } from './client.ts';
import type { Connection, Connections } from './connections.ts';
import { Subscriptions } from './subscriptions.ts';

function filterOf(body: Json): JsonMap | undefined {
  const filter = isJsonMap(body) && isJsonMap(body.params) ? body.params.notifications : undefined;
  return isJsonMap(filter) ? filter : undefined;
}

/** A handler tells all of its listeners at once, so each stream is given its own. */
export async function listen(
  connections: Connections,
  handler: McpHttpHandler,
  client: ClientRequest,
  response: ServerResponse,
  body: Json,
): Promise<void> {
  const early = new Set<string>();
  let tell = (uri: string): void => void early.add(uri);
  const subscriptions = new Subscriptions((uri) => tell(uri));
  const close = () => {
    subscriptions.close();
    return handler.close();
  };
  const connection: Connection = {
    id: randomUUID(),
    client,
    lastActive: () => (response.closed ? 0 : Infinity),
    uses: (grantId) => grantId === client.access.grantId,
    announceToolsChanged: () => handler.notify.toolsChanged(),
    announceResourcesChanged: () => handler.notify.resourcesChanged(),
    release: close,
    close,
  };
  connections.add(connection);
  const cancelExpiry = connections.atExpiry(client, () => void connections.end(connection));
  // What changed while the other values were being read is told as soon as the stream is open.
  const fetch: typeof handler.fetch = async (...request) => {
    const opened = await handler.fetch(...request);
    tell = (uri) => handler.notify.resourceUpdated(uri);
    for (const uri of early) tell(uri);
    return opened;
  };
  try {
    const filter = filterOf(body);
    const asked = filter?.resourceSubscriptions;
    // The acknowledgement names the subscriptions that stand, so those that failed are taken out of the request.
    if (filter && Array.isArray(asked)) {
      await Promise.allSettled(asked.map(async (uri) => typeof uri === 'string' && subscriptions.add(client, uri)));
      filter.resourceSubscriptions = subscriptions.uris;
    }
    await toNodeHandler({ fetch })(response.req, response, body);
  } finally {
    cancelExpiry();
    await connections.end(connection);
  }
}
