// Every route and operation, tried by each kind of caller. A new one fails here until it has a row.
import { beforeAll, expect, test } from 'vitest';
import { createApp } from '../../src/http/app.ts';
import type { HttpContext } from '../../src/http/context.ts';
import { AUTH_ROUTES, CHANNEL_ROUTES } from '../../src/http/docs/other-routes.ts';
import { ROUTES } from '../../src/http/routes.ts';
import { describeOperation, operations } from '../../src/ops/index.ts';
import { memoryBackend } from '../../src/store/index.ts';
import { startTestEngine, type TestEngine, type TestPico } from '../support/engine.ts';
import { send, signIn, WEB } from './support.ts';

const CALLERS = ['nobody', 'token', 'stranger', 'owner', 'internal'] as const;
type Caller = (typeof CALLERS)[number];

const ANYONE = CALLERS;
/** Each within its own mesh. */
const ACCOUNTS = ['stranger', 'owner', 'internal'] as const;
const SESSIONS = ['stranger', 'owner'] as const;
const OWNER = ['owner', 'internal'] as const;
const INTERNAL = ['internal'] as const;
const CHANNEL = ['token', 'owner', 'internal'] as const;
const NONE = [] as const;

/** Who gets past the credential check. `:eci` is a channel of the owner's that demands a token. */
const ROUTE_ROWS: Record<string, readonly Caller[]> = {
  '/c/:eci/event/:domain/:name': CHANNEL,
  '/c/:eci/event-wait/:domain/:name': CHANNEL,
  '/c/:eci/events': CHANNEL,
  '/c/:eci/query/:rid/:name': CHANNEL,
  '/c/:eci/event/:domain/:name/query/:rid/:query': CHANNEL,
  '/sky/event/:eci/:eid/:domain/:name': CHANNEL,
  '/sky/query/:eci/:rid/:name': CHANNEL,
  '/sky/cloud/:eci/:rid/:name': CHANNEL,
  '/c/:eci/openapi.json': CHANNEL,
  '/c/:eci/approvals/:id': CHANNEL,
  '/c/:eci/llms.txt': CHANNEL,
  '/mcp/:eci': ['token'],
  '/mcp/mesh/:eci': ['token'],
  '/api/ops/:name': ACCOUNTS,
  '/api/ui-context': ANYONE,
  '/api/dev/local': INTERNAL,
  '/api/flush': ACCOUNTS,
  '/api/krl-sources': ANYONE,
  '/krl/:rid.krl': ANYONE,
  '/api/health': ANYONE,
  '/metrics': ACCOUNTS,
  '/api/live': ACCOUNTS,
  '/api/chat': ACCOUNTS,
  '/api/chat/:id': ACCOUNTS,
  '/api/backup': INTERNAL,
  '/api/mesh-context': NONE,
  '/api/oauth/mesh-enabled': ACCOUNTS,
  '/': ANYONE,
  '/assets/:file': ANYONE,
  '/openapi.json': ANYONE,
  '/docs/openapi.yaml': ANYONE,
  '/llms.txt': ANYONE,
  '/llms-full.txt': ANYONE,
  '/docs{/*page}': ANYONE,
  '/auth/session': ANYONE,
  '/auth/logout': ANYONE,
  '/auth/link': ANYONE,
  '/auth/login/options': ANYONE,
  '/auth/login/verify': ANYONE,
  '/auth/register/options': NONE,
  '/auth/register/verify': ANYONE,
  '/auth/claim/options': NONE,
  '/auth/claim/verify': NONE,
  '/auth/credentials/options': SESSIONS,
  '/auth/credentials/verify': SESSIONS,
  '/auth/credentials/:id': SESSIONS,
  '/auth/invites': ACCOUNTS,
  '/auth/invites/:token': ANYONE,
  '/.well-known/oauth-authorization-server{/*path}': ANYONE,
  '/.well-known/openid-configuration{/*path}': ANYONE,
  '/.well-known/oauth-protected-resource{/*base}/mcp/:eci': ANYONE,
  '/.well-known/oauth-protected-resource{/*base}/mcp/mesh/:eci': ANYONE,
  '/.well-known/oauth-protected-resource{/*base}/sky': ANYONE,
  '/oauth/jwks': ANYONE,
  '/oauth/authorize': ANYONE,
  // Nobody has the consent form's one-use secret.
  '/oauth/approve': NONE,
  '/oauth/token': ANYONE,
  '/oauth/revoke': ANYONE,
  '/oauth/register': ANYONE,
  '/oauth/apps': ACCOUNTS,
  '/oauth/apps/:clientId': ACCOUNTS,
  '/oauth/channels/:eci/status': OWNER,
  '/oauth/channels/:eci/credentials': OWNER,
  '/oauth/channels/:eci/tokens': OWNER,
};

const words = (text: string) => text.trim().split(/\s+/);

/** Operations that name a pico or a channel, and so are refused to another account. */
const ON_A_PICO = words(`
  list_picos mesh_map describe_pico create_pico update_pico delete_pico install_ruleset flush_ruleset
  uninstall_ruleset list_rulesets get_ruleset pico_schema ruleset_schema ruleset_docs raise_event query eval_krl
  tail_events list_entities get_entity list_timers list_channels create_channel update_channel delete_channel
  channel_schema preview_channel explain_policy audit create_token list_grants create_sign_in_link pause_pico
  resume_pico clear_mailbox krl_completions ruleset_page show
  find_handlers find_emitters find_references search_source get_source event_flow trace_event run_tests rename
  list_versions diff_versions revert_ruleset create_snapshot list_snapshots restore_snapshot export_pico import_pico
  move_mesh export_rulesets plan apply export_manifest rollout set_secret list_secrets delete_secret
  check_model run_task list_agent_tasks list_tasks list_approvals
`);

/** Operations that name none, and show an account only its own mesh. */
const ON_OWN_MESH = words(`
  decide_approval engine_status engine_stats read_docs validate_krl list_bundled_rulesets revoke_grant grant_calls create_invite
  retry_task drop_task
  create_mesh cluster_status list_invites revoke_invite delete_snapshot get_task continue_task cancel_task stored_tags mesh_load read_screen tell_screen run_scenario list_rollouts cancel_rollout
`);

const DESCRIBED = [...CHANNEL_ROUTES, ...ROUTES, ...AUTH_ROUTES];

let engine: TestEngine;
let strangerMesh: string;

beforeAll(async () => {
  engine = await startTestEngine({ backend: memoryBackend(), rateLimits: { signIn: 10_000 } });
  strangerMesh = (await engine.engine.createRoot('Stranger')).id;
});

async function headersOf(
  caller: Caller,
  pico: TestPico,
  surface: 'mcp' | 'mesh' | 'sky' = 'sky',
): Promise<Record<string, string>> {
  if (caller === 'token') return { authorization: `Bearer ${await pico.token({ surface })}` };
  if (caller === 'internal') return engine.ownerHeaders;
  return caller === 'nobody' ? {} : signIn(engine, caller === 'owner' ? engine.root.id : strangerMesh);
}

const isRefusal = (status: number) => status === 401 || status === 403;

function pathsIn(stack: any[]): string[] {
  return stack.flatMap((layer) => (layer.route ? [layer.route.path].flat() : pathsIn(layer.handle.stack ?? [])));
}

test('every route that is served is described and has a row, and every operation has one', () => {
  const { stack } = createApp(engine.running as unknown as HttpContext).router;
  const served = new Set([...pathsIn(stack), ...CHANNEL_ROUTES.map(({ path }) => path)]);
  expect(new Set(DESCRIBED.map(({ path }) => path))).toEqual(served);
  expect(new Set(Object.keys(ROUTE_ROWS))).toEqual(served);
  expect(new Set([...ON_A_PICO, ...ON_OWN_MESH])).toEqual(new Set(operations.map(({ name }) => name)));
});

test.each(DESCRIBED.flatMap(({ methods, path }) => methods.map((method) => [method.toUpperCase(), path])))(
  '%s %s',
  async (method, path) => {
    const pico = await engine.root.channel({ tags: ['oauth-webhook'] });
    const url = path
      .replace(/\{.*\}/, '')
      .replace(':eci', pico.eci)
      .replace(/:\w+/g, 'x');
    const admitted: Caller[] = [];
    for (const caller of CALLERS) {
      const headers = await headersOf(
        caller,
        pico,
        path.startsWith('/mcp/mesh') ? 'mesh' : path.startsWith('/mcp') ? 'mcp' : 'sky',
      );
      const { status } = await send(engine, url, { method, headers });
      expect(status).toBeLessThan(500);
      if (!isRefusal(status)) admitted.push(caller);
    }
    expect(admitted).toEqual(ROUTE_ROWS[path]);
  },
);

test("a UI channel and the console are the owner's alone", async () => {
  const { root } = engine;
  for (const path of [
    `/c/${root.uiEci}/query/io.picolabs.pico-engine-ui/box`,
    `/sky/cloud/${root.eci}/a/__consoleEval`,
  ]) {
    for (const caller of CALLERS) {
      const { json, status } = await send(engine, path, { headers: await headersOf(caller, root) });
      const refusedHere = isRefusal(status) && ['owner_required', 'other_mesh'].includes(json.code);
      expect([caller, refusedHere]).toEqual([caller, caller !== 'owner' && caller !== 'internal']);
    }
  }
});

/** Arguments of the right types, so that the call gets as far as the owner's rights. */
function sample(schema: any): unknown {
  if (schema.anyOf ?? schema.oneOf) return sample((schema.anyOf ?? schema.oneOf)[0]);
  if (schema.enum) return schema.enum[0];
  if (schema.type === 'object') {
    return Object.fromEntries((schema.required ?? []).map((key: string) => [key, sample(schema.properties[key])]));
  }
  if (schema.type === 'array') return [sample(schema.items ?? {})];
  return { boolean: false, number: 1, integer: 1 }[schema.type as string] ?? 'web';
}

test.each(operations.map(describeOperation))('$name', async ({ name, inputSchema }) => {
  const namesPico = ON_A_PICO.includes(name);
  expect(Object.hasOwn(inputSchema.properties ?? {}, 'eci')).toBe(namesPico);
  const pico = await engine.root.child('private-name', WEB);
  const body = JSON.stringify({ ...(sample(inputSchema) as object), ...(namesPico && { eci: pico.eci }) });
  const as = async (caller: Caller) =>
    send(engine, `/api/ops/${name}`, { body, headers: await headersOf(caller, pico) });

  expect((await as('nobody')).status).toBe(401);
  expect((await as('token')).status).toBe(401);
  const stranger = await as('stranger');
  if (namesPico) expect([stranger.status, stranger.json.code]).toEqual([403, 'other_mesh']);
  for (const secret of [pico.id, 'private-name', engine.root.id, engine.root.uiEci]) {
    expect(stranger.text).not.toContain(secret);
  }
  const { status, json } = await as('owner');
  expect(status).toBeLessThan(500);
  expect(['owner_required', 'other_mesh', 'origin_not_allowed']).not.toContain(json.code);
});
