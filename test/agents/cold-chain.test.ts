import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { packagePath } from '../../src/package.ts';
import { launch } from '../faults/launch.ts';
import { cleanUpLater, tempFolder } from '../support/cleanup.ts';
import { type ModelReply, startModelServer } from '../support/model-server.ts';
import { eventually } from './support.ts';

const STEPS: (ModelReply | string)[] = [
  { calls: [['cold_freezer_history', { pico: 'North/f1' }]] },
  { calls: [['alarm_silence', { pico: '/Acme', args: { freezer: 'North/f1' } }]] },
  'The door was open for a moment.',
];

test('an alarm starts an agent that reads the history, asks, and silences it, with a kill at every step', async () => {
  // The first time that it is asked for a step, the model never answers.
  const model = await startModelServer(({ step }) =>
    model.asks.filter((ask) => ask.step === step).length === 1 ? new Promise(() => {}) : STEPS[step]!,
  );
  const home = tempFolder();
  const config = join(home, 'config.json');
  writeFileSync(config, JSON.stringify({ models: { default: model.config() } }));
  let engine = launch(home, [], ['--config', config]);
  const kill = () => (engine.child.kill('SIGKILL'), engine.exited);
  cleanUpLater(kill);
  const restart = () => kill().then(() => (engine = launch(home, [], ['--config', config])).ready);
  const op = async (name: string, input?: object) => (await (await engine.ready).op(name, input)).body;
  const ask = async (rid: string, name: string) => (await op('query', { eci: '/Acme', rid, name })).result;

  for (const name of ['mesh', 'agent']) await op('apply', { file: packagePath(`examples/cold-chain/${name}.yaml`) });
  for (const celsius of [-19, -4])
    await op('raise_event', { eci: 'North/f1', domain: 'freezer', name: 'reading', attrs: { celsius } });
  await model.received(1).then(restart);
  await model.received(3).then(restart);
  await eventually(async () => (await op('list_agent_tasks')).tasks[0].status).toBe('waiting');
  await restart();

  const { approvals } = await op('list_approvals');
  expect(approvals).toMatchObject([{ domain: 'alarm', name: 'silence', attrs: { freezer: 'North/f1' } }]);
  expect(await ask('cold.company', 'alarms')).toMatchObject({ 'North/f1': { silenced: false } });
  await op('decide_approval', { id: approvals[0].id, approve: true });
  await model.received(5).then(restart);

  await eventually(() => ask('cold.responder', 'findings')).toEqual({ 'North/f1': STEPS[2] });
  const { tasks } = await op('list_agent_tasks');
  expect(tasks).toMatchObject([{ status: 'done', steps: 3 }]);
  expect(await ask('cold.company', 'alarms')).toMatchObject({
    'North/f1': { silenced: true, askedBy: { id: `agent:${tasks[0].id}` }, approvedBy: { kind: 'owner' } },
  });
  expect((await op('list_approvals', { status: 'all' })).approvals).toHaveLength(1);
  expect(model.asks.map(({ step }) => step)).toEqual([0, 0, 1, 1, 2, 2]);
  expect(JSON.parse(model.asks.at(-1)!.results[0]!)).toMatchObject([{ celsius: -4 }, { celsius: -19 }]);
  expect(model.asks[0]!.tools).not.toContain('freezer_reading');
}, 300_000);
