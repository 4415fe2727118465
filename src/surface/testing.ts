// The generated `__testing` query, which lists what can be sent to a ruleset.
import { attrReadBy } from '../krl/analysis/attributes.ts';
import type { Json, JsonMap } from '../json.ts';
import { bindingsOf } from '../krl/analysis/bindings.ts';
import { listedNames } from '../krl/analysis/modules.ts';
import type { Node, Rule, Ruleset, SimpleEvent } from '../krl/syntax/ast.ts';
import { walk } from '../krl/syntax/walk.ts';
import { paramsOf } from './derive/functions.ts';
import { mergeSchemas } from './merge.ts';
import type { RulesetSchema } from './types.ts';

/** More names than any form could show. It keeps the listing of a generated ruleset from growing with its square. */
const MAX_NAMES = 100;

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

/** Clients know these three forms only: `event:attrs{"x"}`, `event:attr("x")` and `event:attrs.get("x")`. */
function listedRead(node: Node): string | undefined {
  const isCall = node.kind === 'Call' || node.kind === 'MethodCall';
  const key = node.kind === 'PathRead' ? node.path : isCall ? node.args[0]?.value : undefined;
  return key?.kind === 'String' ? attrReadBy(node) : undefined;
}

/** Each simple event of the rule, with the attributes that the rule's text names after it. */
function selectedEvents(rule: Rule): Json[] {
  const mentions: (SimpleEvent | string)[] = [];
  walk(rule, (node) => {
    const mention =
      node.kind === 'SimpleEvent' ? node : node.kind === 'AttributeMatch' ? node.name.text : listedRead(node);
    if (mention !== undefined) mentions.push(mention);
  });
  const events: Json[] = [];
  let attrs: string[] = [];
  for (const mention of mentions.reverse()) {
    if (typeof mention === 'string') attrs = [mention, ...attrs.filter((name) => name !== mention)].slice(0, MAX_NAMES);
    else events.push({ domain: mention.domain.text, name: mention.name.text, attrs });
  }
  return events.reverse();
}

/** Looks up the parameters of a global. It gives nothing for one that is not known to be a function. */
export function paramsByName(ruleset: Ruleset): (name: string) => string[] | undefined {
  const bindings = bindingsOf(ruleset);
  const declarations = new Map(ruleset.globals.map((declaration) => [declaration.name.text, declaration]));
  return (name) => {
    const declaration = declarations.get(name);
    const params = declaration && paramsOf(declaration, bindings);
    return Array.isArray(params) ? params.slice(0, MAX_NAMES).map((param) => param.name.text) : undefined;
  };
}

function fromCode(ruleset: Ruleset): Json {
  const params = paramsByName(ruleset);
  const queries = [...listedNames(ruleset, 'MetaShares')].map((name) => ({ name, args: params(name) ?? [] }));
  return { queries, events: ruleset.rules.filter((rule) => rule.active).flatMap(selectedEvents) };
}

function fromSchema(schema: RulesetSchema): Json {
  const queries = schema.queries.flatMap(({ name, args, examples = [] }) =>
    itemsOf(
      { name },
      'args',
      args,
      examples.map((each) => [each.name, each.args]),
    ),
  );
  const events = mergeSchemas([schema], { withInternal: true }).events.flatMap(
    ({ domain, name, attrs, examples = [] }) =>
      itemsOf(
        { domain, name },
        'attrs',
        attrs,
        examples.map((each) => [each.name, each.attrs]),
      ),
  );
  return { queries, events };
}

/** What the annotations advertise. With no schema, every share and selected event. */
export function testingSurface(ruleset: Ruleset, schema: RulesetSchema | null): Json {
  return schema ? fromSchema(schema) : fromCode(ruleset);
}
