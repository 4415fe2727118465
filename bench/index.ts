// npm run bench -- [NAME…] [--peer URL] [--workerd PATH] [--only TEXT] [--quick]
//   [--picos N] [--times N] [--kills N] [--home FOLDER]
// With no name it runs `speed`, or only the comparisons that are asked for. docs/performance.md explains the method.
import { parseArgs } from 'node:util';
import { Client } from './engines.ts';
import { faults } from './faults.ts';
import { scale } from './scale.ts';
import { speed } from './speed.ts';

const { values, positionals } = parseArgs({
  allowPositionals: true,
  options: {
    peer: { type: 'string' },
    workerd: { type: 'string' },
    only: { type: 'string' },
    quick: { type: 'boolean' },
    times: { type: 'string' },
    kills: { type: 'string' },
    picos: { type: 'string' },
    home: { type: 'string' },
  },
});
const peer = values.peer === undefined ? undefined : new Client(values.peer.replace(/\/$/, ''));
const rounds = values.quick ? { rounds: 3, seconds: 1 } : { rounds: 5, seconds: 2 };
const benchmarks: Record<string, () => Promise<unknown>> = {
  speed: () => speed(peer, rounds, values.only),
  scale: () => scale(rounds, Number(values.picos ?? 100_000), values.home),
  growth: async () => (await import('./growth.ts')).growth(),
  faults,
  cluster: async () => (await import('./cluster.ts')).cluster(rounds),
  takeover: async () => (await import('./cluster.ts')).takeover(Number(values.picos ?? 100_000)),
  neighbours: async () => (await import('./neighbours.ts')).neighbours(Number(values.times ?? 1), values.only),
  crashes: async () => (await import('./crashes.ts')).crashes(Number(values.kills ?? 1_000)),
  agents: async () => (await import('./agents.ts')).agents(rounds),
  devices: async () => (await import('./devices.ts')).devices(rounds, 5_000),
  compile: async () => (await import('./compile.ts')).compile(),
  lsp: async () => (await import('./lsp.ts')).lsp(),
  import: async () => (await import('./import.ts')).importHome(Number(values.picos ?? 10_000)),
  mcp: () => import('./mcp.ts'),
  'mesh-tools': async () => (await import('./mesh-tools.ts')).meshTools(Number(values.picos ?? 10_000)),
  mesh: async () => (await import('./mesh.ts')).mesh(),
  map: async () => (await import('./map.ts')).map(),
};

if (values.workerd) await (await import('./workerd.ts')).workerd(values.workerd, rounds, values.only);
if (positionals.length === 0 && (peer || !values.workerd)) positionals.push('speed');
for (const name of positionals) {
  const run = benchmarks[name];
  if (!run) throw new Error(`No benchmark is named ${name}. There are: ${Object.keys(benchmarks).join(', ')}.`);
  await run();
}
