/** Whether a call may enter a pico's queue. It is decided when the call is made, never later. */
import { PicoError } from '../../errors.ts';
import { type Call, type Channel, decide, isNarrower, isWildcard, PERMIT_ALL } from '../../policy/index.ts';
import type { Reader } from '../../store/store.ts';
import type { Caller } from '../api.ts';
import type { Core } from '../core.ts';
import { readChannel } from '../picos/channels.ts';
import { ceilingOf, readPico, requirePico } from '../state/picos.ts';
import { OAUTH_RID, WRANGLER_RID } from '../platform.ts';
import type { Origin } from './transaction.ts';
import type { Turn } from './turn.ts';

/** An event's or query's name is kept in mailboxes and logs. */
const MAX_NAME_LENGTH = 1_000;
const INSTALL: Call = { kind: 'event', domain: 'wrangler', name: 'install_ruleset_request' };

export interface Admitted {
  picoId: string;
  /** What KRL sees as `event:eci`. */
  eci: string;
  origin: Origin;
}

/** The channel, unless it does not exist or its pico is being deleted. */
export function openChannel(core: Core, reader: Reader, eci: string): Channel | undefined {
  const channel = readChannel(reader, eci);
  return channel && !core.reaper.isDoomed(channel.picoId) ? channel : undefined;
}

export function requireChannel(core: Core, reader: Reader, eci: string): Channel {
  const channel = openChannel(core, reader, eci);
  if (channel) return channel;
  const message = eci.startsWith('did:')
    ? 'DIDs and DIDComm are not supported. Use the ECI of a channel.'
    : `ECI not found: no channel has the id ${JSON.stringify(eci.slice(0, 80))}. It is mistyped, or the channel was deleted.`;
  throw new PicoError('notFound', 'unknown_eci', message);
}

export function admitCaller(core: Core, eci: string, call: Call, caller: Caller): Admitted {
  const channel = requireChannel(core, core.store, eci);
  const { picoId, kind } = channel;
  const isOwner = caller.kind === 'owner';
  if (channel.familyChannelPicoID !== null) throw familyOnly();
  if (kind === 'ui' && !isOwner) throw ownerOnly();
  const origin: Origin = { kind: caller.kind, insideMesh: isOwner, channelKind: kind, grantId: caller.grantId };
  if (kind === 'ui' && caller.anyCall) {
    requirePermit(core, { ...channel, ...PERMIT_ALL }, call);
    // KRL may not use a UI channel, so a rule that replies to `meta:eci` is given the pico's own channel instead.
    return { picoId, eci: picoId, origin };
  }
  requirePermit(core, channel, call);
  return { picoId, eci, origin };
}

/** `viaUrl`: the pico addressed this engine by its base URL, which gives it the rights of an HTTP caller. */
export function admitPico(turn: Turn, eci: string, call: Call, viaUrl = false): Admitted {
  const { core, overlay } = turn;
  const channel = requireChannel(core, overlay, eci);
  const family = channel.familyChannelPicoID;
  const isLikeHttp = viaUrl || isRelaying(turn);
  if (family !== null && (isLikeHttp || family !== turn.picoId)) throw familyOnly();
  const [sender, receiver] = [turn.pico, requirePico(overlay, channel.picoId)];
  const sameMesh = sender.meshId === receiver.meshId;
  // Not even for bundled rulesets, which would pass on calls that others choose.
  if (channel.kind === 'ui') throw ownerOnly();
  // Another mesh may subscribe, but a leaked ECI is worth no more to its KRL than it is over HTTP.
  const isTrusted = sameMesh || channel.kind === 'subscription' || channel.kind === 'wellKnown';
  if ((isLikeHttp || !isTrusted) && needsToken(core, channel)) {
    const advice =
      viaUrl && isTrusted ? 'send to this channel without a host' : 'call this channel over HTTP, with a token';
    throw new PicoError('unauthenticated', 'token_required', `Bearer token required: ${advice}.`);
  }
  requirePermit(core, channel, call);
  const origin: Origin = {
    kind: 'pico',
    insideMesh: sameMesh && !isNarrower(ceilingOf(core, sender), ceilingOf(core, receiver)),
    channelKind: channel.kind,
    cause: turn.cause,
  };
  return { picoId: channel.picoId, eci, origin };
}

/**
 * True while one of wrangler's shared functions, such as `picoQuery`, goes where its caller says.
 * It then lends the pico's rights only to a caller who could take them anyway, by installing code.
 */
export function isRelaying({ core, overlay, rid, subject, origin, mode, eci }: Turn): boolean {
  if (subject !== 'query' || rid !== WRANGLER_RID || origin.kind === 'owner') return false;
  const channel = eci === undefined ? undefined : readChannel(overlay, eci);
  const isReadOnly = origin.kind === 'outside' && !mode.writes;
  return isReadOnly || !channel || !decide(channel, INSTALL, core.settings.globalDeny).allowed;
}

/** `scope` is a domain or a rid. */
export function requireShortName(scope: string, name: string): void {
  if (scope.length + name.length <= MAX_NAME_LENGTH) return;
  const message = `The two names of an event or query have at most ${MAX_NAME_LENGTH} characters together. Put data in its attributes.`;
  throw new PicoError('invalid', 'name_too_long', message);
}

function requirePermit(core: Core, channel: Channel, call: Call): void {
  requireShortName(call.kind === 'event' ? call.domain : call.rid, call.name);
  const { allowed, sentence } = decide(channel, call, core.settings.globalDeny);
  if (!allowed) throw new PicoError('forbidden', 'policy_denied', sentence);
}

export function requireRoom(core: Core, picoId: string): void {
  const { mailboxLength } = core.limits;
  if ((core.scheduler.actors.get(picoId)?.queued ?? 0) < mailboxLength) return;
  const message = `The pico's mailbox is full (limits.mailboxLength is ${mailboxLength}). Try again shortly.`;
  throw new PicoError('busy', 'mailbox_full', message, { limit: 'limits.mailboxLength' });
}

/** A call that somebody waits for is kept in memory. When that is scarce, the picos that hold it take no more. */
export function requireRoomToWait(core: Core, { picoId, origin }: Admitted): void {
  if (origin.kind === 'owner') return;
  requireRoom(core, picoId);
  const { scheduler, limits } = core;
  const { waitingSize } = limits;
  if (scheduler.waitingSize < waitingSize || (scheduler.actors.get(picoId)?.waitingSize ?? 0) < waitingSize / 100)
    return;
  const message = `The pico's mailbox is full of large calls (limits.waitingSize is ${waitingSize}). Try again shortly.`;
  throw new PicoError('busy', 'mailbox_full', message, { limit: 'limits.waitingSize' });
}

export function needsToken(core: Core, channel: Channel): boolean {
  if (core.settings.wildcardSkyRequireBearer && isWildcard(channel)) return true;
  if (channel.tags.includes('oauth-webhook')) return true;
  if (channel.tags.includes('mesh-oauth-exempt')) return false;
  const meshId = readPico(core.store, channel.picoId)?.meshId;
  return meshId !== undefined && requirePico(core.store, meshId).rulesets.some(({ rid }) => rid === OAUTH_RID);
}

const familyOnly = (): PicoError =>
  new PicoError(
    'forbidden',
    'family_channel',
    'This is a family channel, which only the one pico it was made for may use. Create a channel on the pico and use that.',
  );

const ownerOnly = (): PicoError =>
  new PicoError(
    'forbidden',
    'ui_channel',
    "This is a pico's UI channel, which only its owner may use. Create a channel on the pico and use that.",
  );
