import { readFileSync } from 'node:fs';
import { expect, test } from 'vitest';
import { coldChain, storedText } from '../deploy/support.ts';
import { FakeClock, startTestEngine } from '../support/engine.ts';
import { startMockServer } from '../support/mock-server.ts';
import { describeWith } from '../support/programs.ts';
import { MOSQUITTO, run, until } from './support.ts';

const KEY = 'the-pager-key';

describeWith(MOSQUITTO, 'the cold chain', () => {
  test('takes readings over MQTT, and pages with its secret though the pager is down and the engine restarts', async () => {
    const [engine, pager] = await Promise.all([
      startTestEngine({ clock: new FakeClock(), mqtt: { port: 0 } }),
      startMockServer(),
    ]);
    const answer = (status: number) => pager.serve('/pages', (_, response) => response.writeHead(status).end());
    const { file, write } = coldChain();
    write({ 'mesh.yaml': readFileSync(file, 'utf8').replace('https://pager.example/pages', answer(503)) });
    await engine.op('set_secret', { name: 'pager', value: KEY, hosts: [`127.0.0.1:${pager.port}`] });
    await engine.op('apply', { file });

    const [sensor] = (await engine.op('list_channels', { eci: 'North/f1', tag: 'sensor' })).channels;
    const { port } = new URL(engine.running.mqttUrl!);
    const publish = (celsius: unknown) =>
      run(
        'mosquitto_pub',
        port,
        '-q',
        '1',
        '-u',
        sensor.id,
        '-t',
        'freezer/reading',
        '-m',
        JSON.stringify({ celsius }),
      );
    expect((await publish('ERR')).code).not.toBe(0);
    expect((await publish('3')).code).toBe(0);
    await engine.engine.idle();
    const history = await engine.op('query', { eci: 'North/f1', rid: 'cold.freezer', name: 'history' });
    expect(history.result).toMatchObject([{ celsius: 3 }]);

    await engine.advance(600_000);
    await until(async () => expect((await engine.op('list_tasks')).tasks).toMatchObject([{ state: 'retrying' }]));
    expect(await storedText(engine)).not.toContain(KEY);
    await engine.restart();
    answer(202);
    await engine.advance(60_000);
    await until(async () => expect((await engine.op('list_tasks')).tasks).toEqual([]));

    const [first, last] = [pager.requests[0]!, pager.requests.at(-1)!];
    expect(pager.requests.length).toBeGreaterThan(1);
    expect(last.body).toContain('North/f1');
    expect(last.headers).toMatchObject({
      authorization: `Bearer ${KEY}`,
      'idempotency-key': first.headers['idempotency-key'],
    });
  });
});
