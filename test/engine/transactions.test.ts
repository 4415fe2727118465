import { expect, test } from 'vitest';
import { memoryBackend } from '../../src/store/index.ts';
import { FakeClock, startTestEngine } from '../support/engine.ts';
import { startMockServer } from '../support/mock-server.ts';

const RECORDER = `ruleset recorder {
  meta { shares seen }
  global { seen = function() { ent:seen.defaultsTo([]) } }
  rule note { select when test note always { ent:seen := seen().append(event:attrs.delete("_headers")) } }
}`;

test('a failing pass is undone with its sends, timers and channels, and earlier passes stand', async () => {
  const host = await startTestEngine();
  const witness = await host.pico(RECORDER);
  const pico = await host.pico(`ruleset passes {
    rule each {
      select when test go
      foreach [1, 2, 3] setting(n)
      every {
        event:send({"eci": "${witness.eci}", "domain": "test", "type": "note", "attrs": {"n": n}})
        ctx:newChannel(["pass" + n])
      }
      always {
        ent:done{"n" + n} := true;
        schedule test event "later" at "2999-01-01" attributes {"n": n};
        ent:broken := n.map(n) if n == 2
      }
    }
  }`);
  await expect(pico.event('test:go')).rejects.toMatchObject({ body: { rid: 'passes', rule: 'each', line: 12 } });
  expect(await witness.query('recorder', 'seen')).toEqual([{ n: 1 }]);
  expect(host.engine.entity(pico.id, 'passes', 'done')).toEqual({ n1: true });
  expect(host.engine.timers(pico.id).map(({ record }) => record.event.data.attrs)).toEqual([{ n: 1 }]);
  expect(host.engine.channels(pico.id).flatMap(({ tags }) => tags.filter((tag) => tag.startsWith('pass')))).toEqual([
    'pass1',
  ]);
});

test('neither an answer nor an outside call leaves before what it rests on is durable', async () => {
  const inner = memoryBackend();
  let open = () => {};
  let closed: Promise<void> | undefined;
  const host = await startTestEngine({
    backend: { ...inner, write: async (batch) => closed?.then(() => inner.write(batch)) ?? inner.write(batch) },
  });
  const mock = await startMockServer(() => 'ok');
  const pico = await host.pico(`ruleset leaky {
    meta { shares n }
    global { n = function() { ent:n } }
    rule write { select when test write always { ent:n := 1 } }
    rule tell { select when test tell http:post("${mock.url}", body = ent:n) }
  }`);
  await host.idle();
  closed = new Promise((resolve) => (open = resolve));
  const left: string[] = [];
  const caller = { kind: 'outside' } as const;
  const event = (name: string) => host.engine.event({ eci: pico.eci, domain: 'test', name, attrs: {} }, caller);
  const calls = [
    event('write'),
    host.engine.query({ eci: pico.eci, rid: 'leaky', name: 'n', args: {} }, caller),
    event('tell'),
  ];
  const all = Promise.all(calls.map((call, i) => call.then(() => left.push(`answer ${i}`))));
  // A round trip through the mock gives anything that was going to leave the time to do so.
  for (let trip = 0; trip < 3; trip++) await fetch(`${mock.url}/probe`);
  expect(host.engine.entity(pico.id, 'leaky', 'n')).toBe(1);
  expect([left, mock.requests.filter(({ method }) => method === 'POST')]).toEqual([[], []]);
  open();
  await all;
  expect(mock.requests.at(-1)?.body).toBe('1');
});

test('globals keep their values when their pico leaves memory, and run again after a restart', async () => {
  const host = await startTestEngine();
  const source = `ruleset lucky {
    meta { shares drawn }
    global { id = random:uuid()  first = ent:n  drawn = function() { [id, first] } }
    rule set { select when test set always { ent:n := 5 } }
  }`;
  const pico = await host.pico(source);
  const before = await pico.query('lucky', 'drawn');
  await pico.event('test:set');
  // Each install makes a new instance, which pushes the oldest out of memory.
  const other = await host.pico();
  await Promise.all(Array.from({ length: 4_500 }, () => other.install(source)));
  expect(await pico.query('lucky', 'drawn')).toEqual(before);
  expect((await other.query('lucky', 'drawn'))[0]).not.toBe(before[0]);
  await host.restart();
  expect(await pico.query('lucky', 'drawn')).toEqual([expect.not.stringContaining(before[0]), 5]);
});

test('a large entity map behaves as a small one does, before and after a restart', async () => {
  const host = await startTestEngine();
  const pico = await host.pico(`ruleset maps {
    meta { shares look }
    global {
      look = function() {
        [ent:m{"k2"}, ent:m{["deep", "a", 0]}, ent:m{"k1"}, ent:m >< "k1", ent:m >< "deep.a", ent:m >< ["deep", "b"], ent:m{[]},
         ent:m.keys().reverse().slice(1), ent:m.keys().head(), ent:m{"__proto__"}]
      }
    }
    rule fill {
      select when test fill
      foreach 1.range(event:attr("size")) setting(n)
      always { ent:m{"k" + n} := {"n": n} }
    }
    rule edit {
      select when test fill
      always {
        ent:m{["deep", "a", 0]} := "x";  ent:m{["deep", "b"]} := 1;  clear ent:m{["deep", "b"]};  clear ent:m{"k1"};
        ent:m{["k2", "more"]} := true;  ent:m := ent:m.put("__proto__", 3);  ent:m{9} := 9
      }
    }
  }`);
  const expected = [{ n: 2, more: true }, 'x', null, false, true, false, null, ['__proto__', 'deep'], '9', 3];
  const large = await host.pico(host.engine.rulesets(pico.id).at(-1)!.source);
  await pico.event('test:fill', { size: 3 });
  await large.event('test:fill', { size: 3_000 });
  await host.restart();
  expect([await pico.query('maps', 'look'), await large.query('maps', 'look')]).toEqual([expected, expected]);
});

test('events for another engine are kept across a restart and delivered in order once it answers', async () => {
  const host = await startTestEngine({ clock: new FakeClock() });
  let isUp = false;
  const delivered: string[] = [];
  const peer = await startMockServer(({ body }, response) =>
    isUp ? delivered.push(body) : void response.writeHead(503).end(),
  );
  const pico = await host.pico(`ruleset sender {
    rule go {
      select when test go
      foreach [1, 2, 3] setting(n)
      event:send({"eci": "far", "domain": "test", "type": "note", "attrs": event:attrs.put("n", n)}, "${peer.url}")
    }
  }`);
  await pico.event('test:go');
  await host.idle();
  expect(host.engine.log(pico.id)[0]?.error?.error).toMatch(/answered 503.*tried again/);
  await host.restart();
  isUp = true;
  await host.advance(5_000);
  expect(delivered).toEqual(['{"n":1}', '{"n":2}', '{"n":3}']);
  expect(host.engine.stats().outbox).toBe(0);
});

test('waiting for an event on a pico that is waiting for us is refused at once', async () => {
  const host = await startTestEngine();
  const pico = await host.pico(`ruleset selfish {
    rule direct { select when test direct ctx:eventQuery(meta:eci, "test", "note", {}, "io.picolabs.wrangler", "name") }
    rule by_url {
      select when test by_url
      every {
        http:post(<<#{meta:host}/c/#{meta:eci}/event-wait/test/note>>, parseJSON = true) setting(response)
        send_directive(response{["content", "code"]})
      }
    }
  }`);
  await expect(pico.event('test:direct')).rejects.toMatchObject({ code: 'wait_cycle' });
  expect((await pico.event('test:by_url')).directives[0].name).toBe('wait_cycle');
});

test('a pause holds queued events across a restart, and they run in order on resuming', async () => {
  const host = await startTestEngine();
  const pico = await host.pico(RECORDER);
  await host.engine.setPaused(pico.id, true);
  for (const n of [1, 2]) await pico.post('test:note', { n });
  await expect(pico.event('test:note')).rejects.toMatchObject({ code: 'pico_paused' });
  await host.restart();
  expect(await pico.query('recorder', 'seen')).toEqual([]);
  await host.engine.setPaused(pico.id, false);
  expect(await pico.query('recorder', 'seen')).toEqual([{ n: 1 }, { n: 2 }]);
});
