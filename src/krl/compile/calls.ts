/** Calls of functions and actions. A callee known at compile time is called directly, with its arguments in place. */
import { builtinSignature } from '../builtin-signatures.ts';
import { quoted } from '../runtime/explain.ts';
import { arrange } from '../runtime/support.ts';
import type { Callable } from '../runtime/types.ts';
import { STDLIB } from '../stdlib/index.ts';
import type { Action, Call, Expression, MethodCall } from '../syntax/ast.ts';
import { expression, lookUp, NULL, operands, standardName, unwatched, variableOf } from './expressions.ts';
import { BULK_WEIGHT, type Context } from './frame.ts';
import { functionLiteral } from './functions.ts';
import { literal } from './unit.ts';
import type { Signature } from './variables.ts';

interface KnownCallee extends Signature {
  /** The position of the argument that a standard operator calls and never gives back. */
  callback?: number;
  /** Set for a member of a built-in module: the code that finds it. */
  member?: string;
}

/** The operators that take no longer on a large value. */
const QUICK_OPERATORS = new Set(['typeof', 'isnull', 'defaultsTo', 'head', 'get', 'noop']);

export function call(cx: Context, node: Call | MethodCall | Action): string {
  const { frame } = cx;
  const { callee } = node;
  const use = node.kind === 'Action' ? 'action' : 'function';
  const args = node.args.map(({ value }) => value);
  const names = node.args.flatMap(({ name }) => (name ? [name.text] : []));
  if (node.kind === 'MethodCall') args.unshift(node.receiver);
  const positional = args.length - names.length;

  if (use === 'function' && standardName(cx, callee) === 'get' && args.length === 2 && positional === 2) {
    return lookUp(cx, callee, args[0] as Expression, args[1] as Expression, true);
  }

  const found = knownCallee(cx, callee);
  const known = found?.kind === use || found?.kind === 'both' ? found : undefined;
  const calleeOperand = () => known?.member ?? unwatched(cx, callee);
  const argumentOperands = args.map((arg, index) => {
    if (arg.kind !== 'Function') return arg;
    const isCallback =
      known?.callback === (index < positional ? index : known?.params.indexOf(names[index - positional] as string));
    return () => (isCallback && known ? functionLiteral(cx, arg, { isCallback }).code : expression(cx, arg));
  });

  return operands(cx, [calleeOperand, ...argumentOperands], ([target, ...codes], takeTemp) => {
    const [byPosition, byName] = [codes.slice(0, positional), codes.slice(positional)];
    const site = frame.at(callee);
    if (known) {
      const list = arrange(known.params, byPosition, names, byName).map((code) => code ?? NULL);
      const code = known.member ? `h.invoke(${target},S,[${list.join()}])` : `${target}(${['h', ...list].join()})`;
      const pause = known.weight === 0 ? '' : frame.beforeBulkWork(known.weight);
      return `${pause}${site},${known.waits ? frame.wait(code) : code}`;
    }
    const label = literal(
      callee.kind === 'Identifier' || callee.kind === 'QualifiedName' ? quoted(callee) : 'The value called',
    );
    const list =
      names.length === 0
        ? codes
        : [
            `...arrange(${target}.params,[${byPosition.join()}],${frame.unit.constant(literal(names))},[${byName.join()}])`,
          ];
    const result = takeTemp();
    const start = `${use === 'action' ? 'asAction' : 'asFunction'}(${target},${label})(${['h', ...list].join()})`;
    const finish = `${target}.waits?${frame.wait(result)}:${result}`;
    return `${frame.beforeBulkWork(0)}${site},${result}=${start},${finish}`;
  });
}

function knownCallee(cx: Context, callee: Expression): KnownCallee | undefined {
  if (callee.kind === 'Identifier') {
    if (!standardName(cx, callee)) return variableOf(cx, callee)?.signature?.();
    const { kind, params, waits } = STDLIB[callee.name] as Callable;
    const callback = params.findIndex((name) => name === 'iter' || name === 'sortBy' || name === 'replacement');
    return {
      kind,
      params,
      waits,
      weight: QUICK_OPERATORS.has(callee.name) ? 0 : BULK_WEIGHT,
      ...(callback >= 0 && { callback }),
    };
  }
  if (callee.kind !== 'QualifiedName' || cx.frame.unit.aliases.has(callee.module.text)) return undefined;
  const signature = builtinSignature(callee.module.text, callee.member.text);
  if (!signature || signature.kind === 'property') return undefined;
  const member = `(${cx.frame.at(callee)},h.member(${literal(callee.module.text)},${literal(callee.member.text)}))`;
  return { kind: signature.kind, params: signature.params, waits: signature.waits, weight: BULK_WEIGHT, member };
}
