import { readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { expect, test } from 'vitest';
import { parse } from 'yaml';
import { krlSchema } from '../../src/cli/krl/schema.ts';
import { folderWith, LAMP, run } from './support.ts';

const FAN = LAMP.replaceAll('lamp', 'fan');
const schema = (...args: string[]) => run(krlSchema, args);

test('one file gives its schema or its page, with warnings on stderr unless quiet', async () => {
  const path = folderWith({ 'lamp.krl': LAMP.replace('ent:level }', 'time:nwo() }') });
  const { stdout, stderr } = await schema(path('lamp.krl'));
  expect(JSON.parse(stdout)).toMatchObject({ rid: 'lamp', operations: [{ rule: 'dim' }] });
  expect(stderr).toBe('The module `time` has no member `nwo`. 8:30\n');
  expect(await schema('-q', '-f', 'md', path('lamp.krl'))).toEqual({
    status: 0,
    stdout: expect.stringMatching(/^# lamp\n/),
    stderr: '',
  });
});

test.each([
  ['json', ['fan.json', 'lamp.json']],
  ['markdown', ['fan.md', 'index.md', 'lamp.md']],
  ['html', ['fan.html', 'index.html', 'lamp.html']],
  ['llms', ['fan.md', 'index.md', 'lamp.md', 'llms-full.txt', 'llms.txt']],
  ['json-schema', ['calls.schema.json']],
  ['openapi', ['openapi.json']],
  ['ts', ['client.ts']],
])('%s fills a folder, and --check tells when it is stale', async (format, names) => {
  const path = folderWith({ 'krl/lamp.krl': LAMP, 'krl/fan.krl': FAN, 'krl/bare.krl': 'ruleset bare {}' });
  const args = ['-f', format, '-o', path('out/'), path('krl')];
  expect(await schema('--check', ...args)).toMatchObject({ status: 1, stderr: expect.stringContaining('is missing') });
  expect(await schema(...args)).toMatchObject({ status: 0, stderr: expect.stringContaining('bare.krl: skipped') });
  expect(readdirSync(path('out'))).toEqual(names);
  expect((await schema('--check', ...args)).status).toBe(0);
  writeFileSync(path('krl/fan.krl'), FAN.replace('0 to 100', '0 to 3'));
  expect(await schema('--check', ...args)).toMatchObject({ status: 1, stderr: expect.stringContaining('is stale') });
});

test('OpenAPI is YAML when the file is named so', async () => {
  const path = folderWith({ 'lamp.krl': LAMP });
  await schema('-f', 'openapi', '--base-url', 'https://picos.example', '-o', path('api.yaml'), path('lamp.krl'));
  const text = readFileSync(path('api.yaml'), 'utf8');
  expect([text.split('\n')[0], parse(text).servers]).toEqual(['openapi: 3.1.0', [{ url: 'https://picos.example' }]]);
});

test('--diff compares with old KRL or a saved schema', async () => {
  const path = folderWith({
    'old.krl': LAMP,
    'new.krl': LAMP.replace('@attr level Number', '@attr level String'),
    'other.json': '{"rid": 1}',
  });
  await schema('-o', path('old.json'), path('old.krl'));
  for (const old of ['old.krl', 'old.json']) {
    expect((await schema('--diff', path(old), path('old.krl'))).status).toBe(0);
    expect(await schema('--diff', path(old), path('new.krl'))).toMatchObject({
      status: 1,
      stdout: 'The event lamp:dim now takes String for `level`, not Number.\n',
    });
  }
  await expect(schema('--diff', path('other.json'), path('new.krl'))).rejects.toThrow(/not a ruleset schema/);
});

test('it refuses what it cannot do, and writes nothing', async () => {
  const files = { 'bare.krl': 'ruleset bare {}', 'broken.krl': 'ruleset {', 'copy.krl': LAMP, 'lamp.krl': LAMP };
  const path = folderWith(files);
  const refusals: [string[], RegExp][] = [
    [[path('bare.krl')], /no annotations/],
    [[path('broken.krl'), path('lamp.krl')], /errors in 1 file/],
    [[path('gone.krl')], /errors in 1 file/],
    [[path('lamp.krl'), path('copy.krl')], /both the ruleset lamp/],
    [['-f', 'pdf', path('lamp.krl')], /Unknown format "pdf"/],
    [['-o', path('lamp.krl'), path('lamp.krl')], /overwrite a ruleset/],
    [[], /Name a file/],
  ];
  for (const [args, message] of refusals)
    await expect(schema('-o', path('out.json'), ...args)).rejects.toThrow(message);
  expect(readdirSync(path())).toEqual(Object.keys(files));
});
