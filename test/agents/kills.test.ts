// A kill leaves the store as it was after some batch. These tests record every such state of a task, and go on from each.
import { expect, test } from 'vitest';
import { type Backend, memoryBackend } from '../../src/store/index.ts';
import { startTestEngine, type TestEngine } from '../support/engine.ts';
import type { ModelReply } from '../support/model-server.ts';
import { approveUntilOver, FREEZER, startAgent } from './support.ts';

async function goOnAfterEveryBatch(
  replies: (ModelReply | string)[],
  start: (agent: Awaited<ReturnType<typeof startAgent>>) => Promise<{ id: string }>,
  check: (engine: TestEngine) => Promise<void>,
) {
  const data = new Map<string, string>();
  const states: (typeof data)[] = [];
  const inner = memoryBackend(data);
  const write: Backend['write'] = (batch) => inner.write(batch).then(() => void states.push(new Map(data)));
  const agent = await startAgent(replies, { backend: { ...inner, write } });
  const { id } = await start(agent);
  await approveUntilOver(agent.engine, id);
  await agent.engine.stop();

  const stepsSeen = new Set<number>();
  for (const state of states) {
    const stored = [...state.values()].join();
    if (!stored.includes(id)) continue;
    const paidFor = replies.filter((reply) => stored.includes(typeof reply === 'string' ? reply : reply.text!)).length;
    stepsSeen.add(paidFor);
    agent.model.asks.length = 0;
    const engine = await startTestEngine({ models: { default: agent.model.config() }, backend: memoryBackend(state) });
    expect(await approveUntilOver(engine, id)).toMatchObject({ status: 'done', steps: replies.length });
    expect(agent.model.asks.map(({ step }) => step)).toEqual([...replies.keys()].slice(paidFor));
    await engine.idle();
    await check(engine);
    await engine.stop();
  }
  expect(stepsSeen.size).toBe(replies.length + 1);
}

const GUARDED = `ruleset test.guarded {
  /** @confirm */
  rule seal { select when freezer seal  always { raise freezer event "note" attributes {"text": "sealed"} } }
  rule over { select when agent finished  always { raise freezer event "note" attributes {"text": "finished"} } }
}`;

const notesOf = async (engine: TestEngine, eci: string) =>
  (await engine.op('query', { eci, rid: 'test.freezer', name: 'notes' })).result;

test("whenever the engine is killed, each of an agent's calls runs once and no stored reply is paid for again", async () => {
  const note = (text: string): [string, object] => ['freezer_note', { text }];
  await goOnAfterEveryBatch(
    [
      { text: 'Reply one.', calls: [note('a'), note('a')] },
      { text: 'Reply two.', calls: [['freezer_seal'], note('b')] },
      'Reply three.',
    ],
    async ({ engine, pico }) => {
      await pico.install(GUARDED);
      await engine.op('install_ruleset', { eci: pico.eci, url: 'bundled:picomesh.agent' });
      return (await pico.event('agent:task', { goal: 'Go.', channel: pico.eci })).directives[0].options;
    },
    async (engine) => expect(await notesOf(engine, '/test')).toEqual(['a', 'a', 'sealed', 'b', 'finished']),
  );
}, 300_000);

test("so does each of a builder's changes", async () => {
  const source = FREEZER.replace(
    /}$/,
    'rule hello { select when wrangler ruleset_installed  always { ent:notes := notes().append("installed") } } }',
  );
  const calls: ModelReply['calls'] = [
    ['create_pico', { name: 'New' }],
    ['install_ruleset', { eci: 'New', source }],
    ['create_channel', { eci: 'New', tags: ['door'] }],
    ['raise_event', { eci: 'New', domain: 'freezer', name: 'note', attrs: { text: 'a' } }],
    ['delete_pico', { eci: 'Old' }],
  ];
  await goOnAfterEveryBatch(
    [{ text: 'Reply one.', calls }, 'Reply two.'],
    ({ engine, pico }) => pico.child('Old').then(() => engine.op('run_task', { goal: 'Go.', eci: '/test' })),
    async (engine) => {
      const { result: picos } = await engine.op('list_picos', { eci: '/test' });
      expect(picos.map(({ name }: any) => name)).toEqual(['test', 'New']);
      const { channels } = await engine.op('list_channels', { eci: '/test/New' });
      expect(channels.filter(({ tags }: any) => tags.includes('door'))).toHaveLength(1);
      expect(await notesOf(engine, '/test/New')).toEqual(['installed', 'a']);
    },
  );
}, 300_000);
