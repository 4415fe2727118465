import { useState } from 'preact/hooks';
import { confirmFirst, FormDialog, openDialog } from '../kit/dialog.tsx';
import { Checkbox, Field, TextField } from '../kit/field.tsx';
import { plural } from '../lib/format.ts';
import { op } from '../lib/ops.ts';
import { href, navigate, picoHref } from '../lib/router.ts';
import { PolicyFields } from '../pico/channels/policy-fields.tsx';
import { type PolicyText, readPolicies } from '../pico/channels/policy-text.ts';
import { childrenOf, currentPicoId, mesh, reloadMesh } from './store.ts';
import { toastUndoable } from './undo.ts';

interface Named {
  id: string;
  eci: string;
  name: string;
}

const COLORS = ['#4fb3a0', '#e9a23b', '#6c9be8', '#d9789b', '#8fb84a', '#a585dd', '#e47f5c'];

export function NameAndColor(props: {
  value: { name: string; backgroundColor: string };
  onChange: (value: { name: string; backgroundColor: string }) => void;
  tried: boolean;
}) {
  const { value, onChange, tried } = props;
  return (
    <div class="name-and-color">
      <TextField
        label="Name"
        required
        value={value.name}
        onInput={(name) => onChange({ ...value, name })}
        problem={tried && value.name.trim() === '' ? 'Give the pico a name.' : undefined}
      />
      <Field label="Colour">
        {(control) => (
          <input
            {...control}
            type="color"
            value={value.backgroundColor}
            onInput={(event) => onChange({ ...value, backgroundColor: event.currentTarget.value })}
          />
        )}
      </Field>
    </div>
  );
}

function NewPico({ parent }: { parent: Named }) {
  const [box, setBox] = useState({ name: '', backgroundColor: COLORS[(mesh.value?.total ?? 0) % COLORS.length] ?? '' });
  const [ceiling, setCeiling] = useState<PolicyText>();
  const [tried, setTried] = useState(false);
  const create = async () => {
    setTried(true);
    const name = box.name.trim();
    const policyCeiling = ceiling && readPolicies(ceiling).policies;
    if (name === '' || (ceiling && !policyCeiling)) return false;
    const { eci } = await op('create_pico', { ...box, name, eci: parent.eci, policyCeiling });
    reloadMesh();
    return navigate(picoHref(eci));
  };
  return (
    <FormDialog title={`New pico under ${parent.name}`} verb="Create" onSubmit={create}>
      <NameAndColor value={box} onChange={setBox} tried={tried} />
      <Checkbox
        checked={ceiling !== undefined}
        onChange={(on) => setCeiling(on ? { events: '', queries: '' } : undefined)}
      >
        Set a ceiling on what its channels may ever allow
      </Checkbox>
      {ceiling && <PolicyFields text={ceiling} onChange={setCeiling} />}
    </FormDialog>
  );
}

export function createPicoUnder(parent: Named): void {
  openDialog(<NewPico parent={parent} />);
}

function countDescendants(id: string): number {
  const family = [id];
  for (const member of family) for (const child of childrenOf(member)) family.push(child.id);
  return family.length - 1;
}

export function deletePico({ id, eci, name }: Named): void {
  const descendants = countDescendants(id);
  const family = descendants > 0 ? `, and with its ${plural(descendants, 'descendant')}` : '';
  const text = `It goes with its state, channels and timers${family}. A snapshot is taken first, but its tokens end for good.`;
  confirmFirst({ title: `Delete ${name}?`, text, verb: 'Delete' }, async () => {
    const { snapshot } = await op('delete_pico', { eci });
    reloadMesh();
    if (currentPicoId.value === id) navigate(href([]));
    toastUndoable(`Deleted ${name}.`, snapshot);
  });
}
