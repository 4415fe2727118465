import { useState } from 'preact/hooks';
import { FormDialog } from '../../kit/dialog.tsx';
import { TextField } from '../../kit/field.tsx';
import { toast } from '../../kit/toast.tsx';
import type { Memory } from './memory.ts';
import type { Request } from './requests.ts';

export function SaveRequest({ memory, request, name: suggested }: { memory: Memory; request: Request; name: string }) {
  const [name, setName] = useState(suggested);
  const save = async () => {
    await memory.save(request, name.trim() || request.label);
    toast('Saved in the pico.');
  };
  return (
    <FormDialog title="Save this request" verb="Save" onSubmit={save}>
      <TextField
        label="Name"
        placeholder={request.label}
        help="Passwords, tokens and other secrets are left out."
        value={name}
        onInput={setName}
      />
    </FormDialog>
  );
}
