// Events and the rules between them, as a graph and as a Mermaid flowchart.
import type { CompiledRuleset } from '../../../engine/api.ts';
import type * as Ast from '../../../krl/syntax/ast.ts';
import { findAll } from '../../../krl/syntax/walk.ts';
import { groupBy } from '../../../surface/collections.ts';
import type { Flow } from '../browse.ts';
import { type Emitter, emittersIn, selectedBy } from './events.ts';
import { memberUses } from './references.ts';
import { declarationOf } from './names.ts';

const LABEL_LENGTH = 80;
const ARROWS = { select: '-->', raise: '-- raise -->', schedule: '-. schedule .->', send: '== send ==>' };

/** Names come from authors, so anything that Mermaid could read as syntax or markup becomes an entity code. */
const label = (text: string) =>
  `"${text.slice(0, LABEL_LENGTH).replace(/[^A-Za-z0-9_ .:?-]/gu, (character) => `#${character.codePointAt(0)};`)}"`;

/** What a rule emits itself, and through the actions that it reaches in its own ruleset and in modules. */
function emittedBy(code: CompiledRuleset, rule: Ast.Rule, modules: CompiledRuleset[]): Emitter[] {
  const reached = new Map<Ast.Node, Ast.Ruleset>([[rule, code.ast]]);
  for (const [node, ast] of reached) {
    for (const name of findAll(node, 'Identifier')) {
      const declaration = declarationOf(ast, name);
      if (declaration && ast.globals.includes(declaration)) reached.set(declaration, ast);
    }
    for (const module of modules) {
      const used = memberUses(ast, module.rid, node).map(({ member }) => member.text);
      for (const each of module.ast.globals) if (used.includes(each.name.text)) reached.set(each, module.ast);
    }
  }
  return [...reached].flatMap(([node, ast]) => emittersIn(ast, node));
}

export function flowOf(shown: CompiledRuleset[], modules: CompiledRuleset[]): Flow {
  const nodes = new Map<string, Flow['nodes'][number]>();
  const edges = new Map<string, Flow['edges'][number]>();
  function idOf(name: string, rid?: string): string {
    const key = JSON.stringify([rid, name]);
    const node = nodes.get(key) ?? { id: `n${nodes.size}`, kind: rid ? 'rule' : 'event', name, rid };
    nodes.set(key, node);
    return node.id;
  }
  const eventId = ({ domain, name }: Pick<Emitter, 'domain' | 'name'>) => idOf(`${domain ?? '?'}:${name ?? '?'}`);
  const link = (from: string, via: keyof typeof ARROWS, to: string) =>
    edges.set(`${from} ${via} ${to}`, { from, to, via });
  for (const code of shown) {
    for (const rule of code.ast.rules.filter(({ active }) => active)) {
      const id = idOf(rule.name.text, code.rid);
      if (rule.select?.kind === 'SelectWhere') link(idOf('any event'), 'select', id);
      for (const event of selectedBy(rule)) link(eventId(event), 'select', id);
      for (const emitter of emittedBy(code, rule, modules)) link(id, emitter.via, eventId(emitter));
    }
  }
  return { nodes: [...nodes.values()], edges: [...edges.values()] };
}

export function mermaidOf({ nodes, edges }: Flow): string {
  const groups = [...groupBy(nodes, ({ rid = '' }) => rid)].flatMap(([rid, members], index) =>
    rid === ''
      ? members.map(({ id, name }) => `${id}([${label(name)}])`)
      : [`subgraph s${index} [${label(rid)}]`, ...members.map(({ id, name }) => `  ${id}[${label(name)}]`), 'end'],
  );
  const lines = [...groups, ...edges.map(({ from, via, to }) => `${from} ${ARROWS[via]} ${to}`)];
  return ['flowchart LR', ...lines.map((line) => `  ${line}`)].join('\n');
}
