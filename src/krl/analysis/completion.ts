// What could be typed at a place in source that is half written. The language server and the UI's editors ask here.
import { BUILTIN_SIGNATURES } from '../builtin-signatures.ts';
import type * as Ast from '../syntax/ast.ts';
import { parseConsoleLeniently, parseLeniently } from '../syntax/parse.ts';
import { findAll, walk } from '../syntax/walk.ts';
import { attrReadBy } from './attributes.ts';
import { type Bindings, bindConsole, bindingsOf } from './bindings.ts';
import { type Block, type Cursor, cursorAt } from './cursor.ts';
import { emittersIn, selectedBy } from './events.ts';
import { listedNames, moduleAliases } from './modules.ts';
import type { Outline } from './outline.ts';
import { type Binding, type Callee, STANDARD_SCOPE } from './scope.ts';

export interface Suggestion {
  label: string;
  kind: 'variable' | 'function' | 'action' | 'operator' | 'entity' | 'module' | 'event' | 'keyword' | 'tag' | 'type';
  /** The parameters of what can be called. */
  detail?: string;
  /** For one defined elsewhere: `rid:name`, `module:name` or, in the standard library, `:name`. */
  qualified?: string;
  doc?: Ast.DocComment | null;
  /** 0 for the author's own names, 1 for keywords and modules, 2 for the standard library. */
  rank: number;
}

export interface Named {
  name: string;
  callee?: Callee;
}

/** What is known beyond the source itself, as plain data. */
export interface Surroundings {
  /** The rulesets that could be used as modules, with what each provides. */
  modules: { rid: string; provides: Named[] }[];
  /** As `domain:name`. */
  events: string[];
  /** Entity variables that have a value. */
  entities?: string[];
  /** Each doc tag, with what it may describe. */
  tags: [name: string, target: 'rule' | 'function' | 'both'][];
  types: readonly string[];
  /** Offer each member with its module, as `time:now`, for an editor that does not ask again after the colon. */
  wholeNames?: boolean;
  /** Set when the source is console input: what the ruleset that it runs in has declared. */
  console?: { globals: Named[]; aliases: [alias: string, rid: string][] };
}

export interface Suggestions {
  /** The offset from which a suggestion replaces what was typed. */
  from: number;
  options: Suggestion[];
}

/** Stands at the cursor while the source is parsed. It is bound to nothing, so the binder notes what is in scope. */
const MARK = '$cursor$';

const VALUE_WORDS = 'true false null function defaction not';
const ITEM_WORDS: Partial<Record<Block, string>> = {
  rule: [
    'select where setting within or and before then after foreach pre',
    'if every sample choose fired notfired always else finally',
  ].join(' '),
  postlude: 'raise schedule clear log error last if on attributes for at repeat setting',
  actions: 'setting',
  value: 'return if then every choose',
};

/** The rulesets' modules and events, as `Surroundings` has them. */
export function surroundingsOf(
  rulesets: { rid: string; outline: Outline }[],
): Pick<Surroundings, 'modules' | 'events'> {
  const events = rulesets.flatMap(({ outline }) =>
    outline.definitions.flatMap(({ selects, emits }) => [...selects, ...emits]),
  );
  return {
    modules: rulesets.map(({ rid, outline }) => ({ rid, provides: outline.provides })),
    events: [...new Set(events.flatMap(({ domain, name }) => (domain && name ? `${domain}:${name}` : [])))],
  };
}

export const signatureOf = ({ params }: Pick<Callee, 'params'>): string => `(${params.join(', ')})`;

const plain = (labels: Iterable<string>, kind: Suggestion['kind'], rank = 0): Suggestion[] =>
  [...labels].filter((label) => label !== '' && !label.includes(MARK)).map((label) => ({ label, kind, rank }));

const keywords = (words = '') => plain(words.split(' '), 'keyword', 1);

function named({ name, callee }: Named, rank = 0, owner?: string): Suggestion {
  const base = { label: name, rank, ...(owner !== undefined && { qualified: `${owner}:${name}` }) };
  if (!callee || callee.kind === 'property') return { ...base, kind: 'variable' };
  return { ...base, kind: callee.kind === 'action' ? 'action' : 'function', detail: signatureOf(callee) };
}

/** One request: the source as far as it parses with the mark in it. */
class Completion {
  private readonly root: Ast.Ruleset | Ast.ConsoleInput | null;
  private readonly ruleset: Ast.Ruleset | undefined;
  private readonly aliases: Map<string, string>;

  constructor(
    marked: string,
    private readonly offset: number,
    private readonly around: Surroundings,
  ) {
    this.root = around.console ? parseConsoleLeniently(marked) : parseLeniently(marked);
    this.ruleset = this.root?.kind === 'Ruleset' ? this.root : undefined;
    this.aliases = this.ruleset ? moduleAliases(this.ruleset) : new Map(around.console?.aliases);
  }

  options(cursor: Cursor): Suggestion[] {
    switch (cursor.kind) {
      case 'nothing':
        return [];
      case 'keyword':
        return keywords(cursor.words);
      case 'rid':
        return plain(
          this.around.modules.flatMap(({ rid }) => (rid === this.ruleset?.rid.text ? [] : rid)),
          'module',
        );
      case 'export':
        return this.unlisted();
      case 'domain':
      case 'event':
        return this.events(cursor);
      case 'attribute':
        return plain(this.attributes(this.ruleset), 'variable');
      case 'member':
        return this.around.wholeNames ? this.wholeMembers(cursor.module) : this.members(cursor.module);
      case 'operator':
        return this.operators();
      case 'name':
        return this.names(cursor);
      default:
        return this.inDoc(cursor);
    }
  }

  private get bindings(): Bindings | undefined {
    const { root } = this;
    if (root?.kind !== 'ConsoleInput') return root ? bindingsOf(root) : undefined;
    return bindConsole(root, []);
  }

  /** Where the mark did not survive parsing, the globals are in scope at least. */
  private visible(): (Named & Partial<Binding>)[] {
    const { unbound = [], globals = [] } = this.bindings ?? {};
    const atMark = [...unbound].find(([{ name }]) => name === MARK)?.[1];
    const found = [...(atMark?.visible() ?? [...globals.values(), ...STANDARD_SCOPE.own.values()])];
    const firstStandard = found.findIndex(({ origin }) => origin === 'standard');
    return (found as Named[]).toSpliced(firstStandard, 0, ...(this.around.console?.globals ?? []));
  }

  private inScope({ origin, ...each }: Named & Partial<Binding>): Suggestion {
    if (origin === 'standard') return named(each, 2, '');
    return { ...named(each), doc: each.declaration?.doc };
  }

  private names({ block, startsItem }: Cursor & { kind: 'name' }): Suggestion[] {
    const moduleNames = ['ent', ...this.aliases.keys(), ...Object.keys(BUILTIN_SIGNATURES)];
    const modules = this.around.wholeNames
      ? moduleNames.flatMap((module) => this.wholeMembers(module))
      : plain(moduleNames, 'module', 1);
    // The standard operators are offered after a dot, which is how they are written.
    const names = this.visible()
      .filter(({ origin, callee }) => origin !== 'standard' || (callee && callee.kind !== 'function'))
      .map((each) => this.inScope(each));
    return [...names, ...keywords(startsItem ? ITEM_WORDS[block] : ''), ...modules, ...keywords(VALUE_WORDS)];
  }

  private operators(): Suggestion[] {
    return this.visible().flatMap((each): Suggestion[] => {
      const { callee, origin } = each;
      if (callee?.kind !== 'function' || callee.params.length === 0) return [];
      const detail = signatureOf({ params: callee.params.slice(1) });
      return [{ ...this.inScope(each), detail, ...(origin === 'standard' ? { kind: 'operator' } : { rank: 3 }) }];
    });
  }

  private members(module: string): Suggestion[] {
    const { root, around } = this;
    if (module === 'ent') {
      const written = root ? findAll(root, 'QualifiedName').filter((each) => each.module.text === 'ent') : [];
      return plain([...written.map(({ member }) => member.text), ...(around.entities ?? [])], 'entity');
    }
    const rid = this.aliases.get(module);
    if (rid !== undefined)
      return (around.modules.find((each) => each.rid === rid)?.provides ?? []).map((each) => named(each, 0, rid));
    const members = Object.entries(BUILTIN_SIGNATURES).find(([name]) => name === module)?.[1] ?? {};
    return Object.entries<Callee>(members).map(([name, callee]) => named({ name, callee }, 0, module));
  }

  private wholeMembers(module: string): Suggestion[] {
    const rank = Object.hasOwn(BUILTIN_SIGNATURES, module) ? 2 : 0;
    return this.members(module).map((each) => ({ ...each, label: `${module}:${each.label}`, rank }));
  }

  private unlisted(): Suggestion[] {
    const { ruleset } = this;
    if (!ruleset) return [];
    const list = ruleset.meta.find(({ range }) => range.start < this.offset && this.offset <= range.end)?.kind;
    const listed = listedNames(ruleset, list === 'MetaProvides' ? list : 'MetaShares');
    return [...bindingsOf(ruleset).globals.values()]
      .filter(({ name, callee }) => !listed.has(name) && (list === 'MetaProvides' || callee?.kind !== 'action'))
      .map((each) => this.inScope(each));
  }

  private events(cursor: Cursor & { kind: 'domain' | 'event' }): Suggestion[] {
    const { ruleset, offset } = this;
    const own = ruleset ? [...ruleset.rules.flatMap(selectedBy), ...emittersIn(ruleset)] : [];
    // The event that is being typed is not one to choose from.
    const done = own.filter(({ node: { range } }) => offset < range.start || range.end < offset);
    const texts = done.flatMap(({ domain, name }) => (domain && name ? `${domain}:${name}` : []));
    const part = (event: string): string[] => {
      const [domain = '', ...rest] = event.split(':');
      if (cursor.kind === 'domain') return [domain];
      return cursor.domain === undefined ? [event] : cursor.domain === domain ? [rest.join(':')] : [];
    };
    return [
      ...plain(texts.flatMap(part), 'event'),
      ...plain(this.around.events.flatMap(part), 'event', 1),
      ...keywords(cursor.kind === 'domain' ? cursor.words : ''),
    ];
  }

  /** The attributes that the code matches or reads, or that its doc comments name. */
  private attributes(root: Ast.Node | undefined): string[] {
    const found: string[] = [];
    if (!root) return found;
    walk(root, (node) => {
      const isTyped = node.range.start < this.offset && this.offset <= node.range.end;
      if (!isTyped) found.push((node.kind === 'AttributeMatch' ? node.name.text : attrReadBy(node)) ?? '');
      if (node.kind === 'Rule' && node !== root)
        for (const [, name = ''] of node.doc?.text.matchAll(/@attr[ \t]+([\w$-]+)/g) ?? []) found.push(name);
    });
    return found;
  }

  private inDoc(cursor: Cursor): Suggestion[] {
    const { globals = [], rules = [] } = this.ruleset ?? {};
    const next = [...globals, ...rules].find(({ range }) => range.start >= this.offset);
    const described = next?.doc && next.doc.range.start < this.offset ? next : undefined;
    if (cursor.kind === 'docType') return plain(this.around.types, 'type');
    if (cursor.kind === 'docTag') {
      const other = described && (described.kind === 'Rule' ? 'function' : 'rule');
      return plain(
        this.around.tags.flatMap(([name, target]) => (target === other ? [] : `@${name}`)),
        'tag',
      );
    }
    if (described?.kind !== 'Declaration') return plain(this.attributes(described), 'variable');
    return plain(this.bindings?.definedBy(described.name).callee?.params ?? [], 'variable');
  }
}

/** The source with something at the cursor that lets the code around it parse. */
function marked(source: string, offset: number, { kind, from }: Cursor): string {
  const rest = source.slice(offset).replace(/^[\w$]*/, '');
  const isCode = kind === 'name' || kind === 'operator';
  if (isCode) return source.slice(0, from) + MARK + (/^\s*\(/.test(rest) ? '' : '()') + rest;
  const isWord = kind === 'member' || kind === 'export' || kind === 'event' || kind === 'domain';
  return isWord ? source.slice(0, from) + MARK + rest : source;
}

export function suggestionsAt(source: string, offset: number, around: Surroundings): Suggestions {
  const cursor = cursorAt(source, offset, around.console !== undefined);
  if (cursor.kind === 'nothing') return { from: cursor.from, options: [] };
  const completion = new Completion(marked(source, offset, cursor), cursor.from, around);
  // An inner name hides an outer one, and comes first.
  const options = new Map<string, Suggestion>();
  for (const each of completion.options(cursor)) if (!options.has(each.label)) options.set(each.label, each);
  const from =
    cursor.kind === 'member' && around.wholeNames ? source.lastIndexOf(cursor.module, cursor.from - 2) : cursor.from;
  return { from, options: [...options.values()] };
}
