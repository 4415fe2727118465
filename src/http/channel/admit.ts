// Who may use a channel over HTTP. What they may then call is the channel's policy, which the engine applies.
import type { IncomingMessage } from 'node:http';
import { ownsMesh } from '../../auth/api.ts';
import type { Presented } from '../../auth/bearer.ts';
import type { Caller } from '../../engine/api.ts';
import { PicoError } from '../../errors.ts';
import type { Channel } from '../../policy/index.ts';
import { type HttpContext, NO_DIDS, ownerOf, ownerRequired } from '../context.ts';

const OWNER: Caller = { kind: 'owner' };
const OUTSIDE: Caller = { kind: 'outside' };

export function channelOf({ engine }: HttpContext, eci: string): Channel {
  const channel = engine.channel(eci);
  if (channel) return channel;
  const advice = eci.startsWith('did:') ? NO_DIDS : 'It is mistyped, or its channel was deleted.';
  throw new PicoError('notFound', 'unknown_eci', `Unknown channel ECI. ${advice}`);
}

/** The caller that a request amounts to without a bearer token, or `undefined` if it needs one. */
export function admit(context: HttpContext, request: IncomingMessage, channel: Channel, isConsole = false) {
  const { auth, engine, sites } = context;
  const owner = ownerOf(auth, request);
  if (owner && ownsMesh(owner, engine.pico(channel.picoId)?.meshId ?? '')) return OWNER;

  const ownerOnly = isConsole || channel.kind === 'ui';
  if (!ownerOnly && !engine.needsToken(channel)) {
    const callId = request.headers['x-pico-call'] as string | undefined;
    return callId === undefined ? OUTSIDE : { ...OUTSIDE, callId };
  }
  if (!isConsole && sites.isLocal(request)) return ownerOnly ? OWNER : OUTSIDE;
  if (owner && (ownerOnly || request.headers.authorization === undefined)) {
    throw new PicoError('forbidden', 'other_mesh', "This channel belongs to another account's mesh.");
  }
  if (ownerOnly) throw ownerRequired(isConsole ? 'The console' : 'A UI channel');
  return undefined;
}

/** Whether the request brings a token that we answer for. A webhook's own `Authorization` header is passed over. */
export function bringsToken({ auth }: HttpContext, { headers }: IncomingMessage, channel: Channel): boolean {
  return headers.authorization !== undefined && channel.kind !== 'ui' && auth.bearer.recognizes(headers, channel);
}

/**
 * The caller that a request with a live token amounts to. `open` is what `admit` gave. A token is held to its scope
 * even where none was needed, but only one that was made for this channel tells rules who is calling.
 */
export function tokenCaller(
  { auth }: HttpContext,
  { headers }: IncomingMessage,
  channel: Channel,
  { access, opens }: Presented,
  open: Caller | undefined,
): Caller {
  if (!opens && !open) throw auth.bearer.wrongUrl(access, channel, 'sky');
  const callId = headers['x-pico-call'] as string | undefined;
  const readOnly = !access.scopes.includes('mesh:act');
  return { kind: 'outside', readOnly, callId, ...(opens && { grantId: access.grantId, grant: access.grant }) };
}

/** A refused credential, as opposed to a refusal by policy. */
export function isCredentialError({ kind, code }: PicoError): boolean {
  return kind === 'unauthenticated' || code === 'other_mesh' || code === 'insufficient_scope';
}
