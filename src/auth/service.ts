import type { Engine } from '../engine/api.ts';
import { AccessTokens } from './access-tokens.ts';
import { Accounts } from './accounts.ts';
import type { Auth, AuthOptions } from './api.ts';
import { Bearer } from './bearer.ts';
import { ChannelSecrets } from './channel-secrets.ts';
import { Clients } from './clients.ts';
import { Consent } from './consent.ts';
import type { Context } from './context.ts';
import { Grants } from './grants.ts';
import { Invites } from './invites.ts';
import { Issuers } from './issuers.ts';
import { Passkeys } from './passkeys.ts';
import { RateLimiter } from './rate-limit.ts';
import { isEngineCookie, Site } from './site.ts';
import { TokenEndpoint } from './token-endpoint.ts';

/** `Auth`, and the parts behind it that the sign-in and OAuth routes use. */
export interface AuthService extends Auth {
  engine: Engine;
  site: Site;
  accounts: Accounts;
  passkeys: Passkeys;
  invites: Invites;
  clients: Clients;
  consent: Consent;
  tokens: AccessTokens;
  bearer: Bearer;
  issuers: Issuers;
  tokenEndpoint: TokenEndpoint;
  channelSecrets: ChannelSecrets;
  rateLimiter: RateLimiter;
  /** In a cluster: ends grants with the channels of one mesh that runs here. Gives a function that stops that. */
  watch(engine: Engine, meshId: string): () => void;
}

/** Call it before the engine starts, so that no channel is deleted unseen. */
export async function createAuth(options: AuthOptions): Promise<AuthService> {
  const { engine, store, settings } = options;
  const site = new Site(engine, settings);
  const context: Context = { ...options, clock: engine.clock, site };
  const [accounts, invites, grants] = await Promise.all([
    Accounts.load(context),
    Invites.load(context),
    Grants.load(context),
  ]);
  const [clients, channelSecrets] = await Promise.all([
    Clients.load(context, grants),
    ChannelSecrets.load(context, grants),
  ]);
  const tokens = new AccessTokens(context, grants);
  const issuers = new Issuers(context, grants);
  const bearer = new Bearer(context, grants, tokens, issuers);
  const parts = { everyMesh: engine, grants, channelSecrets };
  // On a store that engines share, each of them watches its own meshes.
  const stopWatching = store.watch ? undefined : endWithChannels(parts, engine);

  return {
    engine,
    site,
    accounts,
    invites,
    clients,
    tokens,
    bearer,
    issuers,
    channelSecrets,
    passkeys: new Passkeys(context, accounts, invites),
    consent: new Consent(context, clients, grants),
    tokenEndpoint: new TokenEndpoint(context, { grants, tokens, bearer, clients, channelSecrets }),
    rateLimiter: new RateLimiter(engine.clock, settings.rateLimits),

    watch: (own, meshId) => endWithChannels(parts, own, meshId),

    get uiOrigin() {
      return site.uiOrigin;
    },
    owner: (headers) => accounts.owner(headers),
    session: (headers) => accounts.describe(headers),
    isEngineCookie,
    mcpUrl: (eci) => site.resource({ eci, surface: 'mcp' }),
    meshUrl: (eci) => site.resource({ eci, surface: 'mesh' }),
    checkBearer: (headers, channel, surface) => bearer.check(headers, channel, surface),
    requireScope: (access, scope, channel, surface) => bearer.requireScope(access, scope, channel, surface),
    createToken: (owner, request) => tokens.create(owner, request),
    listGrants: grants.list,
    isLive: (grantId) => grants.live(grantId) !== undefined,
    async revokeGrant(owner, grantId) {
      const grant = grants.owned(owner, grantId);
      // With its secret, the client would simply fetch another token.
      if (grant.kind === 'client_credentials' && grants.live(grantId)) await channelSecrets.revoke(grant.clientId);
      else grants.revoke(grantId, 'owner');
      await store.durable();
    },
    onRevoked: (listener) => grants.onRevoked(listener),
    recordCall: (grantId, call) => grants.calls.record(grantId, call),
    grantCalls: (owner, grantId) => grants.callsOf(owner, grantId),
    createSignInLink: accounts.createSignInLink,
    createInvite: invites.create,
    listInvites: (owner) => invites.list(owner),
    revokeInvite: (owner, id) => invites.revoke(owner, id),
    close() {
      stopWatching?.();
      grants.calls.close();
    },
  };
}

/**
 * Grants and secrets end for good with their channel, so a restore or an import that brings back the ECI does not
 * bring them back.
 */
function endWithChannels(
  { everyMesh, grants, channelSecrets }: { everyMesh: Engine; grants: Grants; channelSecrets: ChannelSecrets },
  engine: Engine,
  onlyMeshId?: string,
): () => void {
  type Holder = { eci: string; picoId: string | null; meshId?: string };
  const end = (gone: (holder: Holder) => boolean) => {
    grants.revokeWhere(({ eci, picoId, meshId }) => eci !== null && gone({ eci, picoId, meshId }), 'channel');
    channelSecrets.deleteWhere(gone);
  };
  const isMissing = ({ eci, meshId }: Holder): boolean =>
    meshId === undefined ? !everyMesh.channel(eci) : (onlyMeshId ?? meshId) === meshId && !engine.channel(eci);
  // The engine may have stopped between a deletion and its notice.
  end(isMissing);
  return engine.subscribe((notice) => {
    if (notice.type === 'channel' && notice.change === 'deleted') end(({ eci }) => eci === notice.eci);
    if (notice.type === 'pico' && notice.change === 'deleted')
      end((holder) => holder.picoId === notice.picoId || isMissing(holder));
  });
}
