import { beforeAll, describe, expect, test } from 'vitest';
import { FREEZER, NOTHING } from '../ops/support.ts';
import { COUNTER, dump, type Live, ROOM, startLive, TEMPERATURE } from './support.ts';

let live: Live;
let op: Live['op'];
beforeAll(async () => {
  live = await startLive({ limits: { rulesetVersions: 3 } });
  ({ op } = live);
});

async function room(parent?: string): Promise<string> {
  const { eci } = await op('create_pico', { name: 'Room', eci: parent });
  for (const source of [TEMPERATURE, ROOM]) await op('install_ruleset', { eci, source });
  return eci;
}

const sourceOf = async (eci: string, rid: string) => (await op('get_ruleset', { eci, rid })).source;
const messages = ({ breaks }: any) => breaks.map(({ message }: any) => message);

describe('installing over a ruleset', () => {
  test('a dry run reports what the install then reports, and changes nothing', async () => {
    const eci = await live.picoWith(FREEZER);
    const eventPolicy = { allow: [{ domain: 'freezer', name: 'acknowledge' }], deny: [] };
    const channel = await op('create_channel', { eci, tags: ['button'], eventPolicy, queryPolicy: NOTHING });
    const source = FREEZER.replace('freezer acknowledge', 'freezer silence').replace(
      'function(limit = 10)',
      'function(limit)',
    );
    const before = await dump(live.engine);
    const preview = await op('install_ruleset', { eci, source, dryRun: true });
    expect(await dump(live.engine)).toEqual(before);
    expect(messages(preview)).toEqual([
      'The event freezer:acknowledge is gone.',
      'The query example.freezer/readings now requires the parameter `limit`.',
      `The channel ${channel.eci} (button) allows freezer:acknowledge, which now matches nothing.`,
    ]);
    expect(preview.tools.removed).toHaveLength(1);
    expect(await op('install_ruleset', { eci, source })).toMatchObject({
      breaks: preview.breaks,
      tools: preview.tools,
      hash: preview.hash,
    });
    expect((await op('install_ruleset', { eci, source })).breaks).toEqual([]);
    await expect(op('install_ruleset', { eci, source: ROOM, dryRun: true })).rejects.toMatchObject({
      code: 'install_failed',
    });
  });

  test("a module's users, unannotated calls and timers are named too", async () => {
    const eci = await room();
    const module = TEMPERATURE.replace('provides convert, warn', 'provides warn').replace(
      'defaction(eci)',
      'defaction(text, eci)',
    );
    expect(messages(await op('install_ruleset', { eci, source: module, dryRun: true }))).toEqual([
      'app.room uses t:convert on line 3, which is no longer provided.',
      'app.room uses t:warn on line 12, which now takes (text, eci), not (eci).',
    ]);
    await op('raise_event', { eci, domain: 'room', name: 'reset' });
    expect(messages(await op('install_ruleset', { eci, source: ROOM.replace('room hot or ', '') }))).toEqual([
      'The event room:hot is gone.',
      'A timer will raise room:hot, which no rule selects now.',
    ]);
  });
});

test('versions are kept, bounded, compared and reverted, with state and config left alone', async () => {
  const eci = await live.picoWith(COUNTER);
  const where = { eci, rid: 'counter' };
  await expect(op('revert_ruleset', where)).rejects.toThrow('no earlier version');
  const version = (n: number) => COUNTER.replace('defaultsTo(1)', `defaultsTo(${n})`);
  for (const n of [2, 3, 4]) await op('install_ruleset', { eci, source: version(n), config: { n } });
  await op('raise_event', { eci, domain: 'counter', name: 'add' });
  const { versions } = await op('list_versions', where);
  expect(versions.map(({ current }: any) => current)).toEqual([true, false, false]);
  expect((await op('diff_versions', where)).diff).toMatch(/^-.*defaultsTo\(3\).*\n\+.*defaultsTo\(4\)/m);
  await op('revert_ruleset', { ...where, hash: versions[2].hash.slice(0, 8) });
  expect(await op('get_ruleset', where)).toMatchObject({ source: version(2), config: { n: 4 } });
  expect((await op('query', { ...where, name: 'total' })).result).toBe(4);
  const { hash } = await op('install_ruleset', { eci: await live.picoWith(COUNTER), source: version(9) });
  await expect(op('diff_versions', { ...where, from: hash })).rejects.toMatchObject({ code: 'unknown_version' });
});

describe('rename', () => {
  const apply = async (input: object) => op('rename', { ...input, hash: (await op('rename', input)).hash });

  test('a function is renamed in its module, its users and its examples, on every pico, only with the hash', async () => {
    const eci = await room();
    const child = await room(eci);
    await op('raise_event', { eci: child, domain: 'room', name: 'reading', attrs: { celsius: 10 } });
    const input = { eci, kind: 'function', rid: 'lib.temperature', from: 'convert', to: 'fahrenheit' };
    const before = await dump(live.engine);
    const preview = await op('rename', input);
    expect(preview).toMatchObject({ applied: false, edits: [{ count: 4, picoCount: 2 }, { count: 2 }] });
    await expect(op('rename', { ...input, to: 'other', hash: preview.hash })).rejects.toMatchObject({
      code: 'stale_preview',
    });
    expect(await dump(live.engine)).toEqual(before);
    expect((await op('rename', { ...input, hash: preview.hash })).applied).toBe(true);
    expect(await sourceOf(child, 'lib.temperature')).toBe(
      TEMPERATURE.replace(/^(?! *twice).*/gm, (line) => line.replaceAll('convert', 'fahrenheit')),
    );
    expect(await sourceOf(eci, 'app.room')).toBe(ROOM.replaceAll('convert', 'fahrenheit'));
    expect((await op('query', { eci: child, rid: 'app.room', name: 'last' })).result).toBe(50);
    expect(await op('run_tests', { eci })).toMatchObject({ ok: true, passed: 1 });
    expect((await op('list_versions', { eci, rid: 'app.room' })).versions).toHaveLength(2);
  });

  test('a hash is void once the source has changed', async () => {
    const eci = await room();
    const input = { eci, kind: 'function', rid: 'app.room', from: 'last', to: 'latest' };
    const { hash, edits } = await op('rename', input);
    expect(edits[0].diff).toContain('x = latest()');
    await op('install_ruleset', { eci, source: `${ROOM}\n` });
    await expect(op('rename', { ...input, hash })).rejects.toMatchObject({ code: 'stale_preview' });
  });

  test('an event is renamed where it is written out, and the rest is listed', async () => {
    const eci = await room();
    const eventPolicy = { allow: [{ domain: '*', name: '*' }], deny: [{ domain: 'room', name: 'hot' }] };
    const channel = await op('create_channel', { eci, tags: ['guest'], eventPolicy });
    await op('raise_event', { eci, domain: 'room', name: 'reset' });
    const { notRewritten } = await apply({ eci, kind: 'event', from: 'room:hot', to: 'house:warm' });
    expect(notRewritten.slice(0, 3)).toEqual([
      expect.stringMatching(`${channel.eci} .* would PERMIT the new name`),
      expect.stringContaining('will still raise room:hot'),
      expect.stringContaining("app.room:12: this raise computes its event's name"),
    ]);
    expect(await sourceOf(eci, 'app.room')).toBe(
      ROOM.replaceAll('room hot', 'house warm')
        .replace('room event "hot"', 'house event "warm"')
        .replace('room:hot', 'house:warm'),
    );
    expect(await sourceOf(eci, 'lib.temperature')).toContain('"domain": "house", "type": "warm"');
  });

  test('a rule keeps its half-matched events', async () => {
    const eci = await live.picoWith(COUNTER);
    await op('raise_event', { eci, domain: 'counter', name: 'left' });
    await apply({ eci, kind: 'rule', rid: 'counter', from: 'pair', to: 'couple' });
    expect((await op('raise_event', { eci, domain: 'counter', name: 'right' })).ruleOutcomes).toMatchObject([
      { rule: 'couple', status: 'fired' },
    ]);
  });

  test.each([
    ['function', 'double', 'n', 'already means something else on line 2'],
    ['function', 'double', 'length', 'already means something else on line 3'],
    ['function', 'double', 'size', 'already has a function'],
    ['function', 'double', 'function', 'would not compile'],
    ['function', 'double', 'a b', 'must be a KRL name'],
    ['rule', 'nope', 'x', 'has no rule named nope'],
    ['event', 'a:b', 'a:c', 'would merge'],
    ['event', 'wrangler:new_child_request', 'a:z', 'ships with the engine'],
  ])('renaming the %s %s to %s is refused', async (kind, from, to, words) => {
    const eci = await live.picoWith(`ruleset names { global { double = function(x) { x * 2 }
      four = function(n) { double(double(n)) }
      size = function(list) { list.length() } } rule r { select when a b or a c } }`);
    await expect(op('rename', { eci, kind, from, to, rid: kind === 'event' ? null : 'names' })).rejects.toThrow(words);
  });

  test('when one pico cannot take its edit, none does', async () => {
    const { engine } = live.engine;
    const picoIds = [await live.picoWith(COUNTER), await live.picoWith(`${COUNTER}\n`)].map(
      (eci) => engine.channel(eci)!.picoId,
    );
    const { hash } = engine.compile(COUNTER).compiled!;
    const before = await dump(live.engine);
    await expect(
      engine.swapSources(picoIds.map((picoId) => ({ picoId, hash, source: `${COUNTER} ` }))),
    ).rejects.toThrow('nothing was changed');
    expect(await dump(live.engine)).toEqual(before);
  });
});
