import { useState } from 'preact/hooks';
import { FormDialog } from '../../kit/dialog.tsx';
import { type Choice, SelectField, TextField } from '../../kit/field.tsx';
import { op } from '../../lib/ops.ts';
import { mesh } from '../../mesh/store.ts';
import type { Pico } from '../tabs.ts';

const ELSEWHERE = '';

export function RequestRelationship({ pico }: { pico: Pico }) {
  const peers = [...(mesh.value?.picos.values() ?? [])]
    .filter(({ id }) => id !== pico.id)
    .map(({ eci, name }): Choice => [eci, name]);
  const [peer, setPeer] = useState(peers[0]?.[0] ?? ELSEWHERE);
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
    address: peer === ELSEWHERE && !address ? "Paste the other pico's well-known ECI." : undefined,
    host:
      peer === ELSEWHERE && host && !/^https?:\/\/./.test(host)
        ? 'Enter a URL such as https://engine.example.'
        : undefined,
    role: peerRole && !role ? 'Roles come in pairs: give this pico one too.' : undefined,
  };
  const shown: Partial<typeof problems> = tried ? problems : {};

  const request = async () => {
    setTried(true);
    if (Object.values(problems).some(Boolean)) return false;
    const target =
      peer === ELSEWHERE
        ? { wellKnown_Tx: address, Tx_host: host }
        : { wellKnown_Tx: (await op('describe_pico', { eci: peer })).wellKnownEci };
    const attrs = Object.fromEntries(
      Object.entries({ ...target, Rx_role: role, Tx_role: peerRole }).filter(([, value]) => value),
    );
    return op('raise_event', { eci: pico.eci, domain: 'wrangler', name: 'subscription', attrs });
  };
  return (
    <FormDialog title="Request a relationship" verb="Request" onSubmit={request}>
      <SelectField
        label="With"
        value={peer}
        choices={[...peers, [ELSEWHERE, 'A pico outside this mesh…']]}
        onInput={setPeer}
      />
      {peer === ELSEWHERE && (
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
