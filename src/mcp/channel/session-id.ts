// A 2025 session's id holds all that `initialize` settled, so any engine can take the session up again from it.
// It needs no signature: it grants nothing, since every request is held to its own token.
import { createHash, randomBytes } from 'node:crypto';
import { PicoError } from '../../errors.ts';
import type { Client } from './client.ts';

export interface SessionTerms {
  protocolVersion: string;
  /** The client can put a question to its user. */
  elicits: boolean;
}

const FORMAT = /^[\w-]{22}\.([\d-]{10})\.([01])\.(\d)\.([\w-]{8})\.([\w-]{8})$/;

const tagOf = (text: string) => createHash('sha256').update(text).digest('base64url').slice(0, 8);
const urlTag = ({ surface, channel }: Client) => tagOf(`${surface}/${channel.id}`);
// Tokens that the owner made share one client id, so for them the grant is the client.
const clientTag = ({ access }: Client) => tagOf(access.clientId === 'owner' ? access.grantId : access.clientId);

export function unknownSession(): PicoError {
  const message =
    'This MCP session has ended, or belongs to another client. ' +
    'Send initialize without Mcp-Session-Id to start a new one.';
  return new PicoError('notFound', 'unknown_session', message);
}

export function newSessionId(client: Client, { protocolVersion, elicits }: SessionTerms): string {
  const terms = [protocolVersion, Number(elicits), client.access.scopes.length];
  return [randomBytes(16).toString('base64url'), ...terms, urlTag(client), clientTag(client)].join('.');
}

/**
 * Throws unless the id is for this URL, and the token is the same client's or a step up from the one that opened it.
 */
export function readSessionId(id: string, client: Client): SessionTerms {
  const [, protocolVersion, elicits, scopeCount, url, opener] = FORMAT.exec(id) ?? [];
  if (protocolVersion === undefined) throw unknownSession();
  if (url !== urlTag(client)) {
    const message = 'This MCP session belongs to another channel. Send initialize to start one here.';
    throw new PicoError('forbidden', 'wrong_session', message);
  }
  if (opener !== clientTag(client) && client.access.scopes.length <= Number(scopeCount)) throw unknownSession();
  return { protocolVersion, elicits: elicits === '1' };
}
