// Annotated rules as operations.
import { type Bindings, bindingsOf } from '../../krl/analysis/bindings.ts';
import type { Rule, Ruleset, Select } from '../../krl/syntax/ast.ts';
import { findAll } from '../../krl/syntax/walk.ts';
import type { Annotation } from '../annotations/tags.ts';
import { distinctBy, groupBy, unlessEmpty } from '../collections.ts';
import { entryKey, HEADERS } from '../constraints.ts';
import type { Attr, Entry, Operation, Sibling } from '../types.ts';
import type { Budget } from './budget.ts';
import { emitsOf } from './emits.ts';
import { constraintsOf, entriesOf } from './entries.ts';
import { prechecksOf } from './prechecks.ts';
import { type Reads, readsOf } from './reads.ts';
import { textOf, textOfSelect } from './text.ts';

/** Keeps the schema of a generated ruleset, with thousands of rules on one event, from growing with their square. */
const MAX_SIBLINGS = 100;

/** What the code of an active rule says, whether or not it is annotated. */
export interface RuleFacts {
  rule: Rule;
  bindings: Bindings;
  summary: Sibling;
  entries: Entry[];
  /** The attributes that its select demands, by name. */
  selected: Map<string, Attr>;
  reads: Reads;
  /** The other rules that have one of its entries. */
  siblings: RuleFacts[];
}

function selectedAttrs(select: Select): Map<string, Attr> {
  const attrs = findAll(select, 'SimpleEvent')
    .flatMap(constraintsOf)
    .map((constraint): Attr => {
      const demand = constraint.op === 'const' ? { const: constraint.value } : { pattern: constraint.pattern };
      return { name: constraint.attr, type: 'Any', required: true, ...demand };
    });
  return new Map(distinctBy(attrs, (attr) => attr.name).map((attr) => [attr.name, attr]));
}

export function ruleFactsOf(ruleset: Ruleset, budget: Budget): RuleFacts[] {
  const bindings = bindingsOf(ruleset);
  const all = ruleset.rules.flatMap((rule): RuleFacts[] => {
    if (!rule.active || !rule.select) return [];
    const condition = rule.actions?.condition ? textOf(rule.actions.condition) : null;
    const summary = { rule: rule.name.text, select: textOfSelect(rule.select), condition };
    const [entries, selected] = [entriesOf(rule.select), selectedAttrs(rule.select)];
    return [{ rule, bindings, summary, entries, selected, reads: readsOf(rule, bindings, budget), siblings: [] }];
  });
  const ways = all.flatMap((facts) =>
    facts.entries.filter((entry) => entry.domain !== null).map((entry) => ({ entry, facts })),
  );
  for (const group of groupBy(ways, (way) => entryKey(way.entry)).values()) {
    const sharers = new Set(group.map((way) => way.facts));
    const first = [...sharers].slice(0, MAX_SIBLINGS);
    budget.spend(sharers.size * first.length);
    for (const facts of sharers) facts.siblings.push(...first.filter((other) => other !== facts));
  }
  for (const facts of all)
    facts.siblings = [...new Set(facts.siblings)].sort((a, b) => a.rule.range.start - b.rule.range.start);
  return all;
}

/** Tags, then what the select demands, then what the code reads. The first mention of a name wins. */
export function attrsOfRule({ selected, reads }: RuleFacts, annotation?: Annotation): Attr[] {
  const tagged = [...(annotation?.fields.values() ?? [])].map(({ name, type, optional, description }) => ({
    name,
    type,
    required: !optional,
    ...(description && { description }),
  }));
  const read = [...reads.attrs.keys()].map((name): Attr => ({ name, type: 'Any', required: false }));
  return distinctBy<Attr>([...tagged, ...selected.values(), ...read], (attr) => attr.name)
    .filter((attr) => attr.name !== HEADERS)
    .map((attr) => {
      const usedAs = annotation?.fields.get(attr.name)?.isTyped ? undefined : reads.types.get(attr.name);
      return usedAs ? { ...attr, usedAs } : attr;
    });
}

export function operationOf(facts: RuleFacts, annotation: Annotation, shares: Set<string>, budget: Budget): Operation {
  const { rule, bindings, summary } = facts;
  const { description, marks } = annotation;
  const examples = annotation.examples.map(({ name, values, expect }) => ({
    name,
    attrs: values,
    ...unlessEmpty('expect', expect),
  }));
  const prechecks = rule.actions?.condition ? prechecksOf(rule.actions.condition, bindings, shares) : [];
  const [attrs, emits] = [attrsOfRule(facts, annotation), emitsOf(rule, bindings, budget)];
  // A pico schema repeats these for each entry.
  budget.keep([description, prechecks, attrs, emits, examples], facts.entries.length);
  return {
    rule: summary.rule,
    description,
    entry: facts.entries,
    select: summary.select,
    condition: summary.condition,
    prechecks,
    attrs,
    emits,
    alsoSelectedBy: facts.siblings.map((sibling) => budget.keep(sibling.summary)),
    ...unlessEmpty('examples', examples),
    ...marks,
  };
}
