// What the word at a place in the source refers to, and where else a ruleset refers to the same.
import type * as Ast from '../syntax/ast.ts';
import { findAll, walk } from '../syntax/walk.ts';
import { bindingsOf } from './bindings.ts';
import { emitterAt, emittersIn, selectedBy } from './events.ts';
import { moduleAliases } from './modules.ts';
import type { ParsedCode } from './parsed.ts';
import { entityReferences, globalReferences, remoteQueries } from './references.ts';
import type { Binding } from './scope.ts';

export type KrlSymbol =
  | { kind: 'local'; binding: Binding }
  /** A parameter of the global `owner`, which other rulesets may name in their calls. */
  | { kind: 'parameter'; rid: string; owner: string; name: string }
  | { kind: 'global' | 'entity' | 'rule'; rid: string; name: string }
  | { kind: 'event'; domain: string; name: string }
  | { kind: 'ruleset'; rid: string }
  | { kind: 'alias'; rid: string; name: string }
  /** `module` is empty for the standard library. */
  | { kind: 'builtin'; module: string; name: string };

export interface SymbolAt {
  symbol: KrlSymbol;
  /** The word itself. For an event it is the half that `part` names, or a string that holds both. */
  range: Ast.Range;
  part?: 'domain' | 'name';
}

/** Rules are the definitions of an event, and assignments those of an entity variable. */
export interface Occurrence {
  range: Ast.Range;
  isDefinition: boolean;
}

type Invocation = Ast.Call | Ast.MethodCall | Ast.Action;

const isInvocation = (node: Ast.Node): node is Invocation =>
  node.kind === 'Call' || node.kind === 'MethodCall' || node.kind === 'Action';

const paramsOf = (value: Ast.Expression | undefined) =>
  value?.kind === 'Function' || value?.kind === 'Defaction' ? value.params : [];

/** A `setting` that takes over a name is the same symbol as the variable before it. */
const original = (binding: Binding): Binding => (binding.replaces ? original(binding.replaces) : binding);

function symbolOf(ast: Ast.Ruleset, binding: Binding): KrlSymbol {
  const { name, origin, names } = original(binding);
  const rid = ast.rid.text;
  if (origin === 'standard') return { kind: 'builtin', module: '', name };
  if (origin === 'global' || origin === 'configure') return { kind: 'global', rid, name };
  const owner = ast.globals.find(({ value }) => paramsOf(value).some((param) => param.name === names[0]));
  return owner
    ? { kind: 'parameter', rid, owner: owner.name.text, name }
    : { kind: 'local', binding: original(binding) };
}

/** The parameter that a named argument fills. */
function parameterOf(ast: Ast.Ruleset, { callee }: Invocation, name: string): KrlSymbol | undefined {
  if (callee.kind === 'QualifiedName') {
    const rid = moduleAliases(ast).get(callee.module.text);
    return rid === undefined ? undefined : { kind: 'parameter', rid, owner: callee.member.text, name };
  }
  const bindings = bindingsOf(ast);
  const param = paramsOf(bindings.follow(callee)).find((each) => each.name.text === name);
  return param && symbolOf(ast, bindings.definedBy(param.name));
}

function memberOf(ast: Ast.Ruleset, { module, member }: Ast.QualifiedName): KrlSymbol {
  const [name, rid] = [member.text, moduleAliases(ast).get(module.text)];
  if (module.text === 'ent') return { kind: 'entity', rid: ast.rid.text, name };
  return rid === undefined ? { kind: 'builtin', module: module.text, name } : { kind: 'global', rid, name };
}

type Candidate = [at: { range: Ast.Range } | null | undefined, symbol: KrlSymbol | undefined, part?: SymbolAt['part']];

/** The words of the node itself, most exact first. */
function candidatesIn(ast: Ast.Ruleset, node: Ast.Node): Candidate[] {
  const bindings = bindingsOf(ast);
  const rid = ast.rid.text;
  switch (node.kind) {
    case 'Ruleset':
      return [[node.rid, { kind: 'ruleset', rid }]];
    case 'Rule':
      return [[node.name, { kind: 'rule', rid, name: node.name.text }]];
    case 'MetaShares':
    case 'MetaProvides':
      return node.names.map((name) => [name, { kind: 'global', rid, name: name.text }]);
    case 'MetaUse':
      return [
        [node.rid, { kind: 'ruleset', rid: node.rid.text }],
        [node.alias, { kind: 'alias', rid: node.rid.text, name: node.alias?.text ?? '' }],
        ...node.with.map(({ name }): Candidate => [name, { kind: 'global', rid: node.rid.text, name: name.text }]),
      ];
    case 'Identifier': {
      const binding = bindings.uses.get(node);
      return [[node, binding && symbolOf(ast, binding)]];
    }
    case 'QualifiedName': {
      const symbol = memberOf(ast, node);
      const alias = symbol.kind === 'global' && { kind: 'alias' as const, rid: symbol.rid, name: node.module.text };
      return [[node.member, symbol], alias ? [node.module, alias] : [node, symbol]];
    }
    case 'SimpleEvent': {
      const symbol = { kind: 'event', domain: node.domain.text, name: node.name.text } as const;
      return [
        [node.name, symbol, 'name'],
        [node.domain, symbol, 'domain'],
      ];
    }
    default:
      return [...argumentsIn(ast, node), ...emittedIn(ast, node)];
  }
}

function argumentsIn(ast: Ast.Ruleset, node: Ast.Node): Candidate[] {
  return isInvocation(node)
    ? node.args.map(({ name }) => [name, name ? parameterOf(ast, node, name.text) : undefined])
    : [];
}

function emittedIn(ast: Ast.Ruleset, node: Ast.Node): Candidate[] {
  const { domain, name, parts, via } = emitterAt(bindingsOf(ast), node) ?? {};
  if (!domain || !name || !parts) return [];
  const symbol = { kind: 'event', domain, name } as const;
  const head = { range: { ...node.range, end: (parts.name ?? node).range.start } };
  return [
    [parts.name, symbol, parts.domain && 'name'],
    [parts.domain, symbol, 'domain'],
    [via === 'send' ? null : head, symbol],
  ];
}

export function symbolAt({ ast }: ParsedCode, offset: number): SymbolAt | undefined {
  const holds = ({ start, end }: Ast.Range) => start <= offset && offset <= end && start < end;
  for (const [{ range }, binding] of bindingsOf(ast).definitions)
    if (holds(range)) return { symbol: symbolOf(ast, binding), range };
  let found: SymbolAt | undefined;
  // Children are visited after their parents, so the innermost node has the last word.
  walk(ast, (node) => {
    if (!holds(node.range)) return false;
    const [at, symbol, part] = candidatesIn(ast, node).find(([each]) => each && holds(each.range)) ?? [];
    if (at && symbol) found = { symbol, range: at.range, part };
    return true;
  });
  if (found) return found;
  const { rid, name, node } = remoteQueries(ast).find((query) => holds(query.node.range)) ?? {};
  return rid && name && node ? { symbol: { kind: 'global', rid, name }, range: node.range } : undefined;
}

const defined = ({ range }: { range: Ast.Range }): Occurrence => ({ range, isDefinition: true });
const used = ({ range }: { range: Ast.Range }): Occurrence => ({ range, isDefinition: false });

function variableOccurrences(ast: Ast.Ruleset, symbol: KrlSymbol & { kind: 'local' | 'parameter' }): Occurrence[] {
  const { uses, definitions } = bindingsOf(ast);
  const name = symbol.kind === 'local' ? symbol.binding.name : symbol.name;
  const isIt = (other: KrlSymbol | undefined) =>
    symbol.kind === 'local'
      ? other?.kind === 'local' && other.binding === symbol.binding
      : other?.kind === 'parameter' && other.rid === symbol.rid && other.owner === symbol.owner;
  const standsForIt = (binding: Binding) => binding.name === name && isIt(symbolOf(ast, binding));
  const found = [
    ...[...definitions].flatMap(([each, binding]) => (standsForIt(binding) ? defined(each) : [])),
    ...[...uses].flatMap(([each, binding]) => (standsForIt(binding) ? used(each) : [])),
  ];
  walk(ast, (node) => {
    if (!isInvocation(node)) return;
    for (const arg of node.args)
      if (arg.name?.text === name && isIt(parameterOf(ast, node, name))) found.push(used(arg.name));
  });
  return found;
}

/** Every place in `code` that refers to the symbol, which may belong to another ruleset. */
export function occurrencesIn(code: ParsedCode, symbol: KrlSymbol): Occurrence[] {
  const { ast } = code;
  const isHome = 'rid' in symbol && symbol.rid === ast.rid.text;
  const uses = findAll(ast, 'MetaUse');
  switch (symbol.kind) {
    case 'local':
    case 'parameter':
      return variableOccurrences(ast, symbol);
    case 'global':
      return globalReferences(code, symbol.rid, symbol.name).map((each) =>
        (each.kind === 'definition' ? defined : used)(each),
      );
    case 'entity':
      return (isHome ? entityReferences(code, symbol.name) : []).map((each) =>
        (each.kind === 'write' ? defined : used)(each),
      );
    case 'rule':
      return ast.rules.flatMap(({ name }) => (isHome && name.text === symbol.name ? defined(name) : []));
    case 'event': {
      const isIt = ({ domain, name }: { domain: string | null; name: string | null }) =>
        domain === symbol.domain && name === symbol.name;
      return [
        ...ast.rules.flatMap(selectedBy).flatMap((event) => (isIt(event) ? defined(event.node) : [])),
        ...emittersIn(ast).flatMap((event) => (isIt(event) ? used(event.node) : [])),
      ];
    }
    case 'ruleset':
      return [
        ...(isHome ? [defined(ast.rid)] : []),
        ...uses.flatMap(({ rid }) => (rid.text === symbol.rid ? used(rid) : [])),
      ];
    case 'alias':
      return [
        ...uses.flatMap(({ alias }) => (alias?.text === symbol.name ? defined(alias) : [])),
        ...findAll(ast, 'QualifiedName').flatMap(({ module }) => (module.text === symbol.name ? used(module) : [])),
      ];
    case 'builtin':
      return [
        ...[...bindingsOf(ast).uses].flatMap(([node, { origin, name }]) =>
          symbol.module === '' && origin === 'standard' && name === symbol.name ? used(node) : [],
        ),
        ...findAll(ast, 'QualifiedName').flatMap(({ module, member }) =>
          module.text === symbol.module && member.text === symbol.name ? used(member) : [],
        ),
      ];
  }
}
