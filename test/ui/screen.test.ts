// read_screen and show, with a stream standing in for the browser tab. suites/screen.ts has the real one.
import { expect, test } from 'vitest';
import { signIn } from '../http/support.ts';
import { cleanUpLater } from '../support/cleanup.ts';
import { FakeClock, startTestEngine, type TestEngine } from '../support/engine.ts';

async function openTab(engine: TestEngine, meshId: string, tab: string) {
  const headers = await signIn(engine, meshId);
  const stream = (await engine.fetch(`/api/live?tab=${tab}`, { headers }))
    .body!.pipeThrough(new TextDecoderStream())
    .getReader();
  cleanUpLater(() => stream.cancel());
  const op = (name: string, input: object = {}) => engine.post(`/api/ops/${name}`, input, headers);
  return {
    op,
    close: () => stream.cancel(),
    async question() {
      for (let text = ''; ; text += (await stream.read()).value) {
        const found = /event: screen\ndata: (.*)\n/.exec(text);
        if (found) return JSON.parse(found[1]!);
      }
    },
    answer: (id: string) => op('tell_screen', { tab, answer: { id, address: '', title: '', text: tab } }),
  };
}

test('the tab used last is asked, and no other mesh can answer, read or be steered', async () => {
  const engine = await startTestEngine();
  const guestMesh = await engine.engine.createRoot('Guest');
  const guest = await openTab(engine, guestMesh.id, 'guest');
  await expect(engine.op('read_screen')).rejects.toMatchObject({ code: 'no_screen' });
  await expect(engine.op('show', { eci: guestMesh.uiEci })).rejects.toMatchObject({ code: 'other_mesh' });

  const first = await openTab(engine, engine.root.id, 'first');
  await openTab(engine, engine.root.id, 'second');
  await first.op('tell_screen', { tab: 'first' });
  const shown = engine.op('show', { view: 'Logs' });
  const { id, open } = await first.question();
  expect(open).toBe(`#/pico/${engine.root.uiEci}/logs`);
  await guest.answer(id);
  await first.answer(id);
  expect((await shown).text).toBe('first');
  await expect(engine.op('show', { view: 'abuot' })).rejects.toThrow('Did you mean about?');
});

test('a tab that stays silent or closes gives an error, not a wait for ever', async () => {
  const engine = await startTestEngine({ clock: new FakeClock() });
  const tab = await openTab(engine, engine.root.id, 'only');
  for (const fail of [() => engine.advance(20_000), tab.close]) {
    const refused = expect(engine.op('read_screen')).rejects.toMatchObject({ code: 'screen_silent' });
    await tab.question();
    await fail();
    await refused;
  }
});
