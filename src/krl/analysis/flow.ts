// Events and the rules between them, as a graph and as a Mermaid flowchart.
import type { Emitter } from './events.ts';
import { activeRules, type Definition, type Outline } from './outline.ts';

export interface Flow {
  nodes: { id: string; kind: 'event' | 'rule'; name: string; rid?: string }[];
  edges: { from: string; to: string; via: 'select' | Emitter['via'] }[];
}

interface Outlined {
  rid: string;
  outline: Outline;
}

const LABEL_LENGTH = 80;
const ARROWS = { select: '-->', raise: '-- raise -->', schedule: '-. schedule .->', send: '== send ==>' };

/** Names come from authors, so anything that Mermaid could read as syntax or markup becomes an entity code. */
const label = (text: string) =>
  `"${text.slice(0, LABEL_LENGTH).replace(/[^A-Za-z0-9_ .:?-]/gu, (character) => `#${character.codePointAt(0)};`)}"`;

const globalTables = new WeakMap<Outline, Map<string, Definition>>();

function globalsOf(outline: Outline): Map<string, Definition> {
  const globals =
    globalTables.get(outline) ??
    new Map(outline.definitions.flatMap((each) => (each.kind === 'function' ? [[each.name, each] as const] : [])));
  globalTables.set(outline, globals);
  return globals;
}

/** What a rule emits itself, and through the actions that it reaches in its own ruleset and in modules. */
function emittedBy(rule: Definition, home: Outline, modules: Outlined[]): Definition['emits'] {
  const reached = new Map([[rule, home]]);
  const reach = (outline: Outline, name: string) => {
    const global = globalsOf(outline).get(name);
    if (global) reached.set(global, outline);
  };
  for (const [{ globals, members }, outline] of reached) {
    for (const name of globals) reach(outline, name);
    for (const { rid, member } of members)
      for (const each of modules) if (each.rid === rid) reach(each.outline, member);
  }
  return [...reached.keys()].flatMap(({ emits }) => emits);
}

export function flowOf(shown: Outlined[], modules: Outlined[]): Flow {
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
    for (const rule of activeRules(code.outline)) {
      const id = idOf(rule.name, code.rid);
      if (rule.select?.anyEvent) link(idOf('any event'), 'select', id);
      for (const event of rule.selects) link(eventId(event), 'select', id);
      for (const emitter of emittedBy(rule, code.outline, modules)) link(id, emitter.via, eventId(emitter));
    }
  }
  return { nodes: [...nodes.values()], edges: [...edges.values()] };
}

export function mermaidOf({ nodes, edges }: Flow): string {
  const groups = [...new Set(nodes.map(({ rid }) => rid))].flatMap((rid, index) => {
    const members = nodes.filter((node) => node.rid === rid);
    return rid === undefined
      ? members.map(({ id, name }) => `${id}([${label(name)}])`)
      : [`subgraph s${index} [${label(rid)}]`, ...members.map(({ id, name }) => `  ${id}[${label(name)}]`), 'end'];
  });
  const lines = [...groups, ...edges.map(({ from, via, to }) => `${from} ${ARROWS[via]} ${to}`)];
  return ['flowchart LR', ...lines.map((line) => `  ${line}`)].join('\n');
}
