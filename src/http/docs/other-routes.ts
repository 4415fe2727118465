// Describes the routes that are served from outside the route table: the channel fast path and the auth router.
import { listOf, type RouteInfo, shape } from '../route.ts';

const anObject = { type: 'object' };
const ok = shape({ ok: 'boolean' });
const attributes = { type: 'object', description: 'Attributes or arguments. They override the query string.' };
const value = { description: 'Any JSON value. With `.html` or `.txt` after the name, the raw text.' };
const eventResponse = { $ref: '#/components/schemas/EventResponse' };
const signedIn = shape({ verified: 'boolean', accountId: 'string', rootPicoId: 'string', uiECI: 'string' });
const metadata = shape({ resource: 'string', authorization_servers: listOf({ type: 'string' }) });
const server = shape({ issuer: 'string', authorization_endpoint: 'string', token_endpoint: 'string' });
const token = shape({
  access_token: 'string',
  token_type: 'string',
  'expires_in?': 'integer',
  'refresh_token?': 'string',
  'scope?': 'string',
});

const channel = (path: string, summary: string, gives: object): RouteInfo => ({
  methods: ['post', 'get'],
  path,
  credential: 'channel',
  summary,
  takes: attributes,
  gives,
});

export const CHANNEL_ROUTES: readonly RouteInfo[] = [
  channel('/c/:eci/event/:domain/:name', 'Queues an event, and gives its id once it is on disk.', { type: 'string' }),
  channel('/c/:eci/event-wait/:domain/:name', 'Runs an event.', eventResponse),
  {
    ...channel('/c/:eci/events', 'Runs events in order, and answers for each with its `status`.', listOf(anObject)),
    methods: ['post'],
    takes: listOf(shape({ domain: 'string', name: 'string', 'attrs?': anObject, 'key?': 'string' })),
  },
  channel('/c/:eci/query/:rid/:name', 'Calls a shared function.', value),
  channel('/c/:eci/event/:domain/:name/query/:rid/:query', 'Runs an event and then a query.', value),
  channel('/sky/event/:eci/:eid/:domain/:name', 'Runs an event, honouring `_cookie` and `_redirect`.', eventResponse),
  channel('/sky/query/:eci/:rid/:name', 'Calls a shared function.', value),
  channel('/sky/cloud/:eci/:rid/:name', 'The older name of `/sky/query`.', value),
];

function route(
  request: string,
  credential: RouteInfo['credential'],
  summary: string,
  gives: object | string,
  takes?: object,
) {
  const [method, path] = request.split(' ') as [RouteInfo['methods'][number], string];
  return { methods: [method], path, credential, summary, gives, takes };
}

export const AUTH_ROUTES: readonly RouteInfo[] = [
  route('get /auth/session', 'none', 'Who is signed in.', shape({ authenticated: 'boolean', 'uiECI?': 'string' })),
  route('post /auth/logout', 'none', 'Ends the session.', ok),
  route('get /auth/link', 'none', 'The page that a sign-in link opens.', 'text/html'),
  route(
    'post /auth/link',
    'none',
    "Trades a sign-in link's secret for a session.",
    signedIn,
    shape({ token: 'string' }),
  ),
  route('post /auth/login/options', 'none', 'WebAuthn options for signing in.', anObject),
  route('post /auth/login/verify', 'none', 'Signs in with a WebAuthn response.', signedIn, anObject),
  route(
    'post /auth/register/options',
    'none',
    'WebAuthn options for a new account. It needs an invite or `allowSelfSignup`.',
    anObject,
    shape({ 'displayName?': 'string', 'invite?': 'string' }),
  ),
  route('post /auth/register/verify', 'none', 'Creates the account and its mesh.', signedIn, anObject),
  route('post /auth/claim/options', 'none', 'Always refused: the first root is claimed with `engine open`.', anObject),
  route('post /auth/claim/verify', 'none', 'Always refused: the first root is claimed with `engine open`.', anObject),
  route('post /auth/credentials/options', 'session', 'WebAuthn options for another passkey.', anObject),
  route('post /auth/credentials/verify', 'session', 'Adds the passkey.', shape({ id: 'string' }), anObject),
  route('delete /auth/credentials/:id', 'session', 'Removes a passkey, unless it is the last.', ok),
  route(
    'post /auth/invites',
    'owner',
    'Invites someone to create an account.',
    shape({ token: 'string', url: 'string', expiresAt: 'integer' }),
    shape({ 'label?': 'string', 'bootstrapUrl?': 'string' }),
  ),
  route('get /auth/invites/:token', 'none', 'Whether an invite is still good.', shape({ valid: 'boolean' })),

  route('get /.well-known/oauth-authorization-server{/*path}', 'none', 'Server metadata (RFC 8414).', server),
  route('get /.well-known/openid-configuration{/*path}', 'none', 'The same metadata, where some clients look.', server),
  route(
    'get /.well-known/oauth-protected-resource{/*base}/mcp/:eci',
    'none',
    "Metadata of a channel's MCP URL.",
    metadata,
  ),
  route(
    'get /.well-known/oauth-protected-resource{/*base}/mcp/mesh/:eci',
    'none',
    "Metadata of a subtree's MCP URL.",
    metadata,
  ),
  route('get /.well-known/oauth-protected-resource{/*base}/sky', 'none', 'Metadata of the channel routes.', metadata),
  route('get /oauth/jwks', 'none', 'The key that signs access tokens.', shape({ keys: listOf(anObject) })),
  {
    ...route('get /oauth/authorize', 'none', 'The consent page, or a redirect to sign in first.', 'text/html'),
    parameters: {
      response_type: 'Always `code`.',
      client_id: 'A registered id, or the URL of a client metadata document.',
      redirect_uri: "One of the client's. It may be left out if the client has only one.",
      code_challenge: 'The PKCE challenge.',
      code_challenge_method: 'Always `S256`.',
      resource: 'The MCP URL that the token is for. Without it, the owner picks one.',
      scope: '`mesh:read`, `mesh:act` or both.',
      state: 'Handed back unchanged.',
    },
  },
  route(
    'post /oauth/approve',
    'session',
    "The consent page's form. It redirects to the client.",
    'text/html',
    anObject,
  ),
  route(
    'post /oauth/token',
    'none',
    'Issues a token. It also takes a form.',
    token,
    shape({ 'grant_type?': 'string' }),
  ),
  route('post /oauth/revoke', 'none', 'Revokes a token (RFC 7009).', anObject, shape({ token: 'string' })),
  route(
    'post /oauth/register',
    'none',
    'Registers a client (RFC 7591).',
    shape({ client_id: 'string' }),
    shape({ redirect_uris: listOf({ type: 'string' }), 'client_name?': 'string' }),
  ),

  route('get /oauth/apps', 'owner', 'The pre-registered clients.', shape({ apps: listOf(anObject) })),
  route(
    'post /oauth/apps',
    'owner',
    'Pre-registers a client.',
    shape({ client_id: 'string' }),
    shape({ name: 'string', redirect_uris: listOf({ type: 'string' }), 'public_client?': 'boolean' }),
  ),
  route('delete /oauth/apps/:clientId', 'owner', 'Removes a client and its grants.', ok),
  route(
    'get /oauth/channels/:eci/status',
    'owner',
    'Whether a channel has, or may have, a client secret.',
    shape({ eligible: 'boolean', enabled: 'boolean', hasSecret: 'boolean' }),
  ),
  route(
    'post /oauth/channels/:eci/credentials',
    'owner',
    "Makes a channel's client secret, shown once.",
    shape({ client_id: 'string', client_secret: 'string' }),
  ),
  route('delete /oauth/channels/:eci/credentials', 'owner', "Revokes a channel's secret and tokens.", ok),
  route('delete /oauth/channels/:eci/tokens', 'owner', "Revokes a channel's tokens.", ok),
  route(
    'get /api/oauth/mesh-enabled',
    'owner',
    'Whether the mesh demands tokens.',
    shape({ meshOAuthEnabled: 'boolean' }),
  ),
  route(
    'get /api/mesh-context',
    'token',
    'The mesh of a mesh-wide token.',
    shape({ baseUrl: 'string', scope: 'string' }),
  ),
];
