import { readFileSync } from 'node:fs';
import { expect, test } from 'vitest';
import { isSecretName, MASK } from '../../src/masking.ts';
import { startTestEngine } from '../support/engine.ts';
import { storedText } from './support.ts';

const LOCK = `ruleset lock {
  meta { shares check }
  global {
    /** Check a code.
     * @param code String "the code"
     * @secret code */
    check = function(code) { code.klog("checking") == "open-sesame" }
  }
  /** Open the lock.
   * @attr pin String "the code"
   * @attr to String optional "whom to tell"
   * @secret pin */
  rule open { select when lock open
    pre { typed = event:attrs{"pin"}.klog("typed") }
    if typed.length() > 3 then every {
      send_directive("opened", {"with": typed});
      event:send({"eci": event:attrs{"to"}, "domain": "lock", "name": "opened", "attrs": {"said": "it was " + typed}})
    }
    fired { raise lock event "noted" attributes {"copy": typed} }
  }
  rule heard { select when lock opened always { log info event:attrs{"said"} } }
  rule keep { select when lock keep always { ent:password := event:attrs{"password"} } }
  rule tell { select when lock tell always { log info "it is " + ent:password } }
  rule later { select when lock later
    always { schedule lock event "open" at time:add(time:now(), {"days": 1}) attributes event:attrs } }
  rule fail { select when lock fail pre { given = event:attrs{"token"}  x = given() } }
}`;

test('well-known names are secret in any spelling, and their neighbours are not', () => {
  const secret =
    'password newPassword api-key apiKey X_API_KEY Authorization passphrase access_token token client_secret';
  const plain = 'max_tokens maxTokens token_type tokenizer secretary key keyboard author passenger $secret';
  expect(secret.split(' ').filter((name) => !isSecretName(name))).toEqual([]);
  expect(plain.split(' ').filter(isSecretName)).toEqual([]);
});

test('@secret hides an attribute and its echoes in every record, also on the picos that it reaches', async () => {
  const engine = await startTestEngine();
  const [lock, hall] = [await engine.pico(LOCK), await engine.pico(LOCK)];
  const attrs = { pin: 'Zq81xK', to: hall.eci };
  const open = { eci: lock.uiEci, domain: 'lock', name: 'open', attrs };
  expect((await lock.event('lock:open', attrs)).directives[0].options).toEqual({ with: 'Zq81xK' });
  expect(await lock.query('lock', 'check', { code: 'open-sesame' })).toBe(true);
  const answers = [await engine.op('raise_event', { ...open, follow: true }), await engine.op('trace_event', open)];
  const withoutDirectives = JSON.stringify(answers, (key, value) => (key === 'directives' ? undefined : value));
  expect(withoutDirectives).not.toContain('Zq81xK');
  expect(answers[0].tree.children[0]).toMatchObject({ attrs: { said: MASK }, lines: [{ text: MASK }] });

  await engine.idle();
  const { result: log } = await engine.op('tail_events', { eci: lock.uiEci, filter: 'lock:open' });
  expect(log[0]).toMatchObject({ attrs: { pin: MASK, to: hall.eci }, lines: [{ text: `typed ${MASK}` }] });
  expect((await engine.op('trace_event', { txnId: log[0].txnId })).notes.join()).toContain('secret attributes masked');
  expect(await storedText(engine)).not.toMatch(/Zq81xK|"(checking )?open-sesame"/);
  await engine.stop();
  expect(readFileSync(engine.running.config.logFile, 'utf8')).not.toMatch(/Zq81xK|open-sesame/);
});

test('well-known names are masked without a tag, while rules and state have the value', async () => {
  const engine = await startTestEngine();
  const lock = await engine.pico(LOCK);
  const on = { eci: lock.uiEci };
  const attrs = { password: 'hunter2!', 'api-key': 'Zq81xK', deep: [{ Authorization: 'Zq81xK' }], max_tokens: 500 };
  const { changes } = await engine.op('raise_event', { ...on, domain: 'lock', name: 'keep', attrs });
  await lock.event('lock:tell', { link: 'https://me:Zq81xK@host.example/?api_key=Zq81xK&page=2' });
  await expect(lock.event('lock:fail', { token: `Zq81xK${'y'.repeat(9000)}` })).rejects.toThrow('rule fail');
  expect((await engine.op('eval_krl', { ...on, rid: 'lock', expression: 'ent:password' })).result).toBe('hunter2!');
  const { result: log } = await engine.op('tail_events', on);
  expect(log[2].attrs).toEqual({ password: MASK, 'api-key': MASK, deep: [{ Authorization: MASK }], max_tokens: 500 });
  expect(log[1].attrs.link).toBe(`https://me:${MASK}@host.example/?api_key=${MASK}&page=2`);
  await lock.event('lock:later', { pin: '4711' });
  const { timers } = await engine.op('list_timers', on);
  expect(timers[0].record.event.data.attrs.pin).toBe(MASK);
  expect(JSON.stringify([log, changes])).not.toMatch(/hunter2|Zq81xK/);
});
