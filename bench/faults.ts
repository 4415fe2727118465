// With the default limits: how soon a runaway's caller is told, and how long another pico waits meanwhile.
import { once } from 'node:events';
import { createServer } from 'node:http';
import type { AddressInfo } from 'node:net';
import { RUNAWAYS } from '../test/faults/runaways.ts';
import { startOurs } from './engines.ts';
import { printTable, rounded } from './load.ts';

export async function faults(): Promise<void> {
  const silent = createServer(() => {}).listen(0, '127.0.0.1');
  await once(silent, 'listening');
  const silentUrl = `http://127.0.0.1:${(silent.address() as AddressInfo).port}`;
  const cases = Object.entries(RUNAWAYS).map(([name, [source]]) => [name, source] as const);
  cases.push([
    'a server that never answers',
    `ruleset runaway { rule go { select when run away http:get("${silentUrl}") } }`,
  ]);

  const { client, stop } = await startOurs();
  const bystander = await client.newPico();
  const rows = [['Runaway', 'Stopped by', 'After (ms)', "Another pico's slowest answer (ms)"]];
  for (const [name, source] of cases) {
    const eci = await client.newPico(source);
    const start = performance.now();
    let ended: { ms: number; error: string } | undefined;
    void client
      .ask(`/c/${eci}/event-wait/run/away`, {})
      .then(({ error }) => (ended = { ms: performance.now() - start, error }));
    let slowest = 0;
    while (!ended) {
      const asked = performance.now();
      await client.call(`/c/${bystander}/query/io.picolabs.wrangler/name`);
      slowest = Math.max(slowest, performance.now() - asked);
    }
    rows.push([name, `\`${/limits\.\w+/.exec(ended.error)?.[0]}\``, rounded(ended.ms), rounded(slowest)]);
  }
  await stop();
  silent.close().closeAllConnections();
  printTable(rows);
}
