import { spawnSync } from 'node:child_process';
import { readdirSync, readFileSync } from 'node:fs';
import { Validator } from '@seriousme/openapi-schema-validator';
import { Ajv2020 } from 'ajv/dist/2020.js';
import { expect, test } from 'vitest';
import { jsonSchemaDocument, openApiDocument, typescriptClient } from '../../docs-gen/index.ts';
import { packagePath } from '../../src/package.ts';
import { mergeSchemas } from '../../src/surface/index.ts';
import { folderWith } from '../krl-tools/support.ts';
import { startTestEngine } from '../support/engine.ts';
import { AWKWARD, schemaOf } from './support.ts';

const FREEZER = readFileSync(packagePath('examples/freezer/freezer.krl'), 'utf8');
const merged = (...sources: string[]) => mergeSchemas(sources.map(schemaOf));

test('OpenAPI for rulesets and for a channel passes a public validator', async () => {
  const bundled = readdirSync(packagePath('rulesets')).map((name) =>
    readFileSync(packagePath('rulesets', name), 'utf8'),
  );
  const schema = merged(FREEZER, AWKWARD.replace('"$ref":', '"ref":').replaceAll('$ref', 'ref'), ...bundled);
  for (const eci of [undefined, 'abc']) {
    const document: any = openApiDocument(schema, { title: 'All', eci });
    expect(await new Validator().validate(document)).toEqual({ valid: true });
    expect(Object.keys(document.paths)).toContain(`/c/${eci ?? '{eci}'}/event-wait/freezer/reading`);
    const ids = Object.values(document.paths).map((path: any) => path.post.operationId);
    expect(new Set(ids).size).toBe(ids.length);
  }
});

test('the JSON Schema checks calls', () => {
  const ajv = new Ajv2020({ allowUnionTypes: true }).addSchema(jsonSchemaDocument(merged(FREEZER), 'Freezer'), 'calls');
  const fits = (name: string, value: unknown) => ajv.validate(`calls#/$defs/${name}`, value);
  expect([{ celsius: 1 }, { celsius: '1' }, {}].map((attrs) => fits('FreezerReadingAttrs', attrs))).toEqual([
    true,
    false,
    false,
  ]);
  expect([[], null, 1].map((result) => fits('ExampleFreezerReadingsResult', result))).toEqual([true, true, false]);
});

test('a generated client takes any value for Any, described or not', async () => {
  const source = 'ruleset a { meta { shares f } global { /** @param x Any "a value" */ f = function(x, y) { x } } }';
  expect(await typescriptClient(merged(source))).toMatch(/ x: unknown;\s+y: unknown;/);
});

test('a generated client refuses wrong calls at compile time, and makes right ones on a live channel', async () => {
  const use = `import { createClient } from './client.js';
    const { events, queries } = createClient({ baseUrl: '', eci: '' });
    export const right: number | null = await queries['example.freezer'].threshold();
    await events.__proto__.__proto__({ note: '', mode: 'on', path: '/', 'two words': [1], description: { a: 1 } });
    await events.freezer.reading({ celsius: 'warm' });
    await events.freezer.reading({});
    await events.__proto__.__proto__({ note: '', mode: 'dim', path: '/' });`;
  const path = folderWith({
    'package.json': '{"type": "module"}',
    'client.ts': await typescriptClient(merged(FREEZER, AWKWARD)),
    'use.ts': use,
  });
  const tsc = [
    packagePath('node_modules/typescript/bin/tsc'),
    '--strict',
    '--target',
    'es2022',
    '--module',
    'nodenext',
    '--skipLibCheck',
    'use.ts',
  ];
  const { stdout } = spawnSync(process.execPath, tsc, { cwd: path(), encoding: 'utf8' });
  expect(stdout.match(/^\S+\(\d+/gm)).toEqual(['use.ts(5', 'use.ts(6', 'use.ts(7']);

  const engine = await startTestEngine();
  const pico = await engine.pico(FREEZER, AWKWARD);
  const { eci } = await pico.channel({
    eventPolicy: { allow: [{ domain: '*', name: '*' }], deny: [{ domain: 'freezer', name: 'reset' }] },
  });
  const { createClient } = await import(path('client.js'));
  const { events, queries } = createClient({ baseUrl: `${engine.baseUrl}/`, eci });
  expect(await events.freezer.reading({ celsius: -2 })).toMatchObject({ directives: [{ name: 'too_warm' }] });
  expect(await queries['example.freezer'].readings({ limit: 1 })).toMatchObject([{ celsius: -2 }]);
  expect(await queries['odd-one.index'].$find({ $ref: { a: 1 } })).toEqual({ a: 1 });
  await expect(events.freezer.reset()).rejects.toMatchObject({
    name: 'PicoCallError',
    status: 403,
    code: expect.any(String),
  });
});
