// In a cluster any engine takes any MQTT client, and one of them keeps the session with an outside broker.
import { expect, test } from 'vitest';
import { describeOnPostgres, equip, idOf, meshOn, startCluster } from '../cluster/support.ts';
import type { TestEngine } from '../support/engine.ts';
import { describeWith } from '../support/programs.ts';
import { client, device, FREEZER, keptLog, MOSQUITTO, startMosquitto, until } from './support.ts';

const readings = (engine: TestEngine, eci: string) => engine.post(`/c/${eci}/query/freezer/readings`);

describeOnPostgres('MQTT in a cluster', (postgres) => {
  test('a client of one engine reaches a mesh on another, follows it with its session, and is revoked anywhere', async () => {
    const [a, b] = (await startCluster(await postgres().database(), 2, { mqtt: { port: 0 } })) as [
      TestEngine,
      TestEngine,
    ];
    const { root, eci } = await meshOn(b, FREEZER);
    const { access_token: password, grantId } = await a.op('create_token', { eci });
    const session = { password, clientId: 'door', clean: false };
    await expect(device(a, 'nobody')).rejects.toMatchObject({ code: 4 });
    const first = await device(a, eci, session);
    await first.mqtt.subscribeAsync(['cmd', 'query/freezer/latest'], { qos: 1 });
    expect(await first.send('freezer/reading', { celsius: 1 })).toBe(true);
    await until(() => expect(first.heard).toContain('query/freezer/latest 1'));

    await a.op('move_mesh', { eci: root, engine: await idOf(a) });
    await first.closed;
    await b.post(`/c/${eci}/event-wait/test/say`, { topic: 'cmd', payload: 'open' });
    const second = await device(b, eci, session);
    await until(() => expect(second.heard.toSorted()).toEqual(['cmd open', 'query/freezer/latest 1']));
    await b.op('revoke_grant', { id: grantId });
    await second.closed;

    const { access_token: token } = await a.op('create_token', { eci: '/', surface: 'metrics' });
    const metrics = await b.fetch('/metrics', { headers: { authorization: `Bearer ${token}` } });
    expect(await metrics.text()).toContain('picomesh_mqtt_taken_total{broker="(embedded)"} 1');
  });

  describeWith(MOSQUITTO, 'with an outside broker', () => {
    test('routes reach any mesh, and go on when their engine stops', async () => {
      const [broker, log, eci] = [await startMosquitto(), keptLog(), 'the-far-channel'];
      const plant = { url: broker.url, meshes: ['*'], routes: [{ topic: 'plant/#', channel: eci }] };
      const options = { mqtt: { brokers: { plant } }, logger: log.logger };
      const [a, b] = (await startCluster(await postgres().database(), 2, options)) as [TestEngine, TestEngine];
      await equip(b, (await meshOn(b, FREEZER)).root, FREEZER, { id: eci });
      await until(() => expect(log.said('subscribed to an MQTT broker')).toHaveLength(1));
      const outside = await client(broker.url);
      await outside.mqtt.subscribeAsync('valve');
      await outside.send('plant/test/say', { broker: 'plant', topic: 'valve', payload: 'open' });
      await until(() => expect(outside.heard).toEqual(['valve open']));

      const numbers = [...Array(60).keys()];
      let stopping: Promise<void> | undefined;
      for (const celsius of numbers) {
        await outside.send('plant/freezer/reading', { celsius });
        if (celsius === 30) stopping = a.stop();
      }
      await stopping;
      await until(async () => expect(await readings(b, eci)).toEqual(numbers));
    });
  });
});
