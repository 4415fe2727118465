// What applications and HTTP clients rely on. pico-engine 1.4 passes every one of these checks too.
import { afterAll, beforeAll, expect, test } from 'vitest';
import { startTestEngine } from '../support/engine.ts';
import './platform/events.mjs';
import { recorderUrl, startMock } from './platform/fixtures.mjs';
import { checks, Pico, relayUrl, scratch } from './platform/harness.mjs';
import './platform/picos.mjs';
import './platform/routes.mjs';
import './platform/rulesets.mjs';
import './platform/services.mjs';
import './platform/subscriptions.mjs';

const engine = await startTestEngine({ rulesetRoots: [scratch] });
const mock = await startMock(0);
const root = new Pico(engine.baseUrl, engine.root.eci);

beforeAll(() => root.install(relayUrl));
afterAll(() => mock.close());

/** A fresh pico with the recorder installed. */
async function newPico(parent = root, name?: string, attrs?: object) {
  const pico = await parent.child(name, attrs);
  await pico.install(recorderUrl);
  return pico;
}

test('every check is registered', () => expect(checks).toHaveLength(50));

for (const { name, body } of checks) test.concurrent(name, () => body({ base: engine.baseUrl, mock, newPico }));
