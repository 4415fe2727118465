import { expect, test } from 'vitest';
import { COUNTER, count, describeOnPostgres, idOf, meshOn, startCluster } from '../cluster/support.ts';
import { startModelServer } from '../support/model-server.ts';
import { Chat } from './chat-client.ts';
import { approveUntilOver } from './support.ts';

describeOnPostgres('agents in a cluster', (postgres) => {
  test('a task moves with its mesh, and any engine starts and follows one', async () => {
    const model = await startModelServer(({ step }) =>
      step === 0 ? { calls: [['counter_add']] } : new Promise(() => {}),
    );
    const models = { default: model.config({ meshes: ['*'] }) };
    const [first, second] = await startCluster(await postgres().database(), 2, { models });
    const { root, eci } = await meshOn(second!, COUNTER);
    const { id } = await first!.op('run_task', { goal: 'Count.', channel: eci, wait: false });
    await model.received(2);
    model.replies = ['Unused.', 'Counted.'];
    await second!.op('move_mesh', { eci: root, engine: await idOf(first!) });
    expect(await second!.op('get_task', { id, wait: true })).toMatchObject({ status: 'done', answer: 'Counted.' });
    expect(await count(second!, eci)).toBe(1);

    model.replies = [
      {
        calls: [
          ['create_pico', { name: 'A' }],
          ['delete_pico', { eci: 'A' }],
        ],
      },
      'Built.',
    ];
    const builder = await second!.op('run_task', { goal: 'Build.', eci: root });
    expect(builder.status).toBe('waiting');
    expect((await approveUntilOver(second!, builder.id)).answer).toBe('Built.');

    model.replies = ['Hello.'];
    const host = { baseUrl: second!.running.localUrl, ownerHeaders: second!.ownerHeaders };
    const chat = await Chat.start(host, { model: 'default', tools: { kind: 'developer' } });
    expect((await chat.say('Hi.')).text).toBe('Hello.');
  }, 180_000);
});
