import { KeyRound, Plus, Trash2 } from 'lucide-preact';
import { useState } from 'preact/hooks';
import { Button } from '../kit/button.tsx';
import { confirmFirst, FormDialog, openDialog } from '../kit/dialog.tsx';
import { TextField } from '../kit/field.tsx';
import { Rows, Section } from '../kit/parts.tsx';
import { when } from '../lib/format.ts';
import { addPasskey, context, removePasskey } from './session.ts';

export function AddPasskey() {
  const [label, setLabel] = useState('');
  return (
    <FormDialog title="Add a passkey" verb="Continue" onSubmit={() => addPasskey(label.trim() || undefined)}>
      <TextField
        label="Label"
        placeholder="Work laptop"
        help="To tell it from others."
        value={label}
        onInput={setLabel}
      />
    </FormDialog>
  );
}

export function Passkeys() {
  const remove = (id: string, label: string) =>
    confirmFirst({ title: `Remove ${label}?`, text: 'This passkey will no longer sign you in.', verb: 'Remove' }, () =>
      removePasskey(id),
    );
  return (
    <Section
      title="Passkeys"
      note="How you sign in."
      actions={
        <Button icon={Plus} onClick={() => openDialog(<AddPasskey />)}>
          Add a passkey
        </Button>
      }
    >
      <Rows
        items={context.value?.session.credentials ?? []}
        keyOf={({ id }) => id}
        none="None yet. Add one to sign in without a link."
      >
        {({ id, label, createdAt, lastUsedAt }) => (
          <div class="row">
            <KeyRound />
            <span class="grow">{label}</span>
            <span class="faint">{lastUsedAt ? `used ${when(lastUsedAt)}` : `added ${when(createdAt)}`}</span>
            <Button icon={Trash2} label={`Remove ${label}`} onClick={() => remove(id, label)} />
          </div>
        )}
      </Rows>
    </Section>
  );
}
