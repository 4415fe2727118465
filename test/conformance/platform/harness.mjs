// What the platform checks are written with. They know an engine only by its HTTP routes, as any client does.
import assert from 'node:assert/strict';
import { randomUUID } from 'node:crypto';
import { mkdirSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { setTimeout as pause } from 'node:timers/promises';
import { pathToFileURL } from 'node:url';
import { tempFolder } from '../../support/cleanup.ts';

const DEADLINE_MS = 20_000;
const POLL_MS = 40;

export const WRANGLER = 'io.picolabs.wrangler';
export const SUBSCRIPTION = 'io.picolabs.subscription';
export const PERMIT_ALL = {
  eventPolicy: { allow: [{ domain: '*', name: '*' }], deny: [] },
  queryPolicy: { allow: [{ rid: '*', name: '*' }], deny: [] },
};

export const unique = (prefix) => `${prefix}-${randomUUID().slice(0, 8)}`;

/** Polls until `attempt` returns something truthy. An exception counts as "not yet". */
export async function until(what, attempt) {
  const deadline = Date.now() + DEADLINE_MS;
  let detail = '';
  do {
    try {
      const value = await attempt();
      if (value) return value;
    } catch (error) {
      detail = ` (last: ${error.message})`;
    }
    await pause(POLL_MS);
  } while (Date.now() < deadline);
  throw new Error(`timed out waiting for ${what}${detail}`);
}

/** Asserts that `actual` has at least the keys of `expected`, with equal values. */
export function assertHas(actual, expected) {
  assert.deepEqual(Object.fromEntries(Object.keys(expected).map((k) => [k, actual?.[k]])), expected);
}

/** The engine said no: a non-2xx status, or a body with an `error` key. */
export class Refusal extends Error {}

export const assertRefused = (promise) => assert.rejects(promise, Refusal);

export const isRefused = (promise) =>
  promise.then(
    () => false,
    (error) => error instanceof Refusal,
  );

export const scratch = tempFolder();

/** Writes KRL source below a temporary directory and returns its file: URL. */
export function writeKrl(name, source) {
  const path = join(scratch, `${name}.krl`);
  mkdirSync(dirname(path), { recursive: true });
  writeFileSync(path, source);
  return pathToFileURL(path).href;
}

// Family channels are closed to HTTP, so a parent has to speak to its children for us.
const RELAY = 'conformance.relay';
export const relayUrl = writeKrl(
  RELAY,
  `
ruleset ${RELAY} {
  meta {
    use module ${WRANGLER} alias wrangler
    shares ask
  }
  global {
    ask = function(eci, rid, fn, args, host) { wrangler:picoQuery(eci, rid, fn, args, host) }
  }
  rule forward {
    select when relay forward
    foreach event:attr("messages") setting(message)
    event:send(message, event:attr("host"))
  }
}`,
);

/** One pico, as seen through one of its channels. */
export class Pico {
  constructor(base, eci, familyEci = null) {
    Object.assign(this, { base, eci, familyEci });
  }

  /** The same engine through another channel. */
  via(eci) {
    return new Pico(this.base, eci);
  }

  /** Raw request. Redirects are never followed. */
  async fetch(path, init = {}) {
    const signal = AbortSignal.timeout(DEADLINE_MS);
    const response = await fetch(this.base + path, { redirect: 'manual', signal, ...init });
    return { status: response.status, headers: response.headers, text: await response.text() };
  }

  /** Request with a JSON answer; throws Refusal if the answer is an error. */
  async json(path, init) {
    const { status, text } = await this.fetch(path, init);
    if (status < 200 || status > 299) throw new Refusal(`${path}: ${status} ${text}`);
    const body = text === '' ? null : JSON.parse(text);
    if (body !== null && typeof body === 'object' && 'error' in body) throw new Refusal(`${path}: ${text}`);
    return body;
  }

  post(path, body = {}) {
    return this.json(path, {
      method: 'POST',
      headers: { 'content-type': 'application/json' },
      body: JSON.stringify(body),
    });
  }

  /** Signals "domain:name" and waits until the pico has handled it. */
  event(type, attrs) {
    return this.post(`/c/${this.eci}/event-wait/${type.replace(':', '/')}`, attrs);
  }

  query(rid, fn, args) {
    return this.post(`/c/${this.eci}/query/${rid}/${fn}`, args);
  }

  wrangler(fn, args) {
    return this.query(WRANGLER, fn, args);
  }

  install(url, config) {
    return this.event('wrangler:install_ruleset_request', { url, config });
  }

  uninstall(rid) {
    return this.event('wrangler:uninstall_ruleset_request', { rid });
  }

  /** Makes this pico call event:send once per message, all in one event. */
  forward(messages, host) {
    return this.event('relay:forward', { messages, host });
  }

  /** Makes this pico call wrangler:picoQuery. */
  ask(eci, rid, fn, args = {}, host) {
    return this.query(RELAY, 'ask', { eci, rid, fn, args, host });
  }

  /** Creates a child with the relay installed, reached through a permit-all channel. */
  async child(name = unique('pico'), attrs = {}) {
    await this.event('wrangler:new_child_request', { name, ...attrs });
    const { eci } = await until(`child ${name}`, async () =>
      (await this.wrangler('children')).find((c) => c.name === name),
    );
    const tags = ['conformance'];
    await this.forward([{ eci, domain: 'wrangler', type: 'new_channel_request', attrs: { tags, ...PERMIT_ALL } }]);
    const channel = await until(
      `a channel on ${name}`,
      async () => (await this.ask(eci, WRANGLER, 'channels', { tags }))[0],
    );
    const child = new Pico(this.base, channel.id, eci);
    await child.install(relayUrl);
    return child;
  }

  deleteChild(child) {
    return this.event('wrangler:child_deletion_request', { eci: child.familyEci });
  }
}

export const checks = [];

export function check(name, body) {
  checks.push({ name, body });
}
