// The engine and mosquitto are killed under load. Every reading that was acknowledged must be there, and only once.
import { spawn } from 'node:child_process';
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { createInterface } from 'node:readline';
import { expect, test, vi } from 'vitest';
import type { MqttConfig } from '../../src/config/config.generated.ts';
import { launch } from '../faults/launch.ts';
import { cleanUpLater, tempFolder } from '../support/cleanup.ts';
import { startMockServer } from '../support/mock-server.ts';
import { freePort } from '../support/postgres.ts';
import { describeWith, findProgram } from '../support/programs.ts';
import { client, MOSQUITTO, startMosquitto, until } from './support.ts';

const ECI = 'the-tally-channel';

const TALLY = `ruleset tally {
  meta { shares counts }
  global { counts = function() { ent:counts.defaultsTo({}) } }
  rule count {
    select when freezer reading
    pre { id = event:attrs{"id"} }
    if id.match(re#00$#) then http:post(meta:rulesetConfig{"url"}, body = id, retry = true)
    always { ent:counts{id} := ent:counts{id}.defaultsTo(0) + 1 }
  }
}`;

const reading = (id: string) => JSON.stringify({ id, _idempotencyKey: id });

async function engineWith(mqtt: MqttConfig) {
  const home = tempFolder();
  const config = join(home, 'config.json');
  writeFileSync(config, JSON.stringify({ mqtt }));
  const start = async () => {
    const { child, exited, ready } = launch(home, [], ['-c', config]);
    const kill = async () => {
      child.kill('SIGKILL');
      await exited;
    };
    cleanUpLater(kill);
    return { kill, ...(await ready) };
  };
  let engine = await start();
  const pager = await startMockServer(() => 'ok');
  await engine.op('install_ruleset', { source: TALLY, config: { url: pager.url } });
  expect((await engine.op('create_channel', { id: ECI, tags: ['tally'] })).body.eci).toBe(ECI);
  const counts = async (): Promise<Record<string, number>> =>
    (await engine.post(`/c/${ECI}/query/tally/counts`, {})).body;
  return {
    counts,
    kill: () => engine.kill(),
    start: async () => void (engine = await start()),
    /** Each reading is counted once, and every hundredth has paged under one key. */
    expectAll: (ids: string[]) =>
      until(async () => {
        const counted = await counts();
        expect(ids.filter((id) => counted[id] !== 1)).toEqual([]);
        const keysOf = (id: string) =>
          new Set(pager.requests.filter(({ body }) => body === id).map(({ headers }) => headers['idempotency-key']));
        expect(ids.filter((id) => id.endsWith('00') && keysOf(id).size !== 1)).toEqual([]);
      }),
  };
}

/** A mosquitto_pub that is always a little behind its input. Its debug lines say which readings were acknowledged. */
function flood(port: number, name: string, acknowledged: string[], ...args: string[]): () => void {
  const all = ['-h', '127.0.0.1', '-p', String(port), '-q', '1', '-l', '-d', ...args];
  const child = spawn(findProgram('stdbuf')!, ['-oL', findProgram('mosquitto_pub')!, ...all], {
    stdio: ['pipe', 'pipe', 'ignore'],
  });
  let written = 0;
  const write = () => child.stdin.write(`${reading(`${name}-${++written}`)}\n`);
  child.stdin.on('error', () => {});
  createInterface(child.stdout).on('line', (line) => {
    const [, number] = /received PUBACK \(Mid: (\d+)/.exec(line) ?? [];
    if (number && acknowledged.push(`${name}-${number}`) && written < 1_500) write();
  });
  for (let i = 0; i < 20; i++) write();
  const stop = () => void child.kill('SIGKILL');
  cleanUpLater(stop);
  return stop;
}

async function whileFlooding(port: number, args: string[], acknowledged: string[], harm: () => Promise<unknown>) {
  const before = acknowledged.length;
  const stops = ['a', 'b', 'c'].map((name) => flood(port, name + before, acknowledged, ...args));
  await vi.waitFor(() => expect(acknowledged.length).toBeGreaterThan(before + 300), { timeout: 50_000, interval: 1 });
  await harm();
  for (const stop of stops) stop();
}

describeWith([...MOSQUITTO, 'stdbuf'], 'under kill -9', () => {
  test('the embedded broker loses no reading that it acknowledged', async () => {
    const port = await freePort();
    const engine = await engineWith({ port });
    const acknowledged: string[] = [];
    for (let kills = 0; kills < 2; kills++) {
      await whileFlooding(port, ['-u', ECI, '-t', 'freezer/reading'], acknowledged, engine.kill);
      await engine.start();
    }
    await engine.expectAll(acknowledged);
  });

  test('no reading that mosquitto acknowledged is lost, whether the engine or mosquitto goes down', async () => {
    const broker = await startMosquitto();
    const engine = await engineWith({
      brokers: { plant: { url: broker.url, routes: [{ topic: 'plant/#', channel: ECI }] } },
    });
    const topic = 'plant/freezer/reading';
    const probe = await client(broker.url);
    await until(async () => {
      await probe.send(topic, reading('probe'));
      expect(await engine.counts()).toEqual({ probe: 1 });
    });
    const acknowledged: string[] = [];
    await whileFlooding(broker.port, ['-t', topic], acknowledged, engine.kill);
    await engine.start();
    await whileFlooding(broker.port, ['-t', topic], acknowledged, broker.stop);
    await broker.start();

    // mosquitto itself loses what it has not saved, so it is killed while the engine takes a backlog that it has saved.
    await engine.kill();
    await whileFlooding(broker.port, ['-t', topic], acknowledged, broker.stop);
    await engine.start();
    const before = Object.keys(await engine.counts()).length;
    await broker.start();
    await until(async () => expect(Object.keys(await engine.counts()).length).toBeGreaterThan(before));
    await broker.stop('SIGKILL');
    await broker.start();
    await engine.expectAll(acknowledged);
  });
});
