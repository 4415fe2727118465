import { PicoError } from '../errors.ts';
import { type Owner, ownsMesh } from './api.ts';
import { ClientAssertions, type ClientKeys, parseClientKeys } from './client-assertions.ts';
import { ClientDocuments } from './client-documents.ts';
import type { Context } from './context.ts';
import type { Grant, Grants } from './grants.ts';
import { homeMesh } from './meshes.ts';
import { displayText, oauthError, optionalText, type Params, requiredText } from './params.ts';
import { parseRedirectUris } from './redirects.ts';
import { digest, matchesDigest, newId, newSecret } from './secrets.ts';
import { Table } from './table.ts';

/** Anyone may register, so only this many clients that hold no grant are remembered. */
const MAX_UNUSED_CLIENTS = 500;
const MAX_APPS_PER_MESH = 200;
export const CLIENT_AUTH_METHODS = ['none', 'client_secret_basic', 'client_secret_post', 'private_key_jwt'];

export interface Client {
  id: string;
  /** Registered by an owner, registered by itself (RFC 7591), or described by the document at its id. */
  kind: 'app' | 'dynamic' | 'document';
  name: string;
  redirectUris: string[];
  /** Absent for a public client. */
  secretDigest?: string;
  /** pico-engine put this before the secret that it digested. */
  secretSalt?: string;
  /** For `private_key_jwt`. With `signs` the client must use it; otherwise it may. */
  keys?: ClientKeys;
  signs?: boolean;
  /** The one mesh in which an app may be authorized. */
  meshId?: string;
  createdAt: number;
}

export const isDocumentUrl = (clientId: string): boolean => clientId.startsWith('https://');

/** The OAuth clients of the authorization code flow. */
export class Clients {
  private readonly documents: ClientDocuments;
  private readonly assertions: ClientAssertions;

  private constructor(
    private readonly context: Context,
    private readonly grants: Grants,
    private readonly clients: Table<Client>,
  ) {
    this.documents = new ClientDocuments(context);
    this.assertions = new ClientAssertions(context, this.documents);
  }

  static async load(context: Context, grants: Grants): Promise<Clients> {
    return new Clients(context, grants, await Table.load(context.store, 'client'));
  }

  async find(clientId: string): Promise<Client> {
    return isDocumentUrl(clientId) ? this.readDocument(clientId) : this.registered(clientId);
  }

  registered(clientId: string): Client {
    const client = this.clients.get(clientId);
    if (!client)
      throw oauthError(
        'invalid_client',
        'This client is not registered here. Remove the connection in the client and add it again.',
      );
    return client;
  }

  /**
   * Rejects unless the request proves to come from this client, and tells whether it did so with a secret.
   * `grant` is the one that the request is about. Keys are fetched only for a client that an owner has let in.
   */
  async authenticate(clientId: string, params: Params, grant: Grant | undefined): Promise<boolean> {
    const { secretDigest: expected, secretSalt = '' } = isDocumentUrl(clientId) ? {} : this.registered(clientId);
    if (expected && !matchesDigest(secretSalt + (optionalText(params, 'client_secret') ?? ''), expected)) {
      throw oauthError('invalid_client', 'The client secret is missing or wrong.');
    }
    if (grant?.clientId === clientId && (grant.signs || params.client_assertion)) {
      const { keys } = await this.find(clientId);
      if (keys) await this.assertions.verify(clientId, keys, params);
      else if (grant.signs) throw oauthError('invalid_client', 'The client no longer publishes keys. Sign in again.');
    }
    return expected !== undefined;
  }

  /** Dynamic registration (RFC 7591). A client that names no authentication method is taken to be public. */
  async register(params: Params): Promise<object> {
    const redirectUris = parseRedirectUris(params.redirect_uris, { allowHttp: false });
    const method = optionalText(params, 'token_endpoint_auth_method') ?? 'none';
    if (!CLIENT_AUTH_METHODS.includes(method)) {
      throw oauthError(
        'invalid_client_metadata',
        `token_endpoint_auth_method must be one of ${CLIENT_AUTH_METHODS.join(', ')}.`,
      );
    }
    const signs = method === 'private_key_jwt';
    const keys = signs ? parseClientKeys(params) : undefined;
    if (signs && !keys) throw oauthError('invalid_client_metadata', 'private_key_jwt needs jwks or jwks_uri.');
    const name = displayText(optionalText(params, 'client_name')) ?? 'Unnamed client';
    const inUse = new Set(this.grants.liveWhere((grant) => grant.kind === 'consent').map((grant) => grant.clientId));
    const unused = this.clients.filter((client) => client.kind === 'dynamic' && !inUse.has(client.id));
    const newestFirst = unused.sort((a, b) => a.createdAt - b.createdAt).reverse();
    for (const { id } of newestFirst.slice(MAX_UNUSED_CLIENTS - 1)) this.clients.delete(id);
    const { client, secret } = await this.add(
      { kind: 'dynamic', name, redirectUris, ...(signs && { keys, signs }) },
      method.startsWith('client_secret'),
    );
    return {
      client_id: client.id,
      client_id_issued_at: Math.floor(client.createdAt / 1000),
      ...(secret && { client_secret: secret, client_secret_expires_at: 0 }),
      client_name: name,
      redirect_uris: redirectUris,
      token_endpoint_auth_method: method,
      ...(keys && { [typeof keys === 'string' ? 'jwks_uri' : 'jwks']: keys }),
      grant_types: ['authorization_code', 'refresh_token'],
      response_types: ['code'],
    };
  }

  async addApp(owner: Owner, params: Params): Promise<object> {
    const meshId = homeMesh(this.context.engine, owner);
    const name = displayText(requiredText(params, 'name')) ?? 'Unnamed app';
    const redirectUris = parseRedirectUris(params.redirect_uris, { allowHttp: true });
    const { public_client: isPublic = true } = params;
    if (typeof isPublic !== 'boolean') throw oauthError('invalid_request', 'public_client must be true or false.');
    if (this.clients.filter((client) => client.meshId === meshId).length >= MAX_APPS_PER_MESH) {
      throw new PicoError(
        'conflict',
        'too_many_apps',
        `This mesh has ${MAX_APPS_PER_MESH} apps already. Remove some first.`,
      );
    }
    const { client, secret } = await this.add({ kind: 'app', name, redirectUris, meshId }, !isPublic);
    return { ...describeApp(client), client_secret: secret };
  }

  listApps(owner: Owner): object[] {
    return this.apps(owner).map(describeApp);
  }

  async removeApp(owner: Owner, clientId: string): Promise<void> {
    if (!this.apps(owner).some((app) => app.id === clientId))
      throw new PicoError('notFound', 'unknown_app', `There is no app ${clientId}.`);
    this.clients.delete(clientId);
    this.grants.revokeWhere((grant) => grant.kind === 'consent' && grant.clientId === clientId, 'owner');
    await this.context.store.durable();
  }

  private apps(owner: Owner): Client[] {
    return this.clients
      .filter(({ meshId }) => meshId !== undefined && ownsMesh(owner, meshId))
      .sort((a, b) => a.createdAt - b.createdAt);
  }

  private async add(
    fields: Omit<Client, 'id' | 'createdAt'>,
    confidential: boolean,
  ): Promise<{ client: Client; secret?: string }> {
    const id = newId('app_');
    const secret = confidential ? newSecret() : undefined;
    const client = this.clients.set(id, {
      id,
      ...fields,
      secretDigest: secret && digest(secret),
      createdAt: this.context.clock.now(),
    });
    await this.context.store.durable();
    return { client, secret };
  }

  /** A Client ID Metadata Document. */
  private async readDocument(clientId: string): Promise<Client> {
    const refuse = (reason: string) => oauthError('invalid_client', `The client's metadata document ${reason}.`);
    const url = URL.parse(clientId);
    if (
      url?.href !== clientId ||
      url.pathname === '/' ||
      url.username ||
      url.password ||
      clientId.includes('#') ||
      clientId.length > 500
    ) {
      throw refuse('needs a plain https URL with a path as its client_id');
    }
    return this.documents.read(clientId, 'metadata document', (document) => {
      if (document.client_id !== clientId) throw refuse('has a client_id other than its own URL');
      const { token_endpoint_auth_method: preferred, token_endpoint_auth_methods_supported: supported } = document;
      const methods = [preferred ?? supported ?? 'none', supported].flat();
      const keys = methods.includes('private_key_jwt') ? parseClientKeys(document) : undefined;
      const signs = !methods.includes('none');
      if ((signs && !keys) || 'client_secret' in document) {
        throw refuse('must describe a public client, or one that uses private_key_jwt and has jwks or jwks_uri');
      }
      return {
        id: clientId,
        kind: 'document',
        name: displayText(optionalText(document, 'client_name')) ?? url.host,
        redirectUris: parseRedirectUris(document.redirect_uris, { allowHttp: false }),
        keys,
        signs,
        createdAt: this.context.clock.now(),
      };
    });
  }
}

function describeApp({ id, name, redirectUris, secretDigest, createdAt }: Client) {
  return { client_id: id, name, redirect_uris: redirectUris, public_client: secretDigest === undefined, createdAt };
}
