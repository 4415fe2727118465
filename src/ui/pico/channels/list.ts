import { useLoad } from '../../lib/hooks.ts';
import { type Output, op } from '../../lib/ops.ts';
import { noticesOf, type Pico } from '../tabs.ts';

const MOST_CHANNELS = 5000;

export type ListedChannel = Output<'list_channels'>['channels'][number];

export async function loadChannels({ eci }: Pico): Promise<ListedChannel[]> {
  return (await op('list_channels', { eci, limit: MOST_CHANNELS })).channels;
}

export function useChannels(pico: Pico) {
  return useLoad(() => loadChannels(pico), [pico.eci], noticesOf(pico, 'channel', 'rulesets'));
}

export function channelName({ tags }: { tags: string[] }): string {
  return tags.join(', ') || 'untagged';
}
