// An agent on the official ACP SDK. Each message names what it is to do.
import { spawn } from 'node:child_process';
import { Readable, Writable } from 'node:stream';
import * as acp from '@agentclientprotocol/sdk';
import { Client, StreamableHTTPClientTransport } from '@modelcontextprotocol/client';
import { StdioClientTransport } from '@modelcontextprotocol/client/stdio';

const mode = process.argv[2];
const sessionId = 'one';
let session;
let onCancel;

const TOUR = `**Fridge** has the rule \`warn\`. مرحبا 世界 🧊
<img src=x onerror="document.title='run'"> [bad](javascript:alert(1)) ![picture](/api/health) [manual](https://picos.example/)`;

async function mcpClient() {
  const { url, headers, command, args, env } = session.mcpServers[0];
  const pairs = (list) => Object.fromEntries(list.map(({ name, value }) => [name, value]));
  const client = new Client({ name: 'test', version: '1' });
  await client.connect(
    url
      ? new StreamableHTTPClientTransport(new URL(url), { requestInit: { headers: pairs(headers) } })
      : new StdioClientTransport({ command, args, env: pairs(env) }),
  );
  return client;
}

async function prompt({ params, client }) {
  const update = (sessionUpdate, fields) =>
    client.notify('session/update', { sessionId, update: { sessionUpdate, ...fields } });
  const say = (text, kind = 'agent_message_chunk') => update(kind, { content: { type: 'text', text } });
  const [verb, tool, args] = params.prompt[0].text.split(' ');

  if (verb === 'tour') {
    await say('Let me look.', 'agent_thought_chunk');
    for (const status of ['pending', 'completed']) {
      await update('plan', { entries: [{ content: 'Read the fridge', priority: 'high', status }] });
    }
    for (const piece of TOUR.match(/[^]{1,7}/gu)) await say(piece);
  } else if (verb === 'edit') {
    const content = [{ type: 'diff', path: 'fridge.krl', oldText: 'limit = 8', newText: 'limit = 5' }];
    await update('tool_call', { toolCallId: 'edit', kind: 'edit', title: 'fridge.krl', content });
    const { outcome } = await client.request('session/request_permission', {
      sessionId,
      toolCall: { toolCallId: 'edit' },
      options: [
        { optionId: 'yes', name: 'Allow', kind: 'allow_once' },
        { optionId: 'no', name: 'Reject', kind: 'reject_once' },
      ],
    });
    await update('tool_call_update', {
      toolCallId: 'edit',
      status: outcome.optionId === 'yes' ? 'completed' : 'failed',
    });
    await say(`Outcome: ${outcome.optionId ?? outcome.outcome}`);
  } else if (verb === 'call' || verb === 'list') {
    const mcp = await mcpClient();
    const answer = tool
      ? (await mcp.callTool({ name: tool, arguments: JSON.parse(args ?? '{}') })).content[0].text
      : (await mcp.listTools()).tools.map(({ name }) => name).join(' ');
    await mcp.close();
    await say(answer);
  } else if (verb === 'wait' || verb === 'ignore') {
    await say('Waiting.');
    await new Promise((resolve) => (onCancel = verb === 'wait' ? resolve : undefined));
    return { stopReason: 'cancelled' };
  } else if (verb === 'die') {
    process.stderr.write('out of ideas\n', () => process.exit(3));
    await new Promise(() => {});
  } else {
    // A helper of its own that pays no heed to its input closing, and nor does the agent from now on.
    const helper = spawn(process.execPath, ['-e', 'setInterval(() => {}, 1000)'], { stdio: 'ignore' });
    await say(JSON.stringify({ ...session, pids: [process.pid, helper.pid], folder: process.cwd() }));
  }
  return { stopReason: 'end_turn' };
}

acp
  .agent({ name: 'test' })
  .onRequest('initialize', () => ({
    protocolVersion: acp.PROTOCOL_VERSION,
    agentCapabilities: { mcpCapabilities: { http: mode !== 'stdio' } },
  }))
  .onRequest('session/new', ({ params }) => {
    if (mode === 'signed-out') throw acp.RequestError.authRequired();
    session = params;
    return { sessionId };
  })
  .onRequest('session/prompt', prompt)
  .onNotification('session/cancel', () => onCancel?.())
  .connect(acp.ndJsonStream(Writable.toWeb(process.stdout), Readable.toWeb(process.stdin)));
