// What one event costs, in time and on disk, when its variable has a thousand entries and when it has a million.
import { join } from 'node:path';
import { readSeal } from '../src/store/level/seal.ts';
import { newHome, startOurs } from './engines.ts';
import { median, printTable, rounded } from './load.ts';

const SIZES = [1_000, 1_000_000];
const BATCH = 25_000;
const EVENTS = 200;
const RESTARTS = 5;

/** `k` is a key that the map has, picked at random, and `fresh` one that it has not. The first three share nothing. */
const WORK = [
  'ent:log := ent:log.append(x)',
  'ent:m := ent:m.put(fresh, x)',
  'ent:deep{["a", fresh]} := x',
  'ent:log := [x].append(ent:log)',
  'ent:log := ent:log.append(x).tail()',
  'ent:m := ent:m.defaultsTo({}); ent:m{k} := x',
  'ent:m := ent:m.delete(k)',
  'ent:read := [ent:m.length(), ent:m >< k, ent:log[i]]',
];
const COLD_WORK = 3;

const RULESET = `ruleset growth {
  meta { shares build_map, build_array }
  global {
    row = function(n) { {"n": n, "time": "2030-01-01T00:00:00.000Z", "note": "all is well"} }
    table = function(numbers) { numbers.reduce(function(m, n) { m.put("key" + n, row(n)) }, {}) }
    build_map = function() { table(1.range(100000)).length() }
    build_array = function() { 1.range(100000).reduce(function(all, n) { all.append(row(n)) }, []).length() }
  }
  rule fill {
    select when growth fill
    pre { numbers = event:attr("from").range(event:attr("to")); entries = table(numbers) }
    always {
      ent:log := ent:log.defaultsTo([]).append(numbers.map(row));
      ent:m := ent:m.defaultsTo({}).put(entries);
      ent:deep{"a"} := ent:deep{"a"}.defaultsTo({}).put(entries)
    }
  }
  ${WORK.map(
    (work, n) => `rule work${n} {
      select when growth work${n}
      pre { i = event:attr("i"); x = row(i); k = "key" + i; fresh = k + "-" + event:attr("serial") }
      always { ${work} }
    }`,
  ).join('\n')}
}`;

/** The journal grows by what each commit writes. It starts again now and then, which a median passes over. */
const journalBytes = (home: string): number => readSeal(join(home, 'store'))!.end;

async function timed(run: () => Promise<unknown>): Promise<number> {
  const start = performance.now();
  await run();
  return performance.now() - start;
}

export async function growth(): Promise<void> {
  const home = newHome();
  let engine = await startOurs(home);
  const picos: { eci: string; size: number }[] = [];
  // The last pico only warms the code up after a restart.
  for (const size of [...SIZES, 1_000]) {
    const eci = await engine.client.newPico(RULESET);
    for (let from = 1; from <= size; from += BATCH)
      await engine.client.call(`/c/${eci}/event-wait/growth/fill`, { from, to: Math.min(size, from + BATCH - 1) });
    picos.push({ eci, size });
  }
  const warmer = picos.pop()!;

  let serial = 0;
  async function sample(work: number, { eci, size }: typeof warmer) {
    const attrs = { serial: ++serial, i: 1 + ((serial * 104_729) % size) };
    const before = journalBytes(home);
    const ms = await timed(() => engine.client.call(`/c/${eci}/event-wait/growth/work${work}`, attrs));
    return { ms, bytes: journalBytes(home) - before };
  }
  type Samples = Awaited<ReturnType<typeof sample>>[][];
  const rows = [['Work', ...SIZES.map((size) => `${rounded(size)} entries`)]];
  const cell = (each: Samples[number]) =>
    `${rounded(median(each.map(({ ms }) => ms)))} ms, ${rounded(median(each.map(({ bytes }) => bytes)) / 1000)} kB`;

  for (const [work, code] of WORK.entries()) {
    const samples: Samples = picos.map(() => []);
    for (let n = 0; n < EVENTS; n++)
      for (const [i, pico] of picos.entries()) samples[i]!.push(await sample(work, pico));
    rows.push([`\`${code}\``, ...samples.map(cell)]);
  }

  const cold = WORK.slice(0, COLD_WORK).map((): Samples => picos.map(() => []));
  for (let n = 0; n < RESTARTS; n++) {
    await engine.stop();
    engine = await startOurs(home);
    for (let i = 0; i < 90; i++) await sample(i % COLD_WORK, warmer);
    for (const [work, samples] of cold.entries())
      for (const [i, pico] of picos.entries()) samples[i]!.push(await sample(work, pico));
  }
  for (const [work, samples] of cold.entries())
    rows.push([`\`${WORK[work]}\`, first after a start`, ...samples.map(cell)]);
  printTable(rows);

  const built = [['`reduce` over 100,000 numbers builds', 'Time']];
  for (const [name, query] of Object.entries({
    'A map, with `put`': 'build_map',
    'An array, with `append`': 'build_array',
  })) {
    const times = [];
    for (let n = 0; n < 3; n++)
      times.push(await timed(() => engine.client.call(`/c/${warmer.eci}/query/growth/${query}`)));
    built.push([name, `${rounded(median(times))} ms`]);
  }
  await engine.stop();
  console.log();
  printTable(built);
}
