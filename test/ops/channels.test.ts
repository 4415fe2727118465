import { beforeAll, expect, test } from 'vitest';
import { AGENT_CHANNEL, FREEZER, NOTHING, startForOperations } from './support.ts';

let { op, picoWith } = {} as Awaited<ReturnType<typeof startForOperations>>;
beforeAll(
  async () =>
    void ({ op, picoWith } = await startForOperations({
      globalEventDeny: [{ domain: 'freezer', name: 'acknowledge' }],
    })),
);

const events = (domain: string, name: string) => ({ allow: [{ domain, name }], deny: [] });
const names = (tools: { name: string }[]) => tools.map((tool) => tool.name);

test('a channel is created with its tools and URLs, narrowed, and deleted', async () => {
  const pico = await picoWith(FREEZER);
  const { eci, tools, eventUrl, mcpUrl } = await op('create_channel', {
    ...AGENT_CHANNEL,
    eci: pico,
    tags: 'Agent, kitchen',
  });
  expect(tools.filter((name: string) => name.startsWith('freezer_'))).toEqual([
    'freezer_reading',
    'freezer_set_threshold',
  ]);
  expect((await op('create_token', { eci })).url).toBe(mcpUrl);
  expect((await fetch(`${eventUrl.replace('<domain>/<name>', 'freezer/reading')}?celsius=-20`)).status).toBe(200);
  expect((await op('list_channels', { eci: pico, tag: 'kitchen' })).channels).toMatchObject([
    { id: eci, tags: ['agent', 'kitchen'] },
  ]);

  const narrowed = await op('update_channel', { eci, queryPolicy: NOTHING });
  expect(narrowed).toMatchObject({
    tools: ['freezer_reading', 'freezer_set_threshold'],
    channel: { tags: ['agent', 'kitchen'] },
  });
  expect(await op('channel_schema', { eci })).toMatchObject({
    queries: [],
    tools: [{ call: 'freezer:reading' }, { kind: 'event' }],
  });
  await expect(op('update_channel', { eci, eventPolicy: { allow: [] } })).rejects.toThrow(
    'eventPolicy.deny must be an array',
  );

  await op('delete_channel', { eci });
  await expect(op('channel_schema', { eci })).rejects.toMatchObject({ code: 'unknown_eci' });
  await expect(op('delete_channel', { eci: pico })).rejects.toThrow();
});

test('a preview gives the tools and the refusal that creating the channel would', async () => {
  const { tags: _, ...policyCeiling } = AGENT_CHANNEL;
  const { eci } = await op('create_pico', { name: 'confined', policyCeiling });
  await op('install_ruleset', { eci, source: FREEZER });

  const fitting = { eci, eventPolicy: events('freezer', 'reading'), queryPolicy: NOTHING };
  const preview = await op('preview_channel', fitting);
  expect(preview).toMatchObject({ excess: null, findings: [] });
  expect(names(preview.tools)).toEqual((await op('create_channel', { ...fitting, tags: ['a'] })).tools);
  expect(names(preview.withheld)).toContain('freezer_reset');

  const wide = { ...fitting, eventPolicy: events('freezer', '*') };
  const { excess } = await op('preview_channel', wide);
  expect(excess.example).toEqual({ kind: 'event', domain: 'freezer', name: 'reset' });
  await expect(op('create_channel', { ...wide, tags: ['a'] })).rejects.toThrow(excess.sentence);
  expect(await op('preview_channel', { ...fitting, mcpPolicy: NOTHING })).toMatchObject({ exposed: false, tools: [] });
});

test('explain_policy names the rule that decides', async () => {
  const { eci } = await op('create_channel', { ...AGENT_CHANNEL, eci: await picoWith(FREEZER) });
  const explain = (call: object) => op('explain_policy', { eci, ...call });
  expect(await explain({ domain: 'freezer', name: 'reading' })).toMatchObject({
    allowed: true,
    rule: { domain: 'freezer', name: '*' },
  });
  expect(await explain({ domain: 'freezer', name: 'reset' })).toMatchObject({
    allowed: false,
    by: 'deny',
    rule: { name: 'reset' },
  });
  expect(await explain({ domain: 'freezer', name: 'acknowledge' })).toMatchObject({ allowed: false, by: 'globalDeny' });
  expect(await explain({ rid: 'other', name: 'x' })).toMatchObject({ allowed: false, by: 'noAllow' });
  await expect(explain({ name: 'x' })).rejects.toMatchObject({ code: 'invalid_arguments' });
});

test('the audit finds wide and mistaken channels, and passes narrow ones', async () => {
  const eci = await picoWith(FREEZER);
  await op('install_ruleset', { eci, source: 'ruleset bare { rule r { select when door open } }' });
  expect(await op('audit', { eci, fail: true })).toMatchObject({ ok: true, channels: [] });
  const create = (tag: string, eventPolicy?: object) =>
    op('create_channel', { eci, tags: [tag], eventPolicy, queryPolicy: NOTHING });
  await create('narrow', events('door', 'open'));
  await create('open');
  await create('installer', events('wrangler', 'install_ruleset_request'));
  await create('maker', events('*', 'new_channel_request'));
  await create('typo', events('freezer', 'raeding'));
  await create('shadowed', { ...events('door', 'open'), deny: [{ domain: 'door', name: '*' }] });

  const { ok, checked, channels } = await op('audit', { eci, fail: true });
  expect([ok, checked]).toEqual([false, 6]);
  expect(
    Object.fromEntries(channels.map(({ tags, findings }: any) => [tags[0], findings.map((each: any) => each.kind)])),
  ).toEqual({
    open: ['wildcard', 'installs_code', 'makes_channels'],
    installer: ['installs_code'],
    maker: ['makes_channels'],
    typo: ['matches_nothing'],
    shadowed: ['matches_nothing'],
  });
  expect((await op('audit', { eci, fail: true, ignore: ['open', 'installer', 'maker', 'matches_nothing'] })).ok).toBe(
    true,
  );
});
