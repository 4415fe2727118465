// A 2025-era session. Only a session can be told that its tools changed, so these clients are not served statelessly.
import { randomUUID } from 'node:crypto';
import type { IncomingMessage, ServerResponse } from 'node:http';
import { NodeStreamableHTTPServerTransport } from '@modelcontextprotocol/node';
import type { Server } from '@modelcontextprotocol/server';
import type { Engine } from '../../engine/api.ts';
import { PicoError } from '../../errors.ts';
import type { Connection, Connections } from './connections.ts';

export function unknownSession(): PicoError {
  const message =
    'This MCP session has ended, or belongs to another token. Send initialize without Mcp-Session-Id to start a new one.';
  return new PicoError('notFound', 'unknown_session', message);
}

export class Session implements Connection {
  readonly id = randomUUID();
  private readonly transport = new NodeStreamableHTTPServerTransport({
    sessionIdGenerator: () => this.id,
    enableJsonResponse: true,
  });
  private readonly connected: Promise<void>;
  /** Each response in progress, and how to fail its request. */
  private readonly open = new Map<ServerResponse, (error: PicoError) => void>();
  private lastUsed: number;
  private cancelIdleCheck: () => void;
  /** The tools changed while no stream was open to say so on. */
  private owesNotice = false;
  private streams = 0;

  constructor(
    readonly eci: string,
    readonly grantId: string,
    private readonly server: Server,
    private readonly engine: Engine,
    private readonly connections: Connections,
  ) {
    this.lastUsed = engine.clock.now();
    this.cancelIdleCheck = engine.clock.after(engine.settings.limits.mcpIdleMs, () => this.checkIdle());
    this.connected = server.connect(this.transport);
  }

  async handle(req: IncomingMessage, res: ServerResponse, body: unknown): Promise<void> {
    const isStream = req.method === 'GET';
    const abandoned = new Promise<never>((_, reject) => this.open.set(res, reject));
    if (isStream) this.streams++;
    res.once('close', () => {
      this.open.delete(res);
      if (isStream) this.streams--;
      this.lastUsed = this.engine.clock.now();
    });
    // The transport takes up a stream before it first waits on the network.
    if (isStream && this.owesNotice) setImmediate(() => this.announceToolsChanged());
    await Promise.race([abandoned, this.connected.then(() => this.transport.handleRequest(req, res, body))]);
    const hasEnded = req.method === 'DELETE' && res.statusCode === 200;
    if (hasEnded || this.transport.sessionId === undefined) await this.connections.end(this);
  }

  /** The session stays; its client opens the stream again with a fresh token. */
  endStream(): void {
    this.transport.closeStandaloneSSEStream();
  }

  lastActive(): number {
    return this.open.size > 0 ? Infinity : this.lastUsed;
  }

  announceToolsChanged(): void {
    this.owesNotice = this.streams === 0;
    // A send fails only when the session is closing, and then nobody is left to tell.
    if (!this.owesNotice) this.server.sendToolListChanged().catch(() => undefined);
  }

  async close(): Promise<void> {
    this.cancelIdleCheck();
    await this.server.close();
    // The transport ends its streams, but would leave a call that is still running without an answer.
    for (const [res, fail] of this.open) if (!res.headersSent && res.req.method === 'POST') fail(unknownSession());
  }

  private checkIdle(): void {
    const { clock, settings } = this.engine;
    const leftMs = Math.min(this.lastActive() - clock.now(), 0) + settings.limits.mcpIdleMs;
    if (leftMs > 0) this.cancelIdleCheck = clock.after(leftMs, () => this.checkIdle());
    else void this.connections.end(this);
  }
}
