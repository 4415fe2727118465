import { KeyRound } from 'lucide-preact';
import { useState } from 'preact/hooks';
import { Button } from '../../kit/button.tsx';
import { Dialog, FormDialog, openDialog } from '../../kit/dialog.tsx';
import { Checkbox, type Choice, Form, SelectField, TextField } from '../../kit/field.tsx';
import { Part, Segments, Snippet } from '../../kit/parts.tsx';
import { Callout, Problem } from '../../kit/states.tsx';
import { shellQuote } from '../../lib/format.ts';
import { useAction } from '../../lib/hooks.ts';
import { op } from '../../lib/ops.ts';
import type { Pico } from '../tabs.ts';
import type { ListedChannel } from './list.ts';

const DAY_SECONDS = 86_400;
const LIFETIMES: Choice[] = [
  ['1', 'A day'],
  ['30', '30 days'],
  ['90', '90 days'],
  ['0', 'Until revoked'],
];
const METHODS = [
  ['signIn', 'The agent asks you to sign in'],
  ['token', 'Give it a token'],
] as const;
const CLIENTS = [
  ['claude', 'Claude Code'],
  ['cursor', 'Cursor'],
  ['vscode', 'VS Code'],
] as const;

type Client = (typeof CLIENTS)[number][0];

function setupFor(
  client: Client,
  name: string,
  url: string,
  token: string | undefined,
): { where: string; text: string } {
  const headers = token ? { Authorization: `Bearer ${token}` } : undefined;
  const json = (value: object) => JSON.stringify(value, null, 2);
  switch (client) {
    case 'claude': {
      const header = headers ? ` --header ${shellQuote(`Authorization: ${headers.Authorization}`)}` : '';
      return {
        where: 'Run this in a terminal.',
        text: `claude mcp add --transport http ${name} ${shellQuote(url)}${header}`,
      };
    }
    case 'cursor':
      return { where: 'Put this in .cursor/mcp.json.', text: json({ mcpServers: { [name]: { url, headers } } }) };
    case 'vscode':
      return {
        where: 'Put this in .vscode/mcp.json.',
        text: json({ servers: { [name]: { type: 'http', url, headers } } }),
      };
  }
}

interface Target {
  picoName: string;
  eci: string;
  url: string;
  surface: 'mcp' | 'mesh';
}

function TokenForm({ target: { eci, surface }, onToken }: { target: Target; onToken: (token: string) => void }) {
  const [label, setLabel] = useState('');
  const [days, setDays] = useState('30');
  const [readOnly, setReadOnly] = useState(false);
  const create = useAction(async () => {
    const { access_token } = await op('create_token', {
      eci,
      surface,
      label: label.trim() || undefined,
      expiresIn: Number(days) * DAY_SECONDS,
      scopes: readOnly ? ['mesh:read'] : undefined,
    });
    onToken(access_token);
  });
  return (
    <Form onSubmit={create.run} onInput={create.forget}>
      <div class="name-and-color">
        <TextField label="Who it is for" value={label} onInput={setLabel} />
        <SelectField label="Lasts" value={days} choices={LIFETIMES} onInput={setDays} />
      </div>
      <Checkbox checked={readOnly} onChange={setReadOnly}>
        Read only: queries, but no events
      </Checkbox>
      <Problem error={create.error} />
      <div>
        <Button submit kind="primary" icon={KeyRound} busy={create.busy}>
          Create a token
        </Button>
      </div>
    </Form>
  );
}

function ConnectAgent({ target }: { target: Target }) {
  const { picoName, url, surface } = target;
  const [method, setMethod] = useState<(typeof METHODS)[number][0]>('signIn');
  const [client, setClient] = useState<Client>('claude');
  const [token, setToken] = useState<string>();
  const name =
    picoName
      .toLowerCase()
      .match(/[a-z0-9]+/g)
      ?.join('-') ?? 'pico';
  const setup = setupFor(client, name, url, method === 'token' ? token : undefined);
  return (
    <Dialog title={surface === 'mesh' ? 'Connect an agent to this subtree' : 'Connect an agent'} wide>
      {surface === 'mesh' && (
        <p class="soft">
          It reaches {picoName} and the picos below it, through those channels that are open to agents of a subtree.
          Each channel's own policy decides what it may do.
        </p>
      )}
      <Part title="MCP address">
        <Snippet label="MCP URL" text={url} />
      </Part>
      <Segments label="How it gets in" value={method} choices={METHODS} onChange={setMethod} />
      {method === 'signIn' && (
        <p class="soft">
          The address is all it needs. It sends you to this engine, where you see its tools and approve.
        </p>
      )}
      {method === 'token' && !token && <TokenForm target={target} onToken={setToken} />}
      {method === 'token' && token && (
        <Part title="Token">
          <Snippet label="token" text={token} secret />
          <Callout tone="warn">Copy it now. It is not shown again.</Callout>
        </Part>
      )}
      {(method === 'signIn' || token) && (
        <Part title="Set up a client">
          <Segments label="Client" value={client} choices={CLIENTS} onChange={setClient} />
          <Snippet label="client setup" text={setup.text} secret={method === 'token'} />
          <p class="faint">{setup.where}</p>
        </Part>
      )}
    </Dialog>
  );
}

/** The MCP address holds the ECI, which without a token would let the agent past its scopes and its revocation. */
function RequireToken({ target }: { target: Target }) {
  const [required, setRequired] = useState(true);
  const proceed = async () => {
    if (required) await op('update_channel', { eci: target.eci, requireToken: true });
    openDialog(<ConnectAgent target={target} />);
  };
  return (
    <FormDialog title="Connect an agent" verb="Continue" onSubmit={proceed}>
      <Checkbox checked={required} onChange={setRequired}>
        Require a token on this channel
      </Checkbox>
      {required ? (
        <p class="soft">
          Then a token is the only key. A device or app that uses this ECI without one stops working, so give it a
          channel of its own.
        </p>
      ) : (
        <Callout tone="warn">
          The agent learns the ECI. With it, it can act even if you make it read only or revoke it.
        </Callout>
      )}
    </FormDialog>
  );
}

export function connectToChannel(pico: Pico, { id, kind, mcpUrl, requireToken }: ListedChannel): void {
  const target: Target = { picoName: pico.name, eci: id, url: mcpUrl ?? '', surface: 'mcp' };
  openDialog(requireToken || kind !== 'ordinary' ? <ConnectAgent target={target} /> : <RequireToken target={target} />);
}

export function connectToSubtree({ name, eci, meshUrl }: Pico): void {
  openDialog(<ConnectAgent target={{ picoName: name, eci, url: meshUrl, surface: 'mesh' }} />);
}
