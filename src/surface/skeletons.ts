// First drafts of annotations, written from the code, for rulesets that have none.
import { attrReadBy } from '../krl/analysis/attributes.ts';
import { type Bindings, bindingsOf } from '../krl/analysis/bindings.ts';
import { literalText, literalValue } from '../krl/analysis/expressions.ts';
import { listedNames } from '../krl/analysis/modules.ts';
import type { ParsedCode } from '../krl/analysis/parsed.ts';
import type { Declaration, Expression, Node, Ruleset } from '../krl/syntax/ast.ts';
import { parseRuleset } from '../krl/syntax/parse.ts';
import { findAll } from '../krl/syntax/walk.ts';
import { HEADERS, typeOfValue } from './constraints.ts';
import { Budget } from './derive/budget.ts';
import { paramsOf } from './derive/functions.ts';
import { attrsOfRule, type RuleFacts, ruleFactsOf } from './derive/rules.ts';
import type { ValueType } from './types.ts';

/** The engine raises these. An annotation would offer them to callers as tools. */
const LIFECYCLE_DOMAINS = ['wrangler', 'engine', 'engine_ui', 'system', 'discovery', 'http'];

interface Skeleton {
  target: Node;
  lines: string[];
}

function typeOfLiteral(node: Expression | null | undefined): ValueType {
  if (node?.kind === 'Map' || node?.kind === 'Array') return node.kind;
  const type = node?.kind === 'Chevron' ? 'String' : typeOfValue((node && literalValue(node)) ?? null);
  return type === 'Null' ? 'Any' : type;
}

/** The types that `.defaultsTo(5)` and `.as("Number")` on an attribute suggest. */
function suggestedTypes({ rule }: RuleFacts): Map<string, ValueType> {
  const types = new Map<string, ValueType>();
  for (const { receiver, callee, args } of findAll(rule, 'MethodCall')) {
    const attr = attrReadBy(receiver, undefined, true);
    if (attr === undefined || callee.kind !== 'Identifier') continue;
    if (callee.name === 'defaultsTo') types.set(attr, typeOfLiteral(args[0]?.value));
    if (callee.name === 'as' && literalText(args[0]?.value) === 'Number') types.set(attr, 'Number');
  }
  return types;
}

function ruleSkeleton(facts: RuleFacts): Skeleton[] {
  const named = facts.entries.filter(({ domain }) => domain !== null && !LIFECYCLE_DOMAINS.includes(domain));
  if (facts.rule.doc || named.length === 0) return [];
  const types = suggestedTypes(facts);
  const tags = attrsOfRule(facts)
    .filter(({ name }) => name !== '' && !/\*\/|[\r\n]/.test(name))
    .map(({ name, required }) => {
      const word = /[\s"]/.test(name) ? `"${name.replace(/["\\]/g, '\\$&')}"` : name;
      const isAlwaysDemanded =
        required && facts.entries.every((entry) => entry.constraints.some((each) => each.attr === name));
      return `@attr ${word} ${types.get(name) ?? 'Any'}${isAlwaysDemanded ? '' : ' optional'}`;
    });
  const events = [...new Set(named.map(({ domain, name }) => `${domain}:${name}`))];
  return [{ target: facts.rule, lines: [`Handles ${events.join(' and ')}.`, ...tags] }];
}

function functionSkeleton(declaration: Declaration, bindings: Bindings): Skeleton[] {
  const params = paramsOf(declaration, bindings);
  if (declaration.doc || !Array.isArray(params) || declaration.name.text === '__testing') return [];
  const tags = params
    .filter(({ name }) => name.text !== HEADERS)
    .map((param) => `@param ${param.name.text} ${typeOfLiteral(param.default)}`);
  const node = bindings.follow(declaration.value);
  const returns = typeOfLiteral(node.kind === 'Function' ? node.result : null);
  return [{ target: declaration, lines: [`Gives ${declaration.name.text}.`, ...tags, `@returns ${returns}`] }];
}

function skeletonsOf(ruleset: Ruleset): Skeleton[] {
  const bindings = bindingsOf(ruleset);
  const shares = listedNames(ruleset, 'MetaShares');
  return [
    ...ruleset.globals.filter(({ name }) => shares.has(name.text)).flatMap((each) => functionSkeleton(each, bindings)),
    ...ruleFactsOf(ruleset, new Budget(Infinity)).flatMap(ruleSkeleton),
  ];
}

/**
 * A doc comment for each shared function and application rule that has none, in source order and in the file's own
 * indentation and line endings. `at` is the offset to insert it at.
 */
export function skeletonInsertions({ source, ast }: ParsedCode): { at: number; text: string }[] {
  const newline = /\r\n|\r|\n/.exec(source)?.[0] ?? '\n';
  return skeletonsOf(ast).map(({ target, lines }) => {
    const { start, column } = target.range;
    const indent = /^[ \t]*/.exec(source.slice(start - column, start))?.[0] ?? '';
    return { at: start, text: ['/**', ...lines.map((line) => ` * ${line}`), ' */', ''].join(newline + indent) };
  });
}

/** The source with those comments added. Source that does not parse comes back unchanged. */
export function annotationSkeletons(source: string): string {
  const { ast } = parseRuleset(source);
  let result = '';
  let copied = 0;
  for (const { at, text } of ast ? skeletonInsertions({ source, ast }) : []) {
    result += source.slice(copied, at) + text;
    copied = at;
  }
  return result + source.slice(copied);
}
