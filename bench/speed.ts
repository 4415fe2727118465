// Requests per second for six kinds of work, on this engine and, turn about, on a running pico-engine.
import { type Client, startOurs } from './engines.ts';
import { median, printTable, requestsPerSecond, rounded } from './load.ts';

const ROUNDS = 5;
const SECONDS = 2;

export const RULESET = `ruleset bench {
  meta { shares total, crunch }
  global {
    total = function() { ent:total }
    crunch = function() {
      1.range(20000)
        .map(function(n) { {"n": n, "square": n * n} })
        .filter(function(item) { item{"n"} % 2 == 0 })
        .reduce(function(sum, item) { sum + item{"square"} }, 0)
    }
  }
  rule add { select when bench add always { ent:total := ent:total.defaultsTo(0) + 1 } }
  rule fill {
    select when bench fill
    always { ent:table := 1.range(20000).collect(function(n) { "key" + n }).map(function(ns) { {"n": ns.head()} }) }
  }
  rule change { select when bench change always { ent:table{"key" + event:attrs{"n"}} := {"n": event:attrs{"n"}, "changed": true} } }
}`;

const ADD = { path: 'event-wait/bench/add', first: '' };
const QUERY = { path: 'query/bench/total', first: 'add' };
const CRUNCH = { path: 'query/bench/crunch', first: '' };
const CHANGE = { path: 'event-wait/bench/change', first: 'fill' };
const BEAR = { path: 'event-wait/wrangler/new_child_request', first: '' };

const WORK = [
  { name: '`event-wait` that adds to a counter', ...ADD, connections: 32, target: 5 },
  { name: '`event-wait` that adds to a counter', ...ADD, connections: 1, target: 1 },
  { name: 'Query of one variable', ...QUERY, connections: 32, target: 3 },
  { name: '`range(20000)` mapped to maps, filtered, reduced', ...CRUNCH, connections: 1, target: 15 },
  { name: 'Change one entry of a 20,000-entry entity map', ...CHANGE, connections: 1, target: 100 },
  { name: 'Change one entry of a 20,000-entry entity map', ...CHANGE, connections: 8, target: 100 },
  { name: 'Create children through wrangler', ...BEAR, connections: 1, target: 20 },
  { name: 'Create children through wrangler', ...BEAR, connections: 8, target: 20 },
];

async function prepare(client: Client, { path, connections, first }: (typeof WORK)[number]) {
  const channel = `/c/${await client.newPico(RULESET)}`;
  if (first) await client.call(`${channel}/event-wait/bench/${first}`, {});
  const body = (serial: number) =>
    path.endsWith('new_child_request') ? { name: `child ${serial}` } : { n: 1 + ((serial * 7919) % 20000) };
  return () => requestsPerSecond({ url: `${client.url}${channel}/${path}`, body, connections, seconds: SECONDS });
}

export async function speed(peer: Client | undefined, only = ''): Promise<void> {
  const ours = await startOurs();
  const rows = [['Work', 'Connections', 'picomesh /s', ...(peer ? ['pico-engine /s', 'Ratio', 'Target'] : [])]];
  for (const work of WORK.filter(({ name }) => name.includes(only))) {
    const runs = [await prepare(ours.client, work), ...(peer ? [await prepare(peer, work)] : [])];
    const rates = runs.map((): number[] => []);
    // The first round only warms up.
    for (let round = 0; round <= ROUNDS; round++) for (const [i, run] of runs.entries()) rates[i]!.push(await run());
    const [mine = 0, theirs] = rates.map((each) => median(each.slice(1)));
    rows.push([
      work.name,
      String(work.connections),
      rounded(mine),
      ...(theirs ? [rounded(theirs), `${rounded(mine / theirs)}x`, `${work.target}x`] : []),
    ]);
  }
  await ours.stop();
  printTable(rows);
}
