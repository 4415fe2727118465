// What 100,000 picos cost: memory, start-up, each event, and one more child.
import { execFileSync } from 'node:child_process';
import { type Client, newHome, startOurs } from './engines.ts';
import { median, printTable, requestsPerSecond, rounded } from './load.ts';
import { RULESET } from './speed.ts';

const PARENTS = 10;
const CHILDREN = 10_000;

const residentMb = (pid: number) =>
  Number(execFileSync('ps', ['-o', 'rss=', '-p', String(pid)], { encoding: 'utf8' })) / 1024;

function addChildren({ url }: Client, eci: string, requests: number, connections: number) {
  const body = (serial: number) => ({ name: `child ${serial}` });
  return requestsPerSecond({
    url: `${url}/c/${eci}/event-wait/wrangler/new_child_request`,
    body,
    connections,
    requests,
  });
}

/** Median events per second for each counter. They take turns, and the first round only warms up. */
async function eventRates(counters: { client: Client; eci: string }[]) {
  const rates = counters.map((): number[] => []);
  for (let round = 0; round < 8; round++) {
    for (const [i, { client, eci }] of counters.entries()) {
      const url = `${client.url}/c/${eci}/event-wait/bench/add`;
      rates[i]!.push(await requestsPerSecond({ url, body: () => ({}), connections: 32, seconds: 1.5 }));
    }
  }
  return rates.map((each) => median(each.slice(1)));
}

export async function scale(): Promise<void> {
  const home = newHome();
  let engine = await startOurs(home);
  const small = await startOurs();
  const counters = [];
  for (const { client } of [engine, small]) counters.push({ client, eci: await client.newPico(RULESET) });
  await addChildren(small.client, counters[1]!.eci, 100, 1);

  let peakMb = 0;
  const sampler = setInterval(() => (peakMb = Math.max(peakMb, residentMb(engine.pid))), 500);
  const parents: string[] = [];
  for (let i = 0; i < PARENTS; i++) parents.push(await engine.client.newPico());
  for (const parent of parents) await addChildren(engine.client, parent, CHILDREN, 16);
  const [eventsWithMany = 0, eventsWithFew = 0] = await eventRates(counters);
  await small.stop();
  const [first, later]: [number[], number[]] = [[], []];
  for (const parent of parents) {
    first.push(await addChildren(engine.client, await engine.client.newPico(), 300, 1));
    later.push(await addChildren(engine.client, parent, 300, 1));
  }
  clearInterval(sampler);

  const starts = [];
  for (let round = 0; round < 5; round++) {
    await engine.stop();
    engine = await startOurs(home);
    starts.push(engine.startMs);
  }
  const restartedMb = residentMb(engine.pid);
  await engine.stop();
  printTable([
    ['With 100,000 picos', 'Measured'],
    ['Resident memory, peak while creating and using them', `${rounded(peakMb)} MB`],
    ['Resident memory after a restart', `${rounded(restartedMb)} MB`],
    ['Start-up, from spawn to `Listening`', `${rounded(median(starts))} ms`],
    [
      'Events per second, against the same with 100 picos',
      `${rounded(eventsWithMany)} against ${rounded(eventsWithFew)}`,
    ],
    [
      'Children per second for a parent of 10,000, against a new parent',
      `${rounded(median(later))} against ${rounded(median(first))}`,
    ],
  ]);
}
