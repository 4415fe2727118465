// The routes for signing in and for OAuth. They read their own bodies and decide about origins themselves.
import { Router } from 'express';
import type { AuthService } from '../../auth/index.ts';
import type { Logger } from '../../engine/options.ts';
import { accountRoutes } from './accounts.ts';
import { authorizeRoutes } from './authorize.ts';
import { clientRoutes } from './clients.ts';
import { managementRoutes } from './management.ts';
import { metadataRoutes } from './metadata.ts';

export function authRouter(auth: AuthService, logger: Logger): Router {
  const router = Router();
  for (const addRoutes of [accountRoutes, metadataRoutes, authorizeRoutes, managementRoutes]) addRoutes(router, auth);
  clientRoutes(router, auth, logger);
  return router;
}
