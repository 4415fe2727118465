import { test } from 'vitest';
import { describeOnPostgres } from '../../cluster/support.ts';
import { startTestEngine } from '../../support/engine.ts';
import { freePort } from '../../support/postgres.ts';
import { FRIDGE, openWorkspace, textOf } from '../workspace.ts';

export function clusterSuite(): void {
  describeOnPostgres('of two engines', (postgres) => {
    test('the Engine page moves its own mesh to the other engine, and the workspace goes on following it', async () => {
      const port = await freePort();
      const shared = { store: await postgres().database(), baseUrl: `http://localhost:${port}` };
      const ui = await openWorkspace({ ...shared, port, limits: { leaseMs: 20_000 } });
      const other = await startTestEngine({ ...shared, limits: { leaseMs: 20_000 } });
      await ui.signIn('/#/engine');
      const rowOf = ({ running }: typeof other) =>
        textOf(
          ui
            .region('Engines')
            .getByRole('listitem')
            .filter({ hasText: `:${running.config.port}` }),
        );
      await rowOf(other).toContain('No meshes');
      await ui.button('Move Pico').click();
      await ui.answer('Move');
      await rowOf(other).toContain('1 mesh Pico');
      await rowOf(ui.engine).toContain('No meshes');

      await ui.link('Mesh').click();
      const { eci } = await other.op('create_pico', { name: 'Fridge' });
      await other.op('install_ruleset', { eci, source: FRIDGE });
      await textOf(ui.page.getByRole('list', { name: 'Picos' })).toContain('Fridge test.fridge');
    });
  });
}
