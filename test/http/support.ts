import { request } from 'node:http';
import { text } from 'node:stream/consumers';
import type { TestEngine } from '../support/engine.ts';

export const WEB = `ruleset web {
  meta { shares echo, headers, page, pair, seen, broken }
  global {
    echo = function(a, b) { [a, b] }
    headers = function(_headers) { _headers }
    page = function() { "<p>café</p>" }
    pair = function() { {"a": 1} }
    seen = function() { ent:seen }
    broken = function(f) { f() }
  }
  rule note { select when web note always { ent:seen := event:attrs } }
  rule cookies {
    select when web go
    foreach event:attr("cookies").defaultsTo([]) setting(cookie)
    send_directive("_cookie", {"cookie": cookie})
  }
  rule leave { select when web go if event:attr("to") then send_directive("_redirect", {"url": event:attr("to")}) }
}`;

/** Holds its pico until the server at `url` answers. */
export const WAITER = `ruleset waiter {
  meta { shares done }
  global { done = function() { ent:done } }
  rule wait {
    select when waiter wait
    pre { answer = http:get(event:attr("url"), headers = event:attr("headers").defaultsTo({})) }
    send_directive("answer", answer)
    always { ent:done := true }
  }
}`;

export interface Sent {
  method?: string;
  headers?: Record<string, string>;
  body?: string | Buffer;
}

/** Unlike `fetch`, it sends any header as given, `Host` included. A stream is closed once its headers have come. */
export function send(engine: TestEngine, path: string, { body, method = body ? 'POST' : 'GET', headers }: Sent = {}) {
  return new Promise<{ status: number; headers: Record<string, any>; text: string; json: any }>((resolve, reject) => {
    const typed = { ...(body && { 'content-type': 'application/json' }), ...headers };
    const outgoing = request(engine.running.localUrl, { path, method, headers: typed }, async (response) => {
      const type = response.headers['content-type'] ?? '';
      const answer = type.includes('event-stream') ? (response.destroy(), '') : await text(response);
      const json = type.startsWith('application/json') && answer ? JSON.parse(answer) : undefined;
      resolve({ status: response.statusCode!, headers: response.headers, text: answer, json });
    });
    outgoing.on('error', reject).end(body);
  });
}

/** The headers of a browser that has signed in to this mesh and is on the engine's own page. */
export async function signIn(engine: TestEngine, meshId = engine.root.id): Promise<{ cookie: string; origin: string }> {
  const { url } = await engine.auth.createSignInLink({ kind: 'internal' }, { meshId });
  const origin = engine.auth.uiOrigin;
  const body = JSON.stringify({ token: new URL(url).hash.slice(1) });
  const { headers } = await send(engine, '/auth/link', { body, headers: { origin } });
  return { cookie: headers['set-cookie'][0].split(';')[0], origin };
}
