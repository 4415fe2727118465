// Other people's MCP clients, each as a host would drive it when it is given only a URL.
import { writeFileSync } from 'node:fs';
import { createRequire } from 'node:module';
import { delimiter, join } from 'node:path';
import * as current from '@modelcontextprotocol/client';
import { Client } from '@modelcontextprotocol/sdk/client/index.js';
import { StdioClientTransport } from '@modelcontextprotocol/sdk/client/stdio.js';
import { StreamableHTTPClientTransport } from '@modelcontextprotocol/sdk/client/streamableHttp.js';
import { expect, vi } from 'vitest';
import { cleanUpLater, tempFolder } from '../support/cleanup.ts';
import { CALLBACK } from './support.ts';

const INFO = { name: 'test', version: '1' };

/** The person: given the link that the client opens, it gives the URL that the browser ends at. */
export type Approve = (authorizationUrl: URL) => Promise<URL>;

export interface Host {
  /** The tool's text, parsed. */
  call(tool: string): Promise<any>;
  /** Each link that the client has opened for the person. */
  prompts: URL[];
  /** Hands the person's answer to the client. */
  finish(reply: URL): Promise<unknown>;
}

export type Connect = (url: string, approve: Approve, options?: { certificate?: string }) => Promise<Host>;

/** What an MCP host remembers about a server. It starts out knowing nothing. */
export function newProvider(redirectUrl = CALLBACK) {
  const kept: Record<string, any> = {};
  const prompts: URL[] = [];
  return {
    kept,
    prompts,
    redirectUrl,
    clientMetadata: { client_name: 'Desk agent', redirect_uris: [redirectUrl], token_endpoint_auth_method: 'none' },
    clientInformation: () => kept.client,
    saveClientInformation: (client: unknown) => void (kept.client = client),
    tokens: () => kept.tokens,
    saveTokens: (tokens: unknown) => void (kept.tokens = tokens),
    codeVerifier: () => kept.verifier,
    saveCodeVerifier: (verifier: string) => void (kept.verifier = verifier),
    discoveryState: () => kept.discovery,
    saveDiscoveryState: (state: unknown) => void (kept.discovery = state),
    redirectToAuthorization: (url: URL) => void prompts.push(url),
    invalidateCredentials: () => void (kept.tokens = undefined),
  };
}

type Provider = ReturnType<typeof newProvider>;

function currentClient(mode: 'auto' | 'legacy') {
  return (url: URL, authProvider: Provider) => {
    const client = new current.Client(INFO, { versionNegotiation: { mode } });
    const transport = new current.StreamableHTTPClientTransport(url, { authProvider });
    return {
      client,
      connect: () => client.connect(transport),
      finish: (reply: URLSearchParams) => transport.finishAuth(reply),
    };
  };
}

export const OFFICIAL_CLIENTS = {
  '2025': (url: URL, authProvider: Provider) => {
    const [client, transport] = [new Client(INFO), new StreamableHTTPClientTransport(url, { authProvider })];
    return {
      client,
      connect: () => client.connect(transport),
      finish: (reply: URLSearchParams) => transport.finishAuth(reply.get('code')!),
    };
  },
  '2026': currentClient('auto'),
  '2026, speaking 2025': currentClient('legacy'),
};

const callerOf = (client: Client | current.Client) => async (name: string) => {
  const result: any = await client.callTool({ name, arguments: {} });
  return JSON.parse(result.content[0].text);
};

export function official(era: keyof typeof OFFICIAL_CLIENTS): Connect {
  return async (url, approve) => {
    const provider = newProvider();
    const stranger = OFFICIAL_CLIENTS[era](new URL(url), provider);
    await expect(stranger.connect()).rejects.toThrow(/unauthorized/i);
    await stranger.finish((await approve(provider.prompts[0]!)).searchParams);
    const { client, connect, finish } = OFFICIAL_CLIENTS[era](new URL(url), provider);
    await connect();
    cleanUpLater(() => client.close());
    return { call: callerOf(client), prompts: provider.prompts, finish: (reply) => finish(reply.searchParams) };
  };
}

export const langChain: Connect = async (url, approve) => {
  // A developer's own settings must not send this test's traces anywhere.
  for (const prefix of ['LANGSMITH', 'LANGCHAIN']) {
    for (const name of ['TRACING', 'TRACING_V2']) vi.stubEnv(`${prefix}_${name}`, undefined);
  }
  const { MCPAdapter } = await import('@langchain/mcp-adapters');
  const authProvider = newProvider();
  const open = () => {
    const adapter = new MCPAdapter({ servers: { lamp: { url, authProvider } } });
    cleanUpLater(() => adapter.close());
    return adapter.listTools();
  };
  const finish = ({ searchParams }: URL) =>
    current.auth(authProvider, {
      serverUrl: url,
      authorizationCode: searchParams.get('code')!,
      iss: searchParams.get('iss')!,
    });
  await expect(open()).rejects.toThrow(/unauthorized|authentication/i);
  await finish(await approve(authProvider.prompts.at(-1)!));
  const tools = await open();
  async function call(name: string) {
    const result = await tools.find((tool) => tool.name.endsWith(name))!.invoke({});
    return JSON.parse(typeof result === 'string' ? result : result.text);
  }
  return { call, prompts: authProvider.prompts, finish };
};

/** It keeps its tokens in a temporary folder, listens on loopback, and gets a browser that does nothing. */
export const mcpRemote: Connect = async (url, approve, { certificate } = {}) => {
  const folder = tempFolder();
  writeFileSync(join(folder, 'open'), '#!/bin/sh\n', { mode: 0o755 });
  const env = {
    MCP_REMOTE_CONFIG_DIR: folder,
    BROWSER: join(folder, 'open'),
    PATH: folder + delimiter + process.env.PATH,
    ...(certificate && { NODE_EXTRA_CA_CERTS: certificate }),
  };
  const args = [createRequire(import.meta.url).resolve('mcp-remote/dist/proxy.js'), url, '--host', '127.0.0.1'];
  const transport = new StdioClientTransport({ command: process.execPath, args, env, stderr: 'pipe' });
  const prompts: URL[] = [];
  transport.stderr!.on('data', (chunk) => {
    for (const [link] of String(chunk).matchAll(/\S+\/oauth\/authorize\?\S+/g)) prompts.push(new URL(link));
  });
  const client = new Client(INFO);
  cleanUpLater(() => client.close());
  const finish = async (reply: URL) => (await fetch(reply, { redirect: 'manual' })).text();
  const asked = vi.waitUntil(() => prompts[0], { timeout: 50_000 });
  await Promise.all([client.connect(transport), asked.then(approve).then(finish)]);
  return { call: callerOf(client), prompts, finish };
};
