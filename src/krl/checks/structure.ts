// Checks that need only a node and what is directly under it.
import type * as Ast from '../syntax/ast.ts';
import { printExpression } from '../syntax/print.ts';
import { walk } from '../syntax/walk.ts';
import { checkContinuedLine } from './continued-lines.ts';
import { repeats, type Report } from './report.ts';
import { checkCaptures, checkHiddenEvents } from './selectors.ts';

function ruleset(node: Ast.Ruleset, report: Report): void {
  const single = node.meta.flatMap((item) => {
    const key = item.kind === 'MetaText' ? item.key : item.kind === 'MetaLogging' ? 'logging' : null;
    return key ? [{ key, range: item.range }] : [];
  });
  if (node.version) {
    report.add(
      'version_outside_meta',
      node.version.range,
      '`version` outside `meta` is deprecated.',
      'Move it into `meta { }`.',
    );
    single.unshift({ key: 'version', range: node.version.range });
  }
  for (const [item, first] of repeats(single, ({ key }) => key)) {
    report.add(
      'duplicate_meta_item',
      item.range,
      `\`${item.key}\` is already given on line ${first.range.line}.`,
      'Keep one of them.',
    );
  }
  for (const [{ name }, first] of repeats(node.rules, (rule) => rule.name.text)) {
    report.add(
      'duplicate_rule',
      name.range,
      `Duplicate rule name: \`${name.text}\` is also on line ${first.range.line}.`,
      'Rename one of them.',
    );
  }
  checkHiddenEvents(node.rules, report);
}

function parameters(params: Ast.Parameter[], report: Report): void {
  const firstDefault = params.findIndex((param) => param.default);
  for (const { name, default: fallback } of firstDefault < 0 ? [] : params.slice(firstDefault)) {
    if (fallback) continue;
    const message = `The required parameter \`${name.text}\` follows one with a default.`;
    report.add('parameter_order', name.range, message, `Move it forward, or write \`${name.text} = null\`.`);
  }
}

function argumentOrder(args: Ast.Argument[], report: Report): void {
  const misplaced = args.find((argument, index) => !argument.name && args[index - 1]?.name);
  if (misplaced)
    report.add(
      'argument_order',
      misplaced.range,
      'A positional argument follows a named one.',
      'Name it, or move it forward.',
    );
}

function choose({ actions }: Ast.ActionBlock, report: Report): void {
  for (const { label, callee } of actions) {
    if (!label)
      report.add(
        'missing_label',
        callee.range,
        'An action in `choose` needs a label.',
        `Write \`label => ${printExpression(callee)}(...)\`.`,
      );
  }
  for (const [{ label, range }, first] of repeats(actions, (action) => action.label?.text)) {
    const message = `This action never runs: the label \`${label?.text}\` is also on line ${first.range.line}.`;
    report.add('duplicate_label', range, message, 'To run both, put them in a `defaction`.');
  }
}

function entityWrite(node: Ast.Assign | Ast.Clear, report: Report): void {
  const { module, member, range } = node.target;
  const entity = `ent:${member.text}`;
  if (module.text !== 'ent') {
    const message = `Only an entity variable can be ${node.kind === 'Clear' ? 'cleared' : 'set'}, and \`${module.text}:${member.text}\` is not one.`;
    report.add('not_an_entity_variable', range, message, `Write \`${entity}\`.`);
    return;
  }
  if (node.kind === 'Assign' && node.path && node.value.kind === 'Null') {
    const entry = `${entity}{${printExpression(node.path)}}`;
    report.add(
      'entity_null_entry',
      node.range,
      'This removes the entry, although a null from a missing key or from JSON would be stored.',
      `To say so plainly, write \`clear ${entry}\`.`,
    );
  }
  if (node.kind === 'Clear' || node.path || node.value.kind !== 'MethodCall') return;
  const { receiver, callee } = node.value;
  if (
    callee.kind === 'Identifier' &&
    callee.name === 'put' &&
    receiver.kind === 'QualifiedName' &&
    printExpression(receiver) === entity
  ) {
    report.add(
      'entity_put',
      node.range,
      `This stores nothing while \`${entity}\` is unset.`,
      `\`${entity}{key} := value\` works either way.`,
    );
  }
}

function unreachable(statements: Ast.Statement[], report: Report): void {
  const stop = statements.findIndex(
    ({ effect, condition, onFinal }) =>
      !condition && !onFinal && (effect.kind === 'Last' || (effect.kind === 'Error' && effect.level === 'error')),
  );
  const [stopper, next] = stop < 0 ? [] : statements.slice(stop, stop + 2);
  if (!stopper || !next) return;
  const word = stopper.effect.kind === 'Last' ? '`last`' : '`error error`';
  report.add(
    'unreachable_statement',
    next.range,
    `This never runs, because ${word} ends the rule at once.`,
    `Move it before ${word}.`,
  );
}

function checkNode(node: Ast.Node, report: Report): void {
  switch (node.kind) {
    case 'Ruleset':
      return ruleset(node, report);
    case 'MetaLogging':
      return report.add(
        'logging_ignored',
        node.range,
        '`logging` is deprecated and has no effect.',
        'Remove it: a pico always keeps a log.',
      );
    case 'Rule':
      if (!node.active)
        report.add('inactive_rule', node.name.range, `Rule \`${node.name.text}\` is inactive, so it never runs.`);
      else if (!node.select)
        report.add(
          'missing_select',
          node.name.range,
          `Rule \`${node.name.text}\` has no \`select\`.`,
          'Start it with `select when domain name`.',
        );
      return;
    case 'SimpleEvent':
      if (node.where && node.setting[0] && node.setting[0].range.start > node.where.range.start) {
        report.add(
          'where_before_setting',
          node.setting[0].range,
          '`where` before `setting` is deprecated.',
          'Put `setting(...)` first.',
        );
      }
      return checkCaptures(node, node.setting, report);
    case 'EventGroup':
      return checkCaptures(node.event, node.aggregate?.names ?? [], report);
    case 'EventAny':
      if (node.count <= node.operands.length) return;
      return report.add(
        'any_count',
        node.range,
        `\`any ${node.count}\` lists only ${node.operands.length} to choose from.`,
        'Lower the number, or list more events.',
      );
    case 'Function':
    case 'Defaction':
      return parameters(node.params, report);
    case 'Call':
    case 'MethodCall':
    case 'Action':
      return argumentOrder(node.args, report);
    case 'ActionBlock':
      return node.mode === 'choose' ? choose(node, report) : undefined;
    case 'Assign':
    case 'Clear':
      return entityWrite(node, report);
    case 'Postlude':
      for (const statements of [node.fired, node.notFired, node.always]) unreachable(statements, report);
      return;
    case 'FieldRead': {
      const { text, range } = node.field;
      return report.add(
        'deprecated_field_read',
        range,
        `Reading a key with \`.${text}\` is deprecated.`,
        `Write \`{"${text}"}\`, or \`.${text}()\` to call an operator.`,
      );
    }
    case 'Map':
      for (const [{ key }, first] of repeats(node.entries, (entry) => entry.key.value)) {
        report.add(
          'duplicate_key',
          key.range,
          `The key ${printExpression(key)} is also on line ${first.range.line}, and that value is lost.`,
        );
      }
      return;
    default:
  }
}

/** Without `source`, the layout of lines is not checked. */
export function checkStructure(root: Ast.Node, report: Report, source?: string): void {
  walk(root, (node) => {
    checkNode(node, report);
    if (source !== undefined) checkContinuedLine(node, source, report);
    return node.kind !== 'Rule' || node.active;
  });
}
