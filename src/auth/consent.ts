import type { PicoInfo } from '../engine/records.ts';
import { OAUTH_RID } from '../engine/platform.ts';
import { PicoError } from '../errors.ts';
import { type Channel, exposesToMcp, isWildcard } from '../policy/index.ts';
import { type Owner, ownsMesh, SCOPES, type Scope } from './api.ts';
import { parseReply, parseTarget, parseWish, type Reply, replyUrl, type Wish } from './authorization-request.ts';
import { type Client, type Clients, isDocumentUrl } from './clients.ts';
import type { Context } from './context.ts';
import type { Grant, Grants } from './grants.ts';
import {
  homeMesh,
  isOpenByEci,
  meshOAuthEnabled,
  nameOf,
  openUnder,
  ownedChannel,
  requireReachable,
} from './meshes.ts';
import { type Params, requiredText } from './params.ts';
import { isLoopbackUri } from './redirects.ts';
import { digest, newId, newSecret } from './secrets.ts';
import { ShortLived } from './short-lived.ts';
import type { Target } from './site.ts';
import { MINUTE_MS } from './time.ts';

const CODE_MS = 10 * MINUTE_MS;
const QUESTION_MS = 30 * MINUTE_MS;
const MAX_QUESTIONS = 2000;
const MAX_CHOICES = 30;
const MAX_PICOS_SEARCHED = 500;
const CHANGED_AT_ONCE = 64;
const WHOLE_MESH: Target = { eci: null, surface: 'sky' };

interface Request extends Reply, Wish {
  client: Client;
}

/** What a grant would open. Without a channel it is `/sky` of the whole mesh whose root is `pico`. */
export interface Place {
  target: Target;
  pico: PicoInfo;
  channel?: Channel;
}

/** What the consent page asks. */
export interface Question extends Pick<Request, 'client' | 'redirectUri' | 'scopes'> {
  /** Secret, and good for one answer by the owner who was asked: no other page can forge the form. */
  id: string;
  /** What the client named, or a list for the owner to pick from. */
  place: Place | Place[];
  /** The scopes that the client has there already, when it asks for more. */
  held?: readonly Scope[];
  /** For a mesh URL: how many other channels that it reaches need no token. */
  openInside?: number;
}

export type Decision = 'allow' | 'read' | 'deny';

export interface Answer {
  decision: Decision;
  /** The owner's pick, if the client named no resource: a URL or a channel's ECI. */
  resource?: string;
  /** Close the channel to callers that know only its ECI. */
  requireToken?: boolean;
  /** The same for every channel that a mesh URL reaches. */
  requireTokenInside?: boolean;
}

interface Outcome {
  scopes: readonly Scope[];
  /** Takes the answer to the client. */
  url: string;
  grantId?: string;
}

export type Step =
  | { kind: 'signIn' }
  | { kind: 'ask'; question: Question; problem?: PicoError }
  | { kind: 'redirect'; url: string }
  /** A faulty request. The person decides whether to follow `url` and tell the client. */
  | { kind: 'refuse'; error: PicoError; url: string }
  /** The form was sent before, and that answer stands. `url` is absent once the client has collected it. */
  | { kind: 'answered'; scopes: readonly Scope[]; url?: string };

/** The authorization endpoint: from a client's request, through the owner's answer, to a code. */
export class Consent {
  private readonly asked: ShortLived<Request>;
  private readonly answered: ShortLived<Outcome>;

  constructor(
    private readonly context: Context,
    private readonly clients: Clients,
    private readonly grants: Grants,
  ) {
    this.asked = new ShortLived(context.clock, QUESTION_MS, MAX_QUESTIONS);
    this.answered = new ShortLived(context.clock, QUESTION_MS, MAX_QUESTIONS);
  }

  /** Throws what the person should read. A visitor who is not signed in causes no fetch and no redirect to a client. */
  async begin(owner: Owner | undefined, params: Params): Promise<Step> {
    const { site } = this.context;
    const clientId = requiredText(params, 'client_id');
    if (!owner && isDocumentUrl(clientId)) return { kind: 'signIn' };
    const client = await this.clients.find(clientId);
    const reply = parseReply(site, client, params);
    const wish = parseWish(site, params);
    if (wish instanceof PicoError) {
      if (!owner) throw wish;
      const url = replyUrl(site, reply, { error: wish.code, error_description: wish.message });
      // Anyone can register a site, so no link sends the owner to one unasked (RFC 9700, 4.11.2).
      const isTrusted = isLoopbackUri(url) || (client.meshId !== undefined && ownsMesh(owner, client.meshId));
      return isTrusted ? { kind: 'redirect', url } : { kind: 'refuse', error: wish, url };
    }
    if (!owner) return { kind: 'signIn' };
    const request = { ...reply, ...wish, client };
    const question = this.question(owner, request, newSecret());
    if (!Array.isArray(question.place)) question.openInside = (await this.openInside(question.place)).length;
    this.asked.set(keyOf(owner, question.id), request);
    return { kind: 'ask', question };
  }

  async answer(owner: Owner, questionId: string, answer: Answer): Promise<Step> {
    const key = keyOf(owner, questionId);
    const request = this.asked.get(key);
    if (!request) return this.earlierAnswer(key);
    const scopes = request.scopes.filter(
      (scope) => answer.decision === 'allow' || (answer.decision === 'read' && scope === 'mesh:read'),
    );
    if (scopes.length === 0) {
      const fields = { error: 'access_denied', error_description: 'The owner said no.' };
      return this.settle(key, { scopes, url: replyUrl(this.context.site, request, fields) });
    }

    // The channel or the app may have gone while the page was open.
    if (request.client.kind !== 'document') this.clients.registered(request.client.id);
    let place: Place;
    try {
      place = this.locate(owner, request.client, request.target ?? this.picked(owner, answer.resource));
    } catch (problem) {
      if (request.target || !(problem instanceof PicoError)) throw problem;
      return { kind: 'ask', question: this.question(owner, request, questionId), problem };
    }
    const { engine, store } = this.context;
    if (answer.requireToken && place.channel && isOpenByEci(engine, place.channel)) {
      // Nothing is granted unless this holds. The form may come again during the wait, so all is checked anew.
      await engine.updateChannel(place.channel.id, { requireToken: true });
      return this.answer(owner, questionId, { ...answer, requireToken: false });
    }
    if (answer.requireTokenInside) {
      const open = await this.openInside(place);
      for (let i = 0; i < open.length; i += CHANGED_AT_ONCE) {
        const some = open.slice(i, i + CHANGED_AT_ONCE);
        await Promise.all(some.map((eci) => engine.updateChannel(eci, { requireToken: true })));
      }
      return this.answer(owner, questionId, { ...answer, requireTokenInside: false });
    }
    const step = this.settle(key, this.grant(owner, request, place, scopes));
    await store.durable();
    return step;
  }

  private async openInside({ target, channel }: Place): Promise<string[]> {
    return target.surface === 'mesh' && channel ? openUnder(this.context.engine, channel) : [];
  }

  private settle(key: string, outcome: Outcome): Step {
    this.asked.take(key);
    return { kind: 'redirect', url: this.answered.set(key, outcome).url };
  }

  private async earlierAnswer(key: string): Promise<Step> {
    const outcome = this.answered.get(key);
    if (!outcome) {
      const message = 'This request was answered already or has expired. Start again from the client.';
      throw new PicoError('forbidden', 'stale_consent', message);
    }
    await this.context.store.durable();
    const { scopes, url, grantId } = outcome;
    const isWaiting = grantId === undefined || this.grants.live(grantId)?.code?.used === false;
    return { kind: 'answered', scopes, url: isWaiting ? url : undefined };
  }

  /** A client that asks for more than it holds keeps its grant, which widens when the code is redeemed. */
  private grant(owner: Owner, request: Request, place: Place, allowed: Scope[]): Outcome {
    const { client, redirectUri, challenge } = request;
    const { target, pico, channel } = place;
    const held = this.narrowerGrant(request, place);
    const scopes = SCOPES.filter((scope) => allowed.includes(scope) || held?.scopes.includes(scope));
    const grantId = held?.id ?? newId('grant_');
    const text = newSecret(`oac_${grantId}.`);
    const expiresAt = this.context.clock.now() + CODE_MS;
    const code = { digest: digest(text), challenge, redirectUri, used: false, scopes, expiresAt };
    const fields = { clientName: client.name, subject: nameOf(owner), signs: client.signs, code };
    if (held) this.grants.save({ ...held, ...fields });
    else {
      const where = {
        meshId: pico.meshId,
        picoId: channel?.picoId ?? null,
        eci: target.eci,
        surfaces: [target.surface],
      };
      this.grants.create({ kind: 'consent', ...where, clientId: client.id, ...fields, scopes, expiresAt }, grantId);
    }
    return { scopes, grantId, url: replyUrl(this.context.site, request, { code: text }) };
  }

  /** A client that asks for no more than it holds may be another device under one id, and gets a grant of its own. */
  private narrowerGrant({ client, scopes }: Request, { target, pico }: Place): Grant | undefined {
    const narrower = this.grants.liveWhere(
      (grant) =>
        grant.clientId === client.id &&
        grant.refresh !== undefined &&
        grant.meshId === pico.meshId &&
        grant.eci === target.eci &&
        grant.surfaces.includes(target.surface) &&
        scopes.some((scope) => !grant.scopes.includes(scope)),
    );
    return narrower.sort((a, b) => a.createdAt - b.createdAt).at(-1);
  }

  private question(owner: Owner, request: Request, id: string): Question {
    const { client, redirectUri, scopes, target } = request;
    const asked = { id, client, redirectUri, scopes };
    if (!target) return { ...asked, place: this.choices(owner, client) };
    const place = this.locate(owner, client, target);
    return { ...asked, place, held: this.narrowerGrant(request, place)?.scopes };
  }

  /** The mesh's `/sky` if it takes tokens, then channels near the root, those made for an agent first. */
  private choices(owner: Owner, client: Client): Place[] {
    const { engine } = this.context;
    const root = engine.pico(client.meshId ?? homeMesh(engine, owner));
    if (!root || !ownsMesh(owner, root.id)) throw otherMeshApp();
    const picos = [root];
    const places: Place[] = [];
    for (const pico of picos) {
      if (picos.length < MAX_PICOS_SEARCHED) picos.push(...engine.children(pico.id).slice(0, MAX_PICOS_SEARCHED));
      for (const channel of engine.channels(pico.id)) {
        if (channel.kind !== 'ordinary' || !exposesToMcp(channel)) continue;
        places.push({ target: { eci: channel.id, surface: 'mcp' }, pico, channel });
      }
    }
    const rank = ({ channel }: Place) => (!channel || isWildcard(channel) ? 2 : engine.needsToken(channel) ? 0 : 1);
    const wholeMesh = meshOAuthEnabled(engine, root.id) ? [{ target: WHOLE_MESH, pico: root }] : [];
    return [...wholeMesh, ...places.sort((a, b) => rank(a) - rank(b)).slice(0, MAX_CHOICES)];
  }

  private picked(owner: Owner, resource: string | undefined): Target {
    const { engine, site } = this.context;
    if (resource) return URL.canParse(resource) ? parseTarget(site, resource) : { eci: resource, surface: 'mcp' };
    if (meshOAuthEnabled(engine, homeMesh(engine, owner))) return WHOLE_MESH;
    throw new PicoError('invalid', 'invalid_target', 'Choose the channel that the client may use.');
  }

  private locate(owner: Owner, client: Client, target: Target): Place {
    const found =
      target.eci === null ? { pico: this.meshRoot(owner) } : ownedChannel(this.context.engine, owner, target.eci);
    if ('channel' in found) requireReachable(found.channel, target.surface);
    if (client.meshId !== undefined && client.meshId !== found.pico.meshId) throw otherMeshApp();
    return { ...found, target };
  }

  private meshRoot(owner: Owner): PicoInfo {
    const { engine } = this.context;
    const root = engine.pico(homeMesh(engine, owner));
    if (root && meshOAuthEnabled(engine, root.id)) return root;
    const message =
      `The client asks for /sky on the whole mesh, which needs ${OAUTH_RID} installed on the root pico. ` +
      "An MCP client needs a channel's MCP URL instead.";
    throw new PicoError('forbidden', 'mesh_oauth_disabled', message);
  }
}

const keyOf = (owner: Owner, questionId: string) => digest(`${nameOf(owner)} ${questionId}`);

const otherMeshApp = () =>
  new PicoError('forbidden', 'other_mesh', "This app was registered for another account's mesh.");
