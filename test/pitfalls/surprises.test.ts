// Things that catch authors and operators out.
import { existsSync, readdirSync, readFileSync } from 'node:fs';
import { expect, test } from 'vitest';
import { heard, RECORDER, WRANGLER } from '../rulesets/support.ts';
import { startTestEngine } from '../support/engine.ts';

const engine = await startTestEngine();

test('`last` hides an event from a later multi-event rule, and the install warns of it', async () => {
  const pico = await engine.pico();
  const { warnings } = await pico.install(`ruleset door {
    rule first { select when door open always { last } }
    rule pair { select when door open before door shut send_directive("closed again") }
  }`);
  expect(warnings).toMatchObject([{ code: 'last_hides_event' }]);
  await pico.event('door:open');
  expect((await pico.event('door:shut')).directives).toEqual([]);
});

test('nested action blocks are refused with the place, and a defaction is suggested', async () => {
  const source =
    'ruleset horn { rule sound { select when horn go pre { mode = "loud" }\nchoose mode { loud => every { noop() noop() } } } }';
  const { body } = await engine.op('install_ruleset', { source }).catch((error) => error);
  expect(body.errors[0]).toMatchObject({
    code: 'nested_action_block',
    line: 2,
    column: 22,
    hint: expect.stringContaining('defaction'),
  });
});

test("a pico's log keeps only its newest entries, and comes in pages", async () => {
  const pico = await engine.pico(
    'ruleset chatty { rule say { select when chatty say always { log info event:attrs{"n"} } } }',
  );
  const say = (n: number) =>
    engine.engine.event({ eci: pico.eci, domain: 'chatty', name: 'say', attrs: { n } }, { kind: 'outside' });
  await Promise.all(Array.from({ length: 2_000 }, (_, n) => say(n)));
  const kept = engine.engine.settings.limits.logEntries;
  expect((await engine.store.scan({ prefix: `p/${pico.id}/l/` })).length).toBe(kept);
  const newest = engine.engine.log(pico.id, { limit: 3 });
  const older = engine.engine.log(pico.id, { limit: 2, before: newest.at(-1)!.seq });
  expect([...newest, ...older].map(({ attrs }) => attrs!.n)).toEqual([1999, 1998, 1997, 1996, 1995]);
});

test('nothing the engine depends on needs a compiler on Linux, macOS or Windows', () => {
  const root = new URL('../../', import.meta.url);
  const { packages } = JSON.parse(readFileSync(new URL('package-lock.json', root), 'utf8'));
  const native = Object.keys(packages).filter(
    (path) => !packages[path].dev && existsSync(new URL(`${path}/binding.gyp`, root)) && path !== '',
  );
  expect(native).toContain('node_modules/classic-level');
  for (const path of native) {
    const prebuilt = readdirSync(new URL(`${path}/prebuilds`, root)).join(' ');
    for (const platform of [/linux-x64/, /linux-arm64/, /darwin-\S*arm64/, /darwin-x64/, /win32-x64/])
      expect(prebuilt, path).toMatch(platform);
  }
});

test('following a link sends an event with text attributes, but never runs an operation or issues a token', async () => {
  const pico = await engine.pico(RECORDER);
  expect((await engine.fetch(`/sky/event/${pico.eci}/none/link/followed?n=3`)).status).toBe(200);
  expect(await heard(pico, 'link:followed')).toMatchObject([{ n: '3' }]);

  const headers = { ...engine.ownerHeaders, authorization: `Bearer ${await pico.token()}` };
  const call = encodeURIComponent('{"name":"wrangler_new_child_request","arguments":{"name":"x"}}');
  for (const path of [
    `/api/ops/create_pico?name=x&eci=${pico.eci}`,
    `/oauth/token?grant_type=client_credentials&client_id=${pico.eci}`,
    `/mcp/${pico.eci}?method=tools/call&params=${call}`,
  ])
    expect([400, 404, 405, 406], path).toContain((await engine.fetch(path, { headers })).status);
  expect(await pico.query(WRANGLER, 'children')).toEqual([]);
});
