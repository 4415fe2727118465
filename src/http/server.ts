import { once } from 'node:events';
import { createServer, type IncomingMessage, type RequestListener } from 'node:http';
import type { AddressInfo, Socket } from 'node:net';
import type { Logger } from '../engine/options.ts';
import { messageOf, PicoError } from '../errors.ts';
import type { Handler } from './handler.ts';

export interface HttpServer {
  address: AddressInfo;
  /** Requests wait until this is called. */
  serve(handler: Pick<Handler, 'listener' | 'drain' | 'tunnel'>, baseUrl: string, logger: Logger): void;
  close(): Promise<void>;
}

/** Longer than the minute for which proxies keep an idle connection, so that it is they who close it. */
const KEEP_ALIVE_MS = 65_000;
const REQUEST_MS = 120_000;
const LAST_ANSWERS_MS = 1_000;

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

export function listenError(error: unknown, host: string, port: number, setting = '--port'): PicoError {
  if ((error as NodeJS.ErrnoException).code === 'EADDRINUSE') {
    const message = `Port ${port} is in use on ${host}. Stop what listens there, or choose another with ${setting}.`;
    return new PicoError('conflict', 'port_in_use', message);
  }
  const message = `Cannot listen on ${host}, port ${port} (${messageOf(error)}). Check --host and ${setting}.`;
  return new PicoError('unavailable', 'listen_failed', message);
}

/**
 * Listens before there is anything to serve, because the base URL depends on the port and the engine on the base URL.
 * Workers share a port, unless it is `exclusive`.
 */
export async function listen(host: string, port: number, exclusive = false): Promise<HttpServer> {
  const server = createServer({ keepAliveTimeout: KEEP_ALIVE_MS, requestTimeout: REQUEST_MS });
  let served: Pick<Handler, 'drain'> | undefined;
  const tunnels = new Set<Socket>();
  const early: Parameters<RequestListener>[] = [];
  server.on('request', (...exchange) => early.push(exchange));

  try {
    await once(server.listen({ host, port, exclusive, backlog: 4_096 }), 'listening');
  } catch (error) {
    throw listenError(error, host, port);
  }

  return {
    address: server.address() as AddressInfo,
    serve(handler, baseUrl, logger) {
      served = handler;
      const removePrefix = prefixRemover(baseUrl);
      const listener: RequestListener = (request, response) => {
        removePrefix?.(request);
        handler.listener(request, response);
      };
      server.on('error', (error) => logger.error({ err: error }, 'could not accept a connection'));
      server.removeAllListeners('request').on('request', listener);
      server.on('connect', (request, socket: Socket) => {
        tunnels.add(socket.once('close', () => tunnels.delete(socket)));
        if (handler.tunnel) handler.tunnel(request, socket);
        else socket.destroy();
      });
      for (const [request, response] of early.splice(0)) if (!response.destroyed) listener(request, response);
    },
    async close() {
      const closed = new Promise((resolve) => server.close(resolve));
      await served?.drain(LAST_ANSWERS_MS);
      server.closeIdleConnections();
      for (const socket of tunnels) socket.destroy();
      const cutOff = setTimeout(() => server.closeAllConnections(), LAST_ANSWERS_MS);
      await closed;
      clearTimeout(cutOff);
    },
  };
}
