// The calls of many channels as one schema. During a rollout two versions of a call differ, and the union lists what
// either takes. Each pico's own version then checks the call.
import { distinctBy, groupBy } from '../../surface/collections.ts';
import type { Arg, ChannelSchema, PicoEvent, PicoQuery } from '../../surface/index.ts';
import { commonType, typeOfArg } from '../../surface/json-schema.ts';

const textOf = (value: unknown) => JSON.stringify(value);

function unionOfArgs(versions: [Arg, ...Arg[]], versionCount: number): Arg {
  const [{ default: fallback, defaultExpr, ...first }] = versions;
  const types = new Set(versions.map(typeOfArg));
  const isSameDefault = versions.every(
    (each) => textOf([each.default, each.defaultExpr]) === textOf([fallback, defaultExpr]),
  );
  return {
    ...first,
    ...(isSameDefault && { default: fallback, defaultExpr }),
    ...(types.size > 1 ? { type: 'Any', mixed: true } : { type: commonType([...types]) }),
    required: versions.length === versionCount && versions.every((each) => each.required),
  };
}

function unionOfQueries(versions: [PicoQuery, ...PicoQuery[]]): PicoQuery {
  const [first] = versions;
  const args = groupBy(
    versions.flatMap((query) => query.args),
    (arg) => arg.name,
  );
  return {
    ...first,
    args: [...args.values()].map((each) => unionOfArgs(each, versions.length)),
    returns: versions.every((query) => query.returns === first.returns) ? first.returns : 'Any',
    deprecated: versions.every((query) => query.deprecated) ? first.deprecated : undefined,
    watch: versions.find((query) => query.watch)?.watch,
    destructive: versions.find((query) => query.destructive)?.destructive,
  };
}

/** Versions of an event are forms of it, as rules are. An attribute that they type differently takes any value. */
function unionOfEvents(forms: PicoEvent[]): PicoEvent[] {
  const mentions = groupBy(
    forms.flatMap((event) => event.attrs),
    (attr) => attr.name,
  );
  const isDisputed = (name: string) => commonType((mentions.get(name) ?? []).map((attr) => attr.type)) === 'Any';
  return forms.map((event) => ({
    ...event,
    attrs: event.attrs.map((attr) => (isDisputed(attr.name) ? { ...attr, type: 'Any' } : attr)),
  }));
}

/** It does not depend on the order of the schemas. */
export function unionOf(schemas: ChannelSchema[]): Pick<ChannelSchema, 'events' | 'queries'> {
  const texts = new Map(schemas.map((schema) => [textOf(schema), schema]));
  const sorted = [...texts.keys()].sort().flatMap((text) => texts.get(text) ?? []);
  const events = distinctBy(
    sorted.flatMap((schema) => schema.events),
    textOf,
  );
  const queries = distinctBy(
    sorted.flatMap((schema) => schema.queries),
    textOf,
  );
  return {
    events: [...groupBy(events, ({ domain, name }) => `${domain}:${name}`).values()].flatMap(unionOfEvents),
    queries: [...groupBy(queries, ({ rid, name }) => `${rid}/${name}`).values()].map(unionOfQueries),
  };
}
