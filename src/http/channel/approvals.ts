// Where an HTTP caller learns what became of an event that was answered with `held`.
import { approvalStatus } from '../../tools/approvals.ts';
import { type Route, shape } from '../route.ts';
import { admit, bringsToken, channelOf } from './admit.ts';

export const approvalRoute: Route = {
  methods: ['get'],
  path: '/c/:eci/approvals/:id',
  credential: 'channel',
  summary: 'What became of an event of this channel that was held for `@confirm`.',
  gives: shape({ id: 'string', status: 'string', 'expiresAt?': 'number', 'outcome?': 'object', 'reason?': 'string' }),
  async handle(context, { request }) {
    const channel = channelOf(context, request.params.eci!);
    const open = admit(context, request, channel);
    const isChecked = !open || bringsToken(context, request, channel);
    const token = isChecked ? await context.auth.bearer.identify(request.headers, channel, 'sky') : undefined;
    if (token && !token.opens && !open) throw context.auth.bearer.wrongUrl(token.access, channel, 'sky');
    const grantId = token?.opens ? token.access.grantId : undefined;
    return approvalStatus(
      context.engine,
      request.params.id!,
      ({ eci, grant }) => eci === channel.id && (open?.kind === 'owner' || grant?.id === grantId),
    );
  },
};
