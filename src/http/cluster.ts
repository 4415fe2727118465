// In a cluster any engine takes any request. This finds the engine that must serve it, and passes it on whole.
import type { IncomingMessage, ServerResponse } from 'node:http';
import { json } from 'node:stream/consumers';
import { type Member, NOT_TAKEN, type RunningMesh } from '../cluster/member.ts';
import type { Notices } from '../cluster/notices.ts';
import {
  CALL_PATH,
  type CallReply,
  MISDIRECTED_HEADER,
  NOTICES_PATH,
  PEER_HEADER,
  type Peers,
  type Sender,
} from '../cluster/peers.ts';
import type { EngineRow } from '../cluster/placement.ts';
import type { SharedStore } from '../cluster/postgres/shared-store.ts';
import type { ClusterView } from '../cluster/view.ts';
import { PicoError } from '../errors.ts';
import { Cache } from '../store/cache.ts';
import { type Handler, isStream, waitUntil } from './handler.ts';
import { sendError, sendJson } from './respond.ts';

export interface ServedMesh extends RunningMesh {
  handler: Handler;
  /** Fetches what a call on this channel reads first. Gives false if the mesh has no such channel. */
  prepare(eci: string): boolean | Promise<boolean>;
  /** Runs one of the methods that engines call on each other's meshes. */
  call(method: string, args: unknown[]): Promise<unknown>;
}

export interface RouterParts {
  member: Member<ServedMesh>;
  peers: Peers;
  view: ClusterView;
  shared: SharedStore;
  notices: Notices;
  /** Serves what needs no one mesh. */
  front: Handler;
  internalToken: string;
}

const NAMES_CHANNEL = /^\/(?:c|sky\/[^/]+|mcp(?:\/mesh(?=\/))?)\/([^/?]+)/;
/** One engine serves these, since a sign-in has several steps and a code must be used only once. */
const SIGN_IN = /^\/(auth\/|oauth\/(?!jwks))/;
/** Any other route works on the mesh of whoever asks, unless it is one of these. */
const NO_MESH = /^\/(?!api\/|krl\/)|^\/api\/(ops|health|live|backup|oauth|mesh-context)\b/;
const HOP_BY_HOP = ['connection', 'keep-alive', 'transfer-encoding', 'expect', 'upgrade', 'te', 'content-length'];

/** A revocation binds everywhere within a second, so no credential is checked against a copy that is older than this. */
const STALE_MS = 900;
const KNOWN_CREDENTIALS = 4_000_000;

const notPeer = () => new PicoError('forbidden', 'not_a_peer', "Only the cluster's own engines may make this request.");

function channelIn(url: string): string | undefined {
  const eci = NAMES_CHANNEL.exec(url)?.[1];
  try {
    return eci?.includes('%') ? decodeURIComponent(eci) : eci;
  } catch {
    return eci;
  }
}

function misdirected(response: ServerResponse): void {
  response.writeHead(421, { [MISDIRECTED_HEADER]: '1' }).end();
}

export class Router {
  private readonly credentials = new Cache<true>(KNOWN_CREDENTIALS);
  /** The answers that are being passed on, and whether each is a stream. */
  private readonly passing = new Map<ServerResponse, boolean>();
  private routing = 0;

  constructor(private readonly parts: RouterParts) {}

  readonly listener = (request: IncomingMessage, response: ServerResponse): void => {
    this.routing++;
    this.route(request, response)
      .catch((error: unknown) => {
        const isTransient = error instanceof PicoError && error.kind === 'unavailable';
        const headers = { 'access-control-allow-origin': '*', ...(isTransient && { 'retry-after': '1' }) };
        sendError(response, error, { logger: this.parts.front.context.logger, headers });
      })
      .finally(() => this.routing--);
  };

  private async route(request: IncomingMessage, response: ServerResponse): Promise<void> {
    const { member, view, front, notices } = this.parts;
    const { url = '', headers } = request;
    const fromPeer = headers[PEER_HEADER] !== undefined;
    if (fromPeer || url.startsWith('/cluster/')) this.acceptFromPeer(request);
    member.requireLease();
    if (url === CALL_PATH) return this.answerCall(request, response);
    if (url === NOTICES_PATH) return this.feedNotices(response);

    const eci = channelIn(url);
    if (this.needsNewerCopy(request, eci)) await this.parts.shared.catchUp();
    let body: Buffer | undefined;
    const there = async (engine: EngineRow) => {
      if (fromPeer) return misdirected(response);
      body ??= await front.context.bodies.bytes(request);
      return this.forward(engine, request, body, response);
    };
    // Once its body has been read, a request can reach even this engine only by being sent again.
    const serve = (handler: Handler) => (body ? there(member.self) : handler.listener(request, response));

    if (eci === undefined && SIGN_IN.test(url)) return member.reach(undefined, () => serve(front), there);
    if (eci === undefined) {
      if (url.startsWith('/api/live') && front.context.auth.owner(headers)) {
        await notices.hearPeers(
          new Promise((resolve) => (response.closed ? resolve(0) : response.once('close', resolve))),
        );
      }
      const owner = NO_MESH.test(url) ? undefined : (front.context.auth.owner(headers) ?? { kind: 'internal' });
      const meshId = owner?.kind === 'account' ? owner.meshId : owner && member.firstMeshId;
      if (meshId === undefined) return front.listener(request, response);
      return member.reach(meshId, (mesh) => serve(mesh!.handler), there);
    }

    // A second round is for a channel that has been deleted, and whose id another mesh now has.
    for (let meshId = await view.meshOf(eci); meshId !== undefined; ) {
      const sought = meshId;
      const hasMoved = async (): Promise<boolean> => {
        view.forget(eci);
        meshId = (await view.meshOf(eci)) ?? sought;
        return meshId !== sought;
      };
      const here = async (mesh: ServedMesh | undefined) => {
        if (!(await mesh!.prepare(eci)) && (await hasMoved())) return fromPeer ? misdirected(response) : false;
        const isRunning = member.local(sought, headers['x-pico-call'] !== undefined) === mesh;
        return isRunning ? serve(mesh!.handler) : NOT_TAKEN;
      };
      const elsewhere = async (engine: EngineRow) => {
        const outcome = await there(engine);
        return outcome === NOT_TAKEN && (await hasMoved()) ? false : outcome;
      };
      // A mesh that is stopping still serves the requests that its own transactions wait for.
      const stopping = headers['x-pico-call'] === undefined ? undefined : member.local(sought, true);
      const outcome = stopping ? await here(stopping) : NOT_TAKEN;
      if ((outcome === NOT_TAKEN ? await member.reach(sought, here, elsewhere) : outcome) !== false) return;
    }
    front.listener(request, response);
  }

  /** A credential that is new here may have been issued a moment ago, by another engine. */
  private needsNewerCopy({ headers, url = '' }: IncomingMessage, eci: string | undefined): boolean {
    const { authorization = '', cookie = '' } = headers;
    if (eci === undefined) return SIGN_IN.test(url) || url.startsWith('/api/ops/') || authorization + cookie !== '';
    const credential = authorization + cookie;
    if (credential === '') return false;
    const { shared } = this.parts;
    if (this.credentials.get(credential)) return performance.now() - shared.currentAt > STALE_MS;
    shared.catchUp().then(
      () => this.credentials.set(credential, true, credential.length),
      () => {},
    );
    return true;
  }

  /** Makes the request look as it did to the engine that first took it. */
  private acceptFromPeer(request: IncomingMessage): void {
    const { peers, internalToken, front } = this.parts;
    const sender = peers.verify(request);
    if (!sender) throw notPeer();
    const { headers, socket } = request;
    delete headers[PEER_HEADER];
    if (sender.isInternal) headers['x-pico-internal'] = internalToken;
    if (sender.isLocal) {
      headers.host = `localhost:${front.context.config.port}`;
      delete headers.origin;
      delete headers.referer;
    }
    Object.defineProperty(socket, 'remoteAddress', { value: sender.address, configurable: true });
  }

  private async forward(engine: EngineRow, request: IncomingMessage, body: Buffer, response: ServerResponse) {
    const { auth, sites } = this.parts.front.context;
    const { method = 'GET', url: path = '/' } = request;
    const headers = { ...request.headers };
    const sender: Sender = {
      address: request.socket.remoteAddress,
      isInternal: headers['x-pico-internal'] !== undefined && auth.owner(headers)?.kind === 'internal',
      isLocal: sites.isLocal(request),
    };
    for (const name of [...HOP_BY_HOP, 'x-pico-internal']) delete headers[name];
    if (response.closed) return;
    const gone = new AbortController();
    const giveUp = () => response.writableFinished || gone.abort();
    response.once('close', giveUp);
    const sent = { method, path, headers, sender, signal: gone.signal, body: body.length > 0 ? body : undefined };
    const answer = await this.parts.peers.send(engine, sent);
    if (answer === NOT_TAKEN) {
      response.off('close', giveUp);
      return answer;
    }
    const { connection: _connection, 'keep-alive': _keep, 'transfer-encoding': _coding, ...kept } = answer.headers;
    response.writeHead(answer.statusCode!, kept);
    if (kept['content-length'] === undefined) response.flushHeaders();
    this.passing.set(response, isStream(request) || (method === 'GET' && kept['content-type'] === 'text/event-stream'));
    response.once('close', () => this.passing.delete(response));
    answer.once('error', () => response.destroy()).pipe(response);
  }

  private async answerCall(request: IncomingMessage, response: ServerResponse): Promise<void> {
    const { member, shared, front } = this.parts;
    const { meshId, method, args } = (await json(request)) as { meshId: string; method: string; args: unknown[] };
    // An operation may be about a grant or an account that the calling engine has only just made.
    if (method === 'operation') await shared.catchUp();
    const run = async (mesh: ServedMesh | undefined) => ({ value: await mesh!.call(method, args) });
    const reply = await member
      .reach<CallReply | undefined>(meshId, run, async () => undefined)
      .catch((error: unknown): CallReply => {
        if (error instanceof PicoError) return { kind: error.kind, failure: error.toJSON() };
        front.context.logger.error({ err: error }, 'request failed');
        const failure = { error: 'The engine met an internal error. Its log has the details.', code: 'internal_error' };
        return { kind: 'failed', failure };
      });
    if (reply) sendJson(response, 200, reply);
    else misdirected(response);
  }

  private feedNotices(response: ServerResponse): void {
    const { liveBufferBytes } = this.parts.front.context.config.limits;
    const unsubscribe = this.parts.notices.subscribe((notice) => {
      if (response.writableLength > liveBufferBytes) response.destroy();
      else response.write(`${JSON.stringify(notice)}\n`);
    }, 'here');
    this.passing.set(response, true);
    response.once('close', () => {
      unsubscribe();
      this.passing.delete(response);
    });
    response.writeHead(200, { 'content-type': 'application/x-ndjson' }).flushHeaders();
  }

  /** Ends the streams that pass through here, and waits for the other requests. */
  async drain(timeoutMs: number): Promise<void> {
    await waitUntil(() => {
      for (const [response, isEndless] of this.passing) if (isEndless) response.destroy();
      return this.routing === 0 && this.passing.size === 0;
    }, timeoutMs);
    await this.parts.front.drain(timeoutMs);
  }
}
