// An MCP client made of bare HTTP requests, for what the official clients hide.
import { expect } from 'vitest';
import type { TestEngine, TestPico } from '../support/engine.ts';
import type { Era } from './clients.ts';

export const OWNER = { kind: 'internal' } as const;

export const message = (method: string, params: object = {}) => ({ jsonrpc: '2.0', id: 1, method, params });

export class Wire {
  session: string | undefined;
  /** Sent with every request. */
  headers: Record<string, string> = {};
  capabilities = {};

  constructor(
    private readonly host: TestEngine,
    public eci: string,
    public token: string | undefined,
    private readonly era: Era = '2026',
  ) {}

  raw(method: string, body?: unknown, extra: Record<string, string> = {}): Promise<Response> {
    return this.text(body === undefined ? undefined : JSON.stringify(body), method, extra);
  }

  text(body: string | undefined, method = 'POST', extra: Record<string, string> = {}): Promise<Response> {
    const headers = {
      accept: 'application/json, text/event-stream',
      'content-type': 'application/json',
      ...(this.token && { authorization: `Bearer ${this.token}` }),
      ...(this.session && { 'mcp-session-id': this.session }),
      ...this.headers,
      ...extra,
    };
    return this.host.fetch(`/mcp/${this.eci}`, {
      method,
      headers,
      body,
    });
  }

  send(method: string, params: { name?: string; [key: string]: unknown } = {}): Promise<Response> {
    if (this.era === '2025') return this.raw('POST', message(method, params));
    const _meta = {
      'io.modelcontextprotocol/protocolVersion': '2026-07-28',
      'io.modelcontextprotocol/clientCapabilities': this.capabilities,
    };
    const headers = {
      'mcp-protocol-version': '2026-07-28',
      'mcp-method': method,
      ...(params.name && { 'mcp-name': params.name }),
    };
    return this.raw('POST', message(method, { ...params, _meta }), headers);
  }

  async open(): Promise<this> {
    if (this.era === '2026') return this;
    const answer = await this.send('initialize', {
      protocolVersion: '2025-11-25',
      capabilities: this.capabilities,
      clientInfo: { name: 'test', version: '1' },
    });
    this.session = answer.headers.get('mcp-session-id')!;
    return this;
  }

  async status(method = 'tools/list', params = {}): Promise<number> {
    const answer = await this.send(method, params);
    await answer.text();
    return answer.status;
  }

  /** An open stream. Its `text()` resolves only when the server ends it. */
  async listen(): Promise<Response> {
    const stream = await (this.era === '2025'
      ? this.raw('GET')
      : this.send('subscriptions/listen', { notifications: { toolsListChanged: true } }));
    expect(stream.headers.get('content-type')).toContain('text/event-stream');
    return stream;
  }
}

export async function connect(host: TestEngine, pico: TestPico, era: Era, request = {}) {
  const { access_token, grantId } = await host.auth.createToken(OWNER, { eci: pico.eci, ...request });
  return Object.assign(await new Wire(host, pico.eci, access_token, era).open(), { grantId });
}

export async function refusal(answer: Promise<Response>) {
  const response = await answer;
  return {
    status: response.status,
    challenge: response.headers.get('www-authenticate'),
    ...((await response.json()) as object),
  };
}

/** Reads a stream until these words have come, and gives all that it read. */
export async function readUntil(stream: Response, words: string): Promise<string> {
  let text = '';
  for await (const part of stream.body!.pipeThrough(new TextDecoderStream())) {
    if ((text += part).includes(words)) return text;
  }
  throw new Error(`The stream ended without ${words}: ${text}`);
}
