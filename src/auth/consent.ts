import type { PicoInfo } from '../engine/records.ts';
import { OAUTH_RID } from '../engine/platform.ts';
import { PicoError } from '../errors.ts';
import type { Channel } from '../policy/index.ts';
import { type Owner, SCOPES, type Scope } from './api.ts';
import { type Client, type Clients, isDocumentUrl } from './clients.ts';
import type { Context } from './context.ts';
import type { Grants } from './grants.ts';
import { homeMesh, meshOAuthEnabled, ownedChannel, requireReachable } from './meshes.ts';
import { oauthError, optionalText, type Params, parseScopes, requiredText } from './params.ts';
import { matchesRedirect } from './redirects.ts';
import { digest, newId, newSecret } from './secrets.ts';
import { ShortLived } from './short-lived.ts';
import type { Target } from './site.ts';
import { MINUTE_MS } from './time.ts';

const CODE_MS = 10 * MINUTE_MS;
const QUESTION_MS = 30 * MINUTE_MS;
const MAX_QUESTIONS = 2000;

interface Reply {
  redirectUri: string;
  state: string | undefined;
}

interface Request extends Reply {
  client: Client;
  target: Target;
  scopes: readonly Scope[];
  challenge: string;
}

/** What the consent page asks. Without a channel, the client wants the whole mesh whose root is `pico`. */
export interface Question extends Pick<Request, 'client' | 'redirectUri' | 'scopes'> {
  /** Secret, and good for one answer by the owner who was asked: no other page can forge the form. */
  id: string;
  pico: PicoInfo;
  channel?: Channel;
}

export type Step = { kind: 'signIn' } | { kind: 'ask'; question: Question } | { kind: 'redirect'; url: string };

export type Decision = 'allow' | 'read' | 'deny';

const nameOf = (owner: Owner): string => (owner.kind === 'account' ? owner.accountId : owner.kind);

/** The authorization endpoint: from a client's request, through the owner's answer, to a code. */
export class Consent {
  private readonly asked: ShortLived<Request>;

  constructor(
    private readonly context: Context,
    private readonly clients: Clients,
    private readonly grants: Grants,
  ) {
    this.asked = new ShortLived(context.clock, QUESTION_MS, MAX_QUESTIONS);
  }

  /** Throws what the person should read. A visitor who is not signed in causes no fetch and no redirect to a client. */
  async begin(owner: Owner | undefined, params: Params): Promise<Step> {
    const clientId = requiredText(params, 'client_id');
    if (!owner && isDocumentUrl(clientId)) return { kind: 'signIn' };
    const client = await this.clients.find(clientId);
    const reply = { redirectUri: this.redirectUri(client, params), state: optionalText(params, 'state') };
    let request: Request;
    try {
      request = { ...reply, client, ...this.parse(params) };
    } catch (error) {
      if (!owner || !(error instanceof PicoError)) throw error;
      return { kind: 'redirect', url: this.replyUrl(reply, { error: error.code, error_description: error.message }) };
    }
    if (!owner) return { kind: 'signIn' };
    const question = {
      id: newSecret(),
      client,
      redirectUri: reply.redirectUri,
      scopes: request.scopes,
      ...this.locate(owner, request),
    };
    this.asked.set(`${nameOf(owner)} ${question.id}`, request);
    return { kind: 'ask', question };
  }

  /** Gives the URL that takes the answer to the client. */
  async answer(owner: Owner, questionId: string, decision: Decision): Promise<string> {
    const request = this.asked.take(`${nameOf(owner)} ${questionId}`);
    if (!request) {
      throw new PicoError(
        'forbidden',
        'stale_consent',
        'This request was answered already or has expired. Start again from the client.',
      );
    }
    const { client, target, redirectUri, challenge } = request;
    const scopes = request.scopes.filter(
      (scope) => decision === 'allow' || (decision === 'read' && scope === 'mesh:read'),
    );
    if (scopes.length === 0)
      return this.replyUrl(request, { error: 'access_denied', error_description: 'The owner said no.' });
    // The channel or the app may have gone while the page was open.
    const { pico, channel } = this.locate(owner, request);
    if (client.kind !== 'document') this.clients.registered(client.id);
    const id = newId('grant_');
    const code = newSecret(`oac_${id}.`);
    const expiresAt = this.context.clock.now() + CODE_MS;
    this.grants.create(
      {
        kind: 'consent',
        meshId: pico.meshId,
        picoId: channel ? pico.id : null,
        eci: target.eci,
        surfaces: [target.surface],
        clientId: client.id,
        clientName: client.name,
        scopes,
        expiresAt,
        code: { digest: digest(code), challenge, redirectUri, used: false },
      },
      id,
    );
    await this.context.store.durable();
    return this.replyUrl(request, { code });
  }

  private redirectUri(client: Client, params: Params): string {
    const uri = requiredText(params, 'redirect_uri');
    if (!matchesRedirect(client.redirectUris, uri)) {
      throw oauthError('invalid_request', 'The redirect_uri is not one that this client registered.');
    }
    // The browser would follow it from our own page, with the session, and so as the owner.
    if (this.context.site.isOwnUrl(uri))
      throw oauthError('invalid_request', 'The redirect_uri may not point at this engine.');
    return uri;
  }

  private parse(params: Params): Pick<Request, 'target' | 'scopes' | 'challenge'> {
    const { site } = this.context;
    if (requiredText(params, 'response_type') !== 'code')
      throw oauthError('unsupported_response_type', 'response_type must be code.');
    const challenge = optionalText(params, 'code_challenge') ?? '';
    if (optionalText(params, 'code_challenge_method') !== 'S256' || !/^[\w-]{43}$/.test(challenge)) {
      throw oauthError('invalid_request', 'PKCE is required: send a code_challenge with code_challenge_method S256.');
    }
    const target = site.parseResource(optionalText(params, 'resource') ?? site.resource({ eci: null, surface: 'sky' }));
    if (!target)
      throw oauthError(
        'invalid_target',
        `resource must be a channel's MCP URL, ${site.baseUrl}/mcp/<eci>, or ${site.baseUrl}/sky.`,
      );
    return { target, challenge, scopes: parseScopes(optionalText(params, 'scope')) ?? SCOPES };
  }

  private locate(owner: Owner, { client, target }: Request): { pico: PicoInfo; channel?: Channel } {
    const found =
      target.eci === null ? { pico: this.meshRoot(owner) } : ownedChannel(this.context.engine, owner, target.eci);
    if ('channel' in found) requireReachable(found.channel, target.surface);
    if (client.meshId !== undefined && client.meshId !== found.pico.meshId) {
      throw new PicoError('forbidden', 'other_mesh', "This app was registered for another account's mesh.");
    }
    return found;
  }

  private meshRoot(owner: Owner): PicoInfo {
    const { engine } = this.context;
    const root = engine.pico(homeMesh(engine, owner));
    if (root && meshOAuthEnabled(engine, root.id)) return root;
    const message = `The client named no channel as its resource, so it asks for the whole mesh. That needs ${OAUTH_RID} installed on the root pico.`;
    throw new PicoError('forbidden', 'mesh_oauth_disabled', message);
  }

  /** `iss` lets a client of several servers see which one answered (RFC 9207). */
  private replyUrl({ redirectUri, state }: Reply, fields: Record<string, string>): string {
    const query = new URLSearchParams({ ...fields, ...(state && { state }), iss: this.context.site.baseUrl });
    return `${redirectUri}${redirectUri.includes('?') ? '&' : '?'}${query.toString()}`;
  }
}
