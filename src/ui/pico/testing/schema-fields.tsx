import { Plus } from 'lucide-preact';
import { useState } from 'preact/hooks';
import { Button } from '../../kit/button.tsx';
import { FormDialog, openDialog } from '../../kit/dialog.tsx';
import { type Choice, SelectField, TextField } from '../../kit/field.tsx';
import type { FieldSpec, Reading, Values } from './fields.ts';

const BOOLEANS: Choice[] = [
  ['', '(not sent)'],
  ['true', 'true'],
  ['false', 'false'],
];

const SHAPES: Partial<Record<FieldSpec['type'], string>> = {
  Map: '{"key": "value"}',
  Array: '[1, 2]',
  Any: 'text or JSON',
};

function AddField({ noun, onAdd }: { noun: string; onAdd: (name: string) => void }) {
  const [name, setName] = useState('');
  const [problem, setProblem] = useState<string>();
  const add = () => {
    if (name.trim() !== '') return onAdd(name.trim());
    setProblem('Give it a name.');
    return false;
  };
  return (
    <FormDialog title={`Add an ${noun}`} verb="Add" onSubmit={add}>
      <TextField label="Name" mono value={name} onInput={setName} problem={problem} />
    </FormDialog>
  );
}

interface Props {
  specs: FieldSpec[];
  values: Values;
  readings: Map<string, Reading>;
  /** Problems show once the user has tried to send, not while a first value is half typed. */
  showProblems: boolean;
  secrets: string[];
  noun: 'attribute' | 'argument';
  onChange: (values: Values) => void;
}

export function SchemaFields({ specs, values, readings, showProblems, secrets, noun, onChange }: Props) {
  const set = (name: string, text: string) => onChange(new Map(values).set(name, { text }));
  return (
    <>
      {specs.map(({ name, type, required, description, fallback }) => {
        const text = values.get(name)?.text ?? '';
        const field = {
          label: <code>{name}</code>,
          aside: required ? `${type} · required` : type,
          help: description,
          problem: showProblems ? readings.get(name)?.problem : undefined,
          warning: readings.get(name)?.warning,
          value: text,
          onInput: (typed: string) => set(name, typed),
        };
        if (type === 'Boolean') return <SelectField key={name} {...field} choices={BOOLEANS} />;
        return (
          <TextField
            key={name}
            {...field}
            mono
            required={required}
            secret={secrets.includes(name)}
            multiline={type === 'Map' || type === 'Array' || text.includes('\n')}
            placeholder={fallback === undefined ? SHAPES[type] : `default: ${fallback}`}
          />
        );
      })}
      <div class="add-field">
        <Button
          kind="quiet"
          small
          icon={Plus}
          onClick={() => openDialog(<AddField noun={noun} onAdd={(name) => values.has(name) || set(name, '')} />)}
        >
          Add an {noun}
        </Button>
      </div>
    </>
  );
}
