// Serves the requests for one set of services, and knows which of them are in progress.
import { setMaxListeners } from 'node:events';
import type { IncomingMessage, RequestListener } from 'node:http';
import type { Socket } from 'node:net';
import { setTimeout as pause } from 'node:timers/promises';
import { PicoError } from '../errors.ts';
import { BodyReader } from './body.ts';
import { isChannelCall, serveChannel } from './channel/index.ts';
import type { HttpContext, HttpServices } from './context.ts';
import { sendError } from './respond.ts';
import { Sites } from './sites.ts';

export interface Handler {
  context: HttpContext;
  listener: RequestListener;
  /** Takes a CONNECT request. Only the engines of a cluster make them. */
  tunnel?: (request: IncomingMessage, socket: Socket) => void;
  /** Refuses new requests, ends live streams, and waits for the requests in progress. */
  drain(timeoutMs: number): Promise<void>;
}

/** An MCP client's listening stream never finishes by itself, so a stop does not wait for it. */
export const isStream = ({ method, url = '', headers }: IncomingMessage) =>
  url.startsWith('/mcp/') && (method === 'GET' || headers['mcp-method'] === 'subscriptions/listen');

export async function waitUntil(done: () => boolean, timeoutMs: number): Promise<void> {
  for (const deadline = performance.now() + timeoutMs; !done() && performance.now() < deadline; ) await pause(5);
}

/** The handlers of one process share `bodies`, which bounds what all their uploads hold. */
export function createHandler(services: HttpServices, bodies = new BodyReader(services.config.limits)): Handler {
  const stop = new AbortController();
  setMaxListeners(0, stop.signal);
  const context = { ...services, sites: new Sites(services.config), bodies, stopping: stop.signal };
  let app: Promise<RequestListener> | undefined;
  let stopping = false;
  let inProgress = 0;
  const finished = () => inProgress--;

  return {
    context,
    listener(request, response) {
      // A transaction that is being waited for may still call its own engine.
      if (stopping && request.headers['x-pico-call'] === undefined) {
        const error = new PicoError('unavailable', 'engine_stopping', 'The engine is stopping. Try again shortly.');
        return sendError(response, error, { headers: { connection: 'close', 'retry-after': '1' } });
      }
      if (isChannelCall(request.url ?? '')) {
        inProgress++;
        return void serveChannel(context, request, response).then(finished);
      }
      if (!isStream(request) && !response.closed) {
        inProgress++;
        response.once('close', finished);
      }
      app ??= import('./app.ts').then(({ createApp }) => createApp(context));
      app.then((serve) => serve(request, response)).catch((error) => sendError(response, error, context));
    },
    async drain(timeoutMs) {
      stopping = true;
      stop.abort();
      await waitUntil(() => inProgress === 0, timeoutMs);
    },
  };
}
