import { useState } from 'preact/hooks';
import { Sentence } from '../../editor/code.tsx';
import { FormDialog } from '../../kit/dialog.tsx';
import { Diff } from '../../kit/diff.tsx';
import { Checkbox, TextField } from '../../kit/field.tsx';
import { Segments } from '../../kit/parts.tsx';
import { Callout } from '../../kit/states.tsx';
import { toast } from '../../kit/toast.tsx';
import { plural } from '../../lib/format.ts';
import { type Output, op } from '../../lib/ops.ts';
import type { Pico } from '../tabs.ts';

const KINDS = [
  ['rule', 'A rule'],
  ['function', 'A function'],
  ['event', 'An event'],
] as const;

interface Renaming {
  kind: (typeof KINDS)[number][0];
  from: string;
  to: string;
  wholeMesh: boolean;
}

export function Rename({ pico, rid }: { pico: Pico; rid: string }) {
  const [form, setForm] = useState<Renaming>({ kind: 'rule', from: '', to: '', wholeMesh: false });
  const [preview, setPreview] = useState<Output<'rename'>>();
  const [tried, setTried] = useState(false);
  const change = (changes: Partial<Renaming>) => {
    setForm({ ...form, ...changes });
    setPreview(undefined);
  };

  const submit = async () => {
    const { kind, wholeMesh } = form;
    const [from, to] = [form.from.trim(), form.to.trim()];
    setTried(true);
    if (!from || !to) return false;
    const reach = wholeMesh ? {} : { eci: pico.eci, shallow: true };
    // If the source has changed since, this is refused, and the next press previews afresh.
    setPreview(undefined);
    const result = await op('rename', {
      kind,
      from,
      to,
      rid: kind === 'event' ? undefined : rid,
      hash: preview?.hash,
      ...reach,
    });
    if (result.applied) return toast(`Renamed ${from} to ${to}.`);
    setPreview(result);
    return false;
  };
  const field = (key: 'from' | 'to', label: string) => (
    <TextField
      label={label}
      mono
      required
      placeholder={form.kind === 'event' ? 'domain:name' : undefined}
      value={form[key]}
      onInput={(text) => change({ [key]: text })}
      problem={tried && !form[key].trim() ? 'This is required.' : undefined}
    />
  );
  return (
    <FormDialog title={`Rename in ${rid}`} verb={preview ? 'Make these edits' : 'Preview'} wide onSubmit={submit}>
      <Segments label="What to rename" value={form.kind} choices={KINDS} onChange={(kind) => change({ kind })} />
      {field('from', 'Present name')}
      {field('to', 'New name')}
      <Checkbox checked={form.wholeMesh} onChange={(wholeMesh) => change({ wholeMesh })}>
        On every pico of the mesh, not only this one
      </Checkbox>
      {preview?.edits.map((edit, index) => (
        <div key={index} class="stack tight">
          <p>
            <code>{edit.rid}</code>: {plural(edit.count, 'edit')}, on {plural(edit.picoCount, 'pico')}
          </p>
          <Diff label={`Edits in ${edit.rid}`} diff={edit.diff} />
        </div>
      ))}
      {preview?.warnings.map((warning) => (
        <Callout key={warning} tone="warn">
          <p>
            <Sentence text={warning} />
          </p>
        </Callout>
      ))}
      {preview?.notRewritten.map((note) => (
        <Callout key={note} tone="warn">
          <p>
            Not rewritten: <Sentence text={note} />
          </p>
        </Callout>
      ))}
    </FormDialog>
  );
}
