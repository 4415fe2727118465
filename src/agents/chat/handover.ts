// The MCP server that a chat agent is handed: one channel, a subtree, or the developer tools.
import type { Owner } from '../../auth/api.ts';
import { packagePath } from '../../package.ts';
import type { AgentServices } from '../index.ts';
import type { Handover } from './acp.ts';
import type { ChatTools } from './items.ts';

/** The token is revoked with the conversation. This ends it too if the engine was killed before it could do that. */
const TOKEN_SECONDS = 7 * 24 * 3600;
const name = 'picomesh';

const engineCommand = (...args: string[]) => ({
  name,
  command: process.execPath,
  args: [packagePath('dist/bin/engine.js'), 'mcp', '--stdio', ...args],
});

export async function handOver(
  { config, auth }: AgentServices,
  owner: Owner,
  { kind, eci = '' }: ChatTools,
  agentTitle: string,
): Promise<Handover> {
  if (kind === 'developer') {
    return { server: () => ({ ...engineCommand('--home', config.home), env: [] }), close: async () => {} };
  }
  const surface = kind === 'subtree' ? 'mesh' : 'mcp';
  const label = `Chat with ${agentTitle}`;
  const token = await auth.createToken(owner, { eci, surface, label, expiresIn: TOKEN_SECONDS });
  // The agent runs on this machine, whatever proxy stands in front of the engine.
  const url = config.localUrl + token.url.slice(config.baseUrl.length);
  return {
    server: (takesHttp) =>
      takesHttp
        ? { type: 'http', name, url, headers: [{ name: 'Authorization', value: `Bearer ${token.access_token}` }] }
        : { ...engineCommand('--url', url), env: [{ name: 'PICO_ENGINE_TOKEN', value: token.access_token }] },
    // The owner may have revoked it already, or deleted its channel.
    close: () => auth.revokeGrant(owner, token.grantId).catch(() => {}),
  };
}
