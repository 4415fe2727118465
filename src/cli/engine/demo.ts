// `engine demo`: an engine with the freezer example, and all that an agent needs to connect to it.
import { readFileSync } from 'node:fs';
import { type Config, resolveConfig } from '../../config/index.ts';
import { findEngine } from '../../ops/client/connection.ts';
import { OperationClient } from '../../ops/client/index.ts';
import { summaryOf } from '../../ops/define.ts';
import type { Operations } from '../../ops/index.ts';
import { packagePath } from '../../package.ts';
import { ownCommand, quoted } from './own-command.ts';
import { fail, print } from './output.ts';
import { configOf, type GlobalFlags, requireEngine } from './settings.ts';
import { serve } from './start.ts';

const RID = 'example.freezer';
const example = (file: string) => packagePath('examples', 'freezer', file);

/** The user's own settings, such as a public base URL or a log file, belong to their real engine unless `-c` names them. */
function demoConfig(flags: GlobalFlags, port?: number): Config {
  const usual = configOf(flags);
  const home = flags.home ?? `${usual.home}-demo`;
  if (flags.config !== undefined) return configOf({ ...flags, home, port: port ?? flags.port });
  return resolveConfig({ home, port: port ?? usual.port, host: flags.host });
}

async function channelTagged(client: OperationClient, eci: string, tag: 'agent' | 'sensor'): Promise<string> {
  const wanted = JSON.parse(
    readFileSync(example(`${tag}-channel.json`), 'utf8'),
  ) as Operations['create_channel']['input'];
  const [existing] = (await client.call('list_channels', { eci, tag })).channels;
  return existing?.id ?? (await client.call('create_channel', { ...wanted, eci })).eci;
}

/** Makes what is missing and keeps the state of an earlier run. */
async function setUp(client: OperationClient, root: string) {
  const { result: picos } = await client.call('list_picos', { eci: root, limit: 5000 });
  const earlier = picos.find((pico) => pico.rids.includes(RID)) ?? picos.find((pico) => pico.name === 'Freezer');
  const { eci } =
    earlier ?? (await client.call('create_pico', { eci: root, name: 'Freezer', backgroundColor: '#7cc4f0' }));
  await client.call('install_ruleset', { eci, url: example('freezer.krl') });
  const channel = await channelTagged(client, eci, 'agent');
  await client.call('update_channel', { eci: channel, requireToken: true });
  const sensorEci = await channelTagged(client, eci, 'sensor');
  const { tools } = await client.call('channel_schema', { eci: channel });
  const { url, access_token: token } = await client.call('create_token', { eci: channel, label: 'Demo' });
  const link = await client.call('create_sign_in_link', { path: `/#/pico/${eci}/testing`, expiresIn: 86_400 });
  return { picoEci: eci, eci: channel, sensorEci, url, token, tools, signInUrl: link.url };
}

export async function demo(flags: GlobalFlags): Promise<void> {
  const { home } = demoConfig(flags);
  const running = (await findEngine(home)) ? undefined : await serve(flags, (port) => demoConfig(flags, port), true);
  try {
    const client = new OperationClient(async () => (await findEngine(home)) ?? requireEngine({ home }));
    const { baseUrl, uiEci } = await client.call('engine_status', {});
    const made = await setUp(client, uiEci ?? '');
    const { url, token, tools, signInUrl, sensorEci } = made;
    const clientConfig = {
      mcpServers: { freezer: { type: 'http', url, headers: { Authorization: `Bearer ${token}` } } },
    };
    const width = Math.max(...tools.map(({ name }) => name.length));
    const text = `${running ? 'Listening' : 'The demo is already running'} at ${baseUrl}

A freezer monitor is running as a pico. One of its channels is an MCP server:

  MCP URL  ${url}
  Token    ${token}

Its tools come from the doc comments in ${example('freezer.krl')}:

${tools.map(({ name, description }) => `  ${name.padEnd(width)}  ${summaryOf({ description })}`).join('\n')}

The channel denies freezer:reset, so an agent can neither see nor call it.
The URL opens nothing without the token.

Client configuration (.mcp.json for Claude Code, .cursor/mcp.json for Cursor):

${JSON.stringify(clientConfig, null, 2)}

Send a warm reading, through a second channel that takes readings and nothing else:

  curl "${baseUrl}/sky/event/${sensorEci}/none/freezer/reading?celsius=-2"

Open the freezer in the browser (the link signs you in, once):

  ${signInUrl}

The demo keeps its data in ${home}. Other commands reach it like this:

  ${ownCommand().map(quoted).join(' ')} --home ${quoted(home)} list_picos
${running ? '\nCtrl+C stops it.' : ''}`;
    print(flags, { baseUrl, home, ...made, clientConfig }, text);
  } catch (error) {
    fail(flags, error);
    await running?.close();
  }
}
