import { describe, expect, test, vi } from 'vitest';
import { resolveConfig } from '../../src/config/index.ts';
import { FakeClock, startTestEngine } from '../support/engine.ts';
import { type ModelReply, startModelServer } from '../support/model-server.ts';
import { PROVIDERS } from './support.ts';

const KEY = 'sk-test-0123456789abcdef';
vi.stubEnv('TEST_MODEL_KEY', KEY);

describe.each(PROVIDERS)('check_model on $provider at $path', ({ path, ...config }) => {
  test('reports success, and each kind of failure with its fix', async () => {
    const model = await startModelServer();
    const engine = await startTestEngine({
      models: { default: model.config({ ...config, apiKeyEnv: 'TEST_MODEL_KEY' }) },
    });
    const check = (reply: ModelReply) => {
      model.replies = [reply];
      return engine.op('check_model');
    };
    expect(model.requests).toEqual([]);
    const calling: ModelReply = { thought: 'Hm.', text: 'Größe 世界', calls: [['ping']] };
    expect(await check(calling)).toMatchObject({ ok: true, callsTools: true, answer: 'Größe 世界', tokensToday: 110 });
    expect(await check({ ...calling, whole: true })).toMatchObject({ ok: true, callsTools: true, tokensToday: 220 });
    expect(model.asks).toHaveLength(2);
    expect(model.asks[0]).toMatchObject({ path, tools: ['ping'] });
    expect(model.asks[0]!.headers['x-api-key'] ?? model.asks[0]!.headers.authorization).toContain(KEY);

    const failures: [ModelReply, string][] = [
      [{ error: { status: 401, message: `Incorrect API key provided: ${KEY}` } }, 'model_key_refused'],
      [{ error: { status: 400, message: `Incorrect API key provided: ${KEY}`, flat: true } }, 'model_key_refused'],
      [{ error: { status: 404, message: 'No such model' } }, 'model_not_found'],
      [{ error: { status: 429, message: 'Slow down' } }, 'model_rate_limited'],
      [
        { error: { status: 429, message: 'Out of quota', code: 'insufficient_quota' } },
        config.provider === 'anthropic' ? 'model_rate_limited' : 'model_refused',
      ],
      [{ error: { status: 400, message: 'prompt is too long: 210000 tokens > 200000 maximum' } }, 'model_context_full'],
      [{ error: { status: 529, message: 'Overloaded' } }, 'model_unavailable'],
      [
        { error: { status: 307, message: 'Moved', headers: { location: `${model.url}/elsewhere` } } },
        'model_unreachable',
      ],
      [{ text: 'A long answer that never reaches its end', breaks: 'end' }, 'model_unavailable'],
      [{ text: 'A long answer that never reaches its end', breaks: 'error' }, 'model_unavailable'],
    ];
    for (const [reply, code] of failures) {
      const result = await check(reply);
      expect([reply, result]).toMatchObject([reply, { ok: false, code }]);
      expect(result.error).not.toContain(KEY);
    }
    expect((await check({ text: `You sent ${KEY}` })).answer).toBe('You sent [key]');
    expect(model.requests.filter((request) => request.path !== path)).toEqual([]);
    await model.close();
    expect(await check({})).toMatchObject({ code: 'model_unreachable', error: expect.stringContaining(model.url) });
  });
});

test('a model that is not configured, has no key or is too slow is explained', async () => {
  const model = await startModelServer(() => new Promise(() => {}));
  const models = { keyless: model.config({ apiKeyEnv: 'TEST_UNSET_KEY' }), slow: model.config({ timeoutMs: 1 }) };
  const engine = await startTestEngine({ models });
  expect(await engine.op('check_model')).toMatchObject({
    code: 'unknown_model',
    error: expect.stringContaining('keyless, slow'),
  });
  expect((await engine.op('check_model', { model: 'keyless' })).error).toContain('TEST_UNSET_KEY is not set');
  expect(model.requests).toEqual([]);
  expect((await engine.op('check_model', { model: 'slow' })).code).toBe('model_timeout');
});

test('each mesh uses only the models that it is given, within a budget of its own for each day', async () => {
  const model = await startModelServer();
  const models = { own: model.config(), shared: model.config({ meshes: ['*'], dailyTokens: 200 }) };
  const engine = await startTestEngine({ models, clock: new FakeClock() });
  const other = await engine.engine.createRoot('operator');
  const check = async (name: string, eci?: string) =>
    (await engine.op('check_model', { model: name, eci })).code ?? 'ok';

  expect([await check('own'), await check('own', other.uiEci)]).toEqual(['ok', 'model_not_allowed']);
  expect([await check('shared'), await check('shared'), await check('shared')]).toEqual([
    'ok',
    'ok',
    'model_budget_spent',
  ]);
  expect(await check('shared', other.uiEci)).toBe('ok');
  await engine.restart({ models: { ...models, own: model.config({ meshes: [other.id] }) } });
  expect([await check('own'), await check('own', other.uiEci)]).toEqual(['model_not_allowed', 'ok']);
  expect(await check('shared')).toBe('model_budget_spent');
  await engine.advance(24 * 3600_000);
  expect(await check('shared')).toBe('ok');
});

test.each([
  [{ models: { a: { provider: 'other', model: 'm' } } }, '"models.a.provider" must be one of'],
  [{ models: { a: { provider: 'openai-compatible', model: 'm' } } }, '"models.a" needs a "baseUrl"'],
  [{ models: { a: { provider: 'xai', model: 'm', baseURL: 'x' } } }, 'Did you mean "models.a.baseUrl"?'],
  [{ models: { a: { provider: 'xai', model: 'm', apiKeyEnv: KEY } } }, /name of an environment variable.*not a key\.$/],
  [{ mcpServers: { a: {} } }, '"mcpServers.a" needs either a "url" or a "command"'],
  [{ chatAgents: { a: { args: [] } } }, '"chatAgents.a.command" is missing'],
])('a mistake in the config is named: %j', (options, message) => {
  expect(() => resolveConfig(options as any)).toThrow(message);
});
