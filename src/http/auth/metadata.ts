// The documents from which a client that knows only a channel's URL learns how to sign in.
import type { Request, Router } from 'express';
import { ASSERTION_ALGORITHMS } from '../../auth/client-assertions.ts';
import { CLIENT_AUTH_METHODS } from '../../auth/clients.ts';
import { type AuthService, SCOPES } from '../../auth/index.ts';
import { findChannel } from '../../auth/meshes.ts';
import type { Target } from '../../auth/site.ts';
import { GRANT_TYPES } from '../../auth/token-endpoint.ts';
import { anyOrigin, pathParam } from './requests.ts';

/** Clients put the base URL's own path, if it has one, after the well-known segment. */
const RESOURCE = '/.well-known/oauth-protected-resource{/*base}';

export function metadataRoutes(router: Router, auth: AuthService): void {
  const { site } = auth;
  const describeResource = ({ headers }: Request, target: Target, otherIssuers: string[] = []) => ({
    resource: site.resource(target, site.baseUrlFor(headers)),
    authorization_servers: [site.baseUrl, ...otherIssuers],
    scopes_supported: SCOPES,
    bearer_methods_supported: ['header'],
  });

  router.use(['/.well-known', '/oauth/jwks'], anyOrigin);

  router.get(
    ['/.well-known/oauth-authorization-server{/*path}', '/.well-known/openid-configuration{/*path}'],
    (_request, response) => {
      response.json({
        issuer: site.baseUrl,
        authorization_endpoint: `${site.uiUrl}/oauth/authorize`,
        token_endpoint: `${site.baseUrl}/oauth/token`,
        registration_endpoint: `${site.baseUrl}/oauth/register`,
        revocation_endpoint: `${site.baseUrl}/oauth/revoke`,
        jwks_uri: `${site.baseUrl}/oauth/jwks`,
        scopes_supported: SCOPES,
        response_types_supported: ['code'],
        response_modes_supported: ['query'],
        grant_types_supported: GRANT_TYPES,
        code_challenge_methods_supported: ['S256'],
        token_endpoint_auth_methods_supported: CLIENT_AUTH_METHODS,
        token_endpoint_auth_signing_alg_values_supported: ASSERTION_ALGORITHMS,
        revocation_endpoint_auth_methods_supported: CLIENT_AUTH_METHODS,
        revocation_endpoint_auth_signing_alg_values_supported: ASSERTION_ALGORITHMS,
        client_id_metadata_document_supported: true,
        authorization_response_iss_parameter_supported: true,
        // There are no ID tokens. But behind a proxy that forwards only a path, `openid-configuration` is the one
        // document that clients can reach, and they refuse it without these two.
        subject_types_supported: ['public'],
        id_token_signing_alg_values_supported: ['ES256'],
      });
    },
  );

  router.get(`${RESOURCE}/mcp/mesh/:eci`, (request, response) => {
    const { channel } = findChannel(auth.engine, pathParam(request, 'eci'));
    response.json(describeResource(request, { eci: channel.id, surface: 'mesh' }));
  });
  router.get(`${RESOURCE}/mcp/:eci`, (request, response) => {
    const { channel } = findChannel(auth.engine, pathParam(request, 'eci'));
    const issuers = auth.issuers.trustedFor(channel).map(({ issuer }) => issuer);
    response.json(describeResource(request, { eci: channel.id, surface: 'mcp' }, issuers));
  });
  router.get(`${RESOURCE}/sky`, (request, response) =>
    response.json(describeResource(request, { eci: null, surface: 'sky' })),
  );

  router.get('/oauth/jwks', (_request, response) => response.json({ keys: [auth.tokens.publicKey] }));
}
