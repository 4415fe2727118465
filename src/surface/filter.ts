import { type ChannelRights, decide, type GlobalDeny } from '../policy/index.ts';
import { unlessEmpty } from './collections.ts';
import type { ChannelSchema, PicoSchema } from './types.ts';

/** What one channel may call. It names no ruleset, conflict or query that the channel cannot reach. */
export function filterSchema(schema: PicoSchema, channel: ChannelRights, globalDeny: GlobalDeny): ChannelSchema {
  const permitsEvent = ({ domain, name }: { domain: string; name: string }) =>
    decide(channel, { kind: 'event', domain, name }, globalDeny).allowed;
  const permitsQuery = ({ rid, name }: { rid: string; name: string }) =>
    decide(channel, { kind: 'query', rid, name }, globalDeny).allowed;

  const events = schema.events.filter(permitsEvent).map(({ checkFirst = [], ...event }) => ({
    ...event,
    ...unlessEmpty('checkFirst', checkFirst.filter(permitsQuery)),
  }));
  const queries = schema.queries.filter(permitsQuery);
  const reached = new Set([...events.flatMap((event) => event.sources), ...queries].map(({ rid }) => rid));
  return {
    version: 1,
    rulesets: schema.rulesets.filter(({ rid }) => reached.has(rid)),
    events,
    queries,
    conflicts: schema.conflicts.filter(permitsEvent),
  };
}
