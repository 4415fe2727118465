// The generated `__testing` query, which lists what can be sent to a ruleset.
import type { Json, JsonMap } from '../json.ts';
import type { Rule, Ruleset, SimpleEvent } from '../krl/syntax/ast.ts';
import { walk } from '../krl/syntax/walk.ts';
import { paramsOf } from './derive/functions.ts';
import { globalNames, listedNames } from './derive/names.ts';
import { attrReadBy } from './derive/reads.ts';
import { mergeSchemas } from './merge.ts';
import type { RulesetSchema } from './types.ts';

/** More names than any form could show. It keeps the listing of a generated ruleset from growing with its square. */
const MOST_NAMES = 100;

/** One item for each example, or a single one when there is none. */
function itemsOf(
  head: JsonMap,
  key: 'args' | 'attrs',
  fields: { name: string }[],
  examples: [string, JsonMap][],
): Json[] {
  if (examples.length === 0) return [{ ...head, [key]: fields.map((field) => field.name) }];
  return examples.map(([exampleName, values]) => {
    const defaults = Object.entries(values).map(([name, value]) => [
      name,
      value && typeof value === 'object' ? JSON.stringify(value) : value,
    ]);
    return { ...head, [key]: Object.keys(values), exampleName, defaults: Object.fromEntries(defaults) as JsonMap };
  });
}

/** Each simple event of the rule, with the attributes that the rule's text names after it. */
function selectedEvents(rule: Rule): Json[] {
  const mentions: (SimpleEvent | string)[] = [];
  walk(rule, (node) => {
    const mention =
      node.kind === 'SimpleEvent' ? node : node.kind === 'AttributeMatch' ? node.name.text : attrReadBy(node);
    if (mention !== undefined) mentions.push(mention);
  });
  const events: Json[] = [];
  let attrs: string[] = [];
  for (const mention of mentions.reverse()) {
    if (typeof mention === 'string')
      attrs = [mention, ...attrs.filter((name) => name !== mention)].slice(0, MOST_NAMES);
    else events.push({ domain: mention.domain.text, name: mention.name.text, attrs });
  }
  return events.reverse();
}

/** What has no annotation is listed from its code, so annotating one rule hides none of the others. */
export function testingSurface(ruleset: Ruleset, schema: RulesetSchema | null): Json {
  const globals = globalNames(ruleset);
  const declarations = new Map(ruleset.globals.map((declaration) => [declaration.name.text, declaration]));
  const annotatedQueries = new Map(schema?.queries.map((query) => [query.name, query]));
  const queries = [...listedNames(ruleset, 'MetaShares')].flatMap((name) => {
    const query = annotatedQueries.get(name);
    if (query)
      return itemsOf(
        { name },
        'args',
        query.args,
        (query.examples ?? []).map((each) => [each.name, each.args]),
      );
    const declaration = declarations.get(name);
    const params = declaration && paramsOf(declaration, globals);
    return [{ name, args: Array.isArray(params) ? params.slice(0, MOST_NAMES).map((param) => param.name.text) : [] }];
  });

  const annotatedEvents = schema ? mergeSchemas([schema]).events : [];
  const covered = new Set(annotatedEvents.flatMap((event) => event.sources.map((source) => source.rule)));
  const events = [
    ...annotatedEvents.flatMap(({ domain, name, attrs, examples = [] }) =>
      itemsOf(
        { domain, name },
        'attrs',
        attrs,
        examples.map((each) => [each.name, each.attrs]),
      ),
    ),
    ...ruleset.rules.filter((rule) => rule.active && !covered.has(rule.name.text)).flatMap(selectedEvents),
  ];
  return { queries, events };
}
