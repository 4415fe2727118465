import { Mail, Plus, Trash2 } from 'lucide-preact';
import { useState } from 'preact/hooks';
import { Button } from '../kit/button.tsx';
import { confirmFirst, Dialog, FormDialog, openDialog } from '../kit/dialog.tsx';
import { TextField } from '../kit/field.tsx';
import { Rows, Section, Snippet } from '../kit/parts.tsx';
import { Await } from '../kit/states.tsx';
import { when } from '../lib/format.ts';
import { useLoad } from '../lib/hooks.ts';
import { op } from '../lib/ops.ts';

function NewInvite() {
  const [label, setLabel] = useState('');
  const [ruleset, setRuleset] = useState('');
  const create = async () => {
    const invite = await op('create_invite', {
      label: label.trim() || undefined,
      bootstrapUrl: ruleset.trim() || undefined,
    });
    openDialog(
      <Dialog title="Send this link">
        <Snippet label="invite link" text={invite.url} secret />
        <p class="faint">It works once, until {when(invite.expiresAt)}, and is not shown again.</p>
      </Dialog>,
    );
  };
  return (
    <FormDialog title="Invite someone" verb="Create invite" onSubmit={create}>
      <TextField label="Label" aside="optional" value={label} onInput={setLabel} />
      <TextField
        label="Ruleset URL"
        aside="optional"
        help="Installed on the root of their new mesh."
        mono
        value={ruleset}
        onInput={setRuleset}
      />
    </FormDialog>
  );
}

export function Invites() {
  const loaded = useLoad(() => op('list_invites', {}), []);
  const revoke = (id: string) =>
    confirmFirst({ title: 'Revoke this invite?', text: 'Its link will stop working.', verb: 'Revoke' }, () =>
      op('revoke_invite', { id }),
    );
  return (
    <Section
      title="Invites"
      note="Each person gets a mesh sealed from yours."
      actions={
        <Button icon={Plus} onClick={() => openDialog(<NewInvite />)}>
          Invite someone
        </Button>
      }
    >
      <Await loaded={loaded}>
        {({ invites }) => (
          <Rows items={invites} keyOf={({ id }) => id} none="No open invites.">
            {({ id, label = 'Invite', expiresAt }) => (
              <div class="row">
                <Mail />
                <span class="grow">{label}</span>
                <span class="faint">until {when(expiresAt)}</span>
                <Button icon={Trash2} label={`Revoke ${label}`} onClick={() => revoke(id)} />
              </div>
            )}
          </Rows>
        )}
      </Await>
    </Section>
  );
}
