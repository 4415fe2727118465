// A 2025-era session, while it is in memory. Only a session can be told of changes, so these clients are not served
// statelessly. Leaving memory does not end it: its next request takes it up again.
import type { ServerResponse } from 'node:http';
import type { Server } from '@modelcontextprotocol/server';
import type { Engine } from '../../engine/api.ts';
import type { PicoError } from '../../errors.ts';
import { authInfoFor, type Client, type ClientRequest, requestOf } from './client.ts';
import type { Connection, Connections } from './connections.ts';
import { type SessionTerms, unknownSession } from './session-id.ts';
import { type SavedSubscriptions, Subscriptions } from './subscriptions.ts';
import { SessionTransport } from './transport.ts';

export class Session implements Connection {
  private readonly transport: SessionTransport;
  private readonly subscriptions = new Subscriptions((uri) => this.announceUpdate(uri));
  private ready: Promise<void>;
  /** Each response in progress, and how to fail its request. */
  private readonly open = new Map<ServerResponse, { grantId: string; fail: (error: PicoError) => void }>();
  private lastUsed: number;
  private cancelIdleCheck: () => void;
  private isReleased = false;
  private isClosed = false;

  constructor(
    readonly id: string,
    /** As of its latest request. */
    public client: Client,
    private readonly server: Server,
    private readonly engine: Engine,
    private readonly connections: Connections,
    private readonly saved: SavedSubscriptions,
  ) {
    this.transport = new SessionTransport(id);
    this.lastUsed = engine.clock.now();
    this.cancelIdleCheck = engine.clock.after(engine.settings.limits.mcpIdleMs, () => this.checkIdle());
    server.setRequestHandler('resources/subscribe', async ({ params }, context) => {
      await this.subscriptions.add(requestOf(context), params.uri);
      await saved.save(requestOf(context), id, this.subscriptions.uris);
      return {};
    });
    server.setRequestHandler('resources/unsubscribe', async ({ params }, context) => {
      this.subscriptions.remove(params.uri);
      await saved.save(requestOf(context), id, this.subscriptions.uris);
      return {};
    });
    this.ready = server.connect(this.transport);
  }

  /**
   * Goes through `initialize` again on the client's behalf. What changed in its absence is not known, so it is told
   * to look.
   */
  resume({ protocolVersion, elicits }: SessionTerms): void {
    const capabilities = elicits ? { elicitation: { form: {} } } : {};
    const params = { protocolVersion, capabilities, clientInfo: { name: 'resumed', version: '0' } };
    this.ready = this.ready.then(() => {
      this.transport.onmessage?.({ jsonrpc: '2.0', id: this.id, method: 'initialize', params });
      this.announceToolsChanged();
      for (const uri of this.saved.read(this.client, this.id)) {
        const announce = () => this.announceUpdate(uri);
        this.subscriptions.add(this.client, uri).then(announce, announce);
      }
    });
  }

  /** Resolves when the response has ended. */
  async handle(request: ClientRequest, response: ServerResponse, body: unknown): Promise<void> {
    if (this.isClosed) throw unknownSession();
    if (response.destroyed) return;
    this.client = request;
    response.setHeader('mcp-session-id', this.id);
    try {
      await new Promise((resolve, fail) => {
        this.open.set(response, { grantId: request.access.grantId, fail });
        response.once('close', resolve);
        const start = () => {
          if (!this.open.has(response)) return;
          if (response.req.method === 'POST') this.transport.post(response, body, authInfoFor(request));
          else this.transport.listen(response);
        };
        this.ready.then(start).catch(fail);
      });
    } finally {
      this.open.delete(response);
      this.lastUsed = this.engine.clock.now();
      if (this.isReleased && this.open.size === 0) await this.server.close();
    }
  }

  /** The session stays; its client opens the stream again with a fresh token. */
  endStream(response: ServerResponse): void {
    this.transport.endStream(response);
  }

  lastActive(): number {
    return this.open.size > 0 ? Infinity : this.lastUsed;
  }

  announceToolsChanged(): void {
    // A send fails only when the session is closing, and then nobody is left to tell.
    this.server.sendToolListChanged().catch(() => undefined);
  }

  announceResourcesChanged(): void {
    this.server.sendResourceListChanged().catch(() => undefined);
  }

  uses(grantId: string): boolean {
    return this.client.access.grantId === grantId || [...this.open.values()].some((each) => each.grantId === grantId);
  }

  async release(): Promise<void> {
    this.isReleased = true;
    this.subscriptions.close();
    this.cancelIdleCheck();
    this.transport.endStream();
    if (this.open.size === 0) await this.server.close();
  }

  async close(): Promise<void> {
    this.isClosed = true;
    this.subscriptions.close();
    this.cancelIdleCheck();
    for (const [response, { fail }] of this.open) {
      if (response.headersSent) response.end();
      else fail(unknownSession());
    }
    await this.server.close();
  }

  private announceUpdate(uri: string): void {
    this.server.sendResourceUpdated({ uri }).catch(() => undefined);
  }

  private checkIdle(): void {
    const { clock, settings } = this.engine;
    const leftMs = Math.min(this.lastActive() - clock.now(), 0) + settings.limits.mcpIdleMs;
    if (leftMs > 0) this.cancelIdleCheck = clock.after(leftMs, () => this.checkIdle());
    else void this.connections.release(this);
  }
}
