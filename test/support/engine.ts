// A real engine for tests, on a free port in a temporary home. It stops with the test, or with the file if made in `beforeAll`.
//
//   const engine = await startTestEngine();
//   const pico = await engine.pico(`ruleset counter { ... }`);
//   await pico.event('counter:add', { by: 2 });
//   await engine.restart();
//   expect(await pico.query('counter', 'total')).toBe(2);
import { setImmediate as nextTurn } from 'node:timers/promises';
import { type ConfigOptions, resolveConfig } from '../../src/config/index.ts';
import { type Injected, type RunningEngine, startEngine } from '../../src/start.ts';
import { cleanUpLater, tempFolder } from './cleanup.ts';
import { FakeClock } from './clock.ts';
import { TestPico } from './pico.ts';

export { FakeClock, TestPico };

/** Config keys and injected parts, such as `{ clock: new FakeClock(), limits: { steps: 1000 } }`. */
export type TestEngineOptions = ConfigOptions & Injected;

/** An answer that was not 2xx. Its message is the body's `error`. */
export class Refusal extends Error {
  readonly code: string;

  constructor(
    readonly status: number,
    readonly body: any,
  ) {
    super(body?.error);
    this.code = body?.code;
  }
}

function start({ modules, clock, logger, fetcher, tracer, backend, resolve, ...config }: TestEngineOptions) {
  return startEngine({ ...resolveConfig(config), modules, clock, logger, fetcher, tracer, backend, resolve });
}

export class TestEngine {
  /** The first root, through a permit-all channel. */
  root!: TestPico;

  constructor(
    public running: RunningEngine,
    private options: TestEngineOptions,
  ) {}

  get baseUrl() {
    return this.running.baseUrl;
  }

  get home() {
    return this.running.config.home;
  }

  get engine() {
    return this.running.engine;
  }

  get auth() {
    return this.running.auth;
  }

  get store() {
    return this.running.store;
  }

  get internalToken() {
    return this.running.internalToken;
  }

  get ownerHeaders() {
    return { 'x-pico-internal': this.internalToken };
  }

  /** A fresh child of the root with these rulesets installed in order. */
  pico(...sources: string[]): Promise<TestPico> {
    return this.root.child('test', ...sources);
  }

  /** Runs an operation over HTTP with the internal token. */
  op(name: string, input: object = {}): Promise<any> {
    return this.post(`/api/ops/${name}`, input, this.ownerHeaders);
  }

  /** A request with no credential of its own. Redirects are not followed. */
  fetch(path: string, init: RequestInit = {}): Promise<Response> {
    return fetch(this.running.localUrl + path, { redirect: 'manual', ...init });
  }

  /** Posts JSON and gives the JSON answer, or throws a `Refusal`. */
  async post(path: string, body: unknown = {}, headers: Record<string, string> = {}): Promise<any> {
    const init = { method: 'POST', headers: { 'content-type': 'application/json', ...headers } };
    const response = await this.fetch(path, { ...init, body: JSON.stringify(body) });
    const answer = await response.json();
    if (!response.ok) throw new Refusal(response.status, answer);
    return answer;
  }

  /** Resolves when no pico has work it can run now. */
  async idle(): Promise<void> {
    await this.engine.idle();
    await this.store.durable();
  }

  /** Moves the `FakeClock` that the engine was given, letting each timer's work finish before the next. */
  advance(ms: number): Promise<void> {
    const { clock } = this.options;
    if (!(clock instanceof FakeClock)) throw new Error('Start the engine with { clock: new FakeClock() }.');
    return clock.advance(ms, () => this.idle());
  }

  stop(): Promise<void> {
    return this.running.close();
  }

  /** Stops, if it still runs, and starts again on the same home and port. An injected backend needs a new one here. */
  async restart(changes: TestEngineOptions = {}): Promise<void> {
    await this.stop();
    this.options = { ...this.options, port: this.running.config.port, ...changes };
    this.running = await start(this.options);
    // Lets `fetch` notice that its old connections are gone.
    await nextTurn();
  }
}

/** It reads no config file and no environment variable. */
export async function startTestEngine(given: TestEngineOptions = {}): Promise<TestEngine> {
  const options = { port: 0, ...given, home: given.home ?? tempFolder(), limits: { drainMs: 1_000, ...given.limits } };
  const engine = new TestEngine(await start(options), options);
  cleanUpLater(() => engine.stop());
  const [root] = engine.engine.roots();
  // A root under a ceiling gets the widest channel that the ceiling allows.
  if (root) engine.root = await TestPico.open(engine, root.id, { ...root.ceiling });
  return engine;
}
