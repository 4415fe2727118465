import { useState } from 'preact/hooks';
import type { Archive } from '../../engine/export.generated.ts';
import { FormDialog } from '../kit/dialog.tsx';
import { Field } from '../kit/field.tsx';
import { toast } from '../kit/toast.tsx';
import { plural } from '../lib/format.ts';
import { op } from '../lib/ops.ts';
import { navigate, picoHref } from '../lib/router.ts';

async function readArchive(file: File): Promise<Archive | undefined> {
  try {
    return JSON.parse(await file.text()) as Archive;
  } catch {
    return undefined;
  }
}

export function ImportPico({ parent }: { parent: { eci: string; name: string } }) {
  const [file, setFile] = useState<File>();
  const [problem, setProblem] = useState<string>();
  const submit = async () => {
    const archive = file && (await readArchive(file));
    if (!archive) {
      setProblem(file ? 'This file is cut short, or is not an archive. Export it again.' : 'Choose a file.');
      return false;
    }
    const { eci, picos } = await op('import_pico', { eci: parent.eci, archive });
    toast(`Imported ${plural(picos, 'pico')}.`);
    return navigate(picoHref(eci, ['about']));
  };
  return (
    <FormDialog title={`Import under ${parent.name}`} verb="Import" onSubmit={submit}>
      <Field
        label="Archive"
        help="An exported pico comes back with its descendants, state and ECIs, whole or not at all."
        problem={problem}
      >
        {(control) => (
          <input
            {...control}
            type="file"
            accept=".json"
            onChange={(event) => {
              setFile(event.currentTarget.files?.[0]);
              setProblem(undefined);
            }}
          />
        )}
      </Field>
    </FormDialog>
  );
}
