// A syntax tree's annotations as a ruleset schema, with the mistakes found on the way.
import { bindingsOf } from '../../krl/analysis/bindings.ts';
import { literalValue } from '../../krl/analysis/expressions.ts';
import { listedNames } from '../../krl/analysis/modules.ts';
import type { Declaration, MetaText, Ruleset } from '../../krl/syntax/ast.ts';
import {
  checkAttrs,
  checkExamplePatterns,
  checkFieldNames,
  checkParams,
  type RuleAnnotations,
} from '../annotations/checks.ts';
import type { Report } from '../annotations/codes.ts';
import { firstKnownTag, readAnnotation } from '../annotations/tags.ts';
import type { Operation, Query, RulesetSchema } from '../types.ts';
import { Budget, OverBudget } from './budget.ts';
import { paramsOf, queryOf } from './functions.ts';
import { operationOf, ruleFactsOf } from './rules.ts';
import { trimLines } from './text.ts';

/** What every step of one derivation needs. */
interface Derivation {
  ruleset: Ruleset;
  shares: Set<string>;
  report: Report;
  budget: Budget;
}

function operationsOf({ ruleset, shares, report, budget }: Derivation): Operation[] {
  if (!ruleset.rules.some((rule) => rule.doc)) return [];
  const annotations: RuleAnnotations = new Map();
  for (const facts of ruleFactsOf(ruleset, budget)) {
    if (facts.rule.doc) annotations.set(facts, readAnnotation(facts.rule.doc, 'rule', report));
  }
  const operations = [...annotations].map(([facts, annotation]) => {
    const operation = operationOf(facts, annotation, shares, budget);
    checkAttrs(facts, annotation, annotations, report);
    checkFieldNames(annotation, operation.attrs, `an attribute of the rule \`${operation.rule}\``, report);
    return operation;
  });
  checkExamplePatterns(annotations, report);
  return operations;
}

function readFunction(
  declaration: Declaration,
  listing: 'shared' | 'provided' | 'private',
  { ruleset, report, budget }: Derivation,
): Query | undefined {
  const { doc, name } = declaration;
  if (!doc) return undefined;
  const params = paramsOf(declaration, bindingsOf(ruleset));
  if (!params) {
    const hint = 'Make it a function, or open the comment with /* instead of /**.';
    if (listing === 'shared')
      report(
        'annotated_non_function',
        doc.range,
        `\`${name.text}\` is shared and has a doc comment, but is not a function.`,
        hint,
      );
    return undefined;
  }
  if (listing === 'private') {
    const tag = firstKnownTag(doc);
    const message = `\`${name.text}\` is annotated but in neither \`shares\` nor \`provides\`, so no caller sees it.`;
    if (tag)
      report(
        'unshared_annotation',
        tag.span,
        message,
        `Add "shares ${name.text}" to meta, or open the comment with /*.`,
      );
    return undefined;
  }
  const annotation = readAnnotation(doc, 'function', report);
  const query = budget.keep(queryOf(name.text, params, annotation));
  if (params !== 'unknown') checkParams(annotation, name.text, params, report);
  checkFieldNames(annotation, query.args, `a parameter of \`${name.text}\``, report);
  return query;
}

function queriesOf(derivation: Derivation): Query[] {
  const { ruleset, shares } = derivation;
  const provides = listedNames(ruleset, 'MetaProvides');
  const queries = new Map<string, Query | undefined>();
  for (const declaration of ruleset.globals) {
    const name = declaration.name.text;
    const listing = shares.has(name) ? 'shared' : provides.has(name) ? 'provided' : 'private';
    queries.set(name, readFunction(declaration, listing, derivation));
  }
  return [...shares].flatMap((name) => queries.get(name) ?? []);
}

function metaText({ meta }: Ruleset, key: MetaText['key']): string | undefined {
  const item = meta.find((each): each is MetaText => each.kind === 'MetaText' && each.key === key);
  const value = item && literalValue(item.value);
  return typeof value === 'string' || typeof value === 'number' ? trimLines(String(value)) : undefined;
}

function callsOf(ruleset: Ruleset, report: Report): Pick<RulesetSchema, 'operations' | 'queries'> {
  const shares = listedNames(ruleset, 'MetaShares');
  const derivation = { ruleset, shares, report, budget: new Budget() };
  try {
    return { queries: queriesOf(derivation), operations: operationsOf(derivation) };
  } catch (error) {
    if (!(error instanceof OverBudget)) throw error;
    const message = 'The schema of this ruleset would be too large, so none of it is advertised.';
    report('schema_too_large', ruleset.rid.range, message, 'Split it into smaller rulesets.');
    return { queries: [], operations: [] };
  }
}

/** Null when nothing is annotated. */
export function deriveSchema(ruleset: Ruleset, report: Report): RulesetSchema | null {
  const { operations, queries } = callsOf(ruleset, report);
  for (const tag of ruleset.danglingDocs.flatMap((doc) => firstKnownTag(doc) ?? [])) {
    const hint = 'Put it directly before a rule or a global function, with no /* */ comment between.';
    report('detached_annotation', tag.span, 'This doc comment annotates nothing, so its tags are ignored.', hint);
  }
  if (queries.length === 0 && operations.length === 0) return null;
  return {
    version: 1,
    rid: ruleset.rid.text,
    rid_version: metaText(ruleset, 'version') ?? ruleset.version?.value ?? 'draft',
    description: metaText(ruleset, 'description') || null,
    operations,
    queries,
  };
}
