import { expect, onTestFinished, test, vi } from 'vitest';
import { STUCK_MS } from '../../src/engine/busy-picos.ts';
import { startTestEngine } from '../support/engine.ts';
import { startMockServer } from '../support/mock-server.ts';

test("a pico that waits for long is named in the engine's log and in its health", async () => {
  vi.useFakeTimers({ toFake: ['setInterval', 'clearInterval'] });
  onTestFinished(() => void vi.useRealTimers());
  const logger = { debug() {}, info() {}, warn: vi.fn(), error() {} };
  const host = await startTestEngine({ logger, limits: { drainMs: 1 } });
  const silent = await startMockServer(() => undefined);
  const pico = await host.pico(`ruleset caller { rule call { select when test call http:get("${silent.url}") } }`);
  await pico.post('test:call');
  await silent.received();

  const now = performance.now.bind(performance);
  const later = vi.spyOn(performance, 'now').mockImplementation(() => now() + STUCK_MS);
  onTestFinished(() => later.mockRestore());
  vi.advanceTimersByTime(STUCK_MS);
  const stuck = { picoId: pico.id, running: 'test:call' };
  expect(logger.warn).toHaveBeenCalledWith(expect.objectContaining(stuck), 'pico is stuck');
  const health = await (await host.fetch('/api/health', { headers: host.ownerHeaders })).json();
  expect(health.picos).toMatchObject([{ ...stuck, state: 'stuck' }]);
});
