import { readFileSync } from 'node:fs';
import { describe, expect, test } from 'vitest';
import { packagePath } from '../../src/package.ts';
import { FakeClock } from '../support/engine.ts';
import { AGENT, eventually, FREEZER, PROVIDERS, startAgent } from './support.ts';

const note = (text: string): [string, object] => ['freezer_note', { text }];
const never = () => new Promise<never>(() => {});

describe.each(PROVIDERS)('on $provider at $path', ({ path: _, ...config }) => {
  test("a task calls its channel's tools, and its transcript keeps the cost", async () => {
    const { run, model, notes, engine } = await startAgent(
      [
        { thought: 'First write.', text: 'Writing.', calls: [note('a'), note('b')] },
        { calls: [['test_freezer_notes']] },
        'Both are there.',
      ],
      { model: { ...config, price: { input: 2, output: 10 } } },
    );
    const task = await run();
    const usage = { inputTokens: 300, outputTokens: 30, cost: expect.closeTo(0.0009, 8) };
    expect(task).toEqual({ id: task.id, status: 'done', answer: 'Both are there.', steps: 3, usage });
    expect(await notes()).toEqual(['a', 'b']);
    expect(model.asks[0]!.tools).toEqual(['freezer_note', 'test_freezer_notes', 'test_freezer_motd']);
    expect(model.asks[2]!.results.at(-1)).toBe('["a","b"]');
    const { transcript } = await engine.op('get_task', { id: task.id, transcript: true });
    expect(transcript.map(({ role }: any) => role).join(' ')).toBe('user assistant tool tool assistant tool assistant');
    if (config.provider === 'anthropic') expect(model.asks[1]!.body.messages[1].content[0].signature).toBe('signed');

    model.replies = [{ calls: [['freezer_note', '{"text": "cut'], note('c')] }, 'Mended.'];
    expect(await run()).toMatchObject({ status: 'done', steps: 2 });
    expect(model.asks.at(-1)!.results).toContainEqual(expect.stringContaining('not a JSON object'));
    expect(await notes()).toEqual(['a', 'b', 'c']);
  });
});

const LISTENER = `ruleset test.listener {
  meta { shares heard }
  global { heard = function() { ent:heard.defaultsTo([]) } }
  rule hear { select when agent finished  always { ent:heard := heard().append(event:attrs) } }
}`;

test('agent:task ends in agent:finished, and the pico answers meanwhile', async () => {
  let release!: (answer: string) => void;
  const { pico, channel, model, engine } = await startAgent(() => new Promise((resolve) => (release = resolve)));
  await pico.install(LISTENER);
  await engine.op('install_ruleset', { eci: pico.eci, url: AGENT });
  const { directives } = await pico.event('agent:task', { goal: 'Look.', channel, label: { n: 1 } });
  const { id } = directives[0].options;
  await model.received();
  expect(await pico.query('picomesh.agent', 'task', { id })).toMatchObject({ status: 'running', steps: 0 });
  release('Fine.');
  await eventually(() => pico.query('test.listener', 'heard')).toMatchObject([
    { id, status: 'done', answer: 'Fine.', label: { n: 1 } },
  ]);
  expect((await engine.op('list_agent_tasks')).tasks).toMatchObject([{ id, path: '/test', goal: 'Look.' }]);
  expect((await engine.op('list_timers', { eci: pico.eci })).timers).toEqual([]);

  await expect(pico.event('agent:task', { channel })).rejects.toThrow('needs a goal');
  await expect(pico.event('agent:task', { goal: 'x' })).rejects.toThrow('needs a channel');
  await expect(pico.event('agent:task', { goal: 'x', channel, maxSteps: 'many' })).rejects.toThrow('maxSteps');
  await pico.event('agent:task', { goal: 'x', channel, model: 'other' });
  await eventually(async () => (await pico.query('test.listener', 'heard'))[1]).toMatchObject({
    status: 'failed',
    code: 'unknown_model',
  });
});

test('a model that calls outside its channel, or is told to by a result, achieves nothing', async () => {
  const { run, model, notes } = await startAgent([
    { calls: [['test_freezer_motd']] },
    { calls: [['freezer_defrost'], ['install_ruleset', { source: 'ruleset a {}' }], ['mcp__a__b']] },
    'I could not.',
  ]);
  expect((await run()).status).toBe('done');
  expect(model.asks[2]!.results.slice(1).map((text) => JSON.parse(text).code)).toEqual([
    'policy_denied',
    'unknown_tool',
    'unknown_tool',
  ]);
  expect(await notes()).toEqual([]);
});

test('nobody gets more through an agent than they had', async () => {
  const { pico, engine, model } = await startAgent(['Done.']);
  await engine.op('install_ruleset', { eci: pico.eci, url: AGENT });
  const policy = {
    eventPolicy: { allow: [{ domain: 'agent', name: '*' }], deny: [] },
    queryPolicy: { allow: [{ rid: 'picomesh.agent', name: '*' }], deny: [] },
  };
  const [door, otherDoor] = [await pico.channel(policy), await pico.channel(policy)];
  const outcome = async (attrs: object, through = door) => {
    const { id } = (await through.event('agent:task', { goal: 'Go.', ...attrs })).directives[0].options;
    return engine.op('get_task', { id, wait: true });
  };
  const guarded = await pico.channel({ requireToken: true });
  const foreign = await engine.op('create_channel', { eci: (await engine.engine.createRoot()).uiEci, tags: ['x'] });
  for (const attrs of [
    { channel: guarded.eci },
    { channel: pico.uiEci },
    { channel: door.eci, surface: 'mesh' },
    { channel: door.eci, lend: ['a/b'] },
  ]) {
    expect((await outcome(attrs)).code).toBe('agent_access_refused');
  }
  expect((await outcome({ channel: foreign.eci })).code).toBe('unknown_eci');
  expect((await outcome({ channel: engine.root.eci, surface: 'mesh' }, pico)).code).toBe('agent_access_refused');
  await expect(pico.event('agent:task', { goal: 'Go.', builder: pico.id })).rejects.toThrow('Only run_task');
  expect(model.asks).toEqual([]);

  model.replies = [{ calls: [['agent_task', { goal: 'Escape.', channel: pico.eci }]] }, 'No.'];
  const { id } = await outcome({ channel: door.eci });
  expect(model.asks[1]!.results[0]).toContain('An agent cannot start a task');
  expect(await door.query('picomesh.agent', 'transcript', { id })).toHaveLength(4);
  expect(await otherDoor.query('picomesh.agent', 'transcript', { id })).toBeNull();
  await expect(otherDoor.event('agent:message', { id, text: 'Hi.' })).rejects.toMatchObject({ code: 'unknown_task' });

  await pico.install('ruleset thief { rule r { select when t go ctx:startWork("agent:model", {}, {}) } }');
  await expect(pico.event('t:go')).rejects.toThrow('only for the bundled agent');
});

test('on the mesh surface it reaches the channels that are open to it', async () => {
  const { pico, run, notes, model } = await startAgent([
    { calls: [['freezer_note', { pico: '/test', args: { text: 'far' } }]] },
    'Done.',
  ]);
  await pico.channel({
    mcpPolicy: { allow: [{ surface: 'mesh' }], deny: [] },
    eventPolicy: { allow: [{ domain: 'freezer', name: 'note' }], deny: [] },
  });
  expect((await run({ channel: '/', surface: 'mesh' })).status).toBe('done');
  expect(model.asks[0]!.tools).not.toContain('freezer_defrost');
  expect(await notes()).toEqual(['far']);
});

test('malformed calls go back to the model, and a full context is made to fit', async () => {
  const long = 'x'.repeat(4000);
  const { run, model, notes } = await startAgent(({ body }) => {
    if (JSON.stringify(body.messages).length > 12_000)
      return { error: { status: 400, message: 'Too long.', code: 'context_length_exceeded' } };
    const calls: any = [
      [
        ['freezer_note', '{"text": "cut'],
        ['freezer_note', '[1]'],
        ['freezer_note', {}],
      ],
      [note(long)],
    ][made++];
    return made > 7 ? 'Done.' : { calls: calls ?? [['test_freezer_notes']] };
  });
  let made = 0;
  expect(await run()).toMatchObject({ status: 'done', steps: 8 });
  expect(model.asks[1]!.results).toEqual([
    expect.stringContaining('not a JSON object'),
    expect.stringContaining('not a JSON object'),
    expect.stringContaining('invalid_arguments'),
  ]);
  expect(model.asks.at(-1)!.turns[0]!.text).toBe('Keep notes.');
  expect(await notes()).toEqual([long]);
  expect(await run({ goal: long.repeat(4) })).toMatchObject({ status: 'failed', code: 'model_context_full' });
});

test('it waits out a rate limit, and gives up on a model that stays down', async () => {
  const { run, model, engine } = await startAgent(
    [{ error: { status: 429, message: 'Slow down.', headers: { 'retry-after': '20' } } }],
    { clock: new FakeClock() },
  );
  const { id } = await run({ wait: false });
  await engine.idle();
  model.replies = ['Here.'];
  await engine.advance(19_000);
  expect(model.asks).toHaveLength(1);
  await engine.advance(1_000);
  expect(await engine.op('get_task', { id })).toMatchObject({ status: 'done', answer: 'Here.', steps: 1 });

  model.replies = [{ error: { status: 500, message: 'Broken.' } }];
  const down = await run({ wait: false });
  await engine.idle();
  await engine.advance(60_000);
  expect(await engine.op('get_task', { id: down.id })).toMatchObject({
    status: 'failed',
    error: expect.stringContaining('Broken'),
  });
});

test('steps, tokens and time are each bounded', async () => {
  const clock = new FakeClock();
  const { run, model, engine, notes } = await startAgent(() => ({ calls: [note('again')] }), { clock });
  expect(await run({ maxSteps: 3 })).toMatchObject({ status: 'failed', code: 'steps_spent', steps: 3 });
  expect(await notes()).toHaveLength(3);
  expect(await run({ maxTokens: 200 })).toMatchObject({ status: 'failed', code: 'tokens_spent', steps: 2 });
  model.replies = [{ text: 'The answer is', cut: true }];
  expect(await run()).toMatchObject({ status: 'failed', code: 'answer_cut', answer: 'The answer is' });

  model.replies = never;
  const { id } = await run({ maxMs: 5_000, wait: false });
  await model.received(7);
  await clock.advance(5_000, async () => {});
  expect(await engine.op('get_task', { id, wait: true })).toMatchObject({ status: 'failed', code: 'time_spent' });
  await engine.idle();
});

test('a task can be cancelled, and takes further messages while it runs and after it has ended', async () => {
  const { run, model, engine } = await startAgent(never);
  const { id } = await run({ wait: false });
  await model.received();
  expect(await engine.op('cancel_task', { id })).toMatchObject({ status: 'cancelled', answer: null });
  expect((await engine.op('cancel_task', { id })).status).toBe('cancelled');
  await engine.idle();

  let release!: (answer: string) => void;
  model.replies = ({ step }) => (step === 0 ? new Promise((resolve) => (release = resolve)) : 'Both done.');
  await engine.op('continue_task', { id, text: 'Go on.', wait: false });
  await model.received(2);
  await engine.op('continue_task', { id, text: 'And this.', wait: false });
  release('One done.');
  expect(await engine.op('get_task', { id, wait: true })).toMatchObject({ status: 'done', answer: 'Both done.' });
  expect(model.asks[2]!.turns.map(({ text }) => text)).toEqual(['Keep notes.', 'Go on.', 'One done.', 'And this.']);
  await expect(engine.op('get_task', { id: 'none' })).rejects.toMatchObject({ status: 404, code: 'unknown_task' });
});

test('a transcript is shown without the secrets among its arguments, while the model and the rule get them', async () => {
  const { run, model, engine, pico } = await startAgent([
    { calls: [['lock_set', { pin: '481516', password: 'hunter22' }]] },
    'Set.',
  ]);
  await pico.install(`ruleset test.lock {
    /**
     * @attr pin String
     * @attr password String
     * @secret pin
     */
    rule set { select when lock set  send_directive("set", {"echo": event:attrs{"pin"}}) }
  }`);
  const { id } = await run({ channel: pico.eci, goal: 'Set the pin to 481516.' });
  expect(model.asks[1]!.results[0]).toContain('481516');
  const { transcript } = await engine.op('get_task', { id, transcript: true });
  expect(transcript[0].text).toBe('Set the pin to ••••••.');
  expect(JSON.stringify(transcript)).not.toMatch(/481516|hunter22/);
});

test("a copy of the agent's ruleset works only if it is the same", async () => {
  const { run, engine } = await startAgent(['Done.']);
  const source = readFileSync(packagePath('rulesets/picomesh.agent.krl'), 'utf8');
  await engine.root.install(source);
  expect((await run()).status).toBe('done');
  await engine.root.install(source.replace('25', '26'));
  await expect(run()).rejects.toThrow('Install bundled:picomesh.agent');
});

test('without a model run_task says how to get one, and changes nothing', async () => {
  const { engine, run } = await startAgent([], { models: {} });
  await engine.pico(FREEZER);
  await expect(run()).rejects.toThrow('Add one under "models"');
  expect(engine.engine.rulesets(engine.root.id).map(({ rid }) => rid)).not.toContain('picomesh.agent');
});
