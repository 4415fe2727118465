import { expect, test } from 'vitest';
import { startForOperations } from '../ops/support.ts';
import { startMockServer } from '../support/mock-server.ts';

/** Passes `relay:up` to the parent, and `relay:down` to each child. */
const RELAY = `ruleset relay {
  meta { use module io.picolabs.wrangler alias wrangler shares seen }
  global {
    seen = function(times = 1) { n = ent:seen.defaultsTo(0); n * times }
    tell = defaction(eci, name) { event:send({"eci": eci, "domain": "relay", "name": name, "attrs": {}}) }
  }
  rule count { select when relay down or relay up always { ent:seen := seen() + 1 } }
  rule down { select when relay down foreach wrangler:children() setting(child) tell(child{"eci"}, "down") }
  rule leaf { select when relay down where wrangler:children() == [] tell(wrangler:parent_eci(), "up") }
  rule broken { select when relay down where wrangler:name() == "b" pre { x = (1)() } }
  rule lost { select when relay down where wrangler:name() == "a" tell("no-such-channel", "up") }
  rule remote { select when relay remote
    event:send({"eci": "far", "domain": "relay", "name": "up", "attrs": {}}, event:attrs{"host"}) }
  rule again { select when relay again tell(meta:picoId, "again") }
}`;

async function start() {
  const { engine, op } = await startForOperations();
  const rulesets = [RELAY];
  await op('apply', { manifest: { picos: { Hub: { rulesets, children: { a: { rulesets }, b: { rulesets } } } } } });
  const follow = (name: string, more = {}) =>
    op('raise_event', { eci: 'Hub', domain: 'relay', name, follow: true, ...more });
  const seen = async () =>
    (await op('query', { select: { rid: 'relay' }, rid: 'relay', name: 'seen' })).results.map((row: any) => row.result);
  return { engine, op, follow, seen };
}

const outline = ({ status, name, path, children }: any): string[] => [
  `${name} ${path} ${status}`,
  ...children.flatMap(outline).map((line: string) => `  ${line}`),
];

test.each([false, true])(
  'follow gives what an event led to, with faults and lost sends (dryRun: %s)',
  async (dryRun) => {
    const { follow, seen } = await start();
    const { tree } = await follow('down', { dryRun });
    expect(outline(tree)).toEqual([
      'down /Hub done',
      '  down /Hub/a done',
      '    up /Hub done',
      '    up undefined undelivered',
      '  down /Hub/b faulted',
      '    up /Hub done',
    ]);
    expect(tree.children[1].error).toContain('rule broken');
    expect(tree.children[1].children[0].changes).toMatchObject([{ name: 'seen', before: 2, after: 3 }]);
    expect(await seen()).toEqual(dryRun ? [0, 0, 0] : [3, 1, 1]);
  },
);

test('follow ends at a paused pico, a host that refuses, and an endless chain', async () => {
  const { op, follow } = await start();
  await op('pause_pico', { eci: 'Hub/a' });
  expect(outline((await follow('down')).tree)).toContain('  down /Hub/a held');
  const { url: host } = await startMockServer((_, response) => void response.writeHead(404).end());
  const [send] = (await follow('remote', { attrs: { host } })).tree.children;
  expect(send).toMatchObject({ status: 'undelivered', host, name: 'up', error: expect.stringContaining('404') });
  expect(JSON.stringify((await follow('again', { dryRun: true })).tree)).toContain('"more":1');
});

test('trace_event finds a txnId by itself, and traces queries', async () => {
  const { op, follow } = await start();
  const { txnId } = (await follow('down')).tree.children[1];
  expect(await op('trace_event', { txnId })).toMatchObject({ path: '/Hub/b', stack: [{ rule: 'broken' }] });
  expect(outline((await op('trace_event', { txnId, follow: true })).tree)).toEqual([
    'down /Hub/b faulted',
    '  up /Hub done',
  ]);
  await expect(op('trace_event', { txnId: 'none' })).rejects.toMatchObject({ code: 'unknown_transaction' });
  const call = { eci: 'Hub', rid: 'relay', name: 'seen', args: { times: 2 } };
  const traced = { result: 6, steps: expect.arrayContaining([expect.objectContaining({ name: 'n', value: 3 })]) };
  expect(await op('trace_event', call)).toMatchObject(traced);
  expect(await op('query', { ...call, trace: true })).toMatchObject(traced);
});
