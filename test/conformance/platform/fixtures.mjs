// What the platform checks share: a ruleset that records events, and a loopback HTTP server.
import { once } from 'node:events';
import { createServer } from 'node:http';
import { text } from 'node:stream/consumers';
import { setTimeout as pause } from 'node:timers/promises';
import { until, writeKrl } from './harness.mjs';

const RECORDED = {
  test: ['note', 'other'],
  http: ['post'],
  wrangler: [
    'new_child_created',
    'child_initialized',
    'child_deleted',
    'channel_created',
    'channel_deleted',
    'ruleset_installed',
    'ruleset_uninstalled',
    'rulesets_flushed',
    'outbound_pending_subscription_added',
    'inbound_pending_subscription_added',
    'subscription_added',
    'subscription_removed',
    'wellKnown_Tx_format_failure',
    'inbound_subscription_cancelled',
    'outbound_subscription_cancelled',
    'auto_accepted_subscription_request',
  ],
  pds: ['data_added', 'data_deleted', 'profile_updated', 'settings_added'],
};

export const RECORDER = 'conformance.recorder';
export const recorderUrl = writeKrl(
  RECORDER,
  `
ruleset ${RECORDER} {
  meta { shares events }
  global {
    events = function() { ent:events.defaultsTo([]) }
  }
  rule record {
    select when ${Object.entries(RECORDED)
      .flatMap(([d, names]) => names.map((n) => `${d} ${n}`))
      .join('\n      or ')}
    always {
      ent:events := events().append({"type": event:domain + ":" + event:name, "eci": event:eci, "attrs": event:attrs})
    }
  }
}`,
);

/** The events recorded on a pico so far, oldest first, as {type, eci, attrs}. */
export async function recorded(pico, type) {
  return (await pico.query(RECORDER, 'events')).filter((e) => !type || e.type === type);
}

/** Waits for a recorded event and returns its attributes. */
export async function heard(pico, type, matches = () => true) {
  return (await until(type, async () => (await recorded(pico, type)).find((e) => matches(e.attrs)))).attrs;
}

/** An event:send message for the recorder. */
export const note = (eci, attrs = {}) => ({ eci, domain: 'test', type: 'note', attrs });

/** Writes `ruleset <rid> { <body> }` to a file and installs it. */
export async function installKrl(pico, rid, body, config) {
  const url = writeKrl(rid, `ruleset ${rid} {${body}\n}`);
  await pico.install(url, config);
  return url;
}

/**
 * Remembers every request. /slow answers after 600 ms, /missing... with 404, a path put in
 * `files` with that text, anything else with {"hello":"world"}.
 */
export async function startMock(port) {
  const requests = [];
  const files = new Map();
  const server = createServer(async (req, res) => {
    const url = new URL(req.url, 'http://127.0.0.1');
    const query = Object.fromEntries(url.searchParams);
    requests.push({ method: req.method, path: url.pathname, query, headers: req.headers, body: await text(req) });
    if (files.has(url.pathname)) return res.end(files.get(url.pathname));
    if (url.pathname === '/slow') await pause(600);
    res.writeHead(url.pathname.startsWith('/missing') ? 404 : 200, {
      'content-type': 'application/json',
      'x-mock': 'yes',
    });
    res.end('{"hello":"world"}');
  });
  await once(server.listen(port, '127.0.0.1'), 'listening');
  return {
    url: `http://127.0.0.1:${server.address().port}`,
    files,
    received: (path) => until(`a request for ${path}`, () => requests.findLast((r) => r.path === path)),
    close: () => server.close().closeAllConnections(),
  };
}
