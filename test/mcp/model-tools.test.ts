// Tools as a model and its API meet them: types, names, hints, sizes and pictures.
import { randomBytes } from 'node:crypto';
import { Tiktoken } from 'js-tiktoken/lite';
import ranks from 'js-tiktoken/ranks/cl100k_base';
import { beforeAll, expect, test } from 'vitest';
import { rulesetMarkdown } from '../../docs-gen/index.ts';
import { checkAgainstSchema } from '../../src/tools/index.ts';
import { valueResult } from '../../src/tools/results.ts';
import { startTestEngine, type TestEngine, type TestPico } from '../support/engine.ts';
import { Agent } from './clients.ts';

const PIXEL = 'iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mNk+M9QDwADhgGAWjR9awAAAABJRU5ErkJggg==';

const SHOP = `ruleset shop {
  meta { shares page, mixed, owner, photo, album, audit }
  global {
    /** A page. */ page = function(limit = 10, all = false, tags = [], word = "a") { [limit + 1, all, tags, word] }
    /** @param value Any */ mixed = function(value = 0) { value }
    /** @returns Map "{ name, id }" */ owner = function() { {} }
    /** A picture. */ photo = function() { "data:image/png;base64,${PIXEL}" }
    /** Pictures. */ album = function(size) { {"cover": {"mimeType": "image/png", "data": 1.range(size).map(function(n) { "AAAA" }).join("")}} }
    /** For the owner's scripts.
     * @internal
     * @example "runs" {}
     * @expect result == 7 */
    audit = function() { 7 }
  }
  /** Order one.
   * @attr größe Number "in centimetres" */
  rule order {
    select when shop order code re#^[a-z]+$#i where event:attr("shelf") == 2
    send_directive("got", event:attrs.put("sum", event:attr("count").defaultsTo(1) + event:attr("tip").as("Number")))
  }
  /** Not for agents.
   * @internal */
  rule restock { select when shop restock }
}`;

let engine: TestEngine;
let pico: TestPico;
let agent: Agent;
let tools: Record<string, any>;
beforeAll(async () => {
  engine = await startTestEngine();
  pico = await engine.pico(SHOP);
  agent = await Agent.connect('2025', pico);
  tools = Object.fromEntries((await agent.tools()).map((tool) => [tool.name, tool]));
});

const typesOf = (tool: string) =>
  Object.fromEntries(Object.entries<any>(tools[tool].inputSchema.properties).map(([name, { type }]) => [name, type]));

test('defaults give parameters their types, unless a tag says Any', async () => {
  expect(typesOf('shop_page')).toEqual({ limit: 'number', all: 'boolean', tags: 'array', word: 'string' });
  expect((await agent.call('shop_page', { limit: '5', all: 'false', tags: '[1]', word: '2' })).json).toEqual([
    6,
    false,
    [1],
    '2',
  ]);
  expect((await agent.call('shop_page', { limit: 'five' })).json.kind).toBe('input');
  expect([typesOf('shop_mixed'), (await agent.call('shop_mixed', { value: '5' })).json]).toEqual([
    { value: undefined },
    '5',
  ]);
});

test('patterns, constants and uses give attributes theirs, and a name that APIs refuse is mapped back', async () => {
  const safe = Object.keys(typesOf('shop_order'))[0]!;
  expect(typesOf('shop_order')).toEqual({
    [safe]: 'number',
    shelf: 'number',
    code: 'string',
    count: 'number',
    tip: 'number',
  });
  expect(tools.shop_order.inputSchema.required).toEqual([safe, 'code']);
  for (const name of [safe, 'größe']) {
    const { json } = await agent.call('shop_order', { [name]: '40', code: 'x', shelf: '2', count: '2', tip: 1 });
    expect(json.directives[0].options).toEqual({ größe: 40, code: 'x', shelf: 2, count: 2, tip: 1, sum: 3 });
  }
});

test("every property, the bundled rulesets' included, has a type and a name that APIs accept", async () => {
  const properties = Object.keys(tools).flatMap((tool) =>
    Object.entries(typesOf(tool)).map((entry) => [tool, ...entry]),
  );
  expect(properties.filter(([, name]) => !/^[A-Za-z0-9_.-]{1,64}$/.test(name))).toEqual([]);
  expect(properties.filter(([, , type]) => !type).map(([tool]) => tool)).toEqual(['shop_mixed', 'shop_album']);
  for (const tags of ['discovery', ['discovery']])
    expect((await agent.call('io_picolabs_wrangler_channels', { tags })).json).toHaveLength(1);
  await agent.call('pds_new_data_available', { namespace: 'n', key: 'k', value: { a: 1 } });
  expect((await agent.call('io_picolabs_pds_items', { namespace: 'n', key: 'k' })).json.general).toEqual({ a: 1 });
});

test('hints claim only what is known', async () => {
  expect(tools.shop_order.annotations).not.toHaveProperty('destructiveHint');
  const own = await startTestEngine();
  await own.op('install_ruleset', { url: 'bundled:io.picolabs.oauth' });
  const channel = own.engine.channel(own.root.eci)!;
  const hints = Object.fromEntries(
    (await (await Agent.connect('2025', own.root)).tools()).map((tool) => [tool.name, tool.annotations]),
  );
  expect([channel.kind, hints.io_picolabs_oauth_channelStatus.readOnlyHint]).toEqual(['ordinary', true]);
  expect(hints.io_picolabs_oauth_revokeTokens).toEqual({
    readOnlyHint: false,
    destructiveHint: true,
    idempotentHint: false,
  });
});

test("@returns's description reaches the schema, the docs and the tool", () => {
  const schema = engine.engine.rulesets(pico.id).at(-1)!.compiled!.schema!;
  expect(schema.queries.find(({ name }) => name === 'owner')).toMatchObject({ returnsDescription: '{ name, id }' });
  expect(rulesetMarkdown(schema)).toMatch(/\*\*Returns:\*\* \\?\{ name, id/);
  expect(tools.shop_owner.description).toContain('{ name, id }');
});

test('an @internal call is documented, tested and callable, but is no tool', async () => {
  expect(Object.keys(tools).filter((name) => /audit|restock/.test(name))).toEqual([]);
  expect((await engine.op('ruleset_docs', { eci: pico.eci, rid: 'shop' })).result).toMatch(/shop:restock[^]*audit/);
  expect(await engine.op('run_tests', { source: SHOP })).toMatchObject({ passed: 1, failed: 0 });
  expect(await pico.query('shop', 'audit')).toBe(7);
});

test('a query gives a picture as an image, however large', async () => {
  const photo = await agent.call('shop_photo');
  expect(photo.content[1]).toEqual({ type: 'image', mimeType: 'image/png', data: PIXEL });
  expect([photo.json, photo.structuredContent.result]).toEqual([
    '[attached image 1: image/png]',
    `data:image/png;base64,${PIXEL}`,
  ]);
  const album = await agent.call('shop_album', { size: 20_000 });
  expect([album.content[1].data.length, album.structuredContent.truncated]).toEqual([80_000, undefined]);
});

test('attributes that arrive by name are checked and converted in the same way', () => {
  const check = (attrs: any) =>
    checkAgainstSchema(
      engine.engine,
      engine.engine.channel(pico.eci)!,
      { kind: 'event', domain: 'shop', name: 'order' },
      attrs,
    );
  expect(check({ größe: '4', code: 'x', shelf: '2', _headers: {} })).toEqual({
    größe: 4,
    code: 'x',
    shelf: 2,
    _headers: {},
  });
  expect(() => check({ größe: 'ERR', code: 'x', shelf: 2 })).toThrow('"größe" must be a number, not "ERR"');
});

const tokenizer = new Tiktoken(ranks);
const many = <T>(count: number, item: (i: number) => T) => Array.from({ length: count }, (_, i) => item(i));
const scrambled = (i: number) => (i * 2_654_435_761) % 4_294_967_291;

test.each([
  ['numbers', many(50_000, () => 61.5)],
  ['digits', many(50_000, (i) => i % 10)],
  ['records', many(9_000, (i) => ({ t: i, c: -18.25, ok: true }))],
  ['ids', many(9_000, (i) => scrambled(i).toString(36) + scrambled(i + 7).toString(36))],
  ['base64', many(900, () => randomBytes(60).toString('base64'))],
  ['Chinese', many(9_000, (i) => String.fromCodePoint(...many(4, (j) => 0x4e00 + (scrambled(i + j) % 20_000))))],
  ['emoji', many(9_000, (i) => String.fromCodePoint(0x1f400 + (i % 200)).repeat(4) + i)],
])('a result of %s takes at most 25,000 tokens, and not far fewer', (_, value) => {
  const [{ text }] = valueResult(value, { limit: 40_000 }).content as any;
  const { length } = tokenizer.encode(text);
  expect(length).toBeLessThanOrEqual(25_000);
  expect(length).toBeGreaterThan(12_000);
});
