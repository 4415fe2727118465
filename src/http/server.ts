import { once, setMaxListeners } from 'node:events';
import { createServer, type IncomingMessage, type RequestListener } from 'node:http';
import type { AddressInfo } from 'node:net';
import { setTimeout as pause } from 'node:timers/promises';
import { messageOf, PicoError } from '../errors.ts';
import { BodyReader } from './body.ts';
import { isChannelCall, serveChannel } from './channel/index.ts';
import type { HttpContext, HttpServices } from './context.ts';
import { sendError } from './respond.ts';
import { Sites } from './sites.ts';

export interface HttpServer {
  address: AddressInfo;
  /** Requests wait until this is called. */
  serve(services: HttpServices): void;
  /** Refuses new requests, ends live streams, and waits for the requests in progress. */
  drain(timeoutMs: number): Promise<void>;
  close(): Promise<void>;
}

/** Longer than the minute for which proxies keep an idle connection, so that it is they who close it. */
const KEEP_ALIVE_MS = 65_000;
const REQUEST_MS = 120_000;
const LAST_ANSWERS_MS = 1_000;

/** An MCP client's listening stream never finishes by itself, so a stop does not wait for it. */
const isStream = ({ method, url = '', headers }: IncomingMessage) =>
  url.startsWith('/mcp/') && (method === 'GET' || headers['mcp-method'] === 'subscriptions/listen');

/** A path prefix that starts like one of the engine's own routes cannot be told from them. */
const OWN_ROUTE = /^\/(c|sky|mcp|api|auth|oauth|docs|krl|assets|metrics|\.well-known)(\/|$)/;

/** Gives a function that takes the base URL's path off a request, so that a proxy may strip it or pass it on. */
function prefixRemover(baseUrl: string): ((request: IncomingMessage) => void) | undefined {
  const prefix = new URL(`${baseUrl}/`).pathname;
  if (prefix === '/' || OWN_ROUTE.test(prefix)) return undefined;
  return (request) => {
    if (request.url?.startsWith(prefix)) request.url = request.url.slice(prefix.length - 1);
  };
}

function listenError(error: unknown, host: string, port: number): PicoError {
  if ((error as NodeJS.ErrnoException).code === 'EADDRINUSE') {
    const message = `Port ${port} is in use on ${host}. Stop what listens there, or choose another with --port.`;
    return new PicoError('conflict', 'port_in_use', message);
  }
  const message = `Cannot listen on ${host}, port ${port} (${messageOf(error)}). Check --host and --port.`;
  return new PicoError('unavailable', 'listen_failed', message);
}

async function waitUntil(done: () => boolean, timeoutMs: number): Promise<void> {
  for (const deadline = performance.now() + timeoutMs; !done() && performance.now() < deadline; ) await pause(5);
}

/** Listens before there is anything to serve, because the base URL depends on the port and the engine on the base URL. */
export async function listen(host: string, port: number): Promise<HttpServer> {
  const server = createServer({ keepAliveTimeout: KEEP_ALIVE_MS, requestTimeout: REQUEST_MS });
  const stop = new AbortController();
  setMaxListeners(0, stop.signal);
  let stopping = false;
  let inProgress = 0;
  const finished = () => inProgress--;
  const early: Parameters<RequestListener>[] = [];
  server.on('request', (...exchange) => early.push(exchange));

  try {
    await once(server.listen({ host, port, backlog: 4_096 }), 'listening');
  } catch (error) {
    throw listenError(error, host, port);
  }

  function listenerFor(context: HttpContext): RequestListener {
    let app: Promise<RequestListener> | undefined;
    const removePrefix = prefixRemover(context.config.baseUrl);
    return (request, response) => {
      removePrefix?.(request);
      // A transaction that is being waited for may still call its own engine.
      if (stopping && request.headers['x-pico-call'] === undefined) {
        const error = new PicoError('unavailable', 'engine_stopping', 'The engine is stopping. Try again shortly.');
        return sendError(response, error, { headers: { connection: 'close', 'retry-after': '1' } });
      }
      if (isChannelCall(request.url ?? '')) {
        inProgress++;
        return void serveChannel(context, request, response).then(finished);
      }
      if (!isStream(request)) {
        inProgress++;
        response.once('close', finished);
      }
      app ??= import('./app.ts').then(({ createApp }) => createApp(context));
      app.then((serve) => serve(request, response)).catch((error) => sendError(response, error, context));
    };
  }

  return {
    address: server.address() as AddressInfo,
    serve(services) {
      const { config, logger } = services;
      const extras = { sites: new Sites(config), bodies: new BodyReader(config.limits), stopping: stop.signal };
      const listener = listenerFor({ ...services, ...extras });
      server.on('error', (error) => logger.error({ err: error }, 'could not accept a connection'));
      server.removeAllListeners('request').on('request', listener);
      for (const [request, response] of early.splice(0)) if (!response.destroyed) listener(request, response);
    },
    async drain(timeoutMs) {
      stopping = true;
      stop.abort();
      await waitUntil(() => inProgress === 0, timeoutMs);
    },
    async close() {
      const closed = new Promise((resolve) => server.close(resolve));
      await waitUntil(() => inProgress === 0, LAST_ANSWERS_MS);
      server.closeIdleConnections();
      const cutOff = setTimeout(() => server.closeAllConnections(), LAST_ANSWERS_MS);
      await closed;
      clearTimeout(cutOff);
    },
  };
}
