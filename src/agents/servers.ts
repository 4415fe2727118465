// The outside MCP servers of the config. Each is connected at its first use, and again after it has gone.
import type { CallToolResult, Client, Tool, Transport } from '@modelcontextprotocol/client';
import type { McpServerConfig } from '../config/config.generated.ts';
import { expandPath } from '../config/config.ts';
import type { Engine } from '../engine/api.ts';
import { messageOf, PicoError } from '../errors.ts';
import type { JsonMap } from '../json.ts';
import { VERSION } from '../package.ts';
import { maskedJson, masker } from './mask.ts';
import { Permitted } from './permission.ts';

const DEFAULT_TIMEOUT_MS = 60_000;
const STDERR_KEPT = 500;

interface Connection {
  client: Client;
  /** Dropped when the server says that its tools have changed. */
  tools?: Promise<Tool[]>;
}

const variablesOf = ({ apiKeyEnv, passEnv = [] }: McpServerConfig) => (apiKeyEnv ? [apiKeyEnv, ...passEnv] : passEnv);
const maskOf = (config: McpServerConfig) => masker(variablesOf(config).map((variable) => process.env[variable]));

async function transportOf(config: McpServerConfig, onStderr: (text: string) => void): Promise<Transport> {
  const missing = variablesOf(config).find((variable) => !process.env[variable]);
  if (missing) throw new Error(`the variable ${missing} is not set`);
  const { url, headers, apiKeyEnv, command, args, env, passEnv = [], cwd } = config;
  if (url !== undefined) {
    const { StreamableHTTPClientTransport } = await import('@modelcontextprotocol/client');
    const key = apiKeyEnv && { authorization: `Bearer ${process.env[apiKeyEnv]}` };
    const requestInit = { headers: { ...headers, ...key }, redirect: 'error' as const };
    return new StreamableHTTPClientTransport(new URL(url), { requestInit });
  }
  const { StdioClientTransport } = await import('@modelcontextprotocol/client/stdio');
  // Of the engine's own variables it gets only these and a few such as PATH, so it never sees a model's key.
  const passed = Object.fromEntries(passEnv.map((variable) => [variable, process.env[variable]!]));
  const transport = new StdioClientTransport({
    command: command!,
    args,
    env: { ...passed, ...env },
    cwd: cwd && expandPath(cwd),
    stderr: 'pipe',
  });
  transport.stderr?.on('data', (chunk: Buffer) => onStderr(chunk.toString()));
  return transport;
}

export class OutsideServers {
  private readonly permitted: Permitted<McpServerConfig>;
  private readonly connections = new Map<string, Promise<Connection>>();
  private readonly closing = new AbortController();

  constructor(configs: Record<string, McpServerConfig>, directory: Engine) {
    this.permitted = new Permitted('mcpServers', configs, directory);
  }

  /** Throws unless the config lets this mesh call the tool. It connects to nothing. */
  require(meshId: string, server: string, tool: string): McpServerConfig {
    const config = this.permitted.get(meshId, server);
    if (config.tools?.includes(tool) ?? true) return config;
    const message = `The tool "${tool}" of the MCP server "${server}" is not among mcpServers.${server}.tools in the config.`;
    throw new PicoError('forbidden', 'mcp_server_not_allowed', message);
  }

  /** The tool as its server describes it. After `mcp_server_unreachable` nothing has run, so another try is safe. */
  async describe(meshId: string, server: string, tool: string): Promise<Tool> {
    const config = this.require(meshId, server, tool);
    const connection = await this.connect(server, config);
    const timeout = config.timeoutMs ?? DEFAULT_TIMEOUT_MS;
    connection.tools ??= connection.client.listTools(undefined, { timeout }).then(({ tools }) => tools);
    const tools = await connection.tools.catch(async (error: unknown) => {
      await connection.client.close();
      throw unreachable(server, config, messageOf(error));
    });
    const found = tools.find(({ name }) => name === tool);
    if (found) return maskedJson(found, maskOf(config));
    connection.tools = undefined;
    const names = tools.map(({ name }) => name).filter((name) => config.tools?.includes(name) ?? true);
    const message = `The MCP server "${server}" has no tool "${tool}". It has: ${names.slice(0, 50).join(', ')}.`;
    throw new PicoError('notFound', 'unknown_tool', message);
  }

  /** After `mcp_call_lost` the tool may or may not have run. */
  async call(meshId: string, server: string, name: string, args: JsonMap, signal: AbortSignal) {
    const config = this.require(meshId, server, name);
    const mask = maskOf(config);
    const { client } = await this.connect(server, config);
    const { ProtocolError, SdkError, SdkErrorCode, SdkHttpError } = await import('@modelcontextprotocol/client');
    const options = { signal, timeout: config.timeoutMs ?? DEFAULT_TIMEOUT_MS };
    try {
      return maskedJson<CallToolResult>(await client.callTool({ name, arguments: args }, options), mask);
    } catch (error) {
      signal.throwIfAborted();
      const words = mask(messageOf(error));
      if (error instanceof ProtocolError) {
        throw new PicoError('failed', 'mcp_call_failed', `The MCP server "${server}" refused ${name}: ${words}`);
      }
      // One slow call is no reason to cut off the others.
      if (!(error instanceof SdkError && error.code === SdkErrorCode.RequestTimeout)) await client.close();
      // A server that has restarted refuses its old session, and one that is down refuses the connection.
      const cause = (error as { cause?: NodeJS.ErrnoException }).cause?.code;
      if (cause === 'ECONNREFUSED' || (error instanceof SdkHttpError && error.status < 500)) {
        throw unreachable(server, config, words);
      }
      const message = `The MCP server "${server}" did not answer ${name} (${words}). The tool may or may not have run.`;
      throw new PicoError('failed', 'mcp_call_lost', message);
    }
  }

  private connect(server: string, config: McpServerConfig): Promise<Connection> {
    const open = this.connections.get(server);
    if (open) return open;
    const forget = (): void => {
      if (this.connections.get(server) === opening) this.connections.delete(server);
    };
    const opening = this.open(server, config, forget);
    this.connections.set(server, opening);
    opening.catch(forget);
    return opening;
  }

  private async open(server: string, config: McpServerConfig, onClose: () => void): Promise<Connection> {
    const { Client } = await import('@modelcontextprotocol/client');
    const { signal } = this.closing;
    // Asking a command which era it speaks would start it twice.
    const options = config.url === undefined ? {} : { versionNegotiation: { mode: 'auto' as const } };
    const connection: Connection = { client: new Client({ name: 'picomesh', version: VERSION }, options) };
    const { client } = connection;
    client.onclose = onClose;
    client.setNotificationHandler('notifications/tools/list_changed', () => void (connection.tools = undefined));
    let stderr = '';
    try {
      signal.throwIfAborted();
      const transport = await transportOf(config, (text) => (stderr = (stderr + text).slice(-STDERR_KEPT)));
      await client.connect(transport, { signal, timeout: config.timeoutMs ?? DEFAULT_TIMEOUT_MS });
      return connection;
    } catch (error) {
      await client.close();
      throw unreachable(server, config, `${messageOf(error)} ${stderr}`.trim());
    }
  }

  /** Ends the commands that were started. */
  async close(): Promise<void> {
    this.closing.abort();
    await Promise.allSettled([...this.connections.values()].map(async (each) => (await each).client.close()));
  }
}

function unreachable(server: string, config: McpServerConfig, why: string): PicoError {
  const message = `The MCP server "${server}" cannot be reached (${maskOf(config)(why)}). Check mcpServers.${server} in the config.`;
  return new PicoError('unavailable', 'mcp_server_unreachable', message);
}
