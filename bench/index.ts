// npm run bench -- [speed] [scale] [faults] [mcp] [map] [--peer URL] [--only TEXT]
// With no name it runs `speed`. docs/performance.md explains the method.
import { parseArgs } from 'node:util';
import { Client } from './engines.ts';
import { faults } from './faults.ts';
import { scale } from './scale.ts';
import { speed } from './speed.ts';

const { values, positionals } = parseArgs({
  allowPositionals: true,
  options: { peer: { type: 'string' }, only: { type: 'string' } },
});
const peer = values.peer === undefined ? undefined : new Client(values.peer.replace(/\/$/, ''));
const benchmarks: Record<string, () => Promise<unknown>> = {
  speed: () => speed(peer, values.only),
  scale,
  faults,
  mcp: () => import('./mcp.ts'),
  map: async () => (await import('./map.ts')).map(),
};

for (const name of positionals.length > 0 ? positionals : ['speed']) {
  const run = benchmarks[name];
  if (!run) throw new Error(`No benchmark is named ${name}. There are: ${Object.keys(benchmarks).join(', ')}.`);
  await run();
}
