// Checking an `@expect` line, and saying what was found instead.
import { messageOf } from '../errors.ts';
import { briefJson, type Json } from '../json.ts';
import type { Expression } from '../krl/syntax/ast.ts';
import { parseConsole } from '../krl/syntax/parse.ts';
import { printExpression } from '../krl/syntax/print.ts';
import { truthy } from '../krl/values/index.ts';
import { literalValue, termsOf } from '../krl/analysis/expressions.ts';

type Evaluate = (source: string) => Promise<Json>;

const operandsOf = (term: Expression): Expression[] =>
  term.kind === 'Binary' ? [term.left, term.right] : term.kind === 'Unary' ? [term.operand] : [term];

/** The values in the first term that is false. */
async function findings(source: string, evaluate: Evaluate): Promise<string[]> {
  const { ast } = parseConsole(source);
  if (!ast || ast.declarations.length > 0) return [];
  for (const term of termsOf(ast.result, ['&&'])) {
    if (truthy(await evaluate(printExpression(term)))) continue;
    const texts = operandsOf(term).flatMap((operand) =>
      literalValue(operand) === undefined ? printExpression(operand) : [],
    );
    return Promise.all(texts.map(async (text) => `${text} is ${briefJson(await evaluate(text))}`));
  }
  return [];
}

/** Why the expectation does not hold, or undefined if it does. */
export async function unmet(source: string, evaluate: Evaluate): Promise<string | undefined> {
  try {
    if (truthy(await evaluate(source))) return undefined;
    const found = await findings(source, evaluate);
    return `Expected ${source}${found.length > 0 ? `, but ${found.join(' and ')}` : ''}.`;
  } catch (error) {
    return `Expected ${source}, but that failed: ${messageOf(error)}`;
  }
}
