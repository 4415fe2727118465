// The examples in a ruleset's doc comments, each as a call that can be made.
import type { CompiledRuleset } from '../engine/api.ts';
import type { Json, JsonMap } from '../json.ts';
import { readAnnotation } from '../surface/annotations/tags.ts';
import { satisfies } from '../surface/constraints.ts';
import type { Entry, ValueType } from '../surface/index.ts';

export type Step =
  | { kind: 'event'; domain: string; name: string; attrs: JsonMap }
  /** A function that is provided but not shared is reached through the console. */
  | { kind: 'query' | 'console'; args: JsonMap; returns: ValueType }
  | { kind: 'skip'; why: string };

export interface Example {
  target: string;
  name: string;
  line: number;
  expect: string[];
  step: Step;
}

const skip = (why: string): Step => ({ kind: 'skip', why });

function placeholderIn(value: Json): string | undefined {
  if (typeof value === 'string') return /^<[^<>]*>$/.test(value) ? value : undefined;
  return typeof value === 'object' && value !== null
    ? Object.values(value).map(placeholderIn).find(Boolean)
    : undefined;
}

/** The first way into the rule that the attributes fit, with any value that its select demands filled in. */
function eventFor(entries: Entry[], values: JsonMap): Step {
  const candidates = entries.flatMap(({ domain, name, constraints }) => {
    if (domain === null || name === null) return [];
    const demanded = constraints.flatMap((each) => (each.op === 'const' ? [[each.attr, each.value] as const] : []));
    const attrs: JsonMap = { ...Object.fromEntries(demanded), ...values };
    const fits = constraints.every(
      (each) => Object.hasOwn(attrs, each.attr) && satisfies(attrs[each.attr] ?? null, each),
    );
    return { fits, step: { kind: 'event', domain, name, attrs } as const };
  });
  return (
    (candidates.find(({ fits }) => fits) ?? candidates[0])?.step ?? skip('No single named event selects this rule.')
  );
}

/** In source order. */
export function examplesOf({ outline, schema }: CompiledRuleset): Example[] {
  const [shared, provided] = [new Set(outline.shares), new Set(outline.provides.map(({ name }) => name))];
  return outline.definitions.flatMap((node) => {
    if (!node.doc) return [];
    const target = node.name;
    const { examples, returns = 'Any' } = readAnnotation(node.doc, node.kind, () => {});
    function stepFor(values: JsonMap): Step {
      const placeholder = placeholderIn(values);
      if (placeholder) return skip(`It has the placeholder "${placeholder}".`);
      if (node.kind === 'rule') {
        const entries = schema?.operations.find(({ rule }) => rule === target)?.entry;
        return entries ? eventFor(entries, values) : skip('The rule is inactive.');
      }
      if (node.callee?.kind === 'action') return skip('An action runs only in a rule.');
      if (!shared.has(target) && !provided.has(target)) return skip('The function is neither shared nor provided.');
      return { kind: shared.has(target) ? 'query' : 'console', args: values, returns };
    }
    return examples.map(({ name, span, expect, values }) => ({
      target,
      name,
      line: span.line,
      expect,
      step: stepFor(values),
    }));
  });
}
