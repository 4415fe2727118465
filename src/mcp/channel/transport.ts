// Streamable HTTP for one 2025 session. The SDK's own transport cannot take up a session that it did not start, leaves
// the POST of a cancelled request open, and cannot turn a JSON reply into a stream in order to ask a question.
import type { ServerResponse } from 'node:http';
import {
  type AuthInfo,
  isJsonContentType,
  type JSONRPCMessage,
  ProtocolErrorCode,
  parseJSONRPCMessage,
  type RequestId,
  SUPPORTED_PROTOCOL_VERSIONS,
  type Transport,
} from '@modelcontextprotocol/server';
import { accepts, Reply, sendRpcError, startStream, writeEvent } from './replies.ts';

const MAX_BATCH = 100;
const SERVER_ERROR = -32_000;

const requestIdOf = (message: JSONRPCMessage) => ('method' in message && 'id' in message ? message.id : undefined);

function cancelledBy(message: JSONRPCMessage): RequestId | undefined {
  const isCancel = 'method' in message && message.method === 'notifications/cancelled';
  return isCancel ? (message.params?.requestId as RequestId | undefined) : undefined;
}

function messagesOf(body: unknown): JSONRPCMessage[] | undefined {
  const list: unknown[] = Array.isArray(body) ? body : [body];
  try {
    return list.length === 0 || list.length > MAX_BATCH ? undefined : list.map((each) => parseJSONRPCMessage(each));
  } catch {
    return undefined;
  }
}

/** Answers a request that HTTP's rules refuse, and says whether it did. */
export function refuseHeaders(response: ServerResponse): boolean {
  const { method, headers } = response.req;
  const version = headers['mcp-protocol-version'];
  if (typeof version === 'string' && !SUPPORTED_PROTOCOL_VERSIONS.includes(version)) {
    const message = `Unsupported protocol version ${version}. Use one of ${SUPPORTED_PROTOCOL_VERSIONS.join(', ')}.`;
    sendRpcError(response, 400, SERVER_ERROR, message);
  } else if (method === 'POST' && !isJsonContentType(headers['content-type'])) {
    sendRpcError(response, 415, SERVER_ERROR, 'The Content-Type must be application/json.');
  } else if (method === 'GET' && !accepts(response.req, 'text/event-stream')) {
    sendRpcError(response, 406, SERVER_ERROR, 'A GET opens a stream, so it must accept text/event-stream.');
  }
  return response.headersSent;
}

export class SessionTransport implements Transport {
  onmessage: Transport['onmessage'];
  onclose: Transport['onclose'];
  /** The reply that each request in progress goes to. */
  private readonly replies = new Map<RequestId, Reply>();
  private stream: ServerResponse | undefined;
  /** Notifications that came while no stream was open, each once. */
  private readonly owed = new Map<string, JSONRPCMessage>();

  constructor(readonly sessionId: string) {}

  async start(): Promise<void> {}

  async send(message: JSONRPCMessage, options?: { relatedRequestId?: RequestId }): Promise<void> {
    if (!('method' in message)) return message.id === undefined ? undefined : this.settle(message.id, message);
    if (options?.relatedRequestId !== undefined) return this.replies.get(options.relatedRequestId)?.interject(message);
    if (this.stream) writeEvent(this.stream, message);
    else this.owed.set(JSON.stringify(message), message);
  }

  post(response: ServerResponse, body: unknown, authInfo: AuthInfo): void {
    const messages = messagesOf(body);
    const invalid = (message: string) => sendRpcError(response, 400, ProtocolErrorCode.InvalidRequest, message);
    if (!messages) return invalid(`The body must be a JSON-RPC message, or up to ${MAX_BATCH} of them in an array.`);
    const ids = messages.flatMap((message) => requestIdOf(message) ?? []);
    if (new Set(ids).size < ids.length || ids.some((id) => this.replies.get(id)?.response.destroyed === false))
      return invalid('A request with this id is still running. Give each request an id of its own.');
    if (ids.length === 0) response.writeHead(202).end();
    else {
      const reply = new Reply(response, ids, Array.isArray(body));
      for (const id of ids) this.replies.set(id, reply);
    }
    for (const message of messages) {
      this.onmessage?.(message, { authInfo });
      const cancelled = cancelledBy(message);
      if (cancelled !== undefined) this.settle(cancelled);
    }
  }

  /** A client that opens a second stream has lost the first, whether or not that has been noticed here. */
  listen(response: ServerResponse): void {
    this.endStream();
    this.stream = response;
    response.once('close', () => {
      if (this.stream === response) this.stream = undefined;
    });
    startStream(response);
    for (const message of this.owed.values()) writeEvent(response, message);
    this.owed.clear();
  }

  endStream(response = this.stream): void {
    if (response === this.stream) this.stream = undefined;
    response?.end();
  }

  async close(): Promise<void> {
    this.endStream();
    this.onclose?.();
  }

  private settle(id: RequestId, answer?: JSONRPCMessage): void {
    this.replies.get(id)?.settle(id, answer);
    this.replies.delete(id);
  }
}
