// How the engines of a cluster speak to each other: plain HTTP, signed with a secret that only the database gives out.
import { createHmac, timingSafeEqual } from 'node:crypto';
import http, { type IncomingMessage, type OutgoingHttpHeaders } from 'node:http';
import https from 'node:https';
import { json } from 'node:stream/consumers';
import { type ErrorBody, type ErrorKind, foreignCode, PicoError } from '../errors.ts';
import { NOT_TAKEN } from './member.ts';
import type { EngineRow } from './placement.ts';

export const PEER_HEADER = 'x-pico-peer';
/** With this header an engine answers that the request was not for it, and that it did nothing. */
export const MISDIRECTED_HEADER = 'x-pico-misdirected';
export const CALL_PATH = '/cluster/call';
export const NOTICES_PATH = '/cluster/notices';

const SIGNATURE_MS = 600_000;
/** Shorter than the server keeps an idle connection, so that none is closed under a request. */
const IDLE_MS = 30_000;

/** What the engine that first took a request knows about its sender. */
export interface Sender {
  address?: string;
  /** It gave that engine's internal token. */
  isInternal?: boolean;
  /** The local bypass applies to it. */
  isLocal?: boolean;
}

export interface PeerRequest {
  method: string;
  path: string;
  headers?: OutgoingHttpHeaders;
  body?: Buffer | string;
  sender?: Sender;
  signal?: AbortSignal;
}

export type CallReply = { value?: unknown } | { kind: ErrorKind; failure: ErrorBody };

export const connectionLost = (): PicoError =>
  new PicoError(
    'unavailable',
    'mesh_unavailable',
    'The engine that runs this mesh went away before it answered. The call may or may not have taken effect.',
  );

export class Peers {
  private readonly agents = new Map<string, http.Agent>();

  constructor(private readonly secret: string) {}

  private signature(method: string, path: string, claims: string): Buffer {
    return createHmac('sha256', this.secret).update(`${method} ${path} ${claims}`).digest();
  }

  /** Gives what a peer said about the sender, or `undefined` if the request does not come from a peer. */
  verify({ method = '', url = '', headers }: IncomingMessage): Sender | undefined {
    const [claims = '', given = ''] = String(headers[PEER_HEADER]).split('.');
    const [actual, expected] = [Buffer.from(given, 'base64url'), this.signature(method, url, claims)];
    if (actual.length !== expected.length || !timingSafeEqual(actual, expected)) return undefined;
    const sender = JSON.parse(Buffer.from(claims, 'base64url').toString()) as Sender & { at: number };
    return Math.abs(Date.now() - sender.at) < SIGNATURE_MS ? sender : undefined;
  }

  /** Gives the start of the answer, or `NOT_TAKEN` if the request surely had no effect. */
  send(engine: EngineRow, request: PeerRequest): Promise<IncomingMessage | typeof NOT_TAKEN> {
    const { method, path, body, sender, signal } = request;
    const protocol = engine.url.startsWith('https:') ? https : http;
    const agent = this.agents.get(engine.id) ?? new protocol.Agent({ keepAlive: true, timeout: IDLE_MS });
    this.agents.set(engine.id, agent);
    const claims = Buffer.from(JSON.stringify({ ...sender, at: Date.now() })).toString('base64url');
    const headers = {
      ...request.headers,
      ...(body !== undefined && { 'content-length': Buffer.byteLength(body) }),
      [PEER_HEADER]: `${claims}.${this.signature(method, path, claims).toString('base64url')}`,
    };
    // The Host header stays the caller's, so the certificate is checked against the peer's own name.
    const servername = /^https:\/\/([^:/]*[a-z][^:/]*)/i.exec(engine.url)?.[1] ?? '';
    return new Promise((resolve, reject) => {
      let isConnected = false;
      const outgoing = protocol.request(engine.url, { method, path, headers, agent, signal, servername });
      outgoing.on('socket', (socket) => {
        isConnected = !socket.connecting;
        if (!isConnected) socket.once('connect', () => (isConnected = true));
      });
      outgoing.on('error', () => (isConnected || signal?.aborted ? reject(connectionLost()) : resolve(NOT_TAKEN)));
      outgoing.on('response', (answer) => {
        const isMisdirected = answer.statusCode === 421 && answer.headers[MISDIRECTED_HEADER] !== undefined;
        if (isMisdirected) answer.resume();
        resolve(isMisdirected ? NOT_TAKEN : answer);
      });
      outgoing.on('connect', (answer, socket, head) => {
        socket.unshift(head);
        resolve(answer);
      });
      outgoing.end(body);
    });
  }

  /** Has a peer call one of a mesh's methods. Arguments and result travel as JSON. */
  async call(engine: EngineRow, call: { meshId: string; method: string; args: unknown[] }, signal?: AbortSignal) {
    const answer = await this.send(engine, { method: 'POST', path: CALL_PATH, body: JSON.stringify(call), signal });
    if (answer === NOT_TAKEN) return answer;
    const reply = (await json(answer).catch(() => undefined)) as CallReply | undefined;
    if (answer.statusCode !== 200 || !reply) throw connectionLost();
    if (!('failure' in reply)) return reply.value;
    const { error, code, ...details } = reply.failure;
    throw new PicoError(reply.kind, foreignCode(code), error, details);
  }

  /** Ends the connections to every other engine. One that has lost its lease may be frozen, and would never answer. */
  keepOnly(engines: readonly EngineRow[]): void {
    for (const [id, agent] of this.agents) {
      if (engines.some((engine) => engine.id === id)) continue;
      agent.destroy();
      this.agents.delete(id);
    }
  }
}
