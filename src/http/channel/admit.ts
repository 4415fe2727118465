// Who may use a channel over HTTP. What they may then call is the channel's policy, which the engine applies.
import type { IncomingMessage } from 'node:http';
import { type Access, ownsMesh } from '../../auth/api.ts';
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

export function tokenCaller({ grantId, scopes }: Access, { headers }: IncomingMessage): Caller {
  const callId = headers['x-pico-call'] as string | undefined;
  return { kind: 'outside', grantId, readOnly: !scopes.includes('mesh:act'), callId };
}

/** A refused credential, as opposed to a refusal by policy. */
export function isCredentialError({ kind, code }: PicoError): boolean {
  return kind === 'unauthenticated' || code === 'other_mesh' || code === 'insufficient_scope';
}
