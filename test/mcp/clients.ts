// The official clients of both protocol eras behind one small face.
import { Client as ModernClient, StreamableHTTPClientTransport as ModernTransport } from '@modelcontextprotocol/client';
import { Client as LegacyClient } from '@modelcontextprotocol/sdk/client/index.js';
import { StreamableHTTPClientTransport as LegacyTransport } from '@modelcontextprotocol/sdk/client/streamableHttp.js';
import {
  ElicitRequestSchema,
  ResourceUpdatedNotificationSchema,
  ToolListChangedNotificationSchema,
} from '@modelcontextprotocol/sdk/types.js';
import { expect } from 'vitest';
import { cleanUpLater } from '../support/cleanup.ts';
import type { TestPico } from '../support/engine.ts';

export const ERAS = ['2025', '2026'] as const;
export type Era = (typeof ERAS)[number];

const IDENTITY = { name: 'test', version: '1' };

type Answer = () => any;

export class Agent {
  /** How many list-changed notices have come. */
  notices = 0;
  /** The URI of each resource-updated notice. */
  updates: string[] = [];
  /** The questions that its user was asked. */
  questions: string[] = [];
  client!: ModernClient | LegacyClient;

  static async connect(era: Era, pico: TestPico, token?: string, answer?: Answer): Promise<Agent> {
    return Agent.at(era, { url: pico.mcpUrl, access_token: token ?? (await pico.token()) }, answer);
  }

  /** With `answer`, the client can put questions to its user. */
  static async at(era: Era, grant: { url: string; access_token: string }, answer?: Answer): Promise<Agent> {
    const agent = new Agent();
    const url = new URL(grant.url);
    const requestInit = { headers: { authorization: `Bearer ${grant.access_token}` } };
    const capabilities = answer ? { elicitation: {} } : {};
    const updated = ({ params }: any) => void agent.updates.push(params.uri);
    const asked = async ({ params }: any) => (agent.questions.push(params.message), answer!());
    const noticed = () => {
      agent.notices++;
    };
    if (era === '2025') {
      const client = (agent.client = new LegacyClient(IDENTITY, { capabilities }));
      client.setNotificationHandler(ResourceUpdatedNotificationSchema, updated);
      if (answer) client.setRequestHandler(ElicitRequestSchema, asked);
      client.setNotificationHandler(ToolListChangedNotificationSchema, noticed);
      await client.connect(new LegacyTransport(url, { requestInit }));
    } else {
      const client = (agent.client = new ModernClient(IDENTITY, {
        capabilities,
        versionNegotiation: { mode: 'auto' },
      }));
      client.setNotificationHandler('notifications/resources/updated', updated);
      if (answer) client.setRequestHandler('elicitation/create', asked);
      client.setNotificationHandler('notifications/tools/list_changed', noticed);
      await client.connect(new ModernTransport(url, { requestInit }));
      expect(client.getNegotiatedProtocolVersion()).toBe('2026-07-28');
      await client.listen({ toolsListChanged: true });
    }
    cleanUpLater(() => agent.client.close());
    return agent;
  }

  async tools(): Promise<any[]> {
    return (await this.client.listTools()).tools;
  }

  async toolNames(): Promise<string[]> {
    return (await this.tools()).map((tool) => tool.name);
  }

  /** The tool's result, with its text parsed as `json`. */
  async call(name: string, args: Record<string, unknown> = {}): Promise<any> {
    const result: any = await this.client.callTool({ name, arguments: args });
    return { ...result, json: JSON.parse(result.content[0].text) };
  }

  async resources(): Promise<any[]> {
    return (await this.client.listResources()).resources;
  }

  /** Gives a function that ends the subscription. */
  async subscribe(uri: string): Promise<() => Promise<unknown>> {
    const { client } = this;
    if (client instanceof ModernClient) {
      const stream = await client.listen({ resourceSubscriptions: [uri] });
      return () => stream.close();
    }
    await client.subscribeResource({ uri });
    return () => client.unsubscribeResource({ uri });
  }

  async read(uri: string): Promise<any> {
    return JSON.parse(((await this.client.readResource({ uri })).contents[0] as { text: string }).text);
  }
}
