import type { Request, Response } from 'express';
import type { Owner } from '../auth/api.ts';
import type { HttpContext } from './context.ts';

/** What a route demands. The app checks the first six; a channel's routes and the auth router check their own. */
export type Credential =
  | 'none'
  | 'owner'
  | 'ownerOrLocal'
  /** The owner, or a bearer token for the surface `metrics`. */
  | 'ownerOrMetrics'
  | 'local'
  | 'internal'
  /** The ECI, with a token where the channel demands one. */
  | 'channel'
  | 'token'
  | 'session';

/** What the OpenAPI document says of a route. */
export interface RouteInfo {
  methods: readonly ('get' | 'post' | 'delete')[];
  /** In Express's syntax. */
  path: string;
  credential: Credential;
  summary: string;
  /** Query-string parameters and what each means. */
  parameters?: Record<string, string>;
  /** The JSON Schema of the request's body. */
  takes?: object;
  /** The JSON Schema of the answer, or its media type if it is not JSON. */
  gives: object | string;
}

export interface Exchange {
  request: Request<Record<string, string>>;
  response: Response;
  /** Always there on the routes that demand one, where the local bypass counts as the internal token. */
  owner: Owner | undefined;
}

export interface Route extends RouteInfo {
  /** What it returns is sent, as `gives` says. With `undefined` it has answered by itself. */
  handle(context: HttpContext, exchange: Exchange): unknown;
}

/** The JSON Schema of an object from the type, or the schema, of each field. A field ending in `?` is optional. */
export function shape(fields: Record<string, string | object>): object {
  const entries = Object.entries(fields);
  const properties = entries.map(([name, type]) => [name.replace('?', ''), typeof type === 'string' ? { type } : type]);
  const required = entries.map(([name]) => name).filter((name) => !name.endsWith('?'));
  return { type: 'object', properties: Object.fromEntries(properties), ...(required.length > 0 && { required }) };
}

export const listOf = (items: object): object => ({ type: 'array', items });
