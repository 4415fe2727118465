// Meshes, and the engines that they run on. On the embedded store there is one engine.
import { z } from 'zod';
import { ownsMesh } from '../auth/api.ts';
import type { ClusterStatus } from '../cluster/index.ts';
import { PicoError } from '../errors.ts';
import type { OperationContext } from './context.ts';
import { defineOperation } from './define.ts';

const ONLY_ENGINE = 'local';

const isOperator = ({ owner, engine }: OperationContext): boolean =>
  ownsMesh(owner, engine.settings.operatorMeshId ?? engine.roots()[0]?.id ?? '');

function requireOperator(context: OperationContext, what: string): void {
  if (isOperator(context)) return;
  const message = `Only the operator may ${what}: the holder of the internal token, or the owner of the first mesh.`;
  throw new PicoError('forbidden', 'operator_only', message);
}

function statusAlone({ engine }: OperationContext): ClusterStatus {
  return {
    self: ONLY_ENGINE,
    engines: [{ id: ONLY_ENGINE, url: engine.settings.localUrl ?? engine.settings.baseUrl }],
    meshes: engine.roots().map(({ id, uiEci, name }) => ({ id, eci: uiEci, name, engine: ONLY_ENGINE })),
  };
}

const createMesh = defineOperation({
  name: 'create_mesh',
  description: 'Create a mesh: a new root pico, sealed from the others. create_sign_in_link gives it an owner.',
  effect: 'write',
  input: { name: z.string().trim().min(1).max(200).describe("The root pico's name.") },
  positional: ['name'],
  output: z.object({ eci: z.string().describe("The root's UI channel.") }),
  async run({ name }, context) {
    requireOperator(context, 'create a mesh');
    return { eci: (await context.engine.createRoot(name)).uiEci };
  },
});

const clusterStatus = defineOperation({
  name: 'cluster_status',
  description: 'List the engines, and say which of them runs each mesh. An account sees only its own mesh and engine.',
  effect: 'read',
  input: {},
  output: z.object({
    self: z.string().describe('The id of the engine that answered.'),
    engines: z.array(z.object({ id: z.string(), url: z.string().describe('Where the other engines reach it.') })),
    meshes: z.array(
      z.object({
        eci: z.string().describe("The root's UI channel."),
        name: z.string(),
        engine: z.string().nullable().describe("An engine's id, or null while the mesh has none."),
      }),
    ),
  }),
  show({ engines, meshes }) {
    const on = (id: string | null) =>
      meshes.filter(({ engine }) => engine === id).map(({ name, eci }) => `  ${name}  ${eci}`);
    const unplaced = on(null).length > 0 ? ['No engine yet', ...on(null)] : [];
    return [...engines.flatMap(({ id, url }) => [`${id}  ${url}`, ...on(id)]), ...unplaced].join('\n');
  },
  async run(_, context) {
    const { self, engines, meshes } = (await context.cluster?.status()) ?? statusAlone(context);
    const seesAll = isOperator(context);
    const shown = meshes.filter(({ id }) => seesAll || ownsMesh(context.owner, id));
    return {
      self,
      engines: seesAll
        ? engines
        : shown.flatMap(({ engine: id }) => (id ? { id, url: context.engine.settings.baseUrl } : [])),
      meshes: shown.map(({ eci, name, engine }) => ({ eci, name, engine })),
    };
  },
});

const moveMesh = defineOperation({
  name: 'move_mesh',
  description:
    'Move a mesh to another engine of the cluster. Its callers wait meanwhile. It stays while that engine runs.',
  effect: 'write',
  idempotent: true,
  input: {
    eci: z.string().describe("Any channel of the mesh, or its root's name."),
    engine: z.string().describe("The engine's id, from cluster_status."),
  },
  positional: ['eci', 'engine'],
  output: z.object({ eci: z.string().describe("The root's UI channel."), engine: z.string() }),
  async run({ engine: wanted }, context) {
    requireOperator(context, 'move a mesh');
    const { cluster, engine, pico } = context;
    if (!cluster && wanted !== ONLY_ENGINE) {
      const message = `There is no engine "${wanted}". This one uses the embedded store; a cluster needs \`store\` to name a PostgreSQL database.`;
      throw new PicoError('notFound', 'unknown_engine', message);
    }
    return { eci: (engine.pico(pico.meshId) ?? pico).uiEci, engine: (await cluster?.move(pico, wanted)) ?? wanted };
  },
});

export const clusterOperations = [createMesh, clusterStatus, moveMesh];
