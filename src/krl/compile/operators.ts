/** Infix and prefix operators. Numbers are handled in line; all else, NaN included, goes to `values/`. */
import type { Binary, Expression, Unary } from '../syntax/ast.ts';
import { entityName, expression, isScalar, operands } from './expressions.ts';
import type { Context } from './frame.ts';
import { literal } from './unit.ts';

const ARITHMETIC = { '+': 'add', '-': 'subtract', '*': 'multiply', '/': 'divide', '%': 'modulo' };
const OTHERS = { '<=>': 'compare', cmp: 'compareText', '><': 'contains' };

export function unary(cx: Context, node: Unary): string {
  const { operator, operand } = node;
  if (operator === '+') return expression(cx, operand);
  if (operator === 'not') return `(!${expression(cx, operand)})`;
  if (operand.kind === 'Number') return `(-${expression(cx, operand)})`;
  return operands(cx, [operand], ([a]) => `${cx.frame.at(node)},negate(h,${a})`);
}

export function binary(cx: Context, node: Binary): string {
  const { operator, left, right } = node;
  if (operator === '&&' || operator === '||') return `(${expression(cx, left)}${operator}${expression(cx, right)})`;
  const entity = operator === '><' ? entityName(cx, left) : undefined;
  if (entity !== undefined)
    return operands(cx, [right], ([key]) => `${cx.frame.at(node)},h.entityHas(S,${literal(entity)},${key})`);

  return operands(cx, [left, right], ([a, b], takeTemp) => {
    const general = (helper: string, pause = '') => `(${pause}${cx.frame.at(node)},${helper}(h,${a},${b}))`;
    const bulk = (helper: string) => general(helper, cx.frame.beforeBulkWork());
    // On all but numbers these are rarely used, so they pause only where that costs nothing.
    const coerced = (helper: string) => general(helper, cx.frame.beforeBulkWork(0));
    const mayBeNumbers = [left, right].every((side) => side.kind === 'Number' || !isScalar(side));
    const variables = [left.kind === 'Number' ? [] : [a], right.kind === 'Number' ? [] : [b]].flat();
    const tests = variables.map((code) => `typeof ${code}==="number"`);

    switch (operator) {
      case '+':
      case '-':
      case '*':
      case '/':
      case '%': {
        if (!mayBeNumbers) return coerced(ARITHMETIC[operator]);
        const result = takeTemp();
        if (operator === '/') tests.push(`${b}!==0`);
        tests.push(`(${result}=${a}${operator}${b})===${result}`);
        return `${tests.join('&&')}?${result}:${coerced(ARITHMETIC[operator])}`;
      }
      case '<':
      case '<=':
      case '>':
      case '>=': {
        const slow = `${coerced('compare')}${operator}0`;
        if (!mayBeNumbers) return slow;
        tests.push(...variables.map((code) => `${code}===${code}`));
        return `${tests.join('&&') || 'true'}?${a}${operator}${b}:${slow}`;
      }
      case '==':
      case '!=':
        return `${operator === '!=' ? '!' : ''}(${literalEquality(left, b, a) ?? literalEquality(right, a, b) ?? bulk('equal')})`;
      case 'like':
        return `${cx.frame.at(node)},${cx.frame.wait(`like(h,${a},${b})`)}`;
      default:
        return bulk(OTHERS[operator]);
    }
  });
}

/** `==` when `side`, whose code is `own`, is a literal. */
function literalEquality(side: Expression, other: string, own: string): string | undefined {
  if (side.kind === 'Null') return `${other}==null||${other}!==${other}`;
  return isScalar(side) ? `${other}===${own}` : undefined;
}
