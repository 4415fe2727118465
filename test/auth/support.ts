import * as oauth from 'oauth4webapi';
import { expect } from 'vitest';
import { FakeClock, startTestEngine, type TestEngine, type TestEngineOptions, TestPico } from '../support/engine.ts';
import { Authenticator } from './authenticator.ts';

export const MINUTE = 60_000;
export const HOUR = 60 * MINUTE;
export const DAY = 24 * HOUR;
export const CALLBACK = 'http://127.0.0.1:9/callback';

export const LAMP = `ruleset lamp {
  meta { shares isOn }
  global {
    /**
     * Whether the lamp is lit.
     * @returns Boolean
     */
    isOn = function() { ent:on == true }
  }
  /** Switch the lamp on. */
  rule on { select when lamp on  always { ent:on := true } }
  /**
   * Forget <b>everything</b>.
   * @destructive
   */
  rule wipe { select when lamp wipe  always { clear ent:on } }
  /** Never offered. */
  rule smash { select when lamp smash }
}`;

export const LAMP_POLICY = {
  eventPolicy: { allow: [{ domain: 'lamp', name: '*' }], deny: [{ domain: 'lamp', name: 'smash' }] },
  queryPolicy: { allow: [{ rid: 'lamp', name: '*' }], deny: [] },
};

export function startWithFakeClock(options: TestEngineOptions = {}): Promise<TestEngine> {
  return startTestEngine({
    clock: new FakeClock(),
    rateLimits: { signIn: 9999, token: 9999, registration: 9999 },
    ...options,
  });
}

export async function newLamp(parent: TestPico, tags = ['agent']): Promise<TestPico> {
  return (await parent.child('Hall lamp', LAMP)).channel({ tags, ...LAMP_POLICY });
}

export interface Answer {
  status: number;
  headers: Headers;
  /** Parsed, if it is JSON. */
  body: any;
}

export async function read(response: Response): Promise<Answer> {
  const isJson = response.headers.get('content-type')?.includes('json');
  return {
    status: response.status,
    headers: response.headers,
    body: await (isJson ? response.json() : response.text()),
  };
}

export const refusal = (status: number, code: string) => ({ status, body: { code } });
export const oauthRefusal = (status: number, error: string) => ({ status, body: { error } });

/** Keeps cookies, and calls as the UI's own page would. */
export class Visitor {
  readonly cookies = new Map<string, string>();

  constructor(private readonly engine: TestEngine) {}

  get cookie(): string {
    return [...this.cookies].map((pair) => pair.join('=')).join('; ');
  }

  async send(
    method: string,
    path: string,
    body?: object,
    from: Record<string, string> = { origin: this.engine.baseUrl },
  ): Promise<Answer> {
    const headers = { cookie: this.cookie, 'content-type': 'application/json', ...from };
    const response = await this.engine.fetch(path, { method, headers, body: body && JSON.stringify(body) });
    for (const line of response.headers.getSetCookie()) {
      const [name, value] = line.split(';')[0]!.split('=');
      this.cookies.set(name!, value!);
    }
    return read(response);
  }

  get(path: string): Promise<Answer> {
    return this.send('GET', path, undefined, { 'sec-fetch-site': 'same-origin' });
  }

  post(path: string, body: object = {}): Promise<Answer> {
    return this.send('POST', path, body);
  }

  op(name: string, input: object = {}): Promise<Answer> {
    return this.post(`/api/ops/${name}`, input);
  }

  redeem(link: string): Promise<Answer> {
    return this.post('/auth/link', { token: new URL(link).hash.slice(1) });
  }

  /** `register` or `credentials`. Gives the first answer that is not a success, or the last. */
  async enrol(route: string, passkey: Authenticator, body: object = {}): Promise<Answer> {
    const options = await this.post(`/auth/${route}/options`, body);
    return options.status === 200 ? this.post(`/auth/${route}/verify`, passkey.create(options.body)) : options;
  }

  async signIn(passkey: Authenticator): Promise<Answer> {
    return this.post('/auth/login/verify', passkey.get((await this.post('/auth/login/options')).body));
  }

  /** Follows a client's link to the authorization endpoint. */
  authorize(query: Record<string, string>): Promise<Answer> {
    const from = { 'sec-fetch-site': 'cross-site', accept: 'text/html' };
    return this.send('GET', `/oauth/authorize?${new URLSearchParams(query).toString()}`, undefined, from);
  }

  /** Presses a button on the consent page, and gives the URL that the browser is sent to. */
  async consent(query: Record<string, string>, decision = 'allow'): Promise<URL> {
    const answer = await this.post('/oauth/approve', { question: questionOf(await this.authorize(query)), decision });
    expect(answer.status).toBe(303);
    return new URL(answer.headers.get('location')!);
  }
}

export function questionOf(page: Answer): string {
  expect(page).toMatchObject({ status: 200 });
  return /name="question" value="([^"]+)"/.exec(page.body)![1]!;
}

/** The first mesh's account. */
export async function signedIn(engine: TestEngine): Promise<Visitor> {
  const visitor = new Visitor(engine);
  await visitor.redeem((await engine.op('create_sign_in_link')).url);
  return visitor;
}

/** A second account, and the root of its mesh. */
export async function invited(engine: TestEngine): Promise<{ guest: Visitor; root: TestPico }> {
  const guest = new Visitor(engine);
  const { token: invite } = await engine.op('create_invite');
  const { body } = await guest.enrol('register', new Authenticator(engine.baseUrl), { invite, displayName: 'Guest' });
  return { guest, root: await TestPico.open(engine, body.rootPicoId) };
}

export const bearer = (token: string) => ({ authorization: `Bearer ${token}` });

/** Opens an MCP session, which shows whether the token is accepted. */
export async function openMcp(engine: TestEngine, eci: string, token?: string): Promise<Answer> {
  const params = { protocolVersion: '2025-11-25', capabilities: {}, clientInfo: { name: 'test', version: '1' } };
  const headers = {
    'content-type': 'application/json',
    accept: 'application/json, text/event-stream',
    ...(token && bearer(token)),
  };
  const body = JSON.stringify({ jsonrpc: '2.0', id: 1, method: 'initialize', params });
  return read(await engine.fetch(`/mcp/${eci}`, { method: 'POST', headers, body }));
}

export async function postForm(engine: TestEngine, path: string, fields: Record<string, string>): Promise<Answer> {
  return read(await engine.fetch(path, { method: 'POST', body: new URLSearchParams(fields) }));
}

/** A client's side of the code flow, with every parameter open to a test's meddling. */
export class CodeFlow {
  readonly verifier = oauth.generateRandomCodeVerifier();

  constructor(
    private readonly engine: TestEngine,
    readonly clientId: string,
    readonly resource: string,
  ) {}

  static async register(engine: TestEngine, resource: string, metadata: object = {}): Promise<CodeFlow> {
    const client = await engine.post('/oauth/register', {
      client_name: 'Test agent',
      redirect_uris: [CALLBACK],
      ...metadata,
    });
    return new CodeFlow(engine, client.client_id, resource);
  }

  async query(changes: Record<string, string> = {}): Promise<Record<string, string>> {
    return {
      response_type: 'code',
      client_id: this.clientId,
      redirect_uri: CALLBACK,
      resource: this.resource,
      state: 'a b&c',
      code_challenge: await oauth.calculatePKCECodeChallenge(this.verifier),
      code_challenge_method: 'S256',
      ...changes,
    };
  }

  async code(owner: Visitor, changes: Record<string, string> = {}, decision?: string): Promise<string> {
    return (await owner.consent(await this.query(changes), decision)).searchParams.get('code')!;
  }

  redeem(code: string, changes: Record<string, string> = {}): Promise<Answer> {
    const fields = {
      grant_type: 'authorization_code',
      client_id: this.clientId,
      redirect_uri: CALLBACK,
      code_verifier: this.verifier,
    };
    return postForm(this.engine, '/oauth/token', { ...fields, code, ...changes });
  }

  refresh(token: string, changes: Record<string, string> = {}): Promise<Answer> {
    return postForm(this.engine, '/oauth/token', {
      grant_type: 'refresh_token',
      client_id: this.clientId,
      refresh_token: token,
      ...changes,
    });
  }

  async tokens(
    owner: Visitor,
    decision?: string,
  ): Promise<{ access_token: string; refresh_token: string; scope: string }> {
    return (await this.redeem(await this.code(owner, {}, decision))).body;
  }
}
