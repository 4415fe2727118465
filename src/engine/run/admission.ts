/** Whether a call may enter a pico's queue. It is decided when the call is made, never later. */
import { PicoError } from '../../errors.ts';
import { type Call, type Channel, decide, isNarrower, isWildcard, PERMIT_ALL } from '../../policy/index.ts';
import type { Reader } from '../../store/store.ts';
import type { Caller } from '../api.ts';
import type { Deletions } from '../background/deletions.ts';
import type { EngineSettings, OtherMeshes } from '../options.ts';
import { demandsTokens, INSTALL_CALL, relaysEvents, relaysQueries } from '../platform.ts';
import type { Scheduler } from '../scheduling/scheduler.ts';
import { readChannel, unknownEci } from '../state/channels.ts';
import type { Origin } from '../state/documents.ts';
import { ceilingOf, readPico, requirePico } from '../state/picos.ts';
import type { Turn } from './turn.ts';

/** An event's or query's name is kept in mailboxes and logs. */
const MAX_NAME_LENGTH = 1_000;

export interface Admitted {
  picoId: string;
  /** What KRL sees as `event:eci`. */
  eci: string;
  origin: Origin;
}

/** True for a caller from outside the engine or the mesh, a confined pico, and what wrangler passes on for them. */
export const isOutsider = ({ kind, insideMesh, isRelayed }: Origin): boolean =>
  kind === 'outside' || (kind === 'pico' && (!insideMesh || isRelayed === true));

export class Admission {
  constructor(
    private readonly store: Reader,
    private readonly settings: EngineSettings,
    private readonly deletions: Deletions,
    private readonly scheduler: Scheduler,
    private readonly otherMeshes?: OtherMeshes,
  ) {}

  /** The channel, unless it does not exist or its pico is being deleted. */
  findChannel(eci: string, reader = this.store): Channel | undefined {
    const channel = readChannel(reader, eci);
    return channel && !this.deletions.isDeleted(channel.picoId) ? channel : undefined;
  }

  requireChannel(eci: string, reader = this.store): Channel {
    const channel = this.findChannel(eci, reader);
    if (!channel) throw unknownEci(eci);
    return channel;
  }

  admitCaller(eci: string, call: Call, caller: Caller): Admitted {
    const channel = this.requireChannel(eci);
    const { picoId, kind } = channel;
    const { grant, grantId = grant?.id } = caller;
    const isOwner = caller.kind === 'owner';
    if (channel.familyChannelPicoID !== null) throw familyOnly();
    if (kind === 'ui' && !isOwner) throw ownerOnly();
    const origin: Origin = { kind: caller.kind, insideMesh: isOwner, channelKind: kind, grantId, grant };
    if (caller.grantId !== undefined) origin.hasToken = true;
    if (kind === 'ui' && caller.anyCall) {
      this.requirePermit({ ...channel, ...PERMIT_ALL }, call);
      // KRL may not use a UI channel, so a rule that replies to `meta:eci` is given the pico's own channel instead.
      return { picoId, eci: picoId, origin };
    }
    this.requirePermit(channel, call);
    return { picoId, eci, origin };
  }

  /** `viaUrl`: the pico addressed this engine by its base URL, which gives it the rights of an HTTP caller. */
  admitPico(turn: Turn, eci: string, call: Call, viaUrl = false): Admitted {
    const { otherMeshes } = this;
    if (!otherMeshes || readChannel(turn.commit, eci)) {
      return this.admitTo(turn, this.requireChannel(eci, turn.commit), turn.commit, call, viaUrl);
    }
    const admitBy = (reader: Reader): Admitted => {
      const channel = otherMeshes.meshOf(eci) === undefined ? undefined : readChannel(reader, eci);
      if (!channel) throw unknownEci(eci);
      return this.admitTo(turn, channel, reader, call, viaUrl);
    };
    try {
      return admitBy(otherMeshes.recent);
    } catch (error) {
      // Nobody is refused on old news.
      if (error instanceof PicoError) return admitBy(otherMeshes.current);
      throw error;
    }
  }

  /** `reader` holds the channel's mesh. */
  private admitTo(turn: Turn, channel: Channel, reader: Reader, call: Call, viaUrl: boolean): Admitted {
    const eci = channel.id;
    const family = channel.familyChannelPicoID;
    const isLikeHttp = viaUrl || this.isRelaying(turn);
    if (family !== null && (isLikeHttp || family !== turn.picoId)) throw familyOnly();
    const receiver = requirePico(reader, channel.picoId);
    const sameMesh = turn.pico.meshId === receiver.meshId;
    // Not even for bundled rulesets, which would pass on calls that others choose.
    if (channel.kind === 'ui') throw ownerOnly();
    // Another mesh may subscribe, but a leaked ECI is worth no more to its KRL than it is over HTTP.
    const isForPeers = (channel.kind === 'subscription' || channel.kind === 'wellKnown') && !channel.requireToken;
    const isTrusted = sameMesh || isForPeers;
    if ((isLikeHttp || !isTrusted) && this.needsToken(channel, sameMesh ? this.store : reader)) {
      const advice =
        viaUrl && isTrusted ? 'send to this channel without a host' : 'call this channel over HTTP, with a token';
      throw new PicoError('unauthenticated', 'token_required', `Bearer token required: ${advice}.`);
    }
    this.requirePermit(channel, call);
    const insideMesh = sameMesh && !isNarrower(turn.ceiling, ceilingOf(this.settings, receiver));
    const origin: Origin = { kind: 'pico', insideMesh, channelKind: channel.kind, cause: turn.cause };
    if (relaysEvents(turn.rid) && isOutsider(turn.origin)) origin.isRelayed = true;
    return { picoId: channel.picoId, eci, origin };
  }

  /**
   * True while a shared function goes where its caller says, as wrangler's `picoQuery` does.
   * It then lends the pico's rights only to a caller who could take them anyway, by installing code.
   */
  isRelaying({ commit, rid, subject, origin, mode, eci }: Turn): boolean {
    if (subject !== 'query' || !relaysQueries(rid) || origin.kind === 'owner') return false;
    const channel = eci === undefined ? undefined : readChannel(commit, eci);
    const isReadOnly = origin.kind === 'outside' && !mode.writes;
    return isReadOnly || !channel || !decide(channel, INSTALL_CALL, this.settings.globalDeny).allowed;
  }

  needsToken(channel: Channel, reader = this.store): boolean {
    if (channel.requireToken || channel.tags.includes('oauth-webhook')) return true;
    if (this.settings.wildcardSkyRequireBearer && isWildcard(channel)) return true;
    if (channel.tags.includes('mesh-oauth-exempt')) return false;
    const meshId = readPico(reader, channel.picoId)?.meshId;
    return meshId !== undefined && requirePico(reader, meshId).rulesets.some(({ rid }) => demandsTokens(rid));
  }

  /** Only a caller who can hear it is refused for load. A send between picos never is. */
  requireRoom(picoId: string): void {
    const { mailboxLength } = this.settings.limits;
    if (this.scheduler.queuedFor(picoId) < mailboxLength) return;
    const message = `The pico's mailbox is full (limits.mailboxLength is ${mailboxLength}). Try again shortly.`;
    throw new PicoError('busy', 'mailbox_full', message, { limit: 'limits.mailboxLength' });
  }

  /** A call that somebody waits for is kept in memory. When that is scarce, the picos that hold it take no more. */
  requireRoomToWait({ picoId, origin }: Admitted): void {
    if (origin.kind !== 'outside') return;
    this.requireRoom(picoId);
    const { scheduler } = this;
    const { waitingSize } = this.settings.limits;
    if (scheduler.waitingSize < waitingSize || (scheduler.actors.get(picoId)?.waitingSize ?? 0) < waitingSize / 100)
      return;
    const message = `The pico's mailbox is full of large calls (limits.waitingSize is ${waitingSize}). Try again shortly.`;
    throw new PicoError('busy', 'mailbox_full', message, { limit: 'limits.waitingSize' });
  }

  /** A caller who would wait is told of a pause at once. The owner's events go ahead of those held. */
  requireUnpaused({ picoId, origin }: Admitted): void {
    const { paused } = this.scheduler;
    if (origin.kind === 'owner' || !paused.has(picoId)) return;
    const who = paused.get(picoId) === undefined ? 'The owner' : 'The engine';
    throw new PicoError('unavailable', 'pico_paused', `${who} has paused this pico. Try again when it is resumed.`);
  }

  private requirePermit(channel: Channel, call: Call): void {
    requireShortName(call.kind === 'event' ? call.domain : call.rid, call.name);
    const { allowed, sentence } = decide(channel, call, this.settings.globalDeny);
    if (!allowed) throw new PicoError('forbidden', 'policy_denied', sentence);
  }
}

/** `scope` is a domain or a rid. */
export function requireShortName(scope: string, name: string): void {
  if (scope.length + name.length <= MAX_NAME_LENGTH) return;
  const message = `The two names of an event or query have at most ${MAX_NAME_LENGTH} characters together. Put data in its attributes.`;
  throw new PicoError('invalid', 'name_too_long', message);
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
