// What many picos cost: memory, start-up, each event, and one more child.
import { execFileSync } from 'node:child_process';
import { existsSync, mkdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { type Client, newHome, startOurs } from './engines.ts';
import { median, printTable, type Rounds, requestsPerSecond, rounded, turnAbout } from './load.ts';
import { ADD, picoSide } from './speed.ts';

const CHILDREN = 10_000;

const residentMb = (pid: number) =>
  Number(execFileSync('ps', ['-o', 'rss=', '-p', String(pid)], { encoding: 'utf8' })) / 1024;

function childrenOf({ url }: Client, eci: string, connections: number) {
  const body = (serial: number) => ({ name: `child ${serial}` });
  return { url: `${url}/c/${eci}/event-wait/wrangler/new_child_request`, body, connections };
}

/** Making the picos takes longest, so a `home` that is given keeps them for the next run. */
export async function scale(rounds: Rounds, picos = 100_000, home = newHome()): Promise<void> {
  mkdirSync(home, { recursive: true });
  const notes = join(home, 'bench.json');
  const made: { parents: string[]; peakMb: number } = existsSync(notes)
    ? JSON.parse(readFileSync(notes, 'utf8'))
    : { parents: [], peakMb: 0 };
  let engine = await startOurs(home);
  const sampler = setInterval(() => (made.peakMb = Math.max(made.peakMb, residentMb(engine.pid))), 500);
  while (made.parents.length * CHILDREN < picos) {
    const parent = await engine.client.newPico();
    await requestsPerSecond({ ...childrenOf(engine.client, parent, 16), requests: CHILDREN });
    made.parents.push(parent);
    writeFileSync(notes, JSON.stringify(made));
  }

  const small = await startOurs();
  const counters = [engine, small].map(({ client }) => picoSide(client, { ...ADD, connections: 32 }));
  const events = await turnAbout(await Promise.all(counters), rounds);
  await small.stop();
  const parents = [made.parents[0]!, await engine.client.newPico()];
  const births = await turnAbout(
    parents.map((eci) => childrenOf(engine.client, eci, 1)),
    { ...rounds, seconds: 0.3 },
  );
  clearInterval(sampler);

  const starts = [];
  for (let round = 0; round < 5; round++) {
    await engine.stop();
    engine = await startOurs(home);
    starts.push(engine.startMs);
  }
  const restartedMb = residentMb(engine.pid);
  await engine.stop();
  const pair = (results: typeof events) => results.map(({ rate }) => rounded(rate)).join(' against ');
  printTable([
    [`With ${rounded(made.parents.length * CHILDREN)} picos`, 'Measured'],
    ['Resident memory, at its peak while creating and using them', `${rounded(made.peakMb)} MB`],
    ['Resident memory after a restart', `${rounded(restartedMb)} MB`],
    ['Start-up, from spawning the process to `Listening`', `${rounded(median(starts))} ms`],
    ['Events per second on one pico, against an engine with no others', pair(events)],
    ['Children per second for a parent of 10,000, against a new parent', pair(births)],
  ]);
}
