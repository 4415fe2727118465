// Tokens, grants, sign-in links and invites.
import { z } from 'zod';
import { type GrantCall, type GrantInfo, type InviteInfo, SCOPES, SURFACES } from '../auth/api.ts';
import { defineOperation } from './define.ts';
import { channelEci, picoEci, record, text } from './fields.ts';

const grantId = text("The grant's id, from list_grants or create_token.");
const expiresAt = z.number().describe('Epoch milliseconds.');

const when = (time: number) => new Date(time).toISOString().replace(/\.\d+/, '');

function showGrant(grant: GrantInfo): string {
  const { id, clientName, eci, surfaces, scopes, expiresAt, revokedAt, status, endReason, callCount } = grant;
  const end = expiresAt === null ? 'no end' : `${status === 'live' ? 'until' : status} ${when(expiresAt)}`;
  const state = revokedAt === null ? end : `revoked ${when(revokedAt)}${endReason ? ` (${endReason})` : ''}`;
  const place = surfaces.includes('mesh') ? `the subtree of ${eci}` : (eci ?? 'the whole mesh');
  return `${id}  ${clientName}\n  on ${place}, ${scopes.join(' ')}, ${state}, calls: ${callCount}`;
}

const showCall = ({ time, kind, name, error }: GrantCall) =>
  `${when(time)}  ${kind}  ${name}${error ? `  (${error})` : ''}`;

const createToken = defineOperation({
  name: 'create_token',
  description: "Make a bearer token for one channel's MCP URL. It is shown only once, and revoke_grant ends it.",
  effect: 'write',
  listing: 'everyday',
  input: {
    eci: channelEci,
    scopes: z
      // OAuth writes scopes as one text.
      .preprocess(
        (given) => (typeof given === 'string' ? given.split(/[\s,]+/).filter(Boolean) : given),
        z.array(z.enum(SCOPES)).min(1),
      )
      .optional()
      .describe('mesh:read for lists and queries, mesh:act for events. Default: both.'),
    expiresIn: z.int().min(0).optional().describe('Its life in seconds, or 0 for no end. Default: 30 days.'),
    label: text('Names it in list_grants.').optional(),
    surface: z
      .enum(SURFACES)
      .optional()
      .describe(
        "sky: for /sky and /c instead. mesh: for the MCP URL of the pico's whole subtree. metrics: for /metrics.",
      ),
  },
  positional: ['eci'],
  output: z.object({
    access_token: z.string().describe('Send it as `Authorization: Bearer …`.'),
    token_type: z.literal('Bearer'),
    url: z.string().describe('The URL that it is good for.'),
    scope: z.string(),
    expires_in: z.int().optional().describe('Seconds. Absent when it has no end.'),
    grantId: z.string(),
    warnings: z.array(z.string()),
  }),
  run: (input, { auth, owner, channel }) => auth.createToken(owner, { ...input, eci: channel.id }),
});

const listGrants = defineOperation({
  name: 'list_grants',
  description:
    'List who holds access to which channel, newest first: tokens, signed-in clients and client credentials.',
  effect: 'read',
  input: {
    eci: text("Only this pico's: any channel of it, or its name. Default: all of yours.").optional(),
    channel: text("Only this channel's.").optional(),
    ended: z.boolean().optional().describe('Also those that expired or were revoked in the last 30 days.'),
    status: z.enum(['live', 'ended', 'expired', 'revoked']).optional().describe('Only those. ended is the last two.'),
  },
  positional: ['eci'],
  output: z.object({
    grants: z.array(
      record<GrantInfo>(
        '{id, kind, clientName, subject?, eci, surfaces, scopes, status, endReason?, createdAt, ' +
          'expiresAt, revokedAt, lastUsedAt, callCount}',
      ),
    ),
  }),
  show: ({ grants }) => grants.map(showGrant).join('\n') || 'No grants.',
  run({ eci, channel, ended, status }, { engine, auth, owner, pico }) {
    const meshId = eci === undefined ? undefined : pico.meshId;
    const above = new Set<string | null>();
    for (let id = pico.parentId; id; id = engine.pico(id)?.parentId ?? null) above.add(id);
    // A grant over the whole mesh, or over a subtree that holds this pico, reaches it too.
    const reachesPico = ({ picoId, surfaces }: GrantInfo) =>
      eci === undefined || picoId === null || picoId === pico.id || (surfaces.includes('mesh') && above.has(picoId));
    const hasStatus = (grant: GrantInfo) =>
      status === undefined || status === grant.status || (status === 'ended' && grant.status !== 'live');
    const grants = auth.listGrants(owner, { meshId, eci: channel, ended: ended || status !== undefined });
    return { grants: grants.filter((grant) => reachesPico(grant) && hasStatus(grant)) };
  },
});

const revokeGrant = defineOperation({
  name: 'revoke_grant',
  description:
    "End a grant at once: its tokens stop working and its open streams close. For client credentials, the channel's secret ends too.",
  effect: 'destroy',
  idempotent: true,
  input: { id: grantId },
  positional: ['id'],
  output: z.object({ revoked: z.string().describe("The grant's id.") }),
  async run({ id }, { auth, owner }) {
    await auth.revokeGrant(owner, id);
    return { revoked: id };
  },
});

const grantCalls = defineOperation({
  name: 'grant_calls',
  description: "List a grant's latest 200 calls, newest first. They can still be read after it is revoked.",
  effect: 'read',
  input: { id: grantId },
  positional: ['id'],
  output: z.object({ calls: z.array(record<GrantCall>('{time, eci, kind, name, tool?, error?}')) }),
  show: ({ calls }) => calls.map(showCall).join('\n') || 'No calls.',
  run: ({ id }, { auth, owner }) => ({ calls: auth.grantCalls(owner, id) }),
});

const createSignInLink = defineOperation({
  name: 'create_sign_in_link',
  description:
    "Make a link that signs in to a mesh's account once, with no passkey. Whoever opens it first becomes the owner of that mesh.",
  effect: 'write',
  input: {
    eci: picoEci,
    path: text('Where the browser goes next. Default: /.').optional(),
    expiresIn: z.int().min(1).optional().describe('Its life in seconds, up to a day. Default: an hour.'),
  },
  output: z.object({ url: z.string(), expiresAt }),
  show: ({ url }) => url,
  run: ({ path, expiresIn }, { auth, owner, pico }) =>
    auth.createSignInLink(owner, { meshId: pico.meshId, path, expiresIn }),
});

const createInvite = defineOperation({
  name: 'create_invite',
  description:
    'Make a link with which one person can create an account, with a mesh of their own. It lasts 7 days and is shown only once.',
  effect: 'write',
  input: {
    label: text('Who it is for. They see it too.').optional(),
    bootstrapUrl: text('A ruleset to install on their root pico. It is fetched and checked now.').optional(),
  },
  positional: ['label'],
  output: z.object({
    url: z.string().describe('The link to send.'),
    id: z.string(),
    token: z.string(),
    label: z.string().optional(),
    bootstrapUrl: z.string().optional(),
    bootstrapRid: z.string().optional(),
    createdAt: z.number(),
    expiresAt,
  }),
  run: (input, { auth, owner }) => auth.createInvite(owner, input),
});

const listInvites = defineOperation({
  name: 'list_invites',
  description: 'List the invites that can still be used.',
  effect: 'read',
  input: {},
  output: z.object({
    invites: z.array(record<InviteInfo>('{id, label?, bootstrapUrl?, bootstrapRid?, createdAt, expiresAt}')),
  }),
  run: (_, { auth, owner }) => ({ invites: auth.listInvites(owner) }),
});

const revokeInvite = defineOperation({
  name: 'revoke_invite',
  description: 'Withdraw an invite that has not been used.',
  effect: 'destroy',
  input: { id: text("The invite's id, from list_invites.") },
  positional: ['id'],
  output: z.object({ revoked: z.string().describe("The invite's id.") }),
  async run({ id }, { auth, owner }) {
    await auth.revokeInvite(owner, id);
    return { revoked: id };
  },
});

export const accessOperations = [
  createToken,
  listGrants,
  revokeGrant,
  grantCalls,
  createSignInLink,
  createInvite,
  listInvites,
  revokeInvite,
];
