// An install or update happens whole or not at all, and never keeps the engine from starting.
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { pathToFileURL } from 'node:url';
import { expect, test } from 'vitest';
import { keys } from '../../src/engine/state/keys.ts';
import { WRANGLER } from '../rulesets/support.ts';
import { tempFolder } from '../support/cleanup.ts';
import { startTestEngine, type TestPico } from '../support/engine.ts';

const folder = tempFolder();
const start = () => startTestEngine({ rulesetRoots: [folder] });

/** Writes a ruleset whose `edition()` tells which version runs, and gives its URL. */
function saved(rid: string, edition: number, uses = ''): string {
  const path = join(folder, `${rid}.krl`);
  writeFileSync(
    path,
    `ruleset ${rid} { meta { ${uses && `use module ${uses}`} shares edition } global { edition = function() { ${edition} } } }`,
  );
  return pathToFileURL(path).href;
}

const install = (pico: TestPico, url: string) => pico.event('wrangler:install_ruleset_request', { url });

test('an update that would make modules circular is refused by name, and the old code runs on', async () => {
  const engine = await start();
  const pico = await engine.pico();
  await install(pico, saved('left', 1));
  await install(pico, saved('right', 1, 'left'));
  await expect(pico.event('engine_ui:flush', { url: saved('left', 2, 'right') })).rejects.toThrow(
    /left\W+(?:uses )?right\W+(?:which uses )?left/,
  );
  expect(await pico.query('left', 'edition')).toBe(1);
  await engine.restart();
  expect([await pico.query('left', 'edition'), await pico.query('right', 'edition')]).toEqual([1, 1]);
});

test('an update that one pico lacks a module for names both, and leaves that pico working', async () => {
  const engine = await start();
  const [porch, hall] = [await engine.root.child('porch'), await engine.root.child('hall')];
  await install(hall, saved('dimmer', 1));
  for (const pico of [porch, hall]) await install(pico, saved('lamp', 1));
  const { message } = await hall.event('engine_ui:flush', { url: saved('lamp', 2, 'dimmer') }).catch((error) => error);
  expect(message).toContain('porch');
  expect(message).toContain('dimmer');
  expect(await porch.query('lamp', 'edition')).toBe(1);
  await engine.restart();
  expect(await porch.query('lamp', 'edition')).toBe(1);
});

test('a child whose second ruleset is missing is not made', async () => {
  const engine = await start();
  const parent = await engine.pico(
    'ruleset maker { rule make { select when maker make ctx:newPico(event:attrs{"rulesets"}) } }',
  );
  const url = saved('present', 1);
  const rulesets = [{ url }, { url: new URL('absent.krl', url).href }];
  await expect(parent.event('maker:make', { rulesets })).rejects.toThrow(/absent\.krl/);
  expect(await parent.query(WRANGLER, 'children')).toEqual([]);
  expect(await parent.query(WRANGLER, 'channels', { tags: 'system,parent' })).toEqual([]);
});

test('stored source that no longer compiles stops only itself, keeps its state and can be replaced', async () => {
  const tally = `ruleset tally {
    meta { shares total }
    global { total = function() { ent:total } }
    rule add { select when tally add always { ent:total := 7 } }
  }`;
  const engine = await start();
  const pico = await engine.pico();
  const { hash } = await pico.install(tally);
  await pico.event('tally:add');
  engine.store.commit([[keys.source(hash), 'ruleset tally { rule }']]);
  await engine.restart();

  await expect(pico.query('tally', 'total')).rejects.toThrow(/tally.*compile/);
  await pico.event('wrangler:name_changed', { name: 'still here' });
  expect(await pico.query(WRANGLER, 'name')).toBe('still here');
  await pico.install(tally);
  expect(await pico.query('tally', 'total')).toBe(7);
});
