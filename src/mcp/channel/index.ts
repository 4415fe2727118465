// `/mcp/<eci>` and `/mcp/mesh/<eci>`: a channel or a subtree as an MCP server, over Streamable HTTP.
// Each speaks both the 2026-07-28 and the 2025 protocols.
import type { IncomingMessage, ServerResponse } from 'node:http';
import { toNodeHandler } from '@modelcontextprotocol/node';
import { createMcpHandler, PROTOCOL_VERSION_META_KEY, ProtocolErrorCode } from '@modelcontextprotocol/server';
import type { Auth } from '../../auth/api.ts';
import type { Engine } from '../../engine/api.ts';
import { PicoError } from '../../errors.ts';
import { isJsonMap, type Json, type JsonMap } from '../../json.ts';
import { largeTextLength } from '../../large-json/notes.ts';
import type { Store } from '../../store/index.ts';
import { inexactNumberIn } from '../../surface/exact-numbers.ts';
import { ToolCalls, type ToolCount } from './calls.ts';
import { authInfoFor, type Client, type ClientRequest } from './client.ts';
import { Connections } from './connections.ts';
import { Guard } from './guard.ts';
import { listen } from './listen.ts';
import { accepts, sendRpcError } from './replies.ts';
import { createServer } from './server.ts';
import { readSessionId } from './session-id.ts';
import { Sessions } from './sessions.ts';
import { SavedSubscriptions } from './subscriptions.ts';
import { refuseHeaders } from './transport.ts';

export interface ChannelMcpStats {
  /** 2025 sessions in memory, and 2026 listening streams. */
  sessions: number;
  /** Since the start. */
  calls: ToolCount[];
}

/** A request whose `Host` and `Origin` have been checked. */
export interface McpRequest {
  request: IncomingMessage;
  response: ServerResponse;
  surface: Client['surface'];
  eci: string;
  text: string;
  /** Parses `text` within the engine's limits. */
  parse: () => Promise<Json | undefined>;
  stopping: AbortSignal;
}

export interface ChannelMcp {
  /** Answers one request, or rejects with a `PicoError`. */
  handle(request: McpRequest): Promise<void>;
  stats(): ChannelMcpStats;
  close(): Promise<void>;
}

const FIRST_STATELESS_VERSION = '2026';

function isStateless({ headers }: IncomingMessage, body: Json): boolean {
  const meta = isJsonMap(body) && isJsonMap(body.params) && body.params._meta;
  if (isJsonMap(meta) && PROTOCOL_VERSION_META_KEY in meta) return true;
  return (headers['mcp-protocol-version'] ?? '') >= FIRST_STATELESS_VERSION && headers['mcp-session-id'] === undefined;
}

/** Gives undefined once it has answered that the body is not JSON. */
async function bodyOf({ parse, response }: McpRequest): Promise<Json | undefined> {
  try {
    // With no body given, the SDK would read one itself, which the scope check has not seen.
    return (await parse()) ?? null;
  } catch (error) {
    if (!(error instanceof PicoError) || error.code !== 'invalid_json') throw error;
    sendRpcError(response, 400, ProtocolErrorCode.ParseError, error.message);
    return undefined;
  }
}

/** The SDK copies a call's arguments in one step, so large ones go around it. */
function takeLargeArguments(body: Json): JsonMap | undefined {
  const params = isJsonMap(body) && body.method === 'tools/call' ? body.params : undefined;
  if (!isJsonMap(params) || !isJsonMap(params.arguments) || !largeTextLength(params.arguments)) return undefined;
  const taken = params.arguments;
  params.arguments = {};
  return taken;
}

export function createChannelMcp({ engine, auth, store }: { engine: Engine; auth: Auth; store: Store }): ChannelMcp {
  const connections = new Connections(engine, auth);
  const calls = new ToolCalls(engine, auth, connections);
  const guard = new Guard(engine, auth, calls);
  const saved = new SavedSubscriptions(store);
  const unsubscribe = auth.onRevoked((grantId) => saved.forget(grantId));
  const sessions = new Sessions(engine, connections, saved, ({ surface }) => createServer(engine, calls, surface));
  const newHandler = (surface: Client['surface']) =>
    createMcpHandler(() => createServer(engine, calls, surface), { legacy: 'reject' });
  const stateless = { mcp: toNodeHandler(newHandler('mcp')), mesh: toNodeHandler(newHandler('mesh')) };
  let isClosed = false;

  async function serveSession(client: ClientRequest, response: ServerResponse, body: Json): Promise<void> {
    if (refuseHeaders(response)) return;
    const session = sessions.for(client, response, body);
    client.sessionElicits = readSessionId(session.id, client).elicits && accepts(response.req, 'text/event-stream');
    if (response.req.method === 'DELETE') {
      await sessions.delete(session);
      return void response.end();
    }
    if (response.req.method !== 'POST')
      response.once(
        'close',
        connections.atExpiry(client, () => session.endStream(response)),
      );
    await session.handle(client, response, body);
  }

  return {
    async handle(incoming) {
      const { request, response, surface, eci, text, stopping } = incoming;
      const client: ClientRequest = { ...(await guard.identify(request, eci, surface)), stopping };
      const body = await bodyOf(incoming);
      if (body === undefined) return;
      client.largeArguments = takeLargeArguments(body);
      client.inexactNumber = inexactNumberIn(text);
      await guard.requireScopes(client, body);
      if (isClosed)
        throw new PicoError('unavailable', 'engine_stopping', 'The engine is stopping. Try again when it is back.');
      if (!isStateless(request, body)) return serveSession(client, response, body);
      Object.assign(request, { auth: authInfoFor(client) });
      if (isJsonMap(body) && body.method === 'subscriptions/listen')
        return listen(connections, newHandler(surface), client, response, body);
      return stateless[surface](request, response, body);
    },
    stats: () => ({ sessions: connections.size, calls: [...calls.counts.values()].map((count) => ({ ...count })) }),
    async close() {
      isClosed = true;
      unsubscribe();
      await connections.close();
    },
  };
}
