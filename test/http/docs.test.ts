import { readFileSync } from 'node:fs';
import { beforeAll, expect, test } from 'vitest';
import { parse } from 'yaml';
import { operations } from '../../src/ops/index.ts';
import { packagePath } from '../../src/package.ts';
import { startTestEngine, type TestEngine } from '../support/engine.ts';
import { send } from './support.ts';

let engine: TestEngine;

beforeAll(async () => {
  engine = await startTestEngine();
});

test('every link of the index and of llms.txt leads to a page', async () => {
  const index = await send(engine, '/docs/');
  const pages = [...index.text.matchAll(/href="([^"]+\.html)"/g)].map(([, href]) => `${engine.baseUrl}/docs/${href}`);
  const llms = (await send(engine, '/llms.txt')).text;
  const links = [...llms.matchAll(/^- \[.+?\]\((.+?)\)/gm)].map(([, url]) => url!);
  expect(pages).toContain(`${engine.baseUrl}/docs/reference/config.html`);
  expect(links).toContain(`${engine.baseUrl}/docs/rulesets/io.picolabs.wrangler.md`);
  for (const url of [...pages, ...links]) {
    const response = await fetch(url);
    expect([url, response.status, (await response.text()).length > 100]).toEqual([url, 200, true]);
  }
  expect((await send(engine, '/docs/llms.txt')).text).toBe(llms);
  expect((await send(engine, '/docs/llms-full.txt')).text).toContain('limits.computeMs');
  expect((await send(engine, '/docs')).headers.location).toBe('docs/');
  expect(index.headers['content-security-policy']).toContain("frame-ancestors 'none'");
});

test('the OpenAPI document is valid, holds every operation, and is the same as YAML', async () => {
  const { json } = await send(engine, '/openapi.json');
  const { Validator } = await import('@seriousme/openapi-schema-validator');
  expect(await new Validator().validate(structuredClone(json))).toEqual({ valid: true });
  for (const { name } of operations) expect(json.paths[`/api/ops/${name}`].post.operationId).toBe(name);
  const ids = Object.values<any>(json.paths).flatMap((path) =>
    Object.values<any>(path).map((each) => each.operationId),
  );
  expect(new Set(ids).size).toBe(ids.length);
  expect(parse((await send(engine, '/docs/openapi.yaml')).text)).toEqual(json);
});

test("a channel's documents name only what it permits, to a caller who may use it", async () => {
  const freezer = await engine.pico(readFileSync(packagePath('examples/freezer/freezer.krl'), 'utf8'));
  const eventPolicy = { allow: [{ domain: 'freezer', name: '*' }], deny: [{ domain: 'freezer', name: 'reset' }] };
  const pico = await freezer.channel({ tags: ['oauth-webhook'], eventPolicy });
  const headers = { authorization: `Bearer ${await pico.token({ surface: 'mcp' })}` };
  for (const file of ['openapi.json', 'llms.txt']) {
    const { text } = await send(engine, `/c/${pico.eci}/${file}`, { headers });
    expect(text).toContain(`/c/${pico.eci}/event-wait/freezer/reading`);
    expect(text).not.toContain('freezer/reset');
    expect((await send(engine, `/c/${pico.uiEci}/${file}`)).status).toBe(401);
    expect((await send(engine, `/c/${engine.engine.pico(pico.id)!.familyEci}/${file}`)).status).toBe(403);
  }
});
