import type { IncomingMessage } from 'node:http';
import type { Auth, Owner } from '../auth/api.ts';
import type { AuthService } from '../auth/index.ts';
import type { RunningConfig } from '../config/index.ts';
import type { Logger } from '../engine/options.ts';
import { PicoError } from '../errors.ts';
import type { ChannelMcp } from '../mcp/channel/index.ts';
import type { Services } from '../ops/index.ts';
import type { BodyReader } from './body.ts';
import type { Sites } from './sites.ts';

/** Counts since the start, for the engine's own broker or an outside one. */
export interface MqttStats {
  broker: string;
  /** Open now: its clients', or the engine's to it. */
  connections: number;
  taken: number;
  refused: number;
  sent: number;
  /** From the full queue of a client that is away. */
  dropped: number;
}

/** The parts of a running engine that HTTP serves. */
export interface HttpServices extends Services {
  auth: AuthService;
  config: RunningConfig;
  logger: Logger;
  /** Loaded at its first use. */
  mcp(): Promise<ChannelMcp>;
  mqttStats?(): MqttStats[];
}

export interface HttpContext extends HttpServices {
  sites: Sites;
  bodies: BodyReader;
  /** Aborted as the engine begins to stop, so that open streams end. */
  stopping: AbortSignal;
}

/** A request made by KRL is never the owner's, whatever it carries. */
export function ownerOf(auth: Auth, { headers }: IncomingMessage): Owner | undefined {
  const hasCredential = headers['x-pico-internal'] !== undefined || headers.cookie !== undefined;
  return hasCredential && headers['x-pico-call'] === undefined ? auth.owner(headers) : undefined;
}

/** `what` is the subject of the sentence. */
export function ownerRequired(what: string): PicoError {
  const fix = 'Sign in with `engine open`, or send the content of <home>/internal-token as X-Pico-Internal.';
  return new PicoError('unauthenticated', 'owner_required', `${what} is for the engine's owner. ${fix}`);
}

export const NO_DIDS = 'DIDs and DIDComm are not supported. Use the ECI of a channel.';

export function unknownRoute(method = '', hint = '/openapi.json lists the routes.'): PicoError {
  return new PicoError('notFound', 'unknown_route', `There is no such ${method} route. ${hint}`);
}
