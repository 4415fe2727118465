// Several engines on one PostgreSQL database. Only these types are imported where no database is configured.
import type { Owner } from '../auth/api.ts';
import type { Engine } from '../engine/api.ts';
import type { PicoInfo } from '../engine/records.ts';
import type { JsonMap } from '../json.ts';

export interface ClusterStatus {
  /** The engine that answered. */
  self: string;
  engines: { id: string; url: string }[];
  /** `engine` is null while the mesh is between two engines. */
  meshes: { id: string; eci: string; name: string; engine: string | null }[];
}

/** The cluster as operations see it. */
export interface Cluster {
  status(): Promise<ClusterStatus>;
  /** Resolves when the mesh runs on that engine, and gives the engine's id. */
  move(root: Pick<PicoInfo, 'meshId'>, engine: string): Promise<string>;
  /** The engine of the pico's mesh, if that runs in this process. */
  engineOf(picoId: string): Engine | undefined;
  /** Runs an operation on the engine that has the mesh which it is about. */
  runOperation(owner: Owner, name: string, input: unknown): Promise<JsonMap>;
}
