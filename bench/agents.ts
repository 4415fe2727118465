// What 1,000 agents' tasks that wait on a slow model cost another pico, beside an engine that has none.
import { once } from 'node:events';
import { writeFileSync } from 'node:fs';
import { createServer } from 'node:http';
import type { AddressInfo } from 'node:net';
import { join } from 'node:path';
import { text } from 'node:stream/consumers';
import { answerAsModel } from '../test/support/model-answers.ts';
import { newHome, startOurs } from './engines.ts';
import { cpuMs, printTable, type Rounds, rounded, turnAbout } from './load.ts';

const TASKS = 1_000;
const COUNTER = `ruleset counter {
  /** Count one. */
  rule add { select when counter add  always { ent:total := ent:total.defaultsTo(0) + 1 } }
}`;

export async function agents(rounds: Rounds): Promise<void> {
  let release!: () => void;
  const released = new Promise<void>((resolve) => (release = resolve));
  const model = createServer(async (request, response) => {
    const asked = { path: request.url!, headers: request.headers, body: await text(request) };
    await released;
    await answerAsModel(({ step }) => (step === 0 ? { calls: [['counter_add']] } : 'Done.'), asked, response);
  });
  await once(model.listen(0, '127.0.0.1'), 'listening');
  const baseUrl = `http://127.0.0.1:${(model.address() as AddressInfo).port}/v1`;
  process.env.PICO_ENGINE_CONFIG = join(newHome(), 'config.json');
  writeFileSync(
    process.env.PICO_ENGINE_CONFIG,
    JSON.stringify({ models: { default: { provider: 'openai-compatible', model: 'slow', baseUrl } } }),
  );
  const [idle, busy] = [await startOurs(), await startOurs()];
  delete process.env.PICO_ENGINE_CONFIG;

  const op = (name: string, input: object) => busy.client.call(`/api/ops/${name}`, input);
  const [channel, cpuAtStart] = [await busy.client.newPico(COUNTER), cpuMs(busy.pid)];
  const ids: string[] = [];
  for (let count = 0; count < TASKS; count++)
    ids.push((await op('run_task', { goal: 'Count.', channel, wait: false })).id);
  const startCpu = cpuMs(busy.pid) - cpuAtStart;

  const rows = [
    [
      'Counter events on another pico',
      'No tasks',
      `${rounded(TASKS)} waiting`,
      'CPU µs each, no tasks',
      'CPU µs each, waiting',
    ],
  ];
  const sides = [];
  for (const { client, pid } of [idle, busy]) {
    sides.push({
      url: `${client.url}/c/${await client.newPico(COUNTER)}/event-wait/counter/add`,
      body: () => ({}),
      pid,
    });
  }
  for (const connections of [1, 32]) {
    const both = await turnAbout(
      sides.map((side) => ({ ...side, connections })),
      rounds,
    );
    rows.push([
      `${connections} connections`,
      ...both.map(({ rate }) => `${rounded(rate)}/s`),
      ...both.map(({ cpuMicros }) => rounded(cpuMicros)),
    ]);
  }
  printTable(rows);

  const [cpuAtRelease, start] = [cpuMs(busy.pid), performance.now()];
  release();
  for (const id of ids) {
    let status = 'running';
    while (status === 'running') ({ status } = await op('get_task', { id, wait: true }));
    if (status !== 'done') throw new Error(`A task is ${status}.`);
  }
  const [seconds, finishCpu] = [(performance.now() - start) / 1000, cpuMs(busy.pid) - cpuAtRelease];
  const { result: total } = await op('eval_krl', { eci: channel, rid: 'counter', expression: 'ent:total' });
  console.log(`\nOnce the model answered, all were done in ${rounded(seconds)} s, with ${total} tool calls.`);
  console.log(`A task of two steps and one tool call took ${rounded((startCpu + finishCpu) / TASKS)} ms of CPU.`);
  await Promise.all([idle.stop(), busy.stop()]);
  model.close().closeAllConnections();
}
