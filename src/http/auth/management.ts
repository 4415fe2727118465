// The owner's routes for apps and channel secrets, as pico-engine has them.
import type { Request, Router } from 'express';
import type { AuthService } from '../../auth/index.ts';
import { homeMesh, meshOAuthEnabled, ownedChannel } from '../../auth/meshes.ts';
import { anyOrigin, bodyOf, pathParam, readBody, requireOwner } from './requests.ts';

export function managementRoutes(router: Router, auth: AuthService): void {
  const { engine, site, clients, channelSecrets } = auth;
  const ownerOf = (request: Request) => requireOwner(auth, request);
  const channelOf = (request: Request) => ownedChannel(engine, ownerOf(request), pathParam(request, 'eci')).channel;

  router.get('/oauth/apps', (request, response) => response.json({ apps: clients.listApps(ownerOf(request)) }));
  router.post('/oauth/apps', ...readBody, async (request, response) => {
    response.json(await clients.addApp(ownerOf(request), bodyOf(request)));
  });
  router.delete('/oauth/apps/:clientId', async (request, response) => {
    await clients.removeApp(ownerOf(request), pathParam(request, 'clientId'));
    response.json({ ok: true });
  });

  router.get('/oauth/channels/:eci/status', (request, response) =>
    response.json(channelSecrets.status(channelOf(request))),
  );
  router.post('/oauth/channels/:eci/credentials', async (request, response) => {
    response.json(await channelSecrets.create(channelOf(request)));
  });
  router.delete('/oauth/channels/:eci/credentials', async (request, response) => {
    response.json(await channelSecrets.revoke(channelOf(request).id));
  });
  router.delete('/oauth/channels/:eci/tokens', async (request, response) => {
    response.json(await channelSecrets.revokeTokens(channelOf(request).id));
  });

  router.get('/api/oauth/mesh-enabled', (request, response) => {
    response.json({ meshOAuthEnabled: meshOAuthEnabled(engine, homeMesh(engine, ownerOf(request))) });
  });

  router.use('/api/mesh-context', anyOrigin);
  router.get('/api/mesh-context', async (request, response) => {
    const { meshId, scopes } = await auth.bearer.checkMesh(request.headers);
    response.json({
      baseUrl: site.baseUrl,
      rootUiEci: engine.pico(meshId)?.uiEci,
      oauth: { authorize: `${site.uiUrl}/oauth/authorize`, token: `${site.baseUrl}/oauth/token` },
      scope: scopes.join(' '),
    });
  });
}
