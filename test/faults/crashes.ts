// Real kills of the built engine under mixed work: transfers with fan-in, timers, children, deletions and restores.
// The test runs a few, and `npm run bench -- crashes` a thousand.
import assert from 'node:assert/strict';
import { setTimeout as sleep } from 'node:timers/promises';
import { resolveConfig } from '../../src/config/index.ts';
import type { Engine } from '../../src/engine/api.ts';
import { type RunningEngine, startEngine } from '../../src/start.ts';
import { type EngineProcess, launch } from './launch.ts';
import { expectWhole, job, seeded, setUp } from './workload.ts';

const ACCOUNTS = 4;
const VAULT_CHILDREN = 120;

const ACCOUNT = `ruleset account {
  rule debit {
    select when bank transfer
    event:send({"eci": event:attr("to"), "domain": "bank", "type": "credit", "attrs": event:attrs.delete("_headers")})
    always { ent:balance := ent:balance.defaultsTo(0) - event:attr("amount"); ent:paid := ent:paid.defaultsTo([]).append(event:attr("id")) }
  }
  rule credit {
    select when bank credit
    event:send({"eci": meta:rulesetConfig{"auditor"}, "domain": "bank", "type": "seen", "attrs": event:attrs})
    always { ent:balance := ent:balance.defaultsTo(0) + event:attr("amount") }
  }
  rule audit { select when bank seen always { ent:seen := ent:seen.defaultsTo([]).append(event:attr("id")) } }
}`;

const VAULT = `ruleset vault {
  rule fill { select when vault fill foreach 1.range(${VAULT_CHILDREN}) setting(n) ctx:newPico([{"url": "inline:vault"}]) }
  rule mark { select when vault mark always { ent:epoch := event:attr("epoch") } }
  rule pass_on { select when vault mark foreach ctx:children setting(eci) ctx:event(eci, "vault", "mark", event:attrs) }
}`;

const open = (home: string) => startEngine(resolveConfig({ home, port: 0 }));

async function picoWith(engine: Engine, name: string, source: string, config = {}) {
  const { pico } = await engine.createPico(engine.roots()[0]!.id, { name });
  await engine.install(pico.id, { source, config });
  return { id: pico.id, eci: (await engine.createChannel(pico.id, { tags: ['in'] })).channel.id };
}

async function build(running: RunningEngine) {
  const { engine } = running;
  const call = running.call.bind(running);
  const stage = await setUp(engine);
  const auditor = await picoWith(engine, 'auditor', ACCOUNT);
  const accounts = [];
  for (let n = 0; n < ACCOUNTS; n++)
    accounts.push(await picoWith(engine, `account ${n}`, ACCOUNT, { auditor: auditor.eci }));
  const vault = await picoWith(engine, 'vault', VAULT);
  await call('raise_event', { eci: vault.eci, domain: 'vault', name: 'fill' });
  const snapshots: Record<number, string> = {};
  for (const epoch of [1, 2]) {
    await call('raise_event', { eci: vault.eci, domain: 'vault', name: 'mark', attrs: { epoch } });
    await engine.idle();
    snapshots[epoch] = (await call('create_snapshot', { eci: vault.eci })).id;
  }
  return { stage, auditor, accounts, vault, snapshots };
}

type Mesh = Awaited<ReturnType<typeof build>>;

/** The epoch that all the vault's picos hold, or 0 if it is deleted. */
async function epochOf({ op }: EngineProcess, { vault }: Mesh): Promise<number> {
  const { body } = await op('eval_krl', {
    eci: vault.eci,
    rid: 'vault',
    expression: 'ent:epoch',
    select: { rid: 'vault' },
    limit: 1_000,
  });
  if (body.code === 'unknown_eci') return 0;
  const epochs = body.results.map(({ result }: { result: number }) => result);
  assert.deepEqual(epochs, Array(VAULT_CHILDREN + 1).fill(epochs[0]), 'a restore was left half done');
  return epochs[0];
}

export async function crashRepeatedly(home: string, kills: number, seed: number, onKill?: (kills: number) => void) {
  const first = await open(home);
  const mesh = await build(first).finally(() => first.close());
  const { stage, accounts, vault, snapshots } = mesh;
  const random = seeded(seed);
  const pick = <T>(items: T[]) => items[Math.floor(random() * items.length)]!;
  const acknowledged = { jobs: [] as string[], transfers: [] as string[], restores: 0 };
  /** What the vault may hold: what was last acknowledged, and what was asked for since. */
  let epochs = [2];
  let serial = 0;

  async function work({ post }: EngineProcess): Promise<void> {
    const { name, id, waits } = job(serial++, random);
    const route = waits ? 'event-wait' : 'event';
    const isTransfer = random() < 0.6;
    const { status } = isTransfer
      ? await post(`/c/${pick(accounts).eci}/${route}/bank/transfer`, {
          id,
          to: pick(accounts).eci,
          amount: serial % 97,
        })
      : await post(`/c/${stage.eci}/${route}/work/${name}`, { id });
    assert.equal(status, 200);
    acknowledged[isTransfer ? 'transfers' : 'jobs'].push(id);
  }

  async function rewind({ op }: EngineProcess): Promise<void> {
    const next = pick([0, 1, 1, 2, 2].filter((epoch) => epoch !== epochs[0]));
    epochs.push(next);
    const { status, body } = await (next === 0
      ? op('delete_pico', { eci: vault.eci, permanent: true })
      : op('restore_snapshot', { id: snapshots[next], confirm: true, permanent: true }));
    assert.equal(status, 200, body.error);
    epochs = [next];
    acknowledged.restores++;
  }

  for (let kill = 1; kill <= kills; kill++) {
    const { child, exited, ready } = launch(home);
    try {
      // Some kills fall in the start, while earlier work is being recovered.
      if (kill % 10 === 0) await Promise.race([ready.catch(() => {}), sleep(200 + random() * 600)]);
      else {
        const engine = await ready;
        const epoch = await epochOf(engine, mesh);
        assert.ok(epochs.includes(epoch), `the vault holds epoch ${epoch}, and not one of ${epochs.join()}`);
        epochs = [epoch];
        const killAt = serial + 10 + Math.floor(random() * 250);
        const untilKilled = async (step: (engine: EngineProcess) => Promise<void>) => {
          try {
            for (;;) {
              await step(engine);
              if (serial >= killAt) setTimeout(() => child.kill('SIGKILL'), random() * 10);
            }
          } catch (error) {
            if (error instanceof assert.AssertionError) throw error;
          }
        };
        await Promise.all([rewind, ...Array(6).fill(work)].map(untilKilled));
      }
    } finally {
      child.kill('SIGKILL');
      await exited;
    }
    onKill?.(kill);
  }

  const last = await open(home);
  await check(last, mesh, acknowledged).finally(() => last.close());
  return { events: acknowledged.jobs.length + acknowledged.transfers.length, restores: acknowledged.restores };
}

async function check(
  { engine, store }: RunningEngine,
  mesh: Mesh,
  acknowledged: { jobs: string[]; transfers: string[] },
) {
  const { stage, auditor, accounts, vault } = mesh;
  await engine.idle();
  const list = (id: string, name: string) => (engine.entity(id, 'account', name) ?? []) as string[];
  const paid = accounts.flatMap(({ id }) => list(id, 'paid'));
  const distinct = new Set(paid);
  assert.equal(distinct.size, paid.length, 'a transfer ran twice');
  assert.deepEqual(
    acknowledged.transfers.filter((id) => !distinct.has(id)),
    [],
    'acknowledged transfers were lost',
  );
  assert.deepEqual(list(auditor.id, 'seen').toSorted(), paid.toSorted());
  assert.equal(
    accounts.reduce((sum, { id }) => sum + Number(engine.entity(id, 'account', 'balance')), 0),
    0,
  );
  const others = [auditor, ...accounts, vault, ...engine.children(vault.id)].map(({ id }) => id);
  await expectWhole(engine, store, stage, acknowledged.jobs, others);
}
