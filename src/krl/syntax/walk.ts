import type { Name, Node } from './ast.ts';

export type NodeOfKind<Kind extends Node['kind']> = Extract<Node, { kind: Kind }>;

function slotsOf(node: Node): readonly (Node | null)[] {
  switch (node.kind) {
    case 'Ruleset':
      return [node.version, ...node.meta, ...node.globals, ...node.rules];
    case 'ConsoleInput':
      return [...node.declarations, node.result];
    case 'MetaUse':
      return node.with;
    case 'MetaConfigure':
      return node.declarations;
    case 'Rule':
      return [node.select, ...node.foreach, ...node.pre, node.actions, node.postlude];
    case 'SelectWhen':
      return [node.event, node.within];
    case 'SelectWhere':
      return [node.condition];
    case 'Within':
      return [node.amount];
    case 'SimpleEvent':
      return [...node.matches, node.where];
    case 'AttributeMatch':
      return [node.pattern];
    case 'EventOperation':
    case 'EventAny':
      return node.operands;
    case 'EventBetween':
      return [node.event, node.first, node.last];
    case 'EventGroup':
      return [node.event, node.aggregate];
    case 'Foreach':
      return [node.collection];
    case 'ActionBlock':
      return [node.condition, node.discriminant, ...node.actions];
    case 'Action':
    case 'Call':
      return [node.callee, ...node.args];
    case 'Postlude':
      return [...node.fired, ...node.notFired, ...node.always].sort((a, b) => a.range.start - b.range.start);
    case 'Statement':
      return [node.effect, node.condition];
    case 'Assign':
      return [node.target, node.path, node.value];
    case 'Clear':
      return [node.target, node.path];
    case 'Raise':
      return [node.name, node.forRid, node.attributes];
    case 'Schedule':
      return [node.name, node.when, node.attributes];
    case 'MetaText':
    case 'Log':
    case 'Error':
    case 'Declaration':
    case 'Argument':
      return [node.value];
    case 'Chevron':
      return node.parts;
    case 'Array':
      return node.items;
    case 'Map':
      return node.entries;
    case 'MapEntry':
      return [node.key, node.value];
    case 'Parameter':
      return [node.default];
    case 'Function':
      return [...node.params, ...node.declarations, node.result];
    case 'Defaction':
      return [...node.params, ...node.declarations, node.actions, node.result];
    case 'Unary':
      return [node.operand];
    case 'Binary':
      return [node.left, node.right];
    case 'Conditional':
      return [node.test, node.consequent, node.alternate];
    case 'MethodCall':
      return [node.receiver, node.callee, ...node.args];
    case 'FieldRead':
      return [node.object];
    case 'IndexRead':
      return [node.object, node.key];
    case 'PathRead':
      return [node.object, node.path];
    case 'MetaLogging':
    case 'MetaShares':
    case 'MetaProvides':
    case 'Aggregate':
    case 'Last':
    case 'Number':
    case 'String':
    case 'Boolean':
    case 'Null':
    case 'RegExp':
    case 'ChevronText':
    case 'Identifier':
    case 'QualifiedName':
      return [];
  }
}

/** The nodes directly under `node`, in source order. */
export function childrenOf(node: Node): Node[] {
  return slotsOf(node).filter((child) => child !== null);
}

/** Visits `root` and all under it, parents first, in source order. Returning `false` skips a node's children. */
export function walk(root: Node, visit: (node: Node, parent: Node | null) => boolean | void): void {
  const descend = (node: Node, parent: Node | null): void => {
    if (visit(node, parent) === false) return;
    for (const child of slotsOf(node)) if (child) descend(child, node);
  };
  descend(root, null);
}

/** Every node of one kind at or under `root`, in source order. */
export function findAll<Kind extends Node['kind']>(root: Node, kind: Kind): NodeOfKind<Kind>[] {
  const found: NodeOfKind<Kind>[] = [];
  walk(root, (node) => {
    if (node.kind === kind) found.push(node as NodeOfKind<Kind>);
  });
  return found;
}

/** The names that `setting` and aggregators bind in a selector, repeats included. */
export function selectorNames(root: Node): Name[] {
  const found: Name[] = [];
  walk(root, (node) => {
    const names = node.kind === 'SimpleEvent' ? node.setting : node.kind === 'Aggregate' ? node.names : [];
    for (const name of names) found.push(name);
  });
  return found;
}
