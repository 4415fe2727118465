import { Button } from '../kit/button.tsx';
import { type Option, Picker } from '../kit/picker.tsx';
import { Dot } from './pico-link.tsx';
import { findPicos, type MeshPico } from './store.ts';

const MAX_OPTIONS = 40;

export function picoOptions(picos: MeshPico[], pick: (pico: MeshPico) => void): Option[] {
  return picos.slice(0, MAX_OPTIONS).map((pico) => ({
    key: pico.id,
    icon: <Dot pico={pico} />,
    title: pico.name,
    note: pico.path,
    pick: () => pick(pico),
  }));
}

interface Props {
  value: MeshPico | undefined;
  onChange: (pico: MeshPico | undefined) => void;
  /** The id of a pico that is not offered. */
  except?: string;
}

export function PicoPicker({ value, onChange, except }: Props) {
  const optionsFor = (search: string) =>
    picoOptions(
      findPicos(search).filter(({ id }) => id !== except),
      onChange,
    );
  if (!value) return <Picker label="Find a pico by name or path" optionsFor={optionsFor} />;
  return (
    <div class="card padded row">
      <Dot pico={value} />
      <strong>{value.name}</strong>
      <span class="faint clip grow">{value.path}</span>
      <Button small onClick={() => onChange(undefined)}>
        Choose another
      </Button>
    </div>
  );
}
