import { useState } from 'preact/hooks';
import { FormDialog } from '../../kit/dialog.tsx';
import { TextField } from '../../kit/field.tsx';
import { Segments } from '../../kit/parts.tsx';
import { op } from '../../lib/ops.ts';
import { PicoPicker } from '../../mesh/pico-picker.tsx';
import type { MeshPico } from '../../mesh/store.ts';
import type { Pico } from '../tabs.ts';

const PLACES = [
  ['here', 'A pico in this mesh'],
  ['elsewhere', 'One outside it'],
] as const;

export function RequestRelationship({ pico }: { pico: Pico }) {
  const [place, setPlace] = useState<(typeof PLACES)[number][0]>('here');
  const [peer, setPeer] = useState<MeshPico>();
  const elsewhere = place === 'elsewhere';
  const [form, setForm] = useState({ wellKnown_Tx: '', Tx_host: '', Rx_role: '', Tx_role: '' });
  const [tried, setTried] = useState(false);
  const field = (key: keyof typeof form) => ({
    value: form[key],
    onInput: (text: string) => setForm({ ...form, [key]: text }),
  });

  const [address, host, role, peerRole] = [
    form.wellKnown_Tx.trim(),
    form.Tx_host.trim(),
    form.Rx_role.trim(),
    form.Tx_role.trim(),
  ];
  const problems = {
    peer: !elsewhere && !peer ? 'Choose a pico.' : undefined,
    address: elsewhere && !address ? "Paste the other pico's well-known ECI." : undefined,
    host: elsewhere && host && !/^https?:\/\/./.test(host) ? 'Enter a URL such as https://engine.example.' : undefined,
    role: peerRole && !role ? 'Roles come in pairs: give this pico one too.' : undefined,
  };
  const shown: Partial<typeof problems> = tried ? problems : {};

  const request = async () => {
    setTried(true);
    if (Object.values(problems).some(Boolean)) return false;
    const target = elsewhere
      ? { wellKnown_Tx: address, Tx_host: host }
      : { wellKnown_Tx: (await op('describe_pico', { eci: peer?.eci })).wellKnownEci };
    const attrs = Object.fromEntries(
      Object.entries({ ...target, Rx_role: role, Tx_role: peerRole }).filter(([, value]) => value),
    );
    const event = { eci: pico.eci, domain: 'wrangler', name: 'subscription', attrs };
    // A request that cannot be delivered would still be recorded, and wait for ever.
    const { sent = [] } = await op('raise_event', { ...event, dryRun: true });
    const refusal = sent.find(({ eci }) => eci === target.wellKnown_Tx)?.error;
    if (refusal) throw new Error(`No request was made, because it would not arrive. ${refusal.error}`);
    return op('raise_event', event);
  };
  return (
    <FormDialog title="Request a relationship" verb="Request" onSubmit={request}>
      <Segments label="With" value={place} choices={PLACES} onChange={setPlace} />
      {!elsewhere && <PicoPicker value={peer} onChange={setPeer} except={pico.id} />}
      {shown.peer && (
        <p class="field-problem" role="alert">
          {shown.peer}
        </p>
      )}
      {elsewhere && (
        <>
          <TextField label="Its well-known ECI" mono required {...field('wellKnown_Tx')} problem={shown.address} />
          <TextField
            label="Its engine's URL"
            aside="empty for this engine"
            mono
            {...field('Tx_host')}
            problem={shown.host}
          />
        </>
      )}
      <TextField
        label="This pico's role"
        aside="optional"
        placeholder="sensor"
        {...field('Rx_role')}
        problem={shown.role}
      />
      <TextField label="The other's role" aside="optional" placeholder="monitor" {...field('Tx_role')} />
    </FormDialog>
  );
}
