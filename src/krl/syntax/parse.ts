import { diagnosticAt } from '../diagnostic-codes.ts';
import type { Diagnostic } from '../diagnostics.ts';
import type { ConsoleInput, Declaration, Node, Range, Ruleset } from './ast.ts';
import { MAX_SOURCE_CHARACTERS, MAX_TOKENS, MAX_TREE_DEPTH } from './bounds.ts';
import { KrlParser } from './grammar/rulesets.ts';
import { lex, type Lexed } from './lex.ts';
import { byPosition } from './positions.ts';
import { isDeclarationStart } from './recovery.ts';
import { childrenOf } from './walk.ts';

export interface Parsed<Tree> {
  /** Null exactly when there are diagnostics, all of which are errors. */
  ast: Tree | null;
  diagnostics: Diagnostic[];
}

export interface ParsedRuleset extends Parsed<Ruleset> {
  /** After a syntax error, the rules and globals that did parse, for `checkRecovered`. Never run it. */
  recovered: Ruleset | null;
}

const START: Range = { start: 0, end: 0, line: 1, column: 0, endLine: 1, endColumn: 0 };

let parser: KrlParser | undefined;

/** Makes the parser in a turn of its own, since that takes as long as a first parse. Undefined once it is made. */
export function prepareParser(): Promise<void> | undefined {
  if (parser) return undefined;
  const nextTurn = () => new Promise<void>((resolve) => setTimeout(resolve));
  return nextTurn().then(() => {
    parser ??= new KrlParser();
    return nextTurn();
  });
}

function tooLarge(count: number, most: number, unit: string): Diagnostic {
  const message = `The source has ${count} ${unit}, and the most allowed is ${most}.`;
  return diagnosticAt('source_too_large', START, message, 'Split it into modules, and keep data in entity variables.');
}

/** Says so when a download or a file is plainly something else. */
function notKrl(source: string): Diagnostic | null {
  const head = source.slice(0, 1000).trimStart();
  if (/^<(?:!doctype|!--|\?xml|[a-z][a-z0-9]*[\s>])/i.test(head)) {
    const hint = 'Use the address of the raw file, not of a page that shows it.';
    return diagnosticAt('not_krl', START, 'The source is an HTML web page, not KRL.', hint);
  }
  if (/^[{[]\s*["{]/.test(head)) return diagnosticAt('not_krl', START, 'The source is JSON, not KRL.');
  if (head.includes('\0') && !head.includes('ruleset'))
    return diagnosticAt('not_krl', START, 'The source is binary data, not KRL.');
  return null;
}

/** Chains are parsed in loops, so a tree can be deep without any nesting in the text. */
function tooDeep(root: Node): Diagnostic | null {
  let level = [root];
  for (let depth = 0; level[0]; depth++) {
    if (depth > MAX_TREE_DEPTH) {
      const message = `This expression chains or nests more than ${MAX_TREE_DEPTH} operations.`;
      return diagnosticAt('nesting_too_deep', level[0].range, message, 'Split it into several declarations.');
    }
    const next: Node[] = [];
    for (const node of level) {
      // No character adds more than two levels, so most nodes are too short to need a look inside.
      if (depth + 2 * (node.range.end - node.range.start) <= MAX_TREE_DEPTH) continue;
      for (const child of childrenOf(node)) next.push(child);
    }
    level = next;
  }
  return null;
}

interface Attempt<Tree> {
  value: Tree | null;
  diagnostics: Diagnostic[];
  lexed?: Lexed;
}

function attempt<Tree extends Node>(
  source: string,
  emptyHint: string,
  parse: (parser: KrlParser, lexed: Lexed) => Attempt<Tree>,
  tokenize = lex,
): Attempt<Tree> {
  const refused = (diagnostic: Diagnostic) => ({ value: null, diagnostics: [diagnostic] });
  if (source.length > MAX_SOURCE_CHARACTERS)
    return refused(tooLarge(source.length, MAX_SOURCE_CHARACTERS, 'characters'));
  const lexed = tokenize(source);
  if (lexed.tokens.length > MAX_TOKENS) return refused(tooLarge(lexed.tokens.length, MAX_TOKENS, 'tokens'));
  if (lexed.tokens.length === 0 && lexed.diagnostics.length === 0) {
    const message = source.trim() === '' ? 'The source is empty.' : 'The source is empty but for comments.';
    return refused(diagnosticAt('empty_source', START, message, emptyHint));
  }
  parser ??= new KrlParser();
  const { value, diagnostics } = parse(parser, lexed);
  const deep = value && tooDeep(value);
  if (deep) diagnostics.push(deep);
  return { value: deep ? null : value, diagnostics: diagnostics.sort(byPosition), lexed };
}

/** Any name declared in the text that was skipped may have been a global, so each gets a stand-in. */
function withSkippedNames(ruleset: Ruleset, { tokens }: Lexed): Ruleset {
  const configured = ruleset.meta.flatMap((item) => (item.kind === 'MetaConfigure' ? item.declarations : []));
  const known = new Set([...configured, ...ruleset.globals].map(({ name }) => name.text));
  const whole = [...ruleset.globals, ...ruleset.rules].map(({ range }) => range);
  const standIns: Declaration[] = [];
  let next = 0;
  tokens.forEach(({ image: text, startOffset }, index) => {
    while ((whole[next]?.end ?? Infinity) <= startOffset) next++;
    if ((whole[next]?.start ?? Infinity) <= startOffset || known.has(text)) return;
    if (!isDeclarationStart(tokens, index) && tokens[index + 1]?.image !== 'function') return;
    known.add(text);
    standIns.push({
      kind: 'Declaration',
      range: START,
      name: { text, range: START },
      value: { kind: 'Null', range: START },
      doc: null,
    });
  });
  return { ...ruleset, globals: [...standIns, ...ruleset.globals] };
}

/** Parses a ruleset, reporting every syntax error it can tell apart. It never throws. */
export function parseRuleset(source: string): ParsedRuleset {
  const foreign = notKrl(source);
  if (foreign) return { ast: null, recovered: null, diagnostics: [foreign] };
  const { value, diagnostics, lexed } = attempt(source, 'A KRL file is `ruleset some.id { ... }`.', (krl, input) =>
    krl.parseRuleset(input),
  );
  if (diagnostics.length === 0) return { ast: value, recovered: null, diagnostics };
  return {
    ast: null,
    recovered: value && lexed && !lexed.cutShort ? withSkippedNames(value, lexed) : null,
    diagnostics,
  };
}

/** Parses console input: bindings, then one expression. It never throws. */
export function parseConsole(source: string): Parsed<ConsoleInput> {
  const { value, diagnostics } = attempt(source, 'Give an expression, such as `1 + 1`.', (krl, input) =>
    krl.parseConsole(input),
  );
  return { ast: diagnostics.length === 0 ? value : null, diagnostics };
}

const MAX_BLANKED_LINES = 3;

/** A string or comment that is never closed would take the rest of the source with it, so its line is blanked. */
export function lexLeniently(source: string): Lexed {
  let lexed = lex(source);
  for (let round = 0; round < MAX_BLANKED_LINES && lexed.cutShort; round++) {
    const { source: text, diagnostics, lines } = lexed;
    const { line = 1, column = 0 } = diagnostics.at(-1) ?? {};
    const start = lines.offsetAt(line, column);
    lexed = lex(text.slice(0, start) + text.slice(start).replace(/^[^\r\n]*/, (rest) => ' '.repeat(rest.length)));
  }
  return lexed;
}

/** As much of a ruleset as can be made out, for editors. A missing name is empty and a missing value is `null`. */
export function parseLeniently(source: string): Ruleset | null {
  return attempt(source, '', (krl, input) => krl.parseRuleset(input, true), lexLeniently).value;
}

export function parseConsoleLeniently(source: string): ConsoleInput | null {
  return attempt(source, '', (krl, input) => krl.parseConsole(input, true), lexLeniently).value;
}
