import type { Scope, Surface } from '../../src/auth/api.ts';
import type { ChannelRequest } from '../../src/engine/api.ts';
import type { JsonMap } from '../../src/json.ts';
import type { TestEngine } from './engine.ts';

/** A pico as an outside caller meets it: over HTTP, through one channel. It stays valid across a restart. */
export class TestPico {
  constructor(
    private readonly host: TestEngine,
    readonly id: string,
    /** The channel that `event`, `post` and `query` use. It permits everything unless it came from `channel`. */
    readonly eci: string,
  ) {}

  static async open(host: TestEngine, picoId: string, request: ChannelRequest = {}): Promise<TestPico> {
    const { channel } = await host.engine.createChannel(picoId, { tags: ['test'], ...request });
    return new TestPico(host, picoId, channel.id);
  }

  get uiEci(): string {
    return this.host.engine.pico(this.id)!.uiEci;
  }

  get mcpUrl(): string {
    return this.host.auth.mcpUrl(this.eci);
  }

  /** Installs inline KRL as the owner. */
  install(source: string, config?: JsonMap) {
    return this.host.engine.install(this.id, { source, config });
  }

  /** Sends `domain:name` and gives the event response. A refusal or a fault throws a `Refusal`. */
  event(type: string, attrs: object = {}): Promise<any> {
    return this.host.post(`/c/${this.eci}/event-wait/${type.replace(':', '/')}`, attrs);
  }

  /** Queues `domain:name` and gives the event's id. */
  post(type: string, attrs: object = {}): Promise<string> {
    return this.host.post(`/c/${this.eci}/event/${type.replace(':', '/')}`, attrs);
  }

  query(rid: string, name: string, args: object = {}): Promise<any> {
    return this.host.post(`/c/${this.eci}/query/${rid}/${name}`, args);
  }

  /** The same pico through a new channel. */
  channel(request: ChannelRequest = {}): Promise<TestPico> {
    return TestPico.open(this.host, this.id, request);
  }

  /** A new child with these rulesets installed in order. */
  async child(name = 'child', ...sources: string[]): Promise<TestPico> {
    const { pico } = await this.host.engine.createPico(this.id, { name });
    const child = await TestPico.open(this.host, pico.id);
    for (const source of sources) await child.install(source);
    return child;
  }

  /** A bearer token for this channel: for its MCP URL, or with `surface: 'sky'` for `/c` and `/sky`. */
  async token(request: { scopes?: Scope[]; surface?: Surface; expiresIn?: number } = {}): Promise<string> {
    return (await this.host.auth.createToken({ kind: 'internal' }, { eci: this.eci, ...request })).access_token;
  }
}
