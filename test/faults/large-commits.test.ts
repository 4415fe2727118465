// Work that is too large for one step is stored in pieces, and must still be whole or absent after a crash.
import { setImmediate as nextTurn } from 'node:timers/promises';
import { expect, test } from 'vitest';
import { encode } from '../../src/store/encode.ts';
import { type Backend, memoryBackend } from '../../src/store/index.ts';
import { storedText } from '../deploy/support.ts';
import { startTestEngine } from '../support/engine.ts';

const SENDS = 1_600;

const HUB = `ruleset hub {
  meta { shares state }
  global { state = function() { {"sent": ent:sent || 0, "heard": ent:heard || 0} } }
  rule broadcast {
    select when hub broadcast
    foreach 1.range(${SENDS}) setting(n)
    event:send({"eci": meta:eci, "domain": "hub", "name": "ping", "attrs": {"n": n}})
    always { ent:sent := n }
  }
  rule hear {
    select when hub ping
    if event:attrs{"n"} == ent:heard.defaultsTo(0) + 1 then noop()
    fired { ent:heard := event:attrs{"n"} }
  }
}`;

test('a large broadcast goes out in order if its transaction stands, and not at all otherwise', async () => {
  const data = new Map<string, string>();
  const engine = await startTestEngine({ backend: memoryBackend(data) });
  const pico = await engine.pico(HUB);
  await engine.engine.idle();
  await engine.store.durable();

  // A crash can come after any commit. These are what it leaves halfway through the mail, and just after the transaction.
  const images: Map<string, string>[] = [];
  const kept = new Map(data);
  const commit = engine.store.commit.bind(engine.store);
  engine.store.commit = (changes) => {
    let isWanted = false;
    for (const [key, document] of changes) {
      if (document === undefined) kept.delete(key);
      else kept.set(key, encode(document)!);
      isWanted ||= document === undefined ? key.startsWith('unsent-mail/') : (document as any).event?.attrs.n === 700;
    }
    if (isWanted) images.push(new Map(kept));
    commit(changes);
  };
  await pico.event('hub:broadcast');
  await engine.engine.idle();
  expect(images).toHaveLength(2);

  for (const [image, count] of [
    [images[0], 0],
    [images[1], SENDS],
  ] as const) {
    await engine.restart({ backend: memoryBackend(image) });
    await engine.engine.idle();
    expect(await pico.query('hub', 'state')).toEqual({ sent: count, heard: count });
    expect(await storedText(engine)).not.toMatch(/\["(unsent-)?mail\//);
  }
});

test('a broadcast waits for a slow disk, and does not pile up before it', async () => {
  const memory = memoryBackend();
  let largest = 0;
  const write: Backend['write'] = async (batch) => {
    largest = Math.max(largest, [...batch.values()].join('').length);
    for (let turn = 0; turn < 50; turn++) await nextTurn();
    return memory.write(batch);
  };
  const engine = await startTestEngine({ backend: { ...memory, write } });
  const pico = await engine.pico(`ruleset hub {
    meta { shares heard }
    global { heard = function() { ent:heard } }
    rule broadcast {
      select when hub broadcast
      foreach 1.range(4000) setting(n)
      event:send({"eci": meta:eci, "domain": "hub", "name": "ping", "attrs": {"text": event:attr("text")}})
    }
    rule hear { select when hub ping always { ent:heard := ent:heard.defaultsTo(0) + 1 } }
  }`);
  await pico.event('hub:broadcast', { text: 'x'.repeat(600) });
  await engine.idle();
  expect(await pico.query('hub', 'heard')).toBe(4_000);
  expect(largest).toBeLessThan(1_200_000);
});
