import type { Limits } from '../../config/limits.ts';
import type { Tracer } from '../../krl/runtime/types.ts';
import type { Store } from '../../store/store.ts';
import type { Deletions } from '../background/deletions.ts';
import type { Secrets } from '../background/secrets.ts';
import type { Tasks } from '../background/tasks.ts';
import type { Timers } from '../background/timers.ts';
import type { Registry } from '../code/registry.ts';
import type { KrlNetwork } from '../net/krl-network.ts';
import type { Clock, EngineSettings, OtherMeshes } from '../options.ts';
import type { Admission } from './admission.ts';
import type { Globals } from './globals.ts';
import type { Runner } from './runner.ts';
import type { Builtin } from './turn.ts';

/** What running KRL can reach beyond its own transaction. */
export interface Runtime {
  settings: EngineSettings;
  limits: Limits;
  clock: Clock;
  /** Committed state. A transaction writes only through its own commit. */
  store: Pick<Store, 'read' | 'scan' | 'durable' | 'loadingMs'>;
  registry: Registry;
  globals: Globals;
  members: { find(module: string, name: string): Builtin };
  admission: Admission;
  otherMeshes?: OtherMeshes;
  runner: Runner;
  network: KrlNetwork;
  secrets: Secrets;
  deletions: Deletions;
  timers: Timers;
  tasks: Tasks;
  tracer: Tracer | undefined;
}
