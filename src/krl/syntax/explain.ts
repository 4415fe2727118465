// Turns a parse failure into a diagnostic. The grammar stays plain; the slips that authors make are recognised here.
import type { IToken, TokenType } from 'chevrotain';
import { type DiagnosticCode, diagnosticAt } from '../diagnostic-codes.ts';
import type { Diagnostic } from '../diagnostics.ts';
import { didYouMean } from '../suggest.ts';
import { endOf, type Lexed } from './lex.ts';
import {
  isActionStart,
  isDeclarationStart,
  isRuleStart,
  isStatementKeyword,
  matches,
  META_WORDS,
  startsLine,
} from './recovery.ts';
import * as T from './tokens.ts';

export interface Failure {
  lexed: Lexed;
  /** The first token of the declaration, statement or other item that failed. */
  start: number;
  /** The token that did not fit. */
  index: number;
  expected: string;
  /** The grammar rules being parsed, outermost first. */
  ruleStack: string[];
}

/** How far back a slip's cause is looked for, in tokens. */
const LOOK_BACK = 200;

/** A failure, with ways to look around it. Offsets count tokens from the one that did not fit. */
class Scene {
  readonly expected: string;
  /** The offset of the failed item's first token. */
  readonly start: number;

  constructor(private readonly failure: Failure) {
    this.expected = failure.expected;
    this.start = failure.start - failure.index;
  }

  private token(offset: number): IToken | undefined {
    return this.failure.lexed.tokens[this.failure.index + offset];
  }

  text(offset = 0): string {
    return this.token(offset)?.image ?? '';
  }

  is(offset: number, ...types: TokenType[]): boolean {
    return matches(this.failure.lexed.tokens, this.failure.index + offset, ...types);
  }

  oneOf(offset: number, words: string): boolean {
    return words.split(' ').includes(this.text(offset));
  }

  starts(offset: number, test: typeof isRuleStart): boolean {
    return test(this.failure.lexed.tokens, this.failure.index + offset);
  }

  startsLine(offset: number): boolean {
    return startsLine(this.failure.lexed, this.failure.index + offset);
  }

  /** True if the failure is directly in one of these grammar rules. */
  in(...rules: string[]): boolean {
    return rules.includes(this.failure.ruleStack.at(-1) ?? '');
  }

  under(rule: string): boolean {
    return this.failure.ruleStack.includes(rule);
  }

  /** The offset of the innermost bracket still open at `offset`. */
  openBracket(offset = 0): number | undefined {
    let depth = 0;
    for (let back = offset - 1; back >= offset - LOOK_BACK; back--) {
      if (this.oneOf(back, ') ] }')) depth++;
      else if (this.oneOf(back, '( [ {') && depth-- === 0) return back;
    }
    return undefined;
  }

  /** The offset of the last bracket or sign that starts a line, within the current pair of brackets and declaration. */
  lastLineOpener(): number | undefined {
    let depth = 0;
    for (let back = -1; back >= -LOOK_BACK; back--) {
      if (this.oneOf(back, ') ] }')) depth++;
      else if (this.oneOf(back, '( [ {')) depth--;
      if (depth < 0 || (depth === 0 && this.oneOf(back, '= ;'))) break;
      if (depth === 0 && this.oneOf(back, '( [ { -') && this.startsLine(back)) return back;
    }
    return undefined;
  }

  lineOf(offset: number): number {
    return this.failure.lexed.lines.lineAt(this.token(offset)?.startOffset ?? 0);
  }

  found(): string {
    const text = this.text();
    if (text === '') return 'the end of the source';
    if (this.is(0, T.ChevronMiddle) || this.is(0, T.ChevronTail)) return '`}`';
    const firstLine = text.slice(0, 30).split(/[\r\n]/, 1)[0] ?? '';
    return `\`${firstLine}${firstLine === text ? '' : '…'}\``;
  }

  report(code: DiagnosticCode, offset: number, message: string, hint?: string): Diagnostic {
    const { lines, tokens } = this.failure.lexed;
    const token = this.token(offset);
    const last = tokens.at(-1);
    const end = last ? endOf(last) : 0;
    return diagnosticAt(
      code,
      token ? lines.range(token.startOffset, endOf(token)) : lines.range(end, end),
      message,
      hint,
    );
  }

  plain(hint?: string): Diagnostic {
    return this.report('syntax_error', 0, `Expected ${this.expected} but found ${this.found()}.`, hint);
  }
}

type Slip = (s: Scene) => Diagnostic | false;

const RULE_ORDER = 'A rule has `select`, `foreach`, `pre`, one action block and one postlude, in that order.';
const POSTLUDE_FORMS =
  'A postlude is `always { }`, or `fired { }` or `notfired { }` followed by `else { }` and `finally { }`.';
const RULE_WORDS = 'select foreach pre if every sample choose fired notfired always setting where within'.split(' ');

const missingBrace: Slip = (s) => {
  if (s.text() === '' && s.expected.includes('`}`')) {
    return s.report('missing_brace', 0, 'The source ends while a block is still open.', 'Add the missing `}`.');
  }
  const at = [0, -1].find((offset) => s.starts(offset, isRuleStart));
  if (at === undefined || (s.in('ruleDefinition') && s.start === at && s.expected === "the rule's name")) return false;
  return s.report(
    'missing_brace',
    at,
    `A block is still open where rule \`${s.text(at + 1)}\` starts.`,
    'Add the missing `}` before it.',
  );
};

const sections: Slip = (s) => {
  if (s.expected === '`rule`' && s.oneOf(0, 'meta global version')) {
    return s.report(
      'section_order',
      0,
      `\`${s.text()}\` is out of place.`,
      'A ruleset has one `meta`, then one `global`, then its rules.',
    );
  }
  if (s.expected === '`rule`')
    return s.plain(
      didYouMean(s.text(), ['meta', 'global', 'rule']) ??
        'Declarations go in `global { }`. Or is there a `}` too many above?',
    );
  if (s.in('ruleset') && s.text() === 'ruleset') return s.plain('Put each ruleset in a file of its own.');
  if (s.in('ruleset') && s.expected.startsWith('the end'))
    return s.plain('The ruleset has ended: is there a `}` too many above?');
  if (s.in('rid') || (s.in('ruleset') && s.expected === '`{`')) {
    return s.plain('A ruleset id is words joined by `.` or `-`, with no spaces. No word starts with a digit.');
  }
  return (
    s.expected === '`ruleset`' &&
    s.plain(didYouMean(s.text(), ['ruleset']) ?? 'A KRL file is `ruleset some.id { ... }`.')
  );
};

const metaItems: Slip = (s) => {
  if (s.expected !== 'a meta item')
    return (
      s.under('metaItem') &&
      s.oneOf(0, ': =') &&
      s.start === -1 &&
      s.plain('Write the value straight after the word: `name "Lamp"`.')
    );
  if (s.oneOf(0, 'key keys') || (s.text(-1) === 'keys' && s.oneOf(-2, 'provide provides'))) {
    return s.report(
      'removed_meta_item',
      0,
      'Keys in `meta` are no longer part of KRL.',
      "Pass secrets in the install's config and read `meta:rulesetConfig`.",
    );
  }
  if (s.text() === 'errors')
    return s.report(
      'removed_meta_item',
      0,
      '`errors to` is no longer part of KRL.',
      'Add a rule with `select when system error`.',
    );
  if (s.oneOf(0, '; ,')) return s.plain('Meta items take no separator.');
  if (s.is(0, T.Keyword.global, T.LeftBrace))
    return s.report(
      'missing_brace',
      0,
      '`meta` is still open where `global` starts.',
      'Add the missing `}` before it.',
    );
  if (!s.is(0, T.Word)) return false;
  const hint =
    didYouMean(s.text(), META_WORDS.split(' ')) ??
    'The items are name, description, author, version, shares, provides, use module and configure using.';
  return s.report('unknown_meta_item', 0, `\`${s.text()}\` is not a meta item.`, hint);
};

const misplacedStatement: Slip = (s) => {
  if (s.under('statement') && !s.under('function')) return false;
  const report = (at: number, what: string) =>
    s.report(
      'statement_outside_postlude',
      at,
      `${what} only in a rule's postlude.`,
      'Move it into `fired { }` or `always { }` at the end of a rule.',
    );
  for (const at of [-1, -3, 0]) {
    if (s.text(at) === 'ent' && s.is(at + 1, T.Colon, T.Id) && s.oneOf(at + 3, ':= {'))
      return report(at, 'An entity variable can be set');
  }
  if (s.is(0, T.Assign))
    return s.is(-1, T.Id) && !s.is(-2, T.Colon)
      ? s.plain('Declare a name with `=`. `:=` is for `ent:` variables.')
      : report(0, 'An entity variable can be set');
  const at = [-1, 0].find((offset) => s.oneOf(offset, 'raise clear schedule log') && s.is(offset + 1, T.Id));
  return at !== undefined && report(at, `\`${s.text(at)}\` can be used`);
};

function followsAction(s: Scene): boolean {
  const open = s.text(-1) === '}' ? s.openBracket(-1) : undefined;
  return s.oneOf(-1, ') ;') || (open !== undefined && s.oneOf(open - 1, 'every sample'));
}

const actions: Slip = (s) => {
  const body = s.in('ruleDefinition', 'defaction');
  if (s.is(0, T.Keyword.else) && body && (s.in('defaction') || followsAction(s) || !s.is(1, T.LeftBrace))) {
    const hint = 'Use `choose` to pick one of several actions, a second rule, or `fired { } else { }` for statements.';
    return s.report('else_on_action', 0, 'An action has no `else`.', hint);
  }
  if (s.under('actionList') && s.in('args') && s.oneOf(-1, 'every sample choose if')) {
    const hint = 'Put the inner block in a `defaction` and call that here.';
    return s.report(
      'nested_action_block',
      -1,
      `Compound actions cannot nest: \`${s.text(-1)}\` is inside another action block.`,
      hint,
    );
  }
  if (s.in('defaction') && s.text() === ',')
    return s.report('several_values', 0, 'A `defaction` returns one value.', 'Return a map or an array.');
  if (s.in('defaction') && s.text() === 'returns') return s.plain('Write `return`.');
  if (s.expected === 'an action' && s.text() === '{') return s.plain('Write `every { }` around several actions.');
  if (s.under('actionList') && s.text(s.start - 1) === '{' && s.is(0, T.StringToken))
    return s.plain('After `choose`, put a lookup in parentheses: `choose (m{"k"}) { }`.');
  const misplaced = s.in('args') && s.under('action') ? -1 : 0;
  if ((body || misplaced) && s.oneOf(misplaced, 'select foreach pre'))
    return s.report('section_order', misplaced, `\`${s.text(misplaced)}\` is out of place.`, RULE_ORDER);
  if (body && s.oneOf(0, 'always fired notfired else finally')) {
    if (s.in('defaction')) return s.plain('A `defaction` has no postlude. Return a value, and store it in the rule.');
    return s.report('section_order', 0, `\`${s.text()}\` is out of place.`, POSTLUDE_FORMS);
  }
  if (body && (s.starts(0, isActionStart) || s.oneOf(0, 'if every sample choose'))) {
    if (s.expected === '`}`' && s.in('ruleDefinition'))
      return s.report('section_order', 0, 'An action cannot follow the postlude.', RULE_ORDER);
    return s.report('several_actions', 0, 'Only one action can stand here.', 'Put several actions in `every { }`.');
  }
  if (body && s.is(0, T.Keyword.with)) return s.plain('Pass arguments inside the parentheses: `action(name = value)`.');
  if (body && s.text() === ';') return s.plain('Remove the `;`.');
  if (misplaced && s.expected === '`(`') {
    if (s.is(0, T.Equals)) return s.plain('Declarations go in `pre { }`, before the action.');
    if (s.is(0, T.StringToken) && !s.startsLine(-1))
      return s.plain(`To match an attribute, write \`${s.text(-1)} re#pattern#\` or add a \`where\`.`);
    return s.plain(
      didYouMean(s.text(-1), RULE_WORDS) ?? `\`${s.text(-1)}\` was read as an action, which needs parentheses.`,
    );
  }
  return body && s.is(0, T.Word) && s.plain(didYouMean(s.text(), [...RULE_WORDS, 'else', 'finally']));
};

const statements: Slip = (s) => {
  if (!s.under('statement') || !s.in('statement', 'assign', 'eventName')) return false;
  const first = s.start;
  const isCall =
    s.is(first, T.Id, T.LeftParen) || (s.is(first, T.Id, T.Colon, T.Id, T.LeftParen) && s.text(first) !== 'ent');
  if (s.text(first) === 'if') return s.plain('A guard follows its statement: `ent:x := 1 if ready`.');
  if (isCall && !s.starts(first, isStatementKeyword)) {
    const hint =
      'Move an action before the postlude, inside `every { }` if there are several. To call a function here, write `x = f()`.';
    return s.report('action_in_postlude', first, 'A postlude cannot run an action or a bare call.', hint);
  }
  if (s.in('assign') && (s.oneOf(0, '+ - * /') || (s.is(0, T.Dot, T.Id, T.LeftParen) && !s.startsLine(0)))) {
    const change = s.is(0, T.Dot) ? `.${s.text(1) === 'push' ? 'append' : s.text(1)}(...)` : ` ${s.text()} 1`;
    return s.plain(`Nothing changes in place. Assign the new value: \`ent:x := ent:x${change}\`.`);
  }
  const afterClear = first === 0 && s.oneOf(0, '{ [') && !s.startsLine(0);
  if ((s.in('assign') && s.oneOf(0, '{ [ .')) || afterClear) {
    return s.report(
      'nested_assignment_path',
      0,
      'An entity variable takes one path, in braces.',
      'Write `ent:m{key}`, or `ent:m{[a, b]}` for a nested key.',
    );
  }
  if (s.in('assign') && s.is(0, T.Equals)) return s.plain('Set an entity variable with `:=`.');
  if (s.in('eventName')) return s.plain(`Write \`${s.text(first)} domain event "name"\`.`);
  if (s.expected !== 'a statement') return false;
  if (s.is(1, T.Assign))
    return s.plain(`Write \`ent:${s.text()} :=\` to store a value, or \`${s.text()} =\` to name one.`);
  if (s.is(0, T.Id, T.Dot)) return s.plain(`To evaluate an expression here, give it a name: \`x = ${s.text()}...\`.`);
  if (s.is(0, T.Keyword.on)) return s.plain('A statement takes `if` or `on final`, not both.');
  if (s.is(0, T.Keyword.with)) return s.plain('Give attributes as a map: `attributes {"key": value}`.');
  return s.plain(didYouMean(s.text(), ['raise', 'clear', 'schedule', 'log', 'error', 'last', 'attributes']));
};

const swallowedLine: Slip = (s) => {
  let open: number | undefined;
  if (s.in('path', 'postfix') && !s.in('target')) open = s.openBracket();
  else if (s.expected === 'an expression' && s.oneOf(0, '} ]') && s.oneOf(-1, '{ ['))
    open = s.under('postfix') && s.startsLine(-1) ? -1 : undefined;
  if (s.expected === 'an expression' && s.text() === '}' && s.under('function') && !s.under('postfix')) {
    // The function has no result: its last line may have been taken for an index or a call.
    open = s.lastLineOpener();
  }
  if (open === undefined || !s.startsLine(open) || s.oneOf(open - 1, '= ; , ( [ {')) return false;
  const message = `This line starts with \`${s.text(open)}\`, so it continues the expression on line ${s.lineOf(open - 1)}.`;
  return s.report('swallowed_line', open, message, 'End the line before with `;`, or start this one with `return`.');
};

const expressions: Slip = (s) => {
  if (s.in('map') && s.oneOf(-1, '{ ,') && (s.is(0, T.Word) || s.is(0, T.NumberToken)))
    return s.plain(`A map key is a string in quotes: \`"${s.text()}"\`.`);
  if (s.in('params') && s.is(0, T.Word) && !s.is(0, T.Id)) return s.plain(`\`${s.text()}\` is a reserved word.`);
  if (s.in('map') && s.oneOf(-1, '{ ,') && s.text() !== ',')
    return s.plain('A map key is a string in quotes. For a computed key, use `{}.put(key, value)`.');
  if (s.in('entry')) return s.plain('A map entry is `"key": value`. For a computed key, use `{}.put(key, value)`.');
  if (s.is(0, T.Equals) && s.oneOf(-1, '== !=')) return s.plain(`Write \`${s.text(-1)}\`. It never converts types.`);
  if (s.is(0, T.Equals) && (s.expected === '`then`' || s.under('select') || s.in('ruleDefinition')))
    return s.plain('Compare with `==`.');
  if (s.expected === '`then`' && s.oneOf(0, 'and or')) return s.plain(`Write \`${s.text() === 'and' ? '&&' : '||'}\`.`);
  if (s.expected === '`then`') return s.plain('Write `if condition then action()`.');
  if (s.expected === '`|`' && s.text() === ')')
    return s.plain('A function is `function(x) { ... }`, with no arrow. A conditional is `test => a | b`.');
  if (s.expected === '`|`') return s.plain('A conditional is `test => a | b`. One in the middle needs parentheses.');
  if (s.expected === 'an expression' && s.text() === '/')
    return s.plain('A regular expression is written `re#pattern#`.');
  if (s.expected === 'an expression' && s.text() === '}' && s.under('function') && !s.is(-1, T.BinaryOperator))
    return s.plain('A function ends with the expression that is its result.');
  if (s.is(0, T.Word) && !s.is(0, T.Id) && /name|declaration/.test(s.expected) && !s.is(1, T.Id))
    return s.plain(`\`${s.text()}\` is a reserved word.`);
  if (s.oneOf(s.start, 'var let const') && s.starts(s.start + 1, isDeclarationStart))
    return s.plain(`Leave out \`${s.text(s.start)}\`.`);
  if (s.oneOf(-1, 'if') && s.in('function')) return s.plain('A function has no `if`: write `test => a | b`.');
  if (s.in('declaration')) return s.plain('Only declarations, `name = value`, can stand here.');
  if (s.in('ruleDefinition') && s.text() === '-')
    return s.plain('The name of a rule or an event cannot contain `-`: use `_`.');
  const open = /`[)\]}]`$/.test(s.expected) ? s.openBracket() : undefined;
  if (open === undefined || s.lineOf(open) === s.lineOf(0)) return false;
  return s.plain(`The \`${s.text(open)}\` on line ${s.lineOf(open)} is still open.`);
};

const SLIPS = [missingBrace, sections, metaItems, misplacedStatement, actions, statements, swallowedLine, expressions];

export function explainFailure(failure: Failure): Diagnostic {
  const scene = new Scene(failure);
  for (const slip of SLIPS) {
    const diagnostic = slip(scene);
    if (diagnostic) return diagnostic;
  }
  return scene.plain(
    didYouMean(
      scene.text(),
      [...scene.expected.matchAll(/`(\w+)`/g)].map((match) => match[1] ?? ''),
    ),
  );
}
