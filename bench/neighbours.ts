// How long another pico waits while the engine does something large. `--times 10` makes each step ten times as large.
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { Worker } from 'node:worker_threads';
import { once } from 'node:events';
import { DEFAULT_LIMITS } from '../src/config/limits.ts';
import { type Client, newHome, startOurs } from './engines.ts';
import { LARGE_SOURCES } from './large-sources.ts';
import { printTable, rounded } from './load.ts';

const HUB = `ruleset hub {
  meta { use module io.picolabs.wrangler alias wrangler shares replies, timers }
  global {
    replies = function() { ent:replies }
    timers = function() { schedule:list().length() }
  }
  rule grow {
    select when hub grow
    foreach 1.range(event:attr("count")) setting(n)
    ctx:newPico([{"url": "inline:hub"}], null, "child")
  }
  rule broadcast {
    select when hub broadcast
    foreach wrangler:children() setting(child)
    event:send({"eci": child{"eci"}, "domain": "hub", "type": "ping"})
  }
  rule answer { select when hub ping event:send({"eci": ctx:parent, "domain": "hub", "type": "pong"}) }
  rule count { select when hub pong always { ent:replies := ent:replies.defaultsTo(0) + 1 } }
  rule remind {
    select when hub remind
    foreach 1.range(event:attr("count")) setting(n)
    always { schedule hub event "later" at "2100-01-01T00:00:00Z" }
  }
  rule search {
    select when hub search
    send_directive("found", {"it": event:attr("text").contains(event:attr("word"))})
  }
}`;

/** It asks from a thread of its own, so that the benchmark's own work on large answers does not count. */
const PROBE = `
  const { parentPort, workerData: url } = require('node:worker_threads');
  let slowest = 0;
  parentPort.on('message', () => { parentPort.postMessage(slowest); slowest = 0; });
  (async () => { for (;;) {
    const asked = performance.now();
    await (await fetch(url)).text();
    slowest = Math.max(slowest, performance.now() - asked);
    await new Promise((resolve) => setTimeout(resolve, 5));
  } })();`;

type Step = (name: string, run: () => Promise<unknown>) => Promise<void>;

const op = (client: Client, name: string, input: object) => client.call(`/api/ops/${name}`, input);

async function settle(client: Client): Promise<void> {
  while ((await client.call('/api/health')).queued > 0) await sleep(100);
}

async function hubWith(client: Client, children: number): Promise<string> {
  const { eci } = await op(client, 'create_pico', { name: `hub of ${children}` });
  await op(client, 'install_ruleset', { eci, source: HUB });
  const { eci: open } = await op(client, 'create_channel', { eci, tags: ['bench'] });
  for (let left = children; left > 0; left -= 500) {
    await op(client, 'raise_event', { eci, domain: 'hub', name: 'grow', attrs: { count: Math.min(left, 500) } });
  }
  return open;
}

const count = (n: number) => n.toLocaleString('en-US');

const STEPS: Record<string, (client: Client, step: Step, times: number) => Promise<void>> = {
  async subtree(client, step, times) {
    const picos = 10_000 * times;
    const eci = await hubWith(client, picos);
    const file = join(newHome(), 'archive.json');
    let snapshot = '';
    const restore = () => op(client, 'restore_snapshot', { id: snapshot, confirm: true });
    await step(`Audit ${count(picos)} picos`, () => op(client, 'audit', { eci }));
    await step('Export them to a file', () => op(client, 'export_pico', { eci, file }));
    if (times === 1) await step('Export them in the answer', () => op(client, 'export_pico', { eci }));
    await step('Delete them, with a snapshot', async () => {
      ({ snapshot } = await op(client, 'delete_pico', { eci }));
      await settle(client);
    });
    await step('Undo that', restore);
    await step('Restore them while they exist', restore);
    await op(client, 'delete_pico', { eci, permanent: true });
    await step('Import them, while they are still being erased', () => op(client, 'import_pico', { file }));
  },
  async broadcast(client, step, times) {
    const children = Math.min(25_000 * times, DEFAULT_LIMITS.effects);
    const eci = await hubWith(client, children);
    await step(`A broadcast to ${count(children)} children, with replies`, async () => {
      await client.call(`/c/${eci}/event-wait/hub/broadcast`, {});
      while ((await client.call(`/c/${eci}/query/hub/replies`)) !== children) await sleep(100);
    });
  },
  async timers(client, step) {
    const eci = await hubWith(client, 0);
    for (let i = 0; i < 33; i++) await client.call(`/c/${eci}/event-wait/hub/remind`, { count: 3_000 });
    await step('`schedule:list()` of 99,000 timers', () => client.call(`/c/${eci}/query/hub/timers`));
    await step('A page of `list_timers` of them', () => op(client, 'list_timers', { eci }));
  },
  async values(client, step, times) {
    const eci = await hubWith(client, 0);
    const text = 'a'.repeat(Math.min(times, 4) * 1_000_000);
    const word = `${'a'.repeat(10_000 * times)}b${'a'.repeat(10_000 * times)}`;
    await step(`\`contains\` in ${count(text.length)} characters`, () =>
      client.call(`/c/${eci}/event-wait/hub/search`, { text, word }),
    );
    const body = Object.fromEntries(Array.from({ length: 350_000 }, (_, n) => [`k${n}`, 1]));
    await step('A 4 MB body with 350,000 keys', () => client.call(`/c/${eci}/event-wait/nobody/listens`, body));
    await step('The same, queued', () =>
      client.call(`/c/${eci}/event/nobody/listens`, body).then(() => settle(client)),
    );
    const { eci: strict } = await op(client, 'create_channel', { eci, tags: ['strict'], strict: true });
    await step('The same, in a batch with an idempotency key, on a strict channel', () =>
      client.call(`/c/${strict}/events`, [{ domain: 'nobody', name: 'listens', attrs: body, key: 'once' }]),
    );
    const items = Array.from({ length: 2_000_000 }, () => 1);
    await step('A 4 MB body that is an array', () => client.call(`/c/${eci}/event-wait/nobody/listens`, items));
    const source = Object.values(LARGE_SOURCES)[0]!('large', 880_000);
    await step('Installing 880 kB of source', () => op(client, 'install_ruleset', { eci, source }));
  },
};

export async function neighbours(times: number, only?: string): Promise<void> {
  const rows = [['Step', 'It took (s)', "Another pico's slowest answer (ms)"]];
  for (const [group, run] of Object.entries(STEPS)) {
    if (only !== undefined && only !== group) continue;
    const { client, stop } = await startOurs();
    const bystander = await client.newPico();
    const probe = new Worker(PROBE, {
      eval: true,
      execArgv: [],
      workerData: `${client.url}/c/${bystander}/query/io.picolabs.wrangler/name`,
    });
    async function slowest(): Promise<number> {
      probe.postMessage(null);
      return (await once(probe, 'message'))[0];
    }
    await run(
      client,
      async (name, work) => {
        await sleep(500);
        await slowest();
        const start = performance.now();
        await work();
        const seconds = (performance.now() - start) / 1000;
        await sleep(100);
        rows.push([name, rounded(seconds), rounded(await slowest())]);
        console.error(rows.at(-1)?.join(' | '));
      },
      times,
    );
    await probe.terminate();
    await stop();
  }
  printTable(rows);
}
