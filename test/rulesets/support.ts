import type { TestEngine, TestPico } from '../support/engine.ts';

export const WRANGLER = 'io.picolabs.wrangler';
export const SUBSCRIPTION = 'io.picolabs.subscription';

/** A ruleset that keeps every event it sees. */
export const RECORDER = `ruleset recorder {
  meta { shares heard }
  global { heard = function(type) { ent:events.defaultsTo([]).filter(function(e) { e{"type"} == type }).map(function(e) { e{"attrs"} }) } }
  rule record {
    select where true
    always { ent:events := ent:events.defaultsTo([]).append({"type": event:domain + ":" + event:name, "attrs": event:attrs}) }
  }
}`;

/** The attributes of each `domain:name` that the recorder has seen. */
export const heard = (pico: TestPico, type: string): Promise<any[]> => pico.query('recorder', 'heard', { type });

export const records = (pico: TestPico, state: 'established' | 'inbound' | 'outbound' | 'held'): Promise<any[]> =>
  pico.query(SUBSCRIPTION, state);

export const wellKnown = async (pico: TestPico): Promise<string> => (await pico.query(SUBSCRIPTION, 'wellKnown_Rx')).id;

/** Subscribes two picos of one engine, and gives the asker's record. */
export async function subscribe(
  engine: TestEngine,
  asker: TestPico,
  asked: TestPico,
  attrs: object = {},
): Promise<any> {
  await asker.event('wrangler:subscription', { wellKnown_Tx: await wellKnown(asked), ...attrs });
  const { Id } = (await records(asked, 'inbound')).at(-1);
  await asked.event('wrangler:pending_subscription_approval', { Id });
  await engine.idle();
  return (await records(asker, 'established')).at(-1);
}
