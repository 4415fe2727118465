// Finds the 2025 session that a request belongs to: a new one, one in memory, or one to take up again.
import type { ServerResponse } from 'node:http';
import { LATEST_PROTOCOL_VERSION, type Server, SUPPORTED_PROTOCOL_VERSIONS } from '@modelcontextprotocol/server';
import type { Engine } from '../../engine/api.ts';
import { PicoError } from '../../errors.ts';
import { isJsonMap, type Json } from '../../json.ts';
import type { Client } from './client.ts';
import type { Connections } from './connections.ts';
import { elicitsForms } from './questions.ts';
import { Session } from './session.ts';
import { newSessionId, readSessionId, type SessionTerms, unknownSession } from './session-id.ts';
import type { SavedSubscriptions } from './subscriptions.ts';

/** How many deleted sessions are remembered. One that is forgotten could be taken up again, which harms nobody. */
const MAX_DELETED = 10_000;

function termsOf(params: Json | undefined): SessionTerms {
  const { protocolVersion: asked, capabilities } = isJsonMap(params) ? params : {};
  const protocolVersion = SUPPORTED_PROTOCOL_VERSIONS.find((each) => each === asked) ?? LATEST_PROTOCOL_VERSION;
  return { protocolVersion, elicits: elicitsForms(capabilities) };
}

export class Sessions {
  private readonly deleted = new Set<string>();

  constructor(
    private readonly engine: Engine,
    private readonly connections: Connections,
    private readonly saved: SavedSubscriptions,
    private readonly newServer: (client: Client) => Server,
  ) {}

  /** `initialize` always starts a session, even when the client still sends the id of its last. */
  for(client: Client, { req }: ServerResponse, body: unknown): Session {
    if (isJsonMap(body) && body.method === 'initialize')
      return this.open(newSessionId(client, termsOf(body.params)), client);
    const id = req.headers['mcp-session-id'];
    if (typeof id !== 'string') {
      const message =
        'This request has no Mcp-Session-Id. POST initialize as application/json first, ' +
        'and send back the id that it returns.';
      throw new PicoError('invalid', 'session_required', message);
    }
    const terms = readSessionId(id, client);
    if (this.deleted.has(id)) throw unknownSession();
    const known = this.connections.get(id);
    if (known instanceof Session) return known;
    const session = this.open(id, client);
    session.resume(terms);
    return session;
  }

  async delete(session: Session): Promise<void> {
    const [oldest] = this.deleted.add(session.id);
    if (this.deleted.size > MAX_DELETED && oldest) this.deleted.delete(oldest);
    await this.connections.end(session);
    await this.saved.save(session.client, session.id, []);
  }

  private open(id: string, client: Client): Session {
    const session = new Session(id, client, this.newServer(client), this.engine, this.connections, this.saved);
    this.connections.add(session);
    return session;
  }
}
