import { chmodSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test, vi } from 'vitest';
import { isAlive } from '../../src/ops/client/connection.ts';
import { Workspace } from '../cli/workspace.ts';
import { signIn } from '../http/support.ts';
import { cleanUpLater, tempFolder } from '../support/cleanup.ts';
import { FakeClock, startTestEngine } from '../support/engine.ts';
import { Chat } from './chat-client.ts';
import { acpAgent, eventually, FREEZER, NOTES_ONLY } from './support.ts';

const chatAgents = {
  http: acpAgent(),
  stdio: acpAgent('stdio'),
  signedOut: acpAgent('signed-out'),
  missing: { command: '/no/such/agent' },
};
const developer = { kind: 'developer' };

async function start(agent = 'http') {
  const engine = await startTestEngine({ chatAgents, clock: new FakeClock() });
  const pico = await engine.pico(FREEZER);
  const { eci } = await pico.channel(NOTES_ONLY);
  const folder = tempFolder();
  return { engine, pico, folder, chat: await Chat.start(engine, { agent, folder, tools: { kind: 'channel', eci } }) };
}

test.each(['http', 'stdio'])('an agent is handed one channel, over %s', async (agent) => {
  const { chat, pico } = await start(agent);
  expect((await chat.say('list')).text).toBe('freezer_note test_freezer_notes test_freezer_motd');
  await chat.say('call freezer_note {"text":"hi"}');
  expect(await pico.query('test.freezer', 'notes')).toEqual(['hi']);
});

test('with the developer tools it works on this engine', async () => {
  const engine = await startTestEngine({ chatAgents });
  const chat = await Chat.start(engine, { agent: 'http', tools: developer });
  await chat.say('call create_pico {"name":"Made"}');
  expect(engine.engine.children(engine.root.id).map(({ name }) => name)).toEqual(['Made']);
});

test('a question waits for its answer and takes one; Stop withdraws it; an agent that will not stop is ended', async () => {
  const { chat, engine } = await start();
  await chat.post({ text: 'edit' });
  const question = await chat.item(({ kind }) => kind === 'permission');
  expect(question).toMatchObject({
    action: 'edit',
    title: 'fridge.krl',
    diffs: [{ diff: expect.stringContaining('+limit = 5') }],
  });
  await expect(chat.post({ text: 'hurry' })).rejects.toMatchObject({ code: 'chat_busy' });
  await expect(chat.post({ item: question.id, option: 'maybe' })).rejects.toMatchObject({ status: 400 });
  await chat.post({ item: question.id, option: 'no' });
  await expect(chat.post({ item: question.id, option: 'yes' })).rejects.toMatchObject({ code: 'chat_question_closed' });
  expect((await chat.settled()).text).toBe('Outcome: no');

  await chat.post({ text: 'edit' });
  await chat.item(({ kind, answer }) => kind === 'permission' && answer === undefined);
  await chat.post({ stop: true });
  expect((await chat.settled()).text).toBe('Stopped.');
  await chat.item(({ text }) => text === 'Outcome: cancelled');

  await chat.post({ text: 'ignore' });
  await chat.item(({ text }) => text === 'Waiting.');
  await chat.post({ stop: true });
  await engine.advance(10_000);
  expect((await chat.settled()).text).toContain('did not stop');
  await expect(chat.post({ text: 'hello' })).rejects.toMatchObject({ code: 'chat_ended' });
});

test('closing a conversation ends its processes and its token', async () => {
  const { chat, engine, folder } = await start();
  const { pids, mcpServers, ...places } = JSON.parse((await chat.say('about')).text);
  expect(places).toMatchObject({ cwd: folder, folder });
  expect((await engine.op('list_grants')).grants).toHaveLength(1);
  await chat.send('DELETE');
  await eventually(() => pids.filter(isAlive)).toEqual([]);
  const headers = { authorization: mcpServers[0].headers[0].value };
  expect((await fetch(mcpServers[0].url, { method: 'POST', headers })).status).toBe(401);
  await expect(chat.send('GET')).rejects.toMatchObject({ code: 'unknown_chat' });
});

test.each(['SIGTERM', 'SIGKILL'] as const)('the processes end with an engine that gets %s', async (signal) => {
  const space = new Workspace();
  writeFileSync(join(space.folder, 'config.json'), JSON.stringify({ chatAgents }));
  const running = space.spawn('start', '-c', 'config.json');
  const [baseUrl] = /http\S+/.exec(await running.until(/Listening at \S+\n/))!;
  const chat = await Chat.start(Chat.hostOf(baseUrl, space.home), { agent: 'http', tools: developer });
  const { pids } = JSON.parse((await chat.say('about')).text);
  expect(pids.filter(isAlive)).toHaveLength(2);
  await running.end(signal);
  await eventually(() => pids.filter(isAlive)).toEqual([]);
});

test.each([
  ['missing', 'its command /no/such/agent was not found'],
  ['signedOut', 'sign in'],
])('an agent that cannot start says why: %s', async (agent, words) => {
  const { chat } = await start(agent);
  expect(await chat.settled()).toMatchObject({ tone: 'bad', text: expect.stringContaining(words) });
});

test('only the operator starts a process, and only one that is configured or known', async () => {
  const folder = tempFolder();
  writeFileSync(join(folder, 'opencode'), '');
  chmodSync(join(folder, 'opencode'), 0o755);
  vi.stubEnv('PATH', folder);
  cleanUpLater(() => void vi.unstubAllEnvs());
  const { engine, chat } = await start();
  const choices = async (headers: Record<string, string>): Promise<any> =>
    (await engine.fetch('/api/chat', { headers })).json();
  expect((await choices(engine.ownerHeaders)).agents.map(({ title }: any) => title)).toEqual([
    ...Object.keys(chatAgents),
    'OpenCode',
  ]);
  const refused = (request: object, headers: Record<string, string> = engine.ownerHeaders) =>
    engine.post('/api/chat', { tools: developer, ...request }, headers).catch(({ code }) => code);
  expect(await refused({ agent: process.execPath })).toBe('unknown_chat_agent');
  expect(await refused({ agent: 'http', folder: join(folder, 'none') })).toBe('invalid_request');

  const stranger = await signIn(engine, (await engine.engine.createRoot('Stranger')).id);
  expect(await refused({ agent: 'http' }, stranger)).toBe('operator_only');
  expect(await choices(stranger)).toEqual({ agents: [], models: [], isOperator: false, conversations: [] });
  await expect(engine.post(`/api/chat/${chat.id}`, { text: 'about' }, stranger)).rejects.toMatchObject({ status: 404 });
});
