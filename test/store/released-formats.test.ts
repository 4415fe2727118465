// Stores as released versions wrote them, less the key that signs tokens. Never edit one: add a migration instead.
import { readFileSync } from 'node:fs';
import { expect, test } from 'vitest';
import type { Fetcher } from '../../src/engine/options.ts';
import { memoryBackend } from '../../src/store/index.ts';
import { FakeClock, startTestEngine, TestPico } from '../support/engine.ts';

function stored(name: string): Map<string, string> {
  const lines = readFileSync(new URL(`cases/${name}.jsonl`, import.meta.url), 'utf8')
    .trim()
    .split('\n');
  return new Map(lines.map((line) => JSON.parse(line)).map(([key, document]) => [key, JSON.stringify(document)]));
}

test('a store of format 1 opens whole, and its unfinished work goes on', async () => {
  const fetched: string[] = [];
  const fetcher: Fetcher = async ({ url }) => {
    fetched.push(url);
    return { status: 200, statusText: 'OK', headers: {}, body: new Uint8Array() };
  };
  const host = await startTestEngine({
    backend: memoryBackend(stored('format-1')),
    clock: new FakeClock('2030-01-01T23:59:00Z'),
    fetcher,
  });
  const eci = 'keeper-channel';
  const keeper = new TestPico(host, host.engine.channel(eci)!.picoId, eci);
  expect(host.engine.children(host.root.id).map(({ name }) => name)).toEqual(['Keeper', 'Peer']);
  expect(host.engine.log(keeper.id).map(({ title }) => title)).toContain('keep:fill');
  expect(host.engine.versions(keeper.id, 'keeper')).toHaveLength(2);
  expect(await keeper.query('io.picolabs.subscription', 'established')).toMatchObject([{ Id: 'pair' }]);
  expect((await host.op('list_grants')).grants).toMatchObject([{ eci }]);

  await host.op('resume_pico', { eci });
  await keeper.event('keep:second');
  await expect(keeper.event('keep:reset')).rejects.toMatchObject({ code: 'policy_denied' });
  await host.advance(120_000);
  const state = { edition: 2, entries: 30, last: 'k1', heard: ['queued', 'paired', 'due'], config: { unit: 'C' } };
  expect(await keeper.query('keeper', 'state')).toEqual(state);
  expect(host.engine.timers(keeper.id)).toMatchObject([{ record: { timespec: '0 0 1 6 *' } }]);
  expect(fetched).toEqual(['http://peer.example/c/far/event/keep/abroad']);

  const [{ id }] = (await host.op('list_snapshots')).snapshots;
  await host.op('restore_snapshot', { id, confirm: true });
  expect(await keeper.query('keeper', 'state')).toMatchObject({ edition: 2, entries: 0 });
});
