import { readFileSync } from 'node:fs';
import { beforeAll, describe, expect, test } from 'vitest';
import { packagePath } from '../../src/package.ts';
import { startTestEngine, type TestEngine } from '../support/engine.ts';
import { expectFormat } from '../surface/support.ts';
import { Agent, ERAS } from './clients.ts';

const example = (file: string) => readFileSync(packagePath('examples/freezer', file), 'utf8');
const PATIENT = { timeout: 30_000 };

const SHED = `ruleset org.shed {
  meta { shares echo, broken, many, tally }
  global {
    /**
     * Gives back its arguments.
     * @param count Number
     * @param tags Array
     */
    echo = function(count, tags = [], value = null, _headers = null) { value.isnull() => [count, tags, _headers] | value }
    /** Fails. */
    broken = function() { n = 5; n(1) }
    /** @returns Array */
    many = function(upTo = 50000) { 1.range(upTo) }
    /** @returns Number */
    tally = function() { ent:tally }
  }
  /**
   * Open the door.
   * @attr pin Number
   */
  rule open {
    select when door move where event:attr("way") == "open"
    if event:attr("pin") == 7 then send_directive("opened", event:attrs)
    always { ent:tally := ent:tally.defaultsTo(0) + 1 }
  }
  /** Knock down the shed. */
  rule raze { select when shed raze }
}`;

const LAMP = `ruleset lamp {
  meta { shares lit }
  global { /** Lit? */ lit = function() { ent:lit } }
  /** On. */ rule on { select when lamp on always { ent:lit := true } }
}`;

let engine: TestEngine;
beforeAll(async () => {
  engine = await startTestEngine({ globalEventDeny: [{ domain: 'shed', name: 'raze' }] });
});

describe.each(ERAS)('a %s client', (era) => {
  test('watches the freezer, cannot reset it, and finds its state after a restart', async () => {
    const own = await startTestEngine();
    const channel = await (await own.pico(example('freezer.krl'))).channel(JSON.parse(example('agent-channel.json')));
    const token = await channel.token();
    const agent = await Agent.connect(era, channel, token);
    const tools = await agent.tools();
    expect(tools.map((tool) => tool.name)).toEqual([
      'freezer_reading',
      'freezer_set_threshold',
      'freezer_acknowledge',
      'example_freezer_status',
      'example_freezer_readings',
      'example_freezer_threshold',
      'example_freezer_alarm',
    ]);
    expect(tools[0]).toMatchObject({
      description: expect.stringMatching(/May emit: raise freezer:too_warm[^]*"celsius":-2/),
      inputSchema: { required: ['celsius'], properties: { celsius: { type: 'number' } } },
    });

    const warm = await agent.call('freezer_reading', { celsius: -2 });
    expect(warm.structuredContent).toEqual(warm.json);
    expect(warm.json).toMatchObject({
      directives: [{ name: 'too_warm' }],
      ruleOutcomes: [{ status: 'fired' }, { status: 'fired' }],
    });
    expect((await agent.call('freezer_reading', { celsius: -20 })).json.ruleOutcomes).toContainEqual(
      expect.objectContaining({
        rule: 'detect_warmth',
        status: 'not_fired',
        reason: expect.stringContaining('threshold()'),
      }),
    );
    expect(await agent.call('freezer_reset')).toMatchObject({
      isError: true,
      json: { kind: 'policy', error: expect.stringContaining('Denied by channel policy') },
    });

    await own.restart();
    const alarm = await (await Agent.connect(era, channel, token)).call('example_freezer_alarm');
    expect(alarm).toMatchObject({ json: { active: true, celsius: -2 }, structuredContent: { result: alarm.json } });
  });

  test('is told at once of installs and policy changes, and of nothing else', async () => {
    const only = {
      eventPolicy: { allow: [{ domain: 'lamp', name: '*' }], deny: [] },
      queryPolicy: { allow: [{ rid: 'lamp', name: '*' }], deny: [] },
    };
    const pico = await (await engine.pico()).channel(only);
    const agent = await Agent.connect(era, pico);
    expect(await agent.toolNames()).toEqual([]);

    await pico.install(LAMP);
    await expect.poll(() => agent.notices, PATIENT).toBe(1);
    expect(await agent.toolNames()).toEqual(['lamp_on', 'lamp_lit']);
    await agent.call('lamp_on');
    expect((await agent.call('lamp_lit')).json).toBe(true);

    await pico.install('ruleset unannotated { rule r { select when a b } }');
    await (await pico.channel()).child('other', LAMP);
    await engine.engine.updateChannel(pico.eci, { eventPolicy: { allow: [], deny: [] } });
    await expect.poll(() => agent.notices, PATIENT).toBeGreaterThan(1);
    expect(await agent.toolNames()).toEqual(['lamp_lit']);
    expect((await agent.call('lamp_on')).json).toMatchObject({ kind: 'policy' });
    expect(agent.notices).toBe(2);
  });

  test('can tell a bad call, a denied one and a fault apart, and a bad call runs nothing', async () => {
    const agent = await Agent.connect(era, await engine.pico(SHED));
    const failures = await Promise.all(['door_move', 'shed_raze', 'org_shed_broken'].map((name) => agent.call(name)));
    expect(failures).toMatchObject([
      {
        isError: true,
        json: { kind: 'input', code: 'invalid_arguments', error: expect.stringContaining('"pin" is required') },
      },
      {
        isError: true,
        json: { kind: 'policy', code: 'policy_denied', error: expect.stringContaining('globalEventDeny') },
      },
      { isError: true, json: { kind: 'error', error: expect.stringContaining('broken') } },
    ]);
    await expect(agent.call('org_shed_taly')).rejects.toMatchObject({
      code: -32602,
      message: expect.stringContaining('org_shed_tally'),
    });
    expect((await agent.call('org_shed_tally')).json).toBeNull();
  });

  test('gets results that meet their output schemas, whatever their shape or size', async () => {
    const agent = await Agent.connect(era, await engine.pico(SHED));
    await agent.tools();
    expect((await agent.call('org_shed_tally')).structuredContent).toEqual({ result: null });
    expect((await agent.call('org_shed_echo', { count: '3', tags: '["a"]' })).structuredContent).toEqual({
      result: [3, ['a'], null],
    });
    expect((await agent.call('org_shed_echo', { count: 1, value: 7 })).structuredContent).toEqual({ result: 7 });
    expect((await agent.call('door_move', { pin: 7 })).json.directives[0].options).toEqual({ way: 'open', pin: 7 });

    const huge = await agent.call('org_shed_many');
    expect(huge.content[0].text.length).toBeLessThanOrEqual(engine.engine.settings.limits.mcpResultSize);
    expect(huge.structuredContent.truncated).toMatch(/of 50000 items.*upTo/);
  });

  test('reads the channel schema as a resource', async () => {
    const pico = await (await engine.pico(SHED)).channel({
      eventPolicy: { allow: [], deny: [] },
      queryPolicy: { allow: [{ rid: 'org.shed', name: 'echo' }], deny: [] },
    });
    const agent = await Agent.connect(era, pico);
    expect(await agent.resources()).toMatchObject([{ uri: `pico://channel/${pico.eci}/schema` }]);
    const schema = await agent.read(`pico://channel/${pico.eci}/schema`);
    expectFormat('channel', schema);
    expect(schema).toMatchObject({ rulesets: [{ rid: 'org.shed' }], events: [], queries: [{ name: 'echo' }] });
    await expect(agent.read(`pico://channel/${pico.uiEci}/schema`)).rejects.toThrow('one resource');
  });
});

test("a permit-all channel's schema, with the bundled rulesets, meets the published format", () => {
  expectFormat('channel', engine.engine.channelSchema(engine.engine.channel(engine.root.eci)!));
});

test("a permit-all channel on a pico with a small ruleset has at most 40 tools, the ruleset's first", async () => {
  const names = await (await Agent.connect('2025', await engine.pico(example('freezer.krl')))).toolNames();
  expect(names.length).toBeLessThanOrEqual(40);
  expect(names.slice(0, 8).filter((name) => name.includes('freezer'))).toHaveLength(8);
  expect(names).toContain('wrangler_new_child_request');
});

test('calls are counted by tool and recorded against their grant', async () => {
  const pico = await engine.pico(LAMP.replaceAll('lamp', 'counted'));
  const { access_token, grantId } = await engine.auth.createToken({ kind: 'internal' }, { eci: pico.eci });
  const agent = await Agent.connect('2025', pico, access_token);
  await agent.call('counted_on');
  await agent.call('counted_on', { _headers: {} });
  expect(engine.auth.grantCalls({ kind: 'internal' }, grantId)).toMatchObject([
    { tool: 'counted_on', name: 'counted:on', error: 'invalid_arguments' },
    { tool: 'counted_on', kind: 'event' },
  ]);
  expect(JSON.stringify(await engine.op('engine_stats'))).toMatch(/"tool":"counted_on","calls":2,"errors":1/);
});
