import { ProtocolError, ProtocolErrorCode } from '@modelcontextprotocol/server';

export const badCursor = () =>
  new ProtocolError(
    ProtocolErrorCode.InvalidParams,
    'This cursor was not given out here. Leave it out to start again.',
  );

/** For a list that has one page, so that no cursor can be one of its own. */
export function requireFirstPage(params: { cursor?: string } | undefined): void {
  if (params?.cursor) throw badCursor();
}
