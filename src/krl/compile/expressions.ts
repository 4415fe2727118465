/** Expressions. Each compiles to one JavaScript expression that is safe to use as an operand. */
import { builtinSignature } from '../builtin-signatures.ts';
import { excerpt, quoted } from '../runtime/explain.ts';
import { STDLIB } from '../stdlib/index.ts';
import type * as ast from '../syntax/ast.ts';
import { indexOfKey, LargeMap } from '../values/index.ts';
import { call } from './calls.ts';
import type { Context } from './frame.ts';
import { functionLiteral } from './functions.ts';
import { binary, unary } from './operators.ts';
import { literal } from './unit.ts';
import type { Variable } from './variables.ts';

/** The null that triggers a parameter's default. */
export const NULL = '(void 0)';

const MAX_WATCHED = 12;
const WATCHED_KINDS = new Set<ast.Node['kind']>([
  'Identifier',
  'QualifiedName',
  'Call',
  'MethodCall',
  'FieldRead',
  'IndexRead',
  'PathRead',
]);

export function expression(cx: Context, node: ast.Expression): string {
  const code = unwatched(cx, node);
  if (!cx.watched || cx.watched.length >= MAX_WATCHED || !WATCHED_KINDS.has(node.kind)) return code;
  const variable = cx.frame.newVariable();
  cx.watched.push({ label: excerpt(node), code: variable });
  return `(${variable}=${code})`;
}

/** For a callee, or the collection in `a{b}`: parts that would only clutter an outcome. */
export function unwatched(cx: Context, node: ast.Expression): string {
  cx.frame.weight++;
  switch (node.kind) {
    case 'Number':
      return `(${node.value})`;
    case 'Boolean':
      return String(node.value);
    case 'String':
      return literal(node.value);
    case 'Null':
      return NULL;
    case 'RegExp':
      return cx.frame.unit.constant(`new RegExp(${literal(node.pattern)},${literal(node.flags)})`);
    case 'Chevron':
      return chevron(cx, node);
    case 'Identifier':
      return identifier(cx, node);
    case 'QualifiedName':
      return qualifiedName(cx, node);
    case 'Array':
      return `[${node.items.map((item) => expression(cx, item)).join()}]`;
    case 'Map':
      return mapLiteral(
        cx,
        node.entries.map(({ key, value }) => [key.value, value]),
      );
    case 'Function':
    case 'Defaction':
      return functionLiteral(cx, node).code;
    case 'Unary':
      return unary(cx, node);
    case 'Binary':
      return binary(cx, node);
    case 'Conditional':
      return conditional(cx, node);
    case 'Call':
    case 'MethodCall':
      return call(cx, node);
    case 'FieldRead':
      return operands(cx, [() => unwatched(cx, node.object)], ([object]) => {
        return `${cx.frame.at(node.field)},field(${object},${literal(node.field.text)})`;
      });
    case 'IndexRead':
      return lookUp(cx, node, node.object, node.key, false);
    case 'PathRead':
      return lookUp(cx, node, node.object, node.path, true);
  }
}

type Operand = ast.Expression | (() => string);

/**
 * Evaluates the operands in order, and then the code that `use` gives. That code may name each operand as often as it
 * likes, and may set the site knowing that no operand will set it again.
 */
export function operands<const List extends readonly Operand[]>(
  cx: Context,
  list: List,
  use: (codes: { -readonly [Index in keyof List]: string }, takeTemp: () => string) => string,
): string {
  return cx.frame.withTemps((take) => {
    let steps = '';
    const codes = list.map((operand) => {
      const code = typeof operand === 'function' ? operand() : expression(cx, operand);
      if (/^[vk]\d+$/.test(code) || (typeof operand !== 'function' && isScalar(operand))) return code;
      const temp = take();
      steps += `${temp}=${code},`;
      return temp;
    });
    return `(${steps}${use(codes as Parameters<typeof use>[0], take)})`;
  });
}

export function isScalar({ kind }: ast.Expression): boolean {
  return kind === 'Number' || kind === 'String' || kind === 'Boolean' || kind === 'Null';
}

export function mapLiteral(cx: Context, entries: [string, ast.Expression][]): string {
  // Only as a computed key is `__proto__` an ordinary property.
  const keyCode = (key: string) => (key === '__proto__' ? `[${literal(key)}]` : literal(key));
  return `({${entries.map(([key, value]) => `${keyCode(key)}:${expression(cx, value)}`).join()}})`;
}

/** The standard operator that `node` names, unless a variable hides it. */
export function standardName(cx: Context, node: ast.Expression): string | undefined {
  const name = cx.frame.unit.bindings.standardName(node);
  return name !== undefined && Object.hasOwn(STDLIB, name) ? name : undefined;
}

/** Undefined for a standard name, and for one that is given at link time. */
export function variableOf({ frame: { unit } }: Context, node: ast.Identifier): Variable | undefined {
  const binding = unit.bindings.uses.get(node);
  return binding && unit.variables.get(binding);
}

/** The entity variable that `node` reads. Looking into `ent:x.defaultsTo({})` is the same as looking into `ent:x`. */
export function entityName(cx: Context, node: ast.Expression): string | undefined {
  if (node.kind === 'QualifiedName') return node.module.text === 'ent' ? node.member.text : undefined;
  if (node.kind !== 'MethodCall' || standardName(cx, node.callee) !== 'defaultsTo' || node.args.length !== 1)
    return undefined;
  const { name, value } = node.args[0] as ast.Argument;
  return !name && value.kind === 'Map' && value.entries.length === 0 ? entityName(cx, node.receiver) : undefined;
}

/** `object{key}` when `isPath`, and otherwise `object[key]`. */
export function lookUp(
  cx: Context,
  node: ast.Node,
  object: ast.Expression,
  key: ast.Expression,
  isPath: boolean,
): string {
  const entity = entityName(cx, object);
  if (entity !== undefined) {
    return operands(
      cx,
      [key],
      ([code]) => `${cx.frame.at(node)},h.entityAt(S,${literal(entity)},${isPath ? code : `[${code}]`})`,
    );
  }
  if (key.kind === 'String' && onlyMapsHave(key.value)) {
    const name = literal(key.value);
    return operands(cx, [() => unwatched(cx, object)], ([map]) => `${map}?.[${name}]??largeEntry(${map},${name})`);
  }
  const [from, wanted] = [unwatched(cx, object), expression(cx, key)];
  return `${isPath ? 'getPath' : 'getKey'}(${from},${isScalar(key) ? wanted : `paidKey(h.meter,${wanted})`})`;
}

const HOST_SHAPES: object[] = [
  [],
  Object(''),
  Object(0),
  /x/,
  LargeMap.of([], []),
  LargeMap.of([], []).keys(),
  function* () {},
  { kind: 0, params: 0, waits: 0, index: 0, input: 0, groups: 0 },
];

/** True if JavaScript gives no value of any type a property of this name, so that a plain property read is exact. */
function onlyMapsHave(key: string): boolean {
  return indexOfKey(key) < 0 && !HOST_SHAPES.some((shape) => key in shape);
}

function identifier(cx: Context, node: ast.Identifier): string {
  const { unit } = cx.frame;
  const variable = variableOf(cx, node);
  if (!variable) return unit.given.get(node.name) ?? unit.constant(`STDLIB[${literal(node.name)}]`);
  if (!unit.bindings.early.has(node)) return variable.code;
  variable.readEarly = true;
  return `(${variable.code}===U?(${cx.frame.at(node)},notYetSet(${literal(node.name)})):${variable.code})`;
}

function qualifiedName({ frame }: Context, node: ast.QualifiedName): string {
  const [module, member] = [literal(node.module.text), literal(node.member.text)];
  if (node.module.text === 'ent') return `(${frame.at(node)},h.entity(S,${member}))`;
  const alias = frame.unit.aliases.get(node.module.text);
  if (alias) return `(${frame.at(node)},provided(h,S,${alias},${module},${member}))`;
  const signature = builtinSignature(node.module.text, node.member.text);
  if (signature?.kind !== 'property') return `(${frame.at(node)},memberValue(h,S,${module},${member}))`;
  const read = `h.invoke(h.member(${module},${member}),S,[])`;
  return `(${frame.at(node)},${signature.waits ? frame.wait(read) : read})`;
}

function chevron(cx: Context, node: ast.Chevron): string {
  const [first] = node.parts;
  if (node.parts.length === 1 && first?.kind === 'ChevronText') return literal(first.value);
  return cx.frame.withTemps((take) => {
    const text = take();
    const steps = node.parts.map((part) =>
      operands(cx, [part.kind === 'ChevronText' ? () => literal(part.value) : part], ([code]) => {
        return `${cx.frame.at(part)},${text}=concat(h,${text},${code})`;
      }),
    );
    return `(${[`${text}=""`, ...steps].join()})`;
  });
}

function conditional(cx: Context, { test, consequent, alternate }: ast.Conditional): string {
  const arm = (node: ast.Expression, truth: boolean) =>
    `(${cx.frame.traceBranch(node.range, () => `${quoted(test)} is ${truth}`)}${expression(cx, node)})`;
  return `(${expression(cx, test)}?${arm(consequent, true)}:${arm(alternate, false)})`;
}

/** A condition that says why it was false to the `Verdict` named `r`. `reason` is given the quoted source. */
export function explainedCondition(cx: Context, node: ast.Expression, reason: (source: string) => string): string {
  const watched: Context['watched'] = [];
  const code = expression({ ...cx, watched }, node);
  const labels = cx.frame.unit.constant(literal(watched.map(({ label }) => label)));
  const values = `h.wantsValues&&r.reason===void 0?labelled(${labels},[${watched.map((slot) => slot.code).join()}]):void 0`;
  const reset = watched.map((slot) => `${slot.code}=U,`).join('');
  return `(${reset}${code}?true:(r.miss(${literal(reason(quoted(node)))},${values}),false))`;
}
