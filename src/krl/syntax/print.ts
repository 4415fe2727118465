// Prints parts of a tree as KRL on one line, with even spacing, no comments and only the parentheses that are needed.
// What it prints parses back to the same tree.
import type * as Ast from './ast.ts';
import { eventPrecedence, PRECEDENCE } from './precedence.ts';

const UNARY = 6;
const POSTFIX = 7;
const BETWEEN = 4;

const names = (list: Ast.Name[]): string => list.map((name) => name.text).join(', ');
const words = (...parts: (string | false | null)[]): string => parts.filter(Boolean).join(' ');

function tightness(node: Ast.Expression): number {
  if (node.kind === 'Conditional') return 0;
  if (node.kind === 'Binary') return PRECEDENCE[node.operator];
  return node.kind === 'Unary' ? UNARY : POSTFIX;
}

function operand(node: Ast.Expression, loosest: number): string {
  return tightness(node) < loosest ? `(${printExpression(node)})` : printExpression(node);
}

// A backslash that escapes nothing stands for itself, so "a\nb" prints as it was written.
const printString = (value: string): string => `"${value.replace(/"|\\(?=["\\]|$)/g, '\\$&')}"`;

function printChevronPart(part: Ast.Chevron['parts'][number]): string {
  if (part.kind !== 'ChevronText') return `#{${printExpression(part)}}`;
  return part.value.replace(/>(?=>|$)|#\{|\\(?=[>#\\]|$)/g, '\\$&');
}

/** KRL has no exponents, and JavaScript uses them for very large and very small numbers. */
function printNumber(value: number): string {
  const [digits = '', power] = String(value).split('e');
  if (power === undefined) return digits;
  const figures = digits.replace('.', '');
  return Number(power) < 0 ? `0.${'0'.repeat(-Number(power) - 1)}${figures}` : figures.padEnd(Number(power) + 1, '0');
}

function printArguments(args: Ast.Argument[]): string {
  return `(${args.map(({ name, value }) => words(name && `${name.text} =`, printExpression(value))).join(', ')})`;
}

function printBody(keyword: string, node: Ast.FunctionLiteral | Ast.DefactionLiteral, ending: string): string {
  const params = node.params.map((param) =>
    words(param.name.text, param.default && `= ${printExpression(param.default)}`),
  );
  const declarations = node.declarations.map(({ name, value }) => `${name.text} = ${printExpression(value)};`);
  return words(`${keyword}(${params.join(', ')}) {`, declarations.join(' '), ending, '}');
}

function printAction({ label, callee, args, setting }: Ast.Action): string {
  return words(
    label && `${label.text} =>`,
    printExpression(callee) + printArguments(args),
    setting && `setting(${setting.text})`,
  );
}

function printActionBlock({ condition, mode, discriminant, actions }: Ast.ActionBlock): string {
  const list = actions.map(printAction).join(' ');
  const bare = discriminant?.kind === 'Identifier' || discriminant?.kind === 'QualifiedName';
  const head = words(mode, discriminant && operand(discriminant, bare ? 0 : Infinity));
  const body = mode === 'every' && actions.length === 1 ? list : words(head, '{', list, '}');
  return words(condition && `if ${printExpression(condition)} then`, body);
}

export function printExpression(node: Ast.Expression): string {
  switch (node.kind) {
    case 'Number':
      return printNumber(node.value);
    case 'Boolean':
      return String(node.value);
    case 'Null':
      return 'null';
    case 'String':
      return printString(node.value);
    case 'RegExp':
      return `re#${node.pattern.replaceAll('#', '\\#')}#${node.flags}`;
    case 'Chevron':
      return `<<${node.parts.map(printChevronPart).join('')}>>`;
    case 'Identifier':
      return node.name;
    case 'QualifiedName':
      return `${node.module.text}:${node.member.text}`;
    case 'Array':
      return `[${node.items.map(printExpression).join(', ')}]`;
    case 'Map':
      return `{${node.entries.map(({ key, value }) => `${printString(key.value)}: ${printExpression(value)}`).join(', ')}}`;
    case 'Function':
      return printBody('function', node, printExpression(node.result));
    case 'Defaction':
      return printBody(
        'defaction',
        node,
        words(node.actions && printActionBlock(node.actions), node.result && `return ${printExpression(node.result)}`),
      );
    case 'Unary':
      return `${node.operator === 'not' ? 'not ' : node.operator}${operand(node.operand, UNARY)}`;
    case 'Binary':
      return `${operand(node.left, tightness(node))} ${node.operator} ${operand(node.right, tightness(node) + 1)}`;
    case 'Conditional':
      return `${operand(node.test, 1)} => ${operand(node.consequent, 1)} | ${printExpression(node.alternate)}`;
    case 'Call':
      // Without its parentheses, `(a.f)(x)` would be the operator call `a.f(x)`.
      return operand(node.callee, node.callee.kind === 'FieldRead' ? Infinity : POSTFIX) + printArguments(node.args);
    case 'MethodCall':
      return `${operand(node.receiver, POSTFIX)}.${printExpression(node.callee)}${printArguments(node.args)}`;
    case 'FieldRead':
      return `${operand(node.object, POSTFIX)}.${node.field.text}`;
    case 'IndexRead':
      return `${operand(node.object, POSTFIX)}[${printExpression(node.key)}]`;
    case 'PathRead':
      return `${operand(node.object, POSTFIX)}{${printExpression(node.path)}}`;
  }
}

function eventOperand(node: Ast.EventExpression, loosest: number): string {
  const loose = node.kind === 'EventOperation' && !node.prefix && eventPrecedence(node.operator) < loosest;
  return loose ? `(${printEvent(node)})` : printEvent(node);
}

export function printEvent(node: Ast.EventExpression): string {
  const list = (events: Ast.EventExpression[]) => `(${events.map(printEvent).join(', ')})`;
  switch (node.kind) {
    case 'SimpleEvent': {
      const matches = node.matches.map(({ name, pattern }) => `${name.text} ${printExpression(pattern)}`).join(' ');
      const where = node.where && printExpression(node.where);
      // `where re#x#` would read as a match on an attribute named "where".
      const filter = where && (where.startsWith('re#') ? `where (${where})` : `where ${where}`);
      return words(
        node.domain.text,
        node.name.text,
        matches,
        node.setting.length > 0 && `setting(${names(node.setting)})`,
        filter,
      );
    }
    case 'EventOperation': {
      if (node.prefix) return node.operator + list(node.operands);
      const level = eventPrecedence(node.operator);
      return node.operands.map((event, index) => eventOperand(event, level + index)).join(` ${node.operator} `);
    }
    case 'EventBetween':
      return words(eventOperand(node.event, BETWEEN), node.negated && 'not', `between${list([node.first, node.last])}`);
    case 'EventAny':
      return `any ${printNumber(node.count)} ${list(node.operands)}`;
    case 'EventGroup':
      return words(
        node.operator,
        printNumber(node.count),
        list([node.event]),
        node.aggregate && `${node.aggregate.operator}(${names(node.aggregate.names)})`,
      );
  }
}

/** The whole clause, from `select`. */
export function printSelect(node: Ast.Select): string {
  if (node.kind === 'SelectWhere') return `select where ${printExpression(node.condition)}`;
  const clause = `select when ${printEvent(node.event)}`;
  if (!node.within) return clause;
  const amount = printExpression(node.within.amount);
  return `${clause} within ${amount} ${node.within.unit}${amount === '1' ? '' : 's'}`;
}
