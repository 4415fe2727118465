// `/mcp/<eci>`: a channel as an MCP server, over Streamable HTTP, for both the 2026-07-28 and the 2025 protocols.
import { randomUUID } from 'node:crypto';
import type { IncomingMessage, ServerResponse } from 'node:http';
import { toNodeHandler } from '@modelcontextprotocol/node';
import { createMcpHandler, PROTOCOL_VERSION_META_KEY } from '@modelcontextprotocol/server';
import type { Access, Auth } from '../../auth/api.ts';
import type { Engine } from '../../engine/api.ts';
import { PicoError } from '../../errors.ts';
import { isJsonMap } from '../../json.ts';
import type { Channel } from '../../policy/index.ts';
import { ToolCalls, type ToolCount } from './calls.ts';
import { type Connection, Connections } from './connections.ts';
import { admit } from './guard.ts';
import { authInfoFor, createServer } from './server.ts';
import { Session, unknownSession } from './session.ts';
import { Toolsets } from './toolsets.ts';

export interface ChannelMcpStats {
  /** Open 2025 sessions and 2026 listening streams. */
  sessions: number;
  /** Since the start. */
  calls: ToolCount[];
}

export interface ChannelMcp {
  /** Answers one request, or rejects with a `PicoError`. The caller has checked `Host` and `Origin`, and parsed any JSON body. */
  handle(req: IncomingMessage, res: ServerResponse, eci: string, parsedBody: unknown): Promise<void>;
  stats(): ChannelMcpStats;
  close(): Promise<void>;
}

/** A request that `admit` has passed. */
interface Exchange {
  req: IncomingMessage;
  res: ServerResponse;
  body: unknown;
  channel: Channel;
  access: Access;
}

const FIRST_STATELESS_VERSION = '2026';
const LONGEST_TIMER_MS = 2 ** 31 - 1;

const methodOf = (body: unknown) => (isJsonMap(body) ? body.method : undefined);

function isStateless({ req, body }: Exchange): boolean {
  const meta = isJsonMap(body) && isJsonMap(body.params) && body.params._meta;
  if (isJsonMap(meta) && PROTOCOL_VERSION_META_KEY in meta) return true;
  const version = req.headers['mcp-protocol-version'] ?? '';
  return version >= FIRST_STATELESS_VERSION && req.headers['mcp-session-id'] === undefined;
}

export function createChannelMcp({ engine, auth }: { engine: Engine; auth: Auth }): ChannelMcp {
  const toolsets = new Toolsets(engine);
  const calls = new ToolCalls(engine, auth, toolsets);
  const connections = new Connections(engine, auth, toolsets);
  const newServer = () => createServer(engine, toolsets, calls);
  const newHandler = () => createMcpHandler(newServer, { legacy: 'reject' });
  const serveStateless = toNodeHandler(newHandler());
  let isClosed = false;

  function endWithToken({ res, access }: Exchange, end: () => void): void {
    if (access.expiresAt === null) return;
    res.once('close', engine.clock.after(Math.min(access.expiresAt - engine.clock.now(), LONGEST_TIMER_MS), end));
  }

  // A handler tells all of its listeners at once, so each stream has its own.
  async function listen(exchange: Exchange): Promise<void> {
    const { req, res, body, channel, access } = exchange;
    const handler = newHandler();
    const connection: Connection = {
      id: randomUUID(),
      eci: channel.id,
      grantId: access.grantId,
      lastActive: () => Infinity,
      announceToolsChanged: () => handler.notify.toolsChanged(),
      close: () => handler.close(),
    };
    connections.add(connection, channel);
    endWithToken(exchange, () => void connections.end(connection));
    await toNodeHandler(handler)(req, res, body).finally(() => connections.end(connection));
  }

  function sessionFor({ req, body, channel, access }: Exchange): Session {
    const id = req.headers['mcp-session-id'];
    if (typeof id !== 'string') {
      const message =
        'This request has no Mcp-Session-Id. POST initialize as application/json first, and send back the id that it returns.';
      if (methodOf(body) !== 'initialize') throw new PicoError('invalid', 'session_required', message);
      const session = new Session(channel.id, access.grantId, newServer(), engine, connections);
      connections.add(session, channel);
      return session;
    }
    const session = connections.get(id);
    if (session && session.eci !== channel.id) {
      throw new PicoError(
        'forbidden',
        'wrong_session',
        'This MCP session belongs to another channel. Send initialize to start one here.',
      );
    }
    if (!(session instanceof Session) || session.grantId !== access.grantId) throw unknownSession();
    return session;
  }

  function serve(exchange: Exchange): Promise<void> {
    const { req, res, body, channel, access } = exchange;
    if (isClosed) throw new PicoError('unavailable', 'stopping', 'The engine is stopping. Try again when it is back.');
    Object.assign(req, { auth: authInfoFor(channel, access) });
    if (isStateless(exchange))
      return methodOf(body) === 'subscriptions/listen' ? listen(exchange) : serveStateless(req, res, body);
    const session = sessionFor(exchange);
    if (req.method === 'GET') endWithToken(exchange, () => session.endStream());
    return session.handle(req, res, body);
  }

  return {
    async handle(req, res, eci, parsedBody) {
      // With no body given, the SDK would read one itself, which the scope check has not seen.
      const body = parsedBody ?? null;
      await serve({ req, res, body, ...(await admit({ engine, auth, toolsets }, req, eci, body)) });
    },
    stats: () => ({ sessions: connections.size, calls: [...calls.counts.values()].map((count) => ({ ...count })) }),
    async close() {
      isClosed = true;
      await connections.close();
    },
  };
}
