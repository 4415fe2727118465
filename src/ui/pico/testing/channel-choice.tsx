import { type Choice, SelectField } from '../../kit/field.tsx';
import { toastFailure } from '../../kit/toast.tsx';
import { useDraft } from '../../lib/hooks.ts';
import { channelName, useChannels } from '../channels/list.ts';
import type { Pico } from '../tabs.ts';
import type { Memory } from './memory.ts';

/** The channel that requests go on. The pico remembers it; without one they are made as the owner. */
export function useChannelChoice(pico: Pico, memory: Memory) {
  const [picked, setPicked] = useDraft<string | undefined>(`channel ${pico.id}`, () => undefined);
  const usable = useChannels(pico).data?.filter(
    ({ kind, familyChannelPicoID }) => kind !== 'ui' && familyChannelPicoID === null,
  );
  const wanted = picked ?? memory.loaded.data?.channel;
  const channel = usable?.find(({ id }) => id === wanted);
  return {
    channel,
    eci: channel?.id ?? pico.eci,
    choices: [
      [pico.eci, 'The UI channel, as the owner'] satisfies Choice,
      ...(usable ?? []).map((each): Choice => [each.id, `${channelName(each)} · ${each.id.slice(0, 8)}`]),
    ],
    choose(eci: string) {
      setPicked(eci);
      memory.chooseChannel(eci).catch(toastFailure);
    },
  };
}

export function ChannelChoice({ choice }: { choice: ReturnType<typeof useChannelChoice> }) {
  const aside = choice.channel && 'its policy applies';
  return (
    <SelectField
      label="Channel"
      aside={aside}
      value={choice.eci}
      choices={choice.choices}
      onInput={(eci) => choice.choose(eci)}
    />
  );
}
