// The route table. The app, the OpenAPI document and the access test all read it.
import { callRoutes } from './api/calls.ts';
import { chatRoutes } from './api/chat.ts';
import { compatibilityRoutes } from './api/compatibility.ts';
import { monitoringRoutes } from './api/monitoring.ts';
import { streamRoutes } from './api/streams.ts';
import { uiRoutes } from './api/ui.ts';
import { approvalRoute } from './channel/approvals.ts';
import { docsRoutes } from './docs/routes.ts';
import type { Route } from './route.ts';

export const ROUTES: readonly Route[] = [
  ...callRoutes,
  approvalRoute,
  ...compatibilityRoutes,
  ...monitoringRoutes,
  ...streamRoutes,
  ...chatRoutes,
  ...docsRoutes(() => ROUTES),
  ...uiRoutes,
];
