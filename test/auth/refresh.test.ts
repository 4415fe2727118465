// Staying in: the grace for a refresh token that comes twice, and asking for more.
import { beforeAll, describe, expect, test } from 'vitest';
import type { TestEngine, TestPico } from '../support/engine.ts';
import {
  CodeFlow,
  HOUR,
  MINUTE,
  newLamp,
  oauthRefusal,
  openMcp,
  signedIn,
  startWithFakeClock,
  type Visitor,
} from './support.ts';

let engine: TestEngine;
let lamp: TestPico;
let owner: Visitor;
beforeAll(async () => {
  engine = await startWithFakeClock();
  [lamp, owner] = [await newLamp(engine.root), await signedIn(engine)];
});

const INVALID_GRANT = oauthRefusal(400, 'invalid_grant');
const newFlow = () => CodeFlow.register(engine, lamp.mcpUrl);
const statusWith = async ({ access_token }: { access_token: string }) =>
  (await openMcp(engine, lamp.eci, access_token)).status;
const grantsOf = async ({ clientId }: CodeFlow) =>
  (await engine.op('list_grants', { ended: true })).grants.filter((grant: any) => grant.clientId === clientId);

describe('a refresh token that comes again', () => {
  test('gives eighty racing requests one and the same pair', async () => {
    const flow = await newFlow();
    const { refresh_token } = await flow.tokens(owner);
    const answers = await Promise.all(Array.from({ length: 80 }, () => flow.refresh(refresh_token)));
    expect(new Set(answers.map(({ body }) => JSON.stringify(body))).size).toBe(1);
    expect(await statusWith(answers[0]!.body)).toBe(200);
  });

  test('gets the same pair across a restart, with no token in the store, and later revokes', async () => {
    const flow = await newFlow();
    const first = await flow.tokens(owner);
    const second = (await flow.refresh(first.refresh_token)).body;
    await engine.restart();
    await engine.advance(29_000);
    expect((await flow.refresh(first.refresh_token)).body).toEqual(second);
    let kept = '';
    for await (const entry of engine.store.dump()) kept += entry.join();
    for (const token of [first.refresh_token, second.refresh_token, second.access_token]) {
      expect(kept).not.toContain(token.split('.')[2]);
    }

    await engine.advance(1000);
    expect(await flow.refresh(first.refresh_token)).toMatchObject(INVALID_GRANT);
    expect(await statusWith(second)).toBe(401);
    expect(await grantsOf(flow)).toMatchObject([{ status: 'revoked', endReason: 'replay' }]);
  });

  test('gets the newest pair if the client has refreshed since, and calls in flight still pass', async () => {
    const flow = await newFlow();
    const first = await flow.tokens(owner);
    const second = (await flow.refresh(first.refresh_token)).body;
    const third = (await flow.refresh(second.refresh_token)).body;
    expect((await flow.refresh(first.refresh_token)).body).toEqual(third);
    expect([await statusWith(second), await statusWith(third)]).toEqual([200, 200]);
    await engine.advance(MINUTE);
    expect([await statusWith(second), await statusWith(third)]).toEqual([401, 200]);
    expect((await flow.refresh(third.refresh_token)).status).toBe(200);
  });

  test('gets nothing from another client, or once the grant is revoked', async () => {
    const flow = await newFlow();
    const { refresh_token } = await flow.tokens(owner);
    await flow.refresh(refresh_token);
    expect(await (await newFlow()).refresh(refresh_token)).toMatchObject(INVALID_GRANT);
    await engine.op('revoke_grant', { id: (await grantsOf(flow))[0].id });
    expect(await flow.refresh(refresh_token)).toMatchObject(INVALID_GRANT);
  });
});

describe('a step-up', () => {
  test('widens the one grant when its code is redeemed, and not before', async () => {
    const flow = await newFlow();
    const narrow = await flow.tokens(owner, 'read');
    const [{ id }] = await grantsOf(flow);
    expect((await owner.authorize(await flow.query())).body).toContain('It may only read, and asks for more');
    const code = await flow.code(owner, { scope: 'mesh:act' });
    const renewed = (await flow.refresh(narrow.refresh_token)).body;
    expect(renewed.scope).toBe('mesh:read');

    expect((await flow.redeem(code)).body.scope).toBe('mesh:read mesh:act');
    expect(await grantsOf(flow)).toMatchObject([{ id, scopes: ['mesh:read', 'mesh:act'] }]);
    // Whoever holds the narrow tokens gains nothing by it.
    expect(await flow.refresh(renewed.refresh_token)).toMatchObject(INVALID_GRANT);
    expect(await statusWith(renewed)).toBe(401);
  });

  test('that is denied, narrowed again or left to expire changes nothing', async () => {
    const flow = await newFlow();
    await flow.tokens(owner, 'read');
    const { refresh_token } = await flow.tokens(owner, 'read');
    await owner.consent(await flow.query(), 'deny');
    const code = await flow.code(owner);
    await engine.advance(HOUR);
    expect(await flow.redeem(code)).toMatchObject(INVALID_GRANT);
    expect((await flow.refresh(refresh_token)).body.scope).toBe('mesh:read');
    expect(await grantsOf(flow)).toMatchObject([{ status: 'live', scopes: ['mesh:read'] }]);
  });

  test('is not taken for one when a second device asks for the same, or for another channel', async () => {
    const flow = await newFlow();
    const [laptop, desktop] = [await flow.tokens(owner), await flow.tokens(owner)];
    expect([await statusWith(laptop), await statusWith(desktop)]).toEqual([200, 200]);
    const other = await newFlow();
    await other.tokens(owner, 'read');
    await other.redeem(await other.code(owner, { resource: engine.root.mcpUrl }));
    expect((await grantsOf(other)).map(({ scopes }: any) => scopes.length)).toEqual([2, 1]);
  });
});
