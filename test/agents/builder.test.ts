import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { Client } from '@modelcontextprotocol/client';
import { StdioClientTransport } from '@modelcontextprotocol/client/stdio';
import { expect, test } from 'vitest';
import { ENGINE, Workspace } from '../cli/workspace.ts';
import { cleanUpLater } from '../support/cleanup.ts';
import { type ModelReply, startModelServer } from '../support/model-server.ts';
import { Chat } from './chat-client.ts';
import { FREEZER, startAgent } from './support.ts';

const BUILD: (ModelReply | string)[] = [
  { text: 'First a pico.', calls: [['create_pico', { name: 'Freezer' }]] },
  {
    calls: [
      ['install_ruleset', { eci: 'Freezer', source: FREEZER }],
      ['raise_event', { eci: 'Freezer', domain: 'freezer', name: 'note', attrs: { text: 'private' } }],
      ['query', { eci: 'Freezer', rid: 'test.freezer', name: 'notes' }],
    ],
  },
  'It is built.',
];

test('a builder has the guide and builds in its subtree, after a snapshot', async () => {
  const { engine, model } = await startAgent(BUILD);
  const task = await engine.op('run_task', { goal: 'Watch my freezer.', eci: '/test' });
  expect(task).toMatchObject({ status: 'done', answer: 'It is built.', steps: 3 });
  expect(model.asks[0]!.system).toContain('# Writing picos with picomesh');
  expect(model.asks[0]!.tools).not.toContain('create_token');
  expect(await engine.op('query', { eci: '/test/Freezer', rid: 'test.freezer', name: 'notes' })).toEqual({
    result: ['private'],
  });
  expect((await engine.op('list_snapshots')).snapshots).toMatchObject([{ id: task.snapshot, name: 'test', picos: 1 }]);
});

test('its tools know no pico outside the subtree, read no file and start no task', async () => {
  const { engine, model, pico } = await startAgent([]);
  const other = await engine.root.child('Payroll', FREEZER);
  await engine.op('install_ruleset', { eci: pico.eci, url: 'bundled:picomesh.agent' });
  const calls: ModelReply['calls'] = [
    ...[other.eci, other.uiEci, engine.root.uiEci, '/Payroll', 'Payrol'].map((eci): [string, object] => [
      'delete_pico',
      { eci },
    ]),
    ['delete_pico', { eci: '/test' }],
    ['install_ruleset', { url: 'rulesets/io.picolabs.pds.krl' }],
    ['query', { select: { under: '/' }, rid: 'test.freezer', name: 'notes' }],
    ['create_token', { eci: pico.eci }],
    ['raise_event', { domain: 'agent', name: 'task', attrs: { goal: 'Escape.', channel: other.eci } }],
  ];
  model.replies = [{ calls }, { calls: [['list_picos'], ['describe_pico']] }, 'No.'];
  const { id, status } = await engine.op('run_task', { goal: 'Look about.', eci: '/test' });
  expect(status).toBe('done');
  const results = (await engine.op('get_task', { id, transcript: true })).transcript.filter(
    ({ role }: any) => role === 'tool',
  );
  expect(results.map(({ isError }: any) => isError)).toEqual([...calls.map(() => true), false, false]);
  expect(JSON.stringify([results[4], results.slice(-2)])).not.toContain('Payroll');
  expect(engine.engine.children(engine.root.id)).toHaveLength(2);
});

test.each([
  ['delete_pico', { eci: 'Old' }],
  ['raise_event', { eci: 'Old', domain: 'wrangler', name: 'ready_for_deletion' }],
])('it asks before %s, which then runs only if the owner agrees', async (tool, args) => {
  const { engine, pico, model } = await startAgent([{ calls: [[tool, args]] }, 'Over.']);
  await pico.child('Old');
  const attempt = async (decide: (task: any) => Promise<unknown>) => {
    const task = await engine.op('run_task', { goal: 'Tidy up.' });
    expect(task).toMatchObject({
      status: 'waiting',
      approval: { tool, args, effect: 'It acts on the pico /test/Old.' },
    });
    expect((await engine.op('list_approvals')).approvals).toMatchObject([{ id: task.approval.id, attrs: { tool } }]);
    await decide(task);
    await engine.idle();
    return [(await engine.op('get_task', { id: task.id })).status, engine.engine.children(pico.id).length];
  };
  const answer = (approve: boolean) => (task: any) => engine.op('decide_approval', { id: task.approval.id, approve });
  const { op } = { op: engine.op.bind(engine) };
  expect(await attempt(({ id }) => op('cancel_task', { id }))).toEqual(['cancelled', 1]);
  expect((await engine.op('list_approvals')).approvals).toEqual([]);
  expect(await attempt((task) => answer(false)(task).then(() => op('get_task', { id: task.id, wait: true })))).toEqual([
    'done',
    1,
  ]);
  expect(model.asks.at(-1)!.results[0]).toMatch(/reject/i);
  expect(
    await attempt((task) =>
      engine
        .restart()
        .then(() => answer(true)(task))
        .then(() => op('get_task', { id: task.id, wait: true })),
    ),
  ).toEqual(['done', 0]);
});

test('it asks before it replaces a bundled ruleset, but not its own', async () => {
  const install = (source: string): ModelReply => ({ calls: [['install_ruleset', { source }]] });
  const { engine } = await startAgent([install(FREEZER), install('ruleset io.picolabs.wrangler {}')]);
  expect(await engine.op('run_task', { goal: 'Go.', eci: '/test' })).toMatchObject({ status: 'waiting', steps: 2 });
});

test('chat with a model streams its reply, asks before it deletes, stops and goes on', async () => {
  let resume!: () => void;
  const pause = new Promise<void>((resolve) => (resume = resolve));
  const { engine, pico, model } = await startAgent([
    { text: 'This takes a good many words to say.', calls: [['delete_pico', { eci: 'Old' }]], pause },
    'Gone.',
  ]);
  await pico.child('Old');
  const chat = await Chat.start(engine, { model: 'default', tools: { kind: 'developer', eci: pico.uiEci } });
  await chat.post({ text: 'Delete it.' });
  await chat.item(({ kind, text }) => kind === 'text' && text.startsWith('This tak'));
  resume();
  const question = await chat.item(({ kind }) => kind === 'permission');
  expect(engine.engine.children(pico.id)).toHaveLength(1);
  await chat.post({ item: question.id, option: 'allow' });
  expect((await chat.settled()).text).toBe('Gone.');
  expect(engine.engine.children(pico.id)).toHaveLength(0);
  expect((await chat.send('GET')).items.map(({ kind, status }: any) => status ?? kind).join(' ')).toBe(
    'user notice text completed permission text',
  );

  model.replies = () => new Promise(() => {});
  await chat.post({ text: 'More.' });
  await model.received(3);
  await chat.post({ stop: true });
  expect((await chat.settled()).text).toBe('Stopped.');
  model.replies = () => ({ error: { status: 401, message: 'No.' } });
  expect(await chat.say('Again.')).toMatchObject({ tone: 'bad', text: expect.stringContaining('401') });
});

test('engine ask shows its progress, and a delegating client gets only the answer', async () => {
  const model = await startModelServer(BUILD);
  const space = new Workspace();
  space.env.PICO_ENGINE_CONFIG = join(space.folder, 'config.json');
  writeFileSync(space.env.PICO_ENGINE_CONFIG, JSON.stringify({ models: { local: model.config() } }));
  const { code, stdout } = await space.run('ask', 'Watch my freezer');
  expect(stdout).toMatch(
    /First a pico\.\n• create_pico .*✓.*• query.*It is built\.\nTask \S+: done \(3 steps, 330 tokens\)\nTo undo/s,
  );
  expect(code).toBe(0);

  const client = new Client({ name: 'test', version: '1' });
  await client.connect(
    new StdioClientTransport({
      command: process.execPath,
      args: [ENGINE, 'mcp', '--stdio', '--delegate'],
      env: space.env,
    }),
  );
  cleanUpLater(() => client.close());
  expect((await client.listTools()).tools.map(({ name }) => name)).toEqual(['pico_task']);
  expect(client.getServerCapabilities()).toEqual({ tools: {} });
  const call = async (args: object, name = 'pico_task'): Promise<any> =>
    client.callTool({ name, arguments: { ...args } });
  model.replies = [BUILD[1]!, 'All is well.', { calls: [['delete_pico', { eci: 'Freezer' }]] }];
  const first = await call({ goal: 'How is it?' });
  const { id } = first.structuredContent;
  expect(first.structuredContent).toEqual({ id, status: 'done', answer: 'All is well.', steps: 2 });
  const second = await call({ id, goal: 'Delete it.' });
  expect(second.structuredContent.status).toBe('waiting');
  expect(JSON.stringify([first, second])).not.toMatch(/private|Freezer|ruleset/);
  expect((await call({}, 'list_picos')).isError).toBe(true);

  model.replies = [{ calls: [['delete_pico', { eci: 'Freezer' }]] }];
  expect(await space.run('ask', 'Delete it')).toMatchObject({
    code: 2,
    stdout: expect.stringContaining('decide_approval'),
  });
  expect((await space.json('run_task', 'Again', '--wait', 'false')).status).toMatch(/running|waiting/);
});
