import type { CustomMember, CustomModules } from '../engine/options.ts';
import { PicoError } from '../errors.ts';
import type { Channel } from '../policy/index.ts';
import { meshOAuthEnabled } from './meshes.ts';
import type { AuthService } from './service.ts';

/**
 * The `oauth:` module behind `io.picolabs.oauth`. Mail left from the last run may call it before the auth layer
 * exists.
 */
export function oauthModules(getAuth: () => AuthService | Promise<AuthService>): CustomModules {
  const onChannel = (
    effect: CustomMember['effect'],
    run: (auth: AuthService, channel: Channel) => unknown,
  ): CustomMember => ({
    kind: 'function',
    effect,
    params: ['eci'],
    async run({ eci }, { picoId }) {
      const auth = await getAuth();
      return run(auth, channelBelow(auth, picoId, eci));
    },
  });
  return {
    oauth: {
      meshEnabled: {
        kind: 'function',
        effect: 'read',
        params: [],
        async run(_args, { picoId }) {
          const { engine } = await getAuth();
          return meshOAuthEnabled(engine, engine.pico(picoId)?.meshId ?? picoId);
        },
      },
      meshRequiresOAuth: onChannel('read', (auth, channel) => auth.engine.needsToken(channel)),
      channelStatus: onChannel('read', (auth, channel) => auth.channelSecrets.status(channel)),
      createChannelSecret: onChannel('write', (auth, channel) => auth.channelSecrets.create(channel)),
      revokeChannelSecret: onChannel('write', (auth, channel) => auth.channelSecrets.revoke(channel.id)),
      revokeTokens: onChannel('write', (auth, channel) => auth.channelSecrets.revokeTokens(channel.id)),
    },
  };
}

function channelBelow({ engine }: AuthService, picoId: string, eci: unknown): Channel {
  const channel = typeof eci === 'string' ? engine.channel(eci) : undefined;
  let ancestor = channel?.picoId;
  while (ancestor !== undefined && ancestor !== picoId) ancestor = engine.pico(ancestor)?.parentId ?? undefined;
  if (channel && ancestor) return channel;
  throw new PicoError(
    'forbidden',
    'channel_out_of_reach',
    'eci must be a channel of this pico or of one of its descendants.',
  );
}
