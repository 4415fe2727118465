// Who is calling, as the request's guard found and as the protocol's handlers need it.
import { type AuthInfo, ProtocolError, ProtocolErrorCode, type ServerContext } from '@modelcontextprotocol/server';
import type { Access } from '../../auth/api.ts';
import type { JsonMap } from '../../json.ts';
import type { Channel } from '../../policy/index.ts';
import type { Toolbox, ToolCaller } from '../../tools/index.ts';

/** A token that was checked for one URL. */
export interface Client {
  /** `mcp` is `/mcp/<eci>`, and `mesh` is `/mcp/mesh/<eci>`. */
  surface: 'mcp' | 'mesh';
  /** The channel in the URL. */
  channel: Channel;
  access: Access;
  toolbox: Toolbox;
}

/** One request of a client. */
export interface ClientRequest extends Client {
  /** Aborted when the engine begins to stop. */
  stopping: AbortSignal;
  /** A number in the body that parsing changed, as it was written. */
  inexactNumber?: string;
  /** The arguments of its call, if they are too large to pass through the SDK. */
  largeArguments?: JsonMap;
  /** In a 2025 session, whether the client can put a question to its user. A 2026 request says so itself. */
  sessionElicits?: boolean;
}

const requests = new WeakMap<AuthInfo, ClientRequest>();

/** What the SDK carries from an HTTP request to its handler. The token itself stays behind. */
export function authInfoFor(request: ClientRequest): AuthInfo {
  const info = { token: '', clientId: request.access.clientId, scopes: [...request.access.scopes] };
  requests.set(info, request);
  return info;
}

export function requestOf({ http }: ServerContext): ClientRequest {
  const request = http?.authInfo && requests.get(http.authInfo);
  if (request) return request;
  throw new ProtocolError(ProtocolErrorCode.InternalError, 'The request reached the server without a checked token.');
}

export function callerOf({ access: { grantId, grant, scopes } }: Client, signal?: AbortSignal): ToolCaller {
  return { grantId, grant, readOnly: !scopes.includes('mesh:act'), actOnly: !scopes.includes('mesh:read'), signal };
}
