import { distinctBy } from './collections.ts';
import { entryKey } from './constraints.ts';
import { attrsOf, sourcesOf } from './merge.ts';
import type { Arg, Attr, RulesetSchema } from './types.ts';

/** What a ruleset tells a caller that asks `discovery:capabilities`. */
export interface Bindings {
  version: 1;
  queries: { name: string; description: string; args: Arg[] }[];
  events: { domain: string; name: string; attrs: Attr[]; description: string }[];
}

/** The first operation for each entry wins. A ruleset without annotations has empty lists. */
export function schemaBindings(schema: RulesetSchema | null): Bindings {
  if (!schema) return { version: 1, queries: [], events: [] };
  return {
    version: 1,
    queries: schema.queries
      .filter((query) => !query.internal)
      .map(({ name, description, args }) => ({ name, description, args })),
    events: distinctBy(
      sourcesOf(schema).filter((source) => !source.operation.internal),
      entryKey,
    ).map((source) => ({
      domain: source.domain,
      name: source.name,
      attrs: attrsOf(source),
      description: source.operation.description,
    })),
  };
}
