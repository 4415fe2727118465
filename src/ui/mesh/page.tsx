import { Plus } from 'lucide-preact';
import { Button } from '../kit/button.tsx';
import { Form, SearchBox } from '../kit/field.tsx';
import { Await } from '../kit/states.tsx';
import { plural } from '../lib/format.ts';
import { useTitle } from '../lib/hooks.ts';
import { navigate, param, picoHref, setParams } from '../lib/router.ts';
import { createPicoUnder } from './dialogs.tsx';
import { MeshMap } from './map.tsx';
import { findPicos, type Mesh, mesh, meshError, reloadMesh } from './store.ts';

function summary({ total, picos, relationships }: Mesh): string {
  const established = new Set(relationships.filter(({ status }) => status === 'established').map(({ id }) => id));
  const cut = total > picos.size ? ` (the first ${picos.size.toLocaleString()} are drawn)` : '';
  return `${plural(total, 'pico')}${cut} · ${plural(established.size, 'relationship')}`;
}

export function MeshPage() {
  useTitle('Mesh');
  const search = param('q') ?? '';
  const found = search.trim() ? findPicos(search) : undefined;
  const root = mesh.value?.root;
  return (
    <>
      <div class="page-head row">
        <h1>Mesh</h1>
        <span class="faint grow" role="status">
          {found ? plural(found.length, 'match', 'matches') : mesh.value && summary(mesh.value)}
        </span>
        <Form class="row" onSubmit={() => found?.[0] && navigate(picoHref(found[0].eci))}>
          <SearchBox label="Find a pico" value={search} onInput={(q) => setParams({ q })} />
          <Button kind="primary" icon={Plus} disabled={!root} onClick={() => root && createPicoUnder(root)}>
            New pico
          </Button>
        </Form>
      </div>
      <Await loaded={{ data: mesh.value, error: meshError.value, reload: reloadMesh }}>
        {(data) => <MeshMap mesh={data} found={found} search={search} />}
      </Await>
    </>
  );
}
