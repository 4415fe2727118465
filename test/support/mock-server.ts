import { once } from 'node:events';
import { createServer, type IncomingHttpHeaders, type ServerResponse } from 'node:http';
import type { AddressInfo } from 'node:net';
import { text } from 'node:stream/consumers';
import { cleanUpLater } from './cleanup.ts';

export interface MockRequest {
  method: string;
  /** With the query string. */
  url: string;
  path: string;
  headers: IncomingHttpHeaders;
  body: string;
}

/** What it returns is the answer: text as it is, anything else as JSON. With `undefined` it answers by itself, or never. */
export type MockHandler = (request: MockRequest, response: ServerResponse) => unknown;

export interface MockServer {
  /** Such as `http://127.0.0.1:40123`. */
  url: string;
  port: number;
  requests: MockRequest[];
  /** Answers this path with a handler or a fixed value from now on. Gives its URL. */
  serve(path: string, answer: MockHandler | string | object): string;
  /** Resolves when this many requests have come in all. */
  received(count?: number): Promise<MockRequest[]>;
  close(): Promise<void>;
}

const notFound: MockHandler = (_request, response) => void response.writeHead(404).end('not found');

/** A loopback server that records its requests. It closes with the test, or with the file if made outside one. */
export async function startMockServer(fallback = notFound): Promise<MockServer> {
  const requests: MockRequest[] = [];
  const handlers = new Map<string, MockHandler>();
  const server = createServer(async (incoming, response) => {
    const { method = '', url = '', headers } = incoming;
    const request = { method, url, path: url.split('?')[0]!, headers, body: await text(incoming).catch(() => '') };
    requests.push(request);
    server.emit('recorded');
    const answer = await (handlers.get(request.path) ?? fallback)(request, response);
    if (answer === undefined || answer === response) return;
    if (!response.hasHeader('content-type')) {
      response.setHeader('content-type', typeof answer === 'string' ? 'text/plain' : 'application/json');
    }
    response.end(typeof answer === 'string' ? answer : JSON.stringify(answer));
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  const { port } = server.address() as AddressInfo;
  const url = `http://127.0.0.1:${port}`;

  const close = async () => {
    server.closeAllConnections();
    await new Promise((resolve) => server.close(resolve));
  };
  cleanUpLater(close);
  return {
    url,
    port,
    requests,
    close,
    serve(path, answer) {
      handlers.set(path, typeof answer === 'function' ? (answer as MockHandler) : () => answer);
      return url + path;
    },
    async received(count = 1) {
      while (requests.length < count) await once(server, 'recorded');
      return requests;
    },
  };
}
