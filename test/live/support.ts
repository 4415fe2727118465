import { memoryBackend } from '../../src/store/index.ts';
import { startForOperations } from '../ops/support.ts';
import type { TestEngine, TestEngineOptions } from '../support/engine.ts';
import { signIn } from '../http/support.ts';

export type Live = Awaited<ReturnType<typeof startLive>>;

export const startLive = (options: TestEngineOptions = {}) =>
  startForOperations({ backend: memoryBackend(), ...options });

/** Every key and its text. */
export async function dump(engine: TestEngine): Promise<[string, string][]> {
  await engine.idle();
  const entries: [string, string][] = [];
  for await (const entry of engine.store.dump()) entries.push(entry);
  return entries;
}

/** Operations as the owner of a second mesh. */
export async function stranger(engine: TestEngine) {
  const headers = await signIn(engine, (await engine.engine.createRoot('Stranger')).id);
  return (name: string, input: object = {}) => engine.post(`/api/ops/${name}`, input, headers);
}

export const COUNTER = `ruleset counter {
  meta { shares total, both }
  global {
    total = function() { ent:total.defaultsTo(0) }
    both = function() { ent:both.defaultsTo(0) }
  }
  rule add { select when counter add always { ent:total := total() + event:attr("by").defaultsTo(1) } }
  rule later { select when counter later always { schedule counter event "add" at time:add(time:now(), {"minutes": 5}) } }
  rule pair { select when counter left before counter right always { ent:both := both() + 1 } }
}`;

export const TEMPERATURE = `ruleset lib.temperature {
  meta { provides convert, warn shares convert }
  global {
    /**
     * To Fahrenheit.
     * @param celsius Number
     * @example "boiling" { "celsius": 100 }
     * @expect result == convert(100) && result == 212
     */
    convert = function(celsius) { celsius * 9 / 5 + 32 }
    twice = function(convert) { convert + convert }
    warn = defaction(eci) { event:send({"eci": eci, "domain": "room", "type": "hot"}) }
  }
}`;

export const ROOM = `ruleset app.room {
  meta { use module lib.temperature alias t shares last }
  global { last = function() { t:convert(ent:last) } }
  rule measure {
    select when room reading
    pre { remote = function(eci) { ctx:query(eci, "lib.temperature", "convert", {}) } }
    always {
      ent:last := event:attr("celsius")
      raise room event "hot" if event:attr("celsius") > 30
    }
  }
  rule relay { select when room relay t:warn(meta:eci) always { raise room event event:attr("what") } }
  rule cool { select when room hot or room reset always { clear ent:last schedule event "room:hot" at "2999-01-01" } }
  rule old is inactive { select when room hot pre { x = last() } }
}`;
