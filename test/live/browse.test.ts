import { beforeAll, expect, test } from 'vitest';
import { type Live, ROOM, startLive, TEMPERATURE } from './support.ts';

let op: Live['op'];
let picoWith: Live['picoWith'];
const rooms: string[] = [];

beforeAll(async () => {
  ({ op, picoWith } = await startLive());
  for (const name of ['Kitchen', 'Attic']) {
    const eci = await picoWith(TEMPERATURE, name);
    await op('install_ruleset', { eci, source: ROOM });
    rooms.push(eci);
  }
});

test('a handler is listed once for all the picos that run it, annotated or not', async () => {
  const { handlers } = await op('find_handlers', { domain: 'room', name: 'hot' });
  expect(handlers).toMatchObject([
    { rid: 'app.room', rule: 'cool', line: 13, select: 'select when room hot or room reset', picoCount: 2 },
  ]);
  expect((await op('find_handlers', { domain: 'room:hot', eci: rooms[1] })).handlers[0].picos).toEqual([
    { eci: rooms[1], name: 'Attic' },
  ]);
  expect((await op('find_handlers', { domain: 'room', shallow: true })).total).toBe(0);
  expect(await op('find_handlers', { domain: 'room', limit: 2 })).toMatchObject({ total: 3, next: 2 });
  expect((await op('find_handlers', { domain: 'wrangler', name: 'new_child_request' })).handlers[0].rid).toBe(
    'io.picolabs.wrangler',
  );
});

test('emitters include sends in actions, and computed names come last', async () => {
  const { emitters } = await op('find_emitters', { domain: 'room', name: 'hot' });
  expect(emitters.map((each: any) => [each.rule ?? each.function, each.via, each.computed])).toEqual([
    ['warn', 'send', false],
    ['measure', 'raise', false],
    ['cool', 'schedule', false],
    ['relay', 'raise', true],
  ]);
});

test('references follow scopes, module aliases, queries and @expect lines', async () => {
  const found = async (rid: string, name: string) =>
    (await op('find_references', { rid, name })).references.map((each: any) => `${each.rid}:${each.line} ${each.kind}`);
  expect(await found('lib.temperature', 'convert')).toEqual([
    'lib.temperature:2 provides',
    'lib.temperature:2 shares',
    'lib.temperature:8 expect',
    'lib.temperature:10 definition',
    'app.room:3 module',
    'app.room:6 query',
  ]);
  expect(await found('app.room', 'ent:last')).toEqual(['app.room:3 read', 'app.room:8 write', 'app.room:13 clear']);
  await expect(found('app.rom', 'last')).rejects.toMatchObject({ code: 'unknown_ruleset' });
});

test('search takes plain text in any case, and leaves bundled rulesets out unless asked', async () => {
  expect((await op('search_source', { text: 'CELSIUS * 9' })).matches).toMatchObject([
    { function: 'convert', line: 10 },
  ]);
  expect((await op('search_source', { text: '(.*' })).total).toBe(0);
  expect((await op('search_source', { text: 'picoQuery' })).total).toBe(0);
  expect((await op('search_source', { text: 'picoQuery', bundled: true })).total).toBeGreaterThan(0);
});

test('one definition comes with its doc comment', async () => {
  const where = { eci: rooms[0], rid: 'lib.temperature' };
  const { definitions } = await op('get_source', { ...where, name: 'convert' });
  expect(definitions).toEqual([{ kind: 'function', line: 4, source: TEMPERATURE.split('\n').slice(3, 10).join('\n') }]);
  await expect(op('get_source', { ...where, name: 'convrt' })).rejects.toThrow('Did you mean convert?');
});

test("the event flow follows a module's action", async () => {
  const { result, graph } = await op('event_flow', { eci: rooms[0], graph: true });
  const nameOf = (id: string) => graph.nodes.find((node: any) => node.id === id).name;
  expect(graph.edges.map(({ from, via, to }: any) => `${nameOf(from)} ${via} ${nameOf(to)}`)).toEqual([
    'room:reading select measure',
    'measure raise room:hot',
    'room:relay select relay',
    'relay raise room:?',
    'relay send room:hot',
    'room:hot select cool',
    'room:reset select cool',
    'cool schedule room:hot',
  ]);
  expect(result).toMatch(/^flowchart LR\n[^]*n0\["measure"\][^]*n0 -- raise --> n2/);
});

test("an author's text cannot leave its Mermaid label", async () => {
  const eci = await picoWith(
    'ruleset odd { rule end { select when a b always { raise a event <<"])\nclick n0 <b>`%%;>> } } }',
  );
  const { result } = await op('event_flow', { eci });
  expect(result).toContain('(["a:#34;#93;#41;#10;click n0 #60;b#62;#96;#37;#37;#59;"])');
});
