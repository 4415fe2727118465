import { Plus } from 'lucide-preact';
import { useMemo } from 'preact/hooks';
import { Button } from '../kit/button.tsx';
import { Form, SearchBox } from '../kit/field.tsx';
import { Await } from '../kit/states.tsx';
import { plural } from '../lib/format.ts';
import { useTitle } from '../lib/hooks.ts';
import { navigate, param, picoHref, setParams } from '../lib/router.ts';
import { type Activity, useActivity } from './activity.ts';
import { createPicoUnder } from './dialogs.tsx';
import { Found } from './found.tsx';
import { MeshMap } from './map.tsx';
import { findPicos, lineage, type Mesh, type MeshPico, mesh, meshError, pathOf, reloadMesh } from './store.ts';

function summary({ total, picos, relationships }: Mesh): string {
  const established = new Set(relationships.filter(({ status }) => status === 'established').map(({ id }) => id));
  const cut = total > picos.size ? ` (the first ${picos.size.toLocaleString()} are shown)` : '';
  return `${plural(total, 'pico')}${cut} · ${plural(established.size, 'relationship')}`;
}

/** The picos at or below one that had events lately: those with faults first, then the busiest. */
function activeUnder(topId: string, load: Activity): MeshPico[] {
  return [...load]
    .filter(([id]) => lineage(id).some((pico) => pico.id === topId))
    .sort(([, a], [, b]) => b.faults - a.faults || b.events - a.events)
    .flatMap(([id]) => mesh.value?.picos.get(id) ?? []);
}

export function MeshPage() {
  useTitle('Mesh');
  const search = param('q') ?? '';
  const active = param('active');
  const load = useActivity();
  const found = useMemo(
    () => (active ? activeUnder(active, load) : search.trim() ? findPicos(search) : undefined),
    [search, active, mesh.value, active && load],
  );
  const name = active ? `Active lately under ${pathOf(active)}` : `Matches for “${search.trim()}”`;
  const root = mesh.value?.root;
  return (
    <>
      <div class="page-head row">
        <h1>Mesh</h1>
        <span class="faint grow" role="status">
          {found ? plural(found.length, 'match', 'matches') : mesh.value && summary(mesh.value)}
        </span>
        <Form class="row" onSubmit={() => found?.[0] && navigate(picoHref(found[0].eci))}>
          <SearchBox label="Find a pico" value={search} onInput={(q) => setParams({ q, active: undefined })} />
          <Button kind="primary" icon={Plus} disabled={!root} onClick={() => root && createPicoUnder(root)}>
            New pico
          </Button>
        </Form>
      </div>
      <Await loaded={{ data: mesh.value, error: meshError.value, reload: reloadMesh }}>
        {(data) => (
          <div class="map-and-found">
            {found && <Found key={name} title={name} picos={found} load={load} tab={active && 'logs'} />}
            <MeshMap key={data.root?.id} mesh={data} load={load} filter={found && { name, found }} />
          </div>
        )}
      </Await>
    </>
  );
}
