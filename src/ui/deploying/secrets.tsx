// The mesh's secrets. A value goes in and is never shown again.
import { KeyRound, Plus, Trash2 } from 'lucide-preact';
import { useState } from 'preact/hooks';
import { Button, CopyButton } from '../kit/button.tsx';
import { confirmFirst, FormDialog, openDialog } from '../kit/dialog.tsx';
import { TextField } from '../kit/field.tsx';
import { Rows, Section } from '../kit/parts.tsx';
import { Await } from '../kit/states.tsx';
import { toast } from '../kit/toast.tsx';
import { when } from '../lib/format.ts';
import { useLoad } from '../lib/hooks.ts';
import { type Output, op } from '../lib/ops.ts';

type Secret = Output<'list_secrets'>['secrets'][number];

const SOURCES = { environment: "from the engine's environment", file: 'from a file that the config names' };

/** With `secret` it replaces that one. `taken` holds the names that a new one would overwrite. */
function SetSecret({ secret, taken = [] }: { secret?: Secret; taken?: string[] }) {
  const [form, setForm] = useState({ name: secret?.name ?? '', value: '', hosts: secret?.hosts.join(', ') ?? '' });
  const [tried, setTried] = useState(false);
  const [name, hosts] = [form.name.trim(), form.hosts.split(/[\s,]+/).filter(Boolean)];
  const given = { name: name !== '', value: form.value !== '', hosts: hosts.length > 0 };
  const field = (key: keyof typeof form) => ({
    value: form[key],
    onInput: (text: string) => setForm({ ...form, [key]: text }),
    problem: tried && !given[key] ? 'This is required.' : undefined,
    mono: true,
    required: true,
  });
  const save = async () => {
    setTried(true);
    if (!Object.values(given).every(Boolean)) return false;
    const { replaced } = await op('set_secret', { name, value: form.value, hosts });
    return toast(`${replaced ? 'Replaced' : 'Added'} the secret ${name}.`);
  };
  return (
    <FormDialog title={secret ? `Replace ${secret.name}` : 'Add a secret'} verb="Save" onSubmit={save}>
      {!secret && (
        <TextField
          label="Name"
          {...field('name')}
          warning={taken.includes(name) ? 'A secret has this name already. Saving replaces it.' : undefined}
        />
      )}
      <TextField label="Value" concealed help="It is never shown again." {...field('value')} />
      <TextField
        label="Hosts"
        aside="separated by commas"
        placeholder="api.example.com, *.example.org"
        help="The engine puts the value only into requests to these."
        {...field('hosts')}
      />
    </FormDialog>
  );
}

function Row({ secret }: { secret: Secret }) {
  const { name, hosts, source, updatedAt, loginFor, problem } = secret;
  const facts = [
    loginFor ? `fetches rulesets from ${loginFor}` : `for ${hosts.join(', ')}`,
    source === 'store' ? updatedAt !== undefined && `set ${when(updatedAt)}` : SOURCES[source],
  ];
  const remove = () =>
    confirmFirst(
      { title: `Delete the secret ${name}?`, text: 'Requests that use it fail until it is set again.', verb: 'Delete' },
      () => op('delete_secret', { name }),
    );
  return (
    <div class="row">
      <KeyRound />
      <div class="peer">
        <code>{name}</code>
        <p class="faint">{facts.filter(Boolean).join(' · ')}</p>
        {problem && <p class="field-problem">{problem}</p>}
      </div>
      {!loginFor && (
        <CopyButton label={`Copy the reference to ${name}`} text={() => JSON.stringify({ $secret: name })} />
      )}
      {source === 'store' && !loginFor && (
        <Button small label={`Replace ${name}`} onClick={() => openDialog(<SetSecret secret={secret} />)}>
          Replace…
        </Button>
      )}
      {source === 'store' && <Button icon={Trash2} label={`Delete ${name}`} onClick={remove} />}
    </div>
  );
}

export function Secrets() {
  const loaded = useLoad(() => op('list_secrets', {}), []);
  const taken = loaded.data?.secrets.map(({ name }) => name);
  return (
    <div class="narrow">
      <Section
        title="Secrets"
        note={`A ruleset's config names one as {"$secret": "NAME"}. KRL sees only a placeholder.`}
        actions={
          <Button icon={Plus} onClick={() => openDialog(<SetSecret taken={taken} />)}>
            Add a secret
          </Button>
        }
      >
        <Await loaded={loaded}>
          {({ secrets }) => (
            <Rows items={secrets} keyOf={({ name }) => name} none="This mesh has no secrets.">
              {(secret) => <Row secret={secret} />}
            </Rows>
          )}
        </Await>
      </Section>
    </div>
  );
}
