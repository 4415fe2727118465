// The engines of a cluster, and the meshes that each of them runs.
import { useState } from 'preact/hooks';
import { Button } from '../kit/button.tsx';
import { FormDialog, openDialog } from '../kit/dialog.tsx';
import { type Choice, SelectField } from '../kit/field.tsx';
import { Fold } from '../kit/fold.tsx';
import { Badge, Rows, Section } from '../kit/parts.tsx';
import { Await } from '../kit/states.tsx';
import { toast } from '../kit/toast.tsx';
import { plural } from '../lib/format.ts';
import { useLoad } from '../lib/hooks.ts';
import { type Output, op } from '../lib/ops.ts';

type Status = Output<'cluster_status'>;
type PlacedMesh = Status['meshes'][number];

/** An engine with at most so many meshes lists them at once. */
const FEW = 5;

function MoveMesh({ mesh: { eci, name }, targets }: { mesh: PlacedMesh; targets: Status['engines'] }) {
  const [engine, setEngine] = useState(targets[0]?.id ?? '');
  const move = async () => {
    await op('move_mesh', { eci, engine });
    toast(`Moved ${name}.`);
  };
  return (
    <FormDialog title={`Move ${name}`} verb="Move" onSubmit={move}>
      <SelectField
        label="To"
        help="Its callers wait meanwhile."
        value={engine}
        choices={targets.map(({ id, url }): Choice => [id, url])}
        onInput={setEngine}
      />
    </FormDialog>
  );
}

function Meshes({ status: { engines, meshes }, on }: { status: Status; on: string | null }) {
  const here = meshes.filter(({ engine }) => engine === on);
  const targets = engines.filter(({ id }) => id !== on);
  if (here.length === 0) return <p class="faint">No meshes.</p>;
  return (
    <Fold open={here.length <= FEW} summary={<span class="faint">{plural(here.length, 'mesh', 'meshes')}</span>}>
      {here.map((mesh) => (
        <div key={mesh.eci} class="row">
          <span class="clip grow">{mesh.name}</span>
          {targets.length > 0 && (
            <Button
              small
              label={`Move ${mesh.name}`}
              onClick={() => openDialog(<MoveMesh mesh={mesh} targets={targets} />)}
            >
              Move…
            </Button>
          )}
        </div>
      ))}
    </Fold>
  );
}

export function Cluster() {
  const loaded = useLoad(() => op('cluster_status', {}), []);
  return (
    <Section title="Engines" note="Each mesh runs on one of them.">
      <Await loaded={loaded}>
        {(status) => {
          const unplaced = status.meshes.some(({ engine }) => engine === null) ? [undefined] : [];
          return (
            <Rows items={[...status.engines, ...unplaced]} keyOf={(engine) => engine?.id ?? ''}>
              {(engine) => (
                <div class="stack tight">
                  <div class="row">
                    {engine ? <code class="clip">{engine.url}</code> : <Badge tone="warn">no engine yet</Badge>}
                    {engine?.id === status.self && <Badge>answers this page</Badge>}
                  </div>
                  <Meshes status={status} on={engine?.id ?? null} />
                </div>
              )}
            </Rows>
          );
        }}
      </Await>
    </Section>
  );
}
