import { describe, expect, test } from 'vitest';
import {
  type Call,
  type ChannelRights,
  decide,
  exposesToMcp,
  isWildcard,
  normalizeTags,
  PERMIT_ALL,
  parseCeiling,
  parseEventPolicy,
  parseMcpPolicy,
  parseQueryPolicy,
  STANDARD_CHANNELS,
} from '../../src/policy/index.ts';
import { NO_GLOBAL_DENY } from './arbitraries.ts';

/** `domain:name` or `rid/name`. */
function call(text: string): Call {
  const [scope = '', name = ''] = text.split(/[:/]/);
  return text.includes(':') ? { kind: 'event', domain: scope, name } : { kind: 'query', rid: scope, name };
}

const allows = (channel: ChannelRights, text: string) => decide(channel, call(text), NO_GLOBAL_DENY).allowed;
const NOTHING = { eventPolicy: { allow: [], deny: [] }, queryPolicy: { allow: [], deny: [] } };

describe('decide', () => {
  const sensor: ChannelRights = {
    kind: 'ordinary',
    eventPolicy: {
      allow: [
        { domain: 'freezer', name: '*' },
        { domain: 'door*', name: '*' },
      ],
      deny: [{ domain: '*', name: 'reset' }],
    },
    queryPolicy: { allow: [{ rid: 'demo', name: 'readings' }], deny: [] },
  };

  test.each([
    ['freezer:reading', true, 'allow', /freezer:\* in eventPolicy.allow/],
    ['freezer:reset', false, 'deny', /^Denied by channel policy: .*\*:reset in eventPolicy.deny/],
    ['doorbell:ring', false, 'noAllow', /^Not allowed by channel policy: .*{"domain":"doorbell","name":"ring"}/],
    ['*:*', false, 'noAllow', /^Not allowed/],
    ['demo/readings', true, 'allow', /queryPolicy.allow/],
    ['demo/secrets', false, 'noAllow', /{"rid":"demo","name":"secrets"}/],
  ])('%s: allowed is %s, by %s', (text, allowed, by, sentence) => {
    expect(decide(sensor, call(text), NO_GLOBAL_DENY)).toMatchObject({
      allowed,
      by,
      sentence: expect.stringMatching(sentence),
    });
  });

  test.each(['ordinary', 'ui', 'self', 'child', 'subscription'] as const)(
    'a global deny binds a %s channel',
    (kind) => {
      const globalDeny = { events: [{ domain: 'wrangler', name: '*' }], queries: [{ rid: '*', name: 'secret' }] };
      for (const text of ['wrangler:established_removal', 'x/secret']) {
        expect(decide({ kind, ...PERMIT_ALL }, call(text), globalDeny)).toMatchObject({
          allowed: false,
          by: 'globalDeny',
          sentence: expect.stringMatching(/^Denied by channel policy/),
        });
      }
    },
  );

  test('a subscription can be completed and ended whatever its policy', () => {
    for (const name of [
      'outbound_pending_subscription_approved',
      'established_removal',
      'outbound_removal',
      'inbound_removal',
    ]) {
      expect(allows({ kind: 'subscription', ...NOTHING }, `wrangler:${name}`)).toBe(true);
      expect(allows({ kind: 'ordinary', ...NOTHING }, `wrangler:${name}`)).toBe(false);
    }
    expect(allows({ kind: 'subscription', ...NOTHING }, 'wrangler:install_ruleset_request')).toBe(false);
  });

  test.each([
    'wrangler:install_ruleset_request',
    'wrangler:new_channel_request',
    'wrangler:new_child_request',
    'wrangler:subscription',
    'wrangler:ready_for_deletion',
    'engine_ui:install',
    'engine:started',
    'system:error',
    'pds:clear_all_data',
    'io.picolabs.wrangler/channels',
    'io.picolabs.wrangler/children',
    'io.picolabs.pico-engine-ui/uiECI',
    'io.picolabs.subscription/established',
    'io.picolabs.pds/getChannelEci',
    'io.picolabs.oauth/createChannelSecret',
  ])('a confined child cannot use %s on its parent', (text) => {
    expect(allows({ kind: 'confinedParent', ...PERMIT_ALL }, text)).toBe(false);
    expect(allows({ kind: 'parent', ...PERMIT_ALL }, text)).toBe(true);
  });

  test.each([
    'wrangler:child_initialized',
    'wrangler:child_deletion_request',
    'io.picolabs.wrangler/name',
    'freezer:warm',
    'demo/readings',
  ])('a confined child can use %s on its parent', (text) =>
    expect(allows({ kind: 'confinedParent', ...PERMIT_ALL }, text)).toBe(true),
  );

  test('only a UI channel reaches the console, and it is no wildcard', () => {
    const ui: ChannelRights = { kind: 'ui', ...STANDARD_CHANNELS.ui };
    expect(allows(ui, 'demo/__consoleEval')).toBe(true);
    expect(allows({ ...ui, kind: 'ordinary' }, 'demo/__consoleEval')).toBe(false);
    expect(allows({ kind: 'child', ...PERMIT_ALL }, 'demo/__consoleEval')).toBe(false);
    expect([allows(ui, 'engine_ui:install'), allows(ui, 'freezer:reading')]).toEqual([true, false]);
    expect([isWildcard(ui), isWildcard(PERMIT_ALL)]).toEqual([false, true]);
  });
});

test('MCP reaches a channel unless it is a UI or family channel, or its mcpPolicy says no', () => {
  const plain = { kind: 'ordinary', familyChannelPicoID: null } as const;
  const under = (policy: unknown) => exposesToMcp({ ...plain, mcpPolicy: parseMcpPolicy(policy) });
  expect([under(null), under({ allow: [{ surface: '*' }], deny: [] })]).toEqual([true, true]);
  expect(under({ allow: [{ surface: 'mesh' }], deny: [] })).toBe(false);
  expect(under({ allow: [{ surface: '*' }], deny: [{ surface: 'channel' }] })).toBe(false);
  expect(exposesToMcp({ ...plain, kind: 'ui' })).toBe(false);
  expect(exposesToMcp({ kind: 'child', familyChannelPicoID: 'parent' })).toBe(false);
});

describe('parsing', () => {
  test('a missing policy permits everything', () => {
    expect({ eventPolicy: parseEventPolicy(null), queryPolicy: parseQueryPolicy(undefined) }).toEqual(PERMIT_ALL);
  });

  test.each([
    [() => parseEventPolicy('*'), 'eventPolicy must be a map'],
    [() => parseEventPolicy({ allow: [] }), 'eventPolicy.deny must be an array'],
    [() => parseEventPolicy({ allow: [], deny: [], permit: [] }), 'unknown key "permit"'],
    [
      () => parseEventPolicy({ allow: [{ domain: 'a', type: 'b' }], deny: [] }),
      'eventPolicy.allow[0] has an unknown key "type"',
    ],
    [
      () => parseQueryPolicy({ allow: [], deny: [{ rid: 'a', name: ' ' }] }),
      'queryPolicy.deny[0].name must be a name or "*"',
    ],
    [() => parseMcpPolicy({ allow: [{ surface: 'web' }], deny: [] }), 'the surface "web"'],
    [() => parseCeiling({ eventPolicy: PERMIT_ALL.eventPolicy }), 'policyCeiling has no queryPolicy'],
    [() => parseCeiling({ ...PERMIT_ALL, eventPolicy: null }), 'policyCeiling has no eventPolicy'],
    [() => normalizeTags(['ok', '--']), 'is blank'],
    [() => normalizeTags([' System ']), 'reserved'],
    [() => normalizeTags([7]), 'tags[0]'],
    [() => normalizeTags({}), 'array of strings'],
  ])('refusal %# names what is wrong', (parse, message) => expect(parse).toThrow(message));

  test('tags are lower-cased and dashed', () => {
    expect(normalizeTags(['sqtg/TAG1', ' Two  words! ', 'Tx_Rx'])).toEqual(['sqtg-tag1', 'two-words', 'tx_rx']);
    expect(normalizeTags('a, B,')).toEqual(['a', 'b']);
  });
});
