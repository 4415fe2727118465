import { useLoad } from '../../lib/hooks.ts';
import { type Output, op } from '../../lib/ops.ts';
import { mesh } from '../../mesh/store.ts';
import { noticesOf, type Pico } from '../tabs.ts';

const MAX_CHANNELS = 5000;

export type ListedChannel = Output<'list_channels'>['channels'][number];

export async function loadChannels({ eci }: Pico): Promise<ListedChannel[]> {
  return (await op('list_channels', { eci, limit: MAX_CHANNELS })).channels;
}

export function useChannels(pico: Pico) {
  return useLoad(() => loadChannels(pico), [pico.eci], noticesOf(pico, 'channel', 'rulesets'));
}

/** A parent has a channel for each child, all with the same tags, so those go by the child's name. */
export function channelName({ tags, kind, familyChannelPicoID }: ListedChannel): string {
  const isFromChild = kind === 'parent' || kind === 'confinedParent';
  const child = isFromChild ? mesh.value?.picos.get(familyChannelPicoID ?? '') : undefined;
  if (child) return `from ${child.name}`;
  return tags.join(', ') || 'untagged';
}
