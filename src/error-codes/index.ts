import type { AgentErrorCode } from './agents.ts';
import type { AuthErrorCode } from './auth.ts';
import type { ClusterErrorCode } from './cluster.ts';
import type { DeployErrorCode } from './deploy.ts';
import type { EngineErrorCode } from './engine.ts';
import type { HttpErrorCode } from './http.ts';
import type { KrlErrorCode } from './krl.ts';
import type { MqttErrorCode } from './mqtt.ts';
import type { OperationErrorCode } from './operations.ts';
import type { StoreErrorCode } from './store.ts';
import type { ToolErrorCode } from './tools.ts';
import type { UiErrorCode } from './ui.ts';

/** Every code that picomesh itself gives. A released one keeps its meaning. */
export type ErrorCode =
  | KrlErrorCode
  | StoreErrorCode
  | EngineErrorCode
  | ToolErrorCode
  | AuthErrorCode
  | DeployErrorCode
  | AgentErrorCode
  | ClusterErrorCode
  | OperationErrorCode
  | UiErrorCode
  | MqttErrorCode
  | HttpErrorCode;
