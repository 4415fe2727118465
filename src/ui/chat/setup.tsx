// Starting a conversation: with whom, in which folder, and with which tools.
import { MessageSquare } from 'lucide-preact';
import { useState } from 'preact/hooks';
import type { ChatChoices, ChatSummary, ChatTools } from '../../agents/chat/items.ts';
import { Button } from '../kit/button.tsx';
import { type Choice, Form, SelectField, TextField } from '../kit/field.tsx';
import { Part } from '../kit/parts.tsx';
import { Empty, Problem } from '../kit/states.tsx';
import { useAction, useLoad } from '../lib/hooks.ts';
import { request } from '../lib/http.ts';
import { op } from '../lib/ops.ts';
import { recall, remember } from '../lib/storage.ts';
import { PicoPicker } from '../mesh/pico-picker.tsx';
import { currentPicoId, type MeshPico, mesh } from '../mesh/store.ts';
import { channelName } from '../pico/channels/list.ts';

export const TOOL_NAMES: Record<ChatTools['kind'], string> = {
  channel: 'One channel',
  subtree: 'A subtree',
  developer: 'The developer tools',
};

const TOOL_HELP = {
  channel: "It can call what that channel's policy allows.",
  subtree: 'It can call the channels that are open to the mesh surface, on this pico and below it.',
  developer: 'It can read, change and delete everything on this engine.',
  builder: 'It can build and change this pico and those below it. It asks before it removes anything.',
};

export function NoAgents({ isOperator }: { isOperator: boolean }) {
  return (
    <Empty
      icon={MessageSquare}
      title="There is no agent to talk to yet"
      actions={<Button href="docs/chat.html">How to get one</Button>}
    >
      {isOperator ? (
        <>
          Install Gemini CLI, OpenCode, or Claude Code with its adapter <code>claude-agent-acp</code>, and it appears
          here. Or name an agent under <code>chatAgents</code>, or a model under <code>models</code>, in the config.
        </>
      ) : (
        "Ask this engine's operator to let your mesh use a model."
      )}
    </Empty>
  );
}

async function usableChannels(pico: MeshPico | undefined): Promise<Choice[]> {
  const channels = pico ? (await op('list_channels', { eci: pico.eci, limit: 500 })).channels : [];
  return channels
    .filter(({ kind, familyChannelPicoID }) => kind !== 'ui' && familyChannelPicoID === null)
    .toSorted((a, b) => Number(a.kind !== 'ordinary') - Number(b.kind !== 'ordinary'))
    .map((channel) => [channel.id, `${channelName(channel)} · ${channel.id.slice(0, 8)}`]);
}

export function Setup({ choices, onStarted }: { choices: ChatChoices; onStarted: (id: string) => void }) {
  const partners = [
    ...choices.agents.map(({ name, title }): Choice => [`agent:${name}`, title]),
    ...choices.models.map((name): Choice => [`model:${name}`, `The model ${name}`]),
  ];
  const [pickedPartner, setPartner] = useState(recall('chat partner'));
  const [folder, setFolder] = useState(recall('chat folder') ?? choices.folder ?? '');
  const [kind, setKind] = useState<ChatTools['kind']>('channel');
  /** Undefined until the person chooses, and null while they do. */
  const [pickedPico, setPico] = useState<MeshPico | null>();
  const [pickedChannel, setChannel] = useState<string>();

  const [partner = ''] = partners.find(([value]) => value === pickedPartner) ?? partners[0] ?? [];
  const isModel = partner.startsWith('model:');
  const name = partner.slice(partner.indexOf(':') + 1);
  const onShow = mesh.value?.picos.get(currentPicoId.value ?? '') ?? mesh.value?.root;
  const pico = pickedPico === undefined ? onShow : (pickedPico ?? undefined);
  const channels = useLoad(() => usableChannels(pico), [pico?.eci]).data ?? [];
  const [channel] = channels.find(([id]) => id === pickedChannel) ?? channels[0] ?? [];
  const needsPico = kind !== 'developer' || isModel;
  const eci = kind === 'channel' ? channel : pico?.eci;

  const start = useAction(async () => {
    const who = isModel ? { model: name } : { agent: name, folder: folder.trim() || undefined };
    const tools = { kind, eci: needsPico ? eci : undefined };
    const { id } = await request<ChatSummary>('POST', 'api/chat', { ...who, tools });
    remember('chat partner', partner);
    remember('chat folder', folder);
    onStarted(id);
  });

  return (
    <Form label="New conversation" onSubmit={start.run} onInput={start.forget}>
      <SelectField label="Agent" value={partner} choices={partners} onInput={setPartner} />
      {!isModel && (
        <TextField
          label="Working folder"
          help="On the engine's machine. The agent runs there as you, with its own tools for files and commands."
          mono
          value={folder}
          onInput={setFolder}
        />
      )}
      <SelectField
        label="It gets"
        help={TOOL_HELP[kind === 'developer' && isModel ? 'builder' : kind]}
        value={kind}
        choices={Object.entries(TOOL_NAMES)}
        onInput={(value) => setKind(value as ChatTools['kind'])}
      />
      {needsPico && (
        <Part title="Pico">
          <PicoPicker value={pico} onChange={(picked) => setPico(picked ?? null)} />
        </Part>
      )}
      {kind === 'channel' && pico && (
        <SelectField label="Its channel" value={channel ?? ''} choices={channels} onInput={setChannel} />
      )}
      <Problem error={start.error} />
      <Button kind="primary" submit busy={start.busy} disabled={needsPico && eci === undefined}>
        Start
      </Button>
    </Form>
  );
}
