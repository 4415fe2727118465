// The HTTP responses of a 2025 session.
import type { IncomingMessage, ServerResponse } from 'node:http';
import type { JSONRPCMessage, RequestId } from '@modelcontextprotocol/server';

/** Shorter than the minute after which proxies close a silent connection. */
const KEEP_ALIVE_MS = 15_000;

/** Clients often name one type, or none, where the protocol asks for both. */
export function accepts({ headers }: IncomingMessage, type: 'application/json' | 'text/event-stream'): boolean {
  const { accept = '' } = headers;
  return accept === '' || [type, '*/*', type.replace(/\/.*/, '/*')].some((each) => accept.includes(each));
}

function sendJson(response: ServerResponse, status: number, body: unknown): void {
  const text = JSON.stringify(body);
  response.writeHead(status, { 'content-type': 'application/json', 'content-length': Buffer.byteLength(text) });
  response.end(text);
}

export function sendRpcError(response: ServerResponse, status: number, code: number, message: string): void {
  sendJson(response, status, { jsonrpc: '2.0', id: null, error: { code, message } });
}

export function startStream(response: ServerResponse): void {
  if (response.headersSent) return;
  const headers = { 'content-type': 'text/event-stream', 'cache-control': 'no-cache, no-transform' };
  response.writeHead(200, { ...headers, 'x-accel-buffering': 'no' }).flushHeaders();
  const timer = setInterval(() => response.writableEnded || response.write(': keepalive\n\n'), KEEP_ALIVE_MS).unref();
  response.once('close', () => clearInterval(timer));
}

export function writeEvent(response: ServerResponse, message: JSONRPCMessage): void {
  if (response.writableEnded || response.destroyed) return;
  startStream(response);
  response.write(`event: message\ndata: ${JSON.stringify(message)}\n\n`);
}

/** The reply to one POST. It is plain JSON, unless something must be said before the answer, or the answer is slow. */
export class Reply {
  private readonly awaited: Set<RequestId>;
  private readonly answers: JSONRPCMessage[] = [];
  private readonly slow: NodeJS.Timeout | undefined;

  constructor(
    readonly response: ServerResponse,
    ids: RequestId[],
    private readonly isBatch: boolean,
  ) {
    this.awaited = new Set(ids);
    if (!accepts(response.req, 'text/event-stream')) return;
    if (!accepts(response.req, 'application/json')) startStream(response);
    else if (response.req.headers.accept?.includes('text/event-stream'))
      this.slow = setTimeout(() => response.destroyed || startStream(response), KEEP_ALIVE_MS).unref();
  }

  /** A request or notification that belongs to a call in progress. */
  interject(message: JSONRPCMessage): void {
    if (!accepts(this.response.req, 'text/event-stream')) throw new Error('The client accepts no stream.');
    writeEvent(this.response, message);
  }

  /** A request that was cancelled ends without an answer. */
  settle(id: RequestId, answer?: JSONRPCMessage): void {
    if (!this.awaited.delete(id)) return;
    if (answer) this.answers.push(answer);
    if (this.awaited.size > 0) return;
    clearTimeout(this.slow);
    const { response, answers } = this;
    if (response.writableEnded || response.destroyed) return;
    if (response.headersSent) {
      for (const each of answers) writeEvent(response, each);
      response.end();
    } else if (answers.length === 0) response.writeHead(202).end();
    else sendJson(response, 200, this.isBatch ? answers : answers[0]);
  }
}
