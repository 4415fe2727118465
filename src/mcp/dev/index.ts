// The developer's MCP server: the owner's operations over standard input and output, in both protocol eras.
import { Console } from 'node:console';
import { ProtocolError, ProtocolErrorCode, Server } from '@modelcontextprotocol/server';
import { serveStdio } from '@modelcontextprotocol/server/stdio';
import { messageOf } from '../../errors.ts';
import type { JsonMap } from '../../json.ts';
import { VERSION } from '../../package.ts';
import { requireFirstPage } from '../pages.ts';
import { SHARED_ARGUMENTS } from './brief.ts';
import { callTool, type DeveloperSession } from './calls.ts';
import { findTool, listedTools } from './catalogue.ts';
import { createDelegateServer } from './delegate.ts';
import { addGuides } from './guides.ts';

const INSTRUCTIONS = `These tools develop picos: persistent actors that run rulesets written in KRL.
The engine starts by itself.
KRL is unlike other languages, so call read_docs with the page "agent-guide" before writing any,
unless your AGENTS.md holds that guide.
The loop: validate_krl, create_pico, install_ruleset, raise_event, query; tail_events when something surprises you.
${SHARED_ARGUMENTS}
Devices and other agents get a narrow channel from create_channel.
More tools (state, timers, policy, grants and others) are found with tool_search and run with tool_call.`;

function createServer(session: DeveloperSession): Server {
  const server = new Server(
    { name: 'pico-engine-dev', title: 'picomesh developer tools', version: VERSION },
    { capabilities: { tools: {}, resources: {}, prompts: {} }, instructions: INSTRUCTIONS },
  );
  server.setRequestHandler('tools/list', ({ params }) => {
    requireFirstPage(params);
    return { tools: listedTools() };
  });
  server.setRequestHandler('tools/call', ({ params }) => {
    try {
      findTool(params.name);
    } catch (error) {
      throw new ProtocolError(ProtocolErrorCode.InvalidParams, messageOf(error), { code: 'unknown_operation' });
    }
    return callTool(session, params.name, (params.arguments ?? {}) as JsonMap);
  });
  addGuides(server, session.client);
  return server;
}

export function serveDeveloperMcp(session: DeveloperSession, delegates = false): void {
  // Standard output is the protocol's alone, whatever a library may decide to print.
  globalThis.console = new Console(process.stderr);
  serveStdio(() => (delegates ? createDelegateServer : createServer)(session));
}
