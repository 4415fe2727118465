// Requests per second for five kinds of work, on this engine and, turn about, on a running pico-engine.
import { type Client, startOurs } from './engines.ts';
import { printTable, type Rounds, rounded, type Side, turnAbout } from './load.ts';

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
  rule fill_log {
    select when bench fill_log
    always { ent:log := 1.range(10000).map(function(n) { {"n": n, "time": time:now(), "note": "all is well"} }) }
  }
  rule append {
    select when bench append
    always { ent:log := ent:log.append({"n": event:attrs{"n"}, "time": time:now(), "note": "all is well"}) }
  }
  rule change { select when bench change always { ent:table{"key" + event:attrs{"n"}} := {"n": event:attrs{"n"}, "changed": true} } }
}`;

/** `first` is an event that each pico gets beforehand. */
export interface Work {
  name: string;
  path: string;
  connections: number;
  first?: string;
  picos?: number;
}

export const ADD = { name: 'Event that adds to a counter', path: 'event-wait/bench/add' };
export const QUERY = { name: 'Query of one variable', path: 'query/bench/total', first: 'add' };
export const CRUNCH = { name: '`range(20000)` mapped to maps, filtered, reduced', path: 'query/bench/crunch' };
const CHANGE = { name: 'Change one entry of a 20,000-entry map', path: 'event-wait/bench/change', first: 'fill' };
const CHILD = { name: 'Create a child through wrangler', path: 'event-wait/wrangler/new_child_request' };

const WORK: Work[] = [
  { ...ADD, connections: 32 },
  { ...ADD, connections: 1 },
  { ...QUERY, connections: 32 },
  { ...CRUNCH, connections: 1 },
  { ...CHANGE, connections: 1 },
  { ...CHANGE, connections: 8 },
  { ...CHILD, connections: 1 },
  { ...CHILD, connections: 8 },
];

export async function picoSide(client: Client, { path, connections, first, picos = 1 }: Work): Promise<Side> {
  const url: string[] = [];
  while (url.length < picos) {
    const channel = `/c/${await client.newPico(RULESET)}`;
    if (first) await client.call(`${channel}/event-wait/bench/${first}`, {});
    url.push(`${client.url}${channel}/${path}`);
  }
  const body = (serial: number) =>
    path === CHILD.path ? { name: `child ${serial}` } : { n: 1 + ((serial * 7919) % 20000) };
  return { url, body, connections };
}

/** Prints a row for each kind of work: this engine, and turn about a peer, if there is one. */
export async function compare(
  works: Work[],
  rounds: Rounds,
  peer?: { name: string; side(work: Work): Promise<Side> },
): Promise<void> {
  const ours = await startOurs();
  const rows = [['Work', 'Connections', 'picomesh /s', ...(peer ? [`${peer.name} /s`, 'Ratio'] : []), 'CPU µs each']];
  for (const work of works) {
    const sides = [{ ...(await picoSide(ours.client, work)), pid: ours.pid }, ...(peer ? [await peer.side(work)] : [])];
    const results = await turnAbout(sides, rounds);
    const [mine = 0, theirs] = results.map(({ rate }) => rate);
    const costs = results.flatMap(({ cpuMicros }) => (Number.isNaN(cpuMicros) ? [] : rounded(cpuMicros)));
    const against = theirs ? [rounded(theirs), `${rounded(mine / theirs)}x`] : [];
    rows.push([work.name, String(work.connections), rounded(mine), ...against, costs.join(' against ')]);
  }
  await ours.stop();
  printTable(rows);
}

export function speed(peer: Client | undefined, rounds: Rounds, only = ''): Promise<void> {
  const works = WORK.filter(({ name }) => name.includes(only));
  return compare(works, rounds, peer && { name: 'pico-engine', side: (work) => picoSide(peer, work) });
}
