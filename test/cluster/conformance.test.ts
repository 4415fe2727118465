// The conformance suites and the fault simulation, as on the embedded store but with PostgreSQL under the engine.
import { describe, test, vi } from 'vitest';
import { addMesh, enrol } from '../../src/cluster/placement.ts';
import { Link } from '../../src/cluster/postgres/link.ts';
import { MeshBackend } from '../../src/cluster/postgres/mesh-backend.ts';
import { FIRST_MESH, migrateSchema } from '../../src/cluster/postgres/schema.ts';
import { Cache } from '../../src/store/cache.ts';
import { failAtEveryBatch } from '../faults/simulation.ts';
import { cleanUpLater } from '../support/cleanup.ts';
import { POSTGRES_FOLDER, startPostgres } from '../support/postgres.ts';
import { describeWith } from '../support/programs.ts';

// The suites start their engines as they are loaded, so the server must be there before that.
const postgres = POSTGRES_FOLDER === undefined ? undefined : await startPostgres();
cleanUpLater(() => postgres?.remove());

vi.mock('../support/engine.ts', async (original) => {
  const support = await original<typeof import('../support/engine.ts')>();
  const startTestEngine: typeof support.startTestEngine = async (options = {}) =>
    support.startTestEngine({ ...options, store: await postgres!.database(), limits: { leaseMs: 60_000 } });
  return { ...support, startTestEngine };
});

describeWith(postgres ? [] : ['postgres', 'initdb'], 'on PostgreSQL', () => {
  describe('the language', async () => {
    await import('../conformance/language.test.ts');
  });
  describe('its details', async () => {
    await import('../conformance/details.test.ts');
  });
  describe('the platform', async () => {
    await import('../conformance/platform.test.ts');
  });

  test('whichever batch the database fails at, each acknowledged event takes effect once', async () => {
    const url = await postgres!.database();
    const link = new Link(url, 'only', 60_000);
    cleanUpLater(() => link.close());
    await link.database.transaction((query) => migrateSchema(query, url));
    await link.begin(() => enrol(link, '', ''));
    await failAtEveryBatch(4, async (data) => {
      await link.query({ text: 'delete from documents; delete from meshes' });
      await addMesh(link, { id: 'root', uiEci: '' }, data, true);
      return () => MeshBackend.open(link, FIRST_MESH, new Cache(1_000_000));
    });
  });
});
