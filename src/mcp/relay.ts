// One MCP URL of the engine over standard input and output, for clients that can only start a command.
import { StreamableHTTPClientTransport } from '@modelcontextprotocol/client';
import { ProtocolErrorCode } from '@modelcontextprotocol/server';
import { StdioServerTransport } from '@modelcontextprotocol/server/stdio';
import { messageOf } from '../errors.ts';

export async function relayMcp(url: URL, token: string): Promise<void> {
  const local = new StdioServerTransport();
  const remote = new StreamableHTTPClientTransport(url, {
    requestInit: { headers: { authorization: `Bearer ${token}` }, redirect: 'error' },
  });
  remote.onmessage = (message) => {
    const version = 'result' in message ? message.result.protocolVersion : undefined;
    if (typeof version === 'string') remote.setProtocolVersion(version);
    void local.send(message);
  };
  local.onmessage = (message) => {
    remote.send(message).catch((error: unknown) => {
      if (!('method' in message && 'id' in message)) return;
      const failure = { code: ProtocolErrorCode.InternalError, message: messageOf(error) };
      void local.send({ jsonrpc: '2.0', id: message.id, error: failure });
    });
  };
  process.stdin.once('end', () => void remote.close());
  await remote.start();
  await local.start();
}
