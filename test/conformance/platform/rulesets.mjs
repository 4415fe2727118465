// Installing, configuring, flushing and removing rulesets.
import assert from 'node:assert/strict';
import { assertHas, assertRefused, check, until, writeKrl } from './harness.mjs';
import { heard, installKrl, recorded } from './fixtures.mjs';

/** A ruleset that counts how often it has been installed. */
const counter = (rid, edition = 1) => `
ruleset ${rid} {
  meta { name "Counter" shares info }
  global {
    info = function() {
      {"edition": ${edition}, "installs": ent:installs, "url": meta:rulesetURI, "config": meta:rulesetConfig, "host": meta:host}
    }
  }
  rule installed {
    select when wrangler ruleset_installed where event:attr("rids") >< ctx:rid
    always { ent:installs := ent:installs.defaultsTo(0) + 1 }
  }
}`;

check('rulesets: install raises ruleset_installed, which the new ruleset hears too', async ({ newPico, base }) => {
  const [pico, rid] = [await newPico(), 'conformance.plain'];
  const url = writeKrl('file-name-is-not-the-rid', counter(rid));
  await pico.event('wrangler:install_ruleset_request', { url, ticket: 7 });
  assertHas(await heard(pico, 'wrangler:ruleset_installed', (a) => a.ticket), { url, ticket: 7, rids: [rid] });
  assert.deepEqual(await pico.query(rid, 'info'), { edition: 1, installs: 1, url, config: {}, host: base });
  assert.equal((await pico.wrangler('installedRIDs')).at(-1), rid);
  assert.equal((await pico.wrangler('rulesetMeta', { rid })).name, 'Counter');
});

check('rulesets: absoluteURL and rid install a sibling, from file: or http:', async ({ newPico, mock }) => {
  const pico = await newPico();
  const onDisk = writeKrl('app/conformance.sibling', counter('conformance.sibling'));
  mock.files.set('/app/conformance.served.krl', counter('conformance.served'));
  for (const [rid, url] of [
    ['conformance.sibling', onDisk],
    ['conformance.served', `${mock.url}/app/conformance.served.krl`],
  ]) {
    await pico.event('wrangler:install_ruleset_request', {
      absoluteURL: new URL('main.krl', url).href,
      rid,
      config: { rid },
    });
    assertHas(await pico.query(rid, 'info'), { installs: 1, url, config: { rid } });
  }
});

check(
  'rulesets: installing again, even from another URL, swaps code and config but keeps state',
  async ({ newPico }) => {
    const [pico, rid] = [await newPico(), 'conformance.again'];
    const url = writeKrl(`one/${rid}`, counter(rid));
    await pico.install(url, { a: 1 });
    await pico.install(url, { b: 2 });
    assertHas(await pico.query(rid, 'info'), { installs: 2, config: { b: 2 } });
    assert.deepEqual(await pico.wrangler('rulesetConfig', { rid }), { b: 2 });
    const moved = writeKrl(`two/${rid}`, counter(rid, 2));
    await pico.install(moved);
    assertHas(await pico.query(rid, 'info'), { edition: 2, installs: 3, url: moved, config: {} });
    assert.equal((await pico.wrangler('installedRIDs')).filter((r) => r === rid).length, 1);
  },
);

check('rulesets: flushing gives new code to every pico that uses the URL', async ({ newPico }) => {
  const [pico, other, rid] = [await newPico(), await newPico(), 'conformance.flushed'];
  const url = writeKrl(rid, counter(rid));
  await pico.install(url);
  await other.install(url);
  writeKrl(rid, counter(rid, 2));
  await until('the new edition', async () => {
    await pico.event('wrangler:rulesets_need_flushing');
    return (await other.query(rid, 'info')).edition === 2;
  });
  assertHas(await pico.query(rid, 'info'), { edition: 2, installs: 1 });
  await heard(pico, 'wrangler:rulesets_flushed');
});

check('rulesets: uninstall drops the ruleset and its state', async ({ newPico }) => {
  const [pico, rid] = [await newPico(), 'conformance.gone'];
  const url = writeKrl(rid, counter(rid));
  await pico.install(url);
  await pico.uninstall(rid);
  assert.equal((await heard(pico, 'wrangler:ruleset_uninstalled')).rid, rid);
  await assertRefused(pico.query(rid, 'info'));
  await pico.install(url);
  assert.equal((await pico.query(rid, 'info')).installs, 1);
});

check('rulesets: a module must be on the pico first, and cannot leave while in use', async ({ newPico }) => {
  const [pico, bare] = [await newPico(), await newPico()];
  await installKrl(pico, 'conformance.library', `meta { provides answer } global { answer = function() { 42 } }`);
  const url = await installKrl(
    pico,
    'conformance.reader',
    `
  meta { use module conformance.library alias library shares read }
  global { read = function() { library:answer() } }`,
  );
  assert.equal(await pico.query('conformance.reader', 'read'), 42);
  await assertRefused(bare.install(url));
  await assertRefused(pico.uninstall('conformance.library'));
  await pico.uninstall('conformance.reader');
  await pico.uninstall('conformance.library');
});

check('rulesets: a missing file, a 404 or a syntax error installs nothing', async ({ newPico, mock }) => {
  const pico = await newPico();
  const snapshot = async () => [await pico.wrangler('installedRIDs'), await recorded(pico)];
  const before = await snapshot();
  const broken = writeKrl('conformance.broken', 'ruleset conformance.broken { rule { } }');
  for (const url of [broken, new URL('absent.krl', broken).href, `${mock.url}/missing.krl`])
    await assertRefused(pico.install(url));
  assert.deepEqual(await snapshot(), before);
});
