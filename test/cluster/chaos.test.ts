// Money moves within and between meshes on three engines, while engines and the database fail in a seeded order.
import { setTimeout as pause } from 'node:timers/promises';
import { expect, test, vi } from 'vitest';
import { seeded } from '../faults/workload.ts';
import { describeOnPostgres, equip, SOON, spawnMember, startRelay } from './support.ts';

const SEED = Number(process.env.CHAOS_SEED ?? 19);
const ROUNDS = Number(process.env.CHAOS_ROUNDS ?? 1);
const LEASE_MS = 2_000;

/** A transfer is debited, waits for a timer, and is then sent. */
const ACCOUNT = `ruleset account {
  meta { shares books }
  global {
    books = function() {
      {"balance": ent:balance.defaultsTo(0), "paid": ent:paid.defaultsTo({}), "received": ent:received.defaultsTo({})}
    }
  }
  rule pay {
    select when money pay
    pre { id = event:attr("id") }
    always {
      ent:balance := ent:balance.defaultsTo(0) - event:attr("amount");
      ent:paid{id} := ent:paid{id}.defaultsTo(0) + 1;
      schedule money event "forward" at time:now() attributes event:attrs.delete("_headers")
    }
  }
  rule forward {
    select when money forward
    ctx:event(event:attr("to"), "money", "receive", event:attrs)
  }
  rule receive {
    select when money receive
    pre { id = event:attr("id") }
    always {
      ent:balance := ent:balance.defaultsTo(0) + event:attr("amount");
      ent:received{id} := ent:received{id}.defaultsTo(0) + 1
    }
  }
}`;

describeOnPostgres('chaos', (postgres) => {
  test(`the sum holds, and nothing acknowledged is lost or doubled (seed ${SEED})`, {
    timeout: 300_000 * ROUNDS,
  }, async () => {
    const store = await postgres().database();
    const relays = await Promise.all([0, 1, 2].map(() => startRelay(store)));
    const spawn = (n: number) => spawnMember(relays[n]!.url, { leaseMs: LEASE_MS });
    const engines = await Promise.all([0, 1, 2].map(spawn));
    const accounts: string[] = [];
    for (const engine of engines) {
      const { eci: root } = await engine.op('create_mesh', { name: 'bank' });
      const { eci: child } = await engine.op('create_pico', { eci: root, name: 'branch' });
      accounts.push(await equip(engine, root, ACCOUNT), await equip(engine, child, ACCOUNT));
    }

    const acknowledged: string[] = [];
    const unexpected: unknown[] = [];
    let isOver = false;
    async function client(number: number): Promise<void> {
      const random = seeded(SEED + number);
      const pick = <T>(items: T[]) => items[Math.floor(random() * items.length)]!;
      for (let serial = 0; !isOver; serial++) {
        const transfer = { id: `${number}-${serial}`, to: pick(accounts), amount: 1 + Math.floor(random() * 99) };
        const call = pick(engines).post(`/c/${pick(accounts)}/${pick(['event', 'event-wait'])}/money/pay`, transfer);
        const noted = call.then(
          () => acknowledged.push(transfer.id),
          (error) => [undefined, 503].includes(error.status) || unexpected.push(error),
        );
        // A call to a frozen engine hangs, and the client goes on without it.
        await Promise.race([noted, pause(100)]);
        await pause(15);
      }
    }

    const random = seeded(SEED);
    const statusFrom = (n: number) => engines[n % 3]!.op('cluster_status');
    /** Until the others have taken its meshes over. */
    async function untilReplaced(n: number, id: string): Promise<void> {
      await vi.waitFor(async () => {
        const { engines: alive, meshes } = await statusFrom(n + 1);
        expect(alive).not.toContainEqual(expect.objectContaining({ id }));
        expect(meshes).not.toContainEqual(expect.objectContaining({ engine: null }));
      }, SOON);
      await someMoreWork();
    }
    async function someMoreWork(): Promise<void> {
      const before = acknowledged.length;
      await vi.waitFor(() => expect(acknowledged.length).toBeGreaterThan(before + 40), SOON);
    }
    const troubles: ((n: number, id: string) => Promise<void>)[] = [
      async function kill(n, id) {
        await engines[n]!.end('SIGKILL');
        await untilReplaced(n, id);
        engines[n] = await spawn(n);
      },
      async function freeze(n, id) {
        engines[n]!.child.kill('SIGSTOP');
        await untilReplaced(n, id);
        engines[n]!.child.kill('SIGCONT');
      },
      async function cutOff(n, id) {
        relays[n]!.isClosed = true;
        relays[n]!.cut();
        await untilReplaced(n, id);
        relays[n]!.isClosed = false;
      },
      async function cutAgainAndAgain() {
        for (let cuts = 0; cuts < 12; cuts++) {
          relays[cuts % 3]!.cut();
          await pause(random() * 100);
        }
      },
      async function restartDatabase() {
        await postgres().stop();
        const healths = () => Promise.all(engines.map(async ({ url }) => (await fetch(`${url}/api/health`)).status));
        await vi.waitFor(async () => expect(await healths()).toEqual([503, 503, 503]), SOON);
        await postgres().start();
      },
    ];

    const clients = Promise.all([0, 1, 2, 3].map(client));
    try {
      const plan = Array.from({ length: ROUNDS }, () => troubles).flat();
      for (const { trouble } of plan.map((each) => ({ trouble: each, at: random() })).sort((a, b) => a.at - b.at)) {
        const n = Math.floor(random() * 3);
        const { self } = await vi.waitFor(async () => {
          const statuses = await Promise.all([0, 1, 2].map(statusFrom));
          expect(statuses[n].meshes).toContainEqual(expect.objectContaining({ engine: statuses[n].self }));
          return statuses[n];
        }, SOON);
        await someMoreWork();
        await trouble(n, self);
      }
      await someMoreWork();
    } finally {
      isOver = true;
      await clients;
    }

    await vi.waitFor(
      async () => {
        const books = await Promise.all(
          accounts.map((eci, n) => engines[n % 3]!.post(`/c/${eci}/query/account/books`)),
        );
        const entries = (side: string) => books.flatMap((each) => Object.entries(each[side]));
        const paid = Object.fromEntries(entries('paid'));
        expect(acknowledged.filter((id) => paid[id] !== 1)).toEqual([]);
        expect(entries('paid').filter(([, times]) => times !== 1)).toEqual([]);
        expect(Object.fromEntries(entries('received'))).toEqual(paid);
        expect(entries('received')).toHaveLength(entries('paid').length);
        expect(books.reduce((sum, { balance }) => sum + balance, 0)).toBe(0);
      },
      { ...SOON, interval: 250 },
    );
    expect(unexpected).toEqual([]);
  });
});
