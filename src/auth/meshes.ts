import type { Engine } from '../engine/api.ts';
import type { PicoInfo } from '../engine/records.ts';
import { OAUTH_RID } from '../engine/platform.ts';
import { PicoError } from '../errors.ts';
import { type Channel, exposesToMcp } from '../policy/index.ts';
import { timeSlices } from '../time-slices.ts';
import { Exposure } from '../tools/mesh/exposure.ts';
import { type Owner, ownsMesh, type Surface } from './api.ts';

/** The mesh meant when a request names none. */
export function homeMesh(engine: Engine, owner: Owner): string {
  const meshId = owner.kind === 'account' ? owner.meshId : engine.roots()[0]?.id;
  if (!meshId)
    throw new PicoError('unavailable', 'no_root', 'The engine has no root pico yet. Try again once it has started.');
  return meshId;
}

export const nameOf = (owner: Owner): string => (owner.kind === 'account' ? owner.accountId : 'owner');

/** Whether knowing the ECI, which every MCP URL shows, is enough to call the channel on `/c` and `/sky`. */
export function isOpenByEci(engine: Engine, channel: Channel): boolean {
  return channel.kind !== 'ui' && channel.familyChannelPicoID === null && !engine.needsToken(channel);
}

export const OPEN_BY_ECI =
  "The channel's ECI alone opens /sky and /c, so neither scopes nor revocation bind a client that knows it. " +
  'Set requireToken with update_channel.';

/** The other channels whose ECIs a mesh URL shows to its client, and which those alone open. */
export async function openUnder(engine: Engine, { id, picoId }: Channel): Promise<string[]> {
  const [exposure, slice, open] = [Exposure.of(engine), timeSlices(), [] as string[]];
  await exposure.update(picoId);
  const picos = [exposure.pico(picoId) ?? []].flat();
  for (const { children, channels } of picos) {
    for (const child of children) picos.push(child);
    for (const { eci } of channels) {
      const channel = engine.channel(eci);
      if (channel && eci !== id && isOpenByEci(engine, channel)) open.push(eci);
    }
    await slice();
  }
  return open;
}

export const openUnderWarning = (count: number): string =>
  `The mesh's tools show ECIs, and ${count === 1 ? '1 channel' : `${count} channels`} that they reach can be opened ` +
  'by the ECI alone, where neither scopes nor revocation bind. audit lists them. Set requireToken with update_channel.';

export function meshOAuthEnabled(engine: Engine, meshId: string): boolean {
  return engine.pico(meshId)?.rids.includes(OAUTH_RID) ?? false;
}

export function findChannel(engine: Engine, eci: string): { channel: Channel; pico: PicoInfo } {
  const channel = engine.channel(eci);
  const pico = channel && engine.pico(channel.picoId);
  if (!pico) throw new PicoError('notFound', 'unknown_eci', 'Unknown channel ECI');
  return { channel, pico };
}

export function ownedChannel(engine: Engine, owner: Owner, eci: string): { channel: Channel; pico: PicoInfo } {
  const found = findChannel(engine, eci);
  if (!ownsMesh(owner, found.pico.meshId)) throw otherMesh('That channel');
  return found;
}

export const otherMesh = (what: string): PicoError =>
  new PicoError('forbidden', 'other_mesh', `${what} belongs to another account's mesh.`);

/** Refuses a channel on which a token could never be used, so that the mistake shows now and not in the client. */
export function requireReachable(channel: Channel, surface: Surface): void {
  // In a mesh URL the channel only names the pico, and its own policy plays no part.
  if (surface === 'mesh' || surface === 'metrics') return;
  if (channel.kind === 'ui' || channel.familyChannelPicoID !== null) {
    const message =
      'A UI or family channel takes no tokens. Create a channel with the policy the client needs, and use its ECI.';
    throw new PicoError('forbidden', 'channel_not_exposed', message);
  }
  if (surface === 'mcp' && !exposesToMcp(channel)) {
    const message = 'Channel is not exposed to MCP. Allow the surface "channel" in its mcpPolicy.';
    throw new PicoError('forbidden', 'channel_not_exposed', message);
  }
}
