import {
  EmbeddedActionsParser,
  EOF,
  type IParserErrorMessageProvider,
  type IToken,
  isRecognitionException,
  type ParserMethod,
  tokenLabel,
  tokenMatcher,
  type TokenType,
} from 'chevrotain';
import { type DiagnosticCode, diagnosticAt } from '../../diagnostic-codes.ts';
import type { Diagnostic } from '../../diagnostics.ts';
import type { DocComment, Name, Range } from '../ast.ts';
import { MAX_ERRORS, MAX_NESTING } from '../bounds.ts';
import { explainFailure } from '../explain.ts';
import { endOf, indexAt, type Lexed } from '../lex.ts';
import { LineMap } from '../positions.ts';
import { isRuleStart, never, resumePoint, type StartsItem } from '../recovery.ts';
import * as T from '../tokens.ts';

/** Ends the parse. Its diagnostic is already recorded. */
class GiveUp extends Error {}

// A failure's "message" is only what was expected; `explainFailure` writes the sentence.
const EXPECTATIONS: IParserErrorMessageProvider = {
  buildMismatchTokenMessage: ({ expected }) => tokenLabel(expected),
  buildNoViableAltMessage: ({ customUserDescription }) => customUserDescription ?? '',
  buildEarlyExitMessage: ({ customUserDescription }) => customUserDescription ?? '',
  buildNotAllInputParsedMessage: () => '',
};

/** What a lenient parse supplies where it is missing. */
const SUPPLIED = [T.Id, T.Word, T.RightParen, T.RightBracket, T.RightBrace, T.Bar, T.Assign, T.Keyword.then, EOF];

const NOTHING: Lexed = {
  source: '',
  lines: new LineMap(''),
  tokens: [],
  docs: new Map(),
  diagnostics: [],
  damagedLines: new Set(),
  cutShort: false,
};

/**
 * What the grammar's parts share: positions, doc comments and recovery.
 *
 * Chevrotain runs each rule once with dummy tokens to record the grammar, so a rule may only look inside what it parsed
 * within `ACTION`. One token of lookahead picks an alternative, the first that fits; a `GATE` looks further.
 */
export abstract class GrammarBase extends EmbeddedActionsParser {
  protected lexed = NOTHING;
  protected diagnostics: Diagnostic[] = [];
  protected danglingDocs: DocComment[] = [];
  /** Counts silent failures too, so that a caller can tell whether what it just parsed is whole. */
  protected failures = 0;
  /** For editors: what is missing is supplied, and what is damaged is kept. Such a tree is never run. */
  protected lenient = false;
  private nesting = 0;
  private resumedAt = -1;

  constructor() {
    super(T.VOCABULARY, { maxLookahead: 1, skipValidations: true, errorMessageProvider: EXPECTATIONS });
  }

  /** Runs an entry rule over `lexed`. The value is whatever could be recovered. */
  protected run<Value>(
    lexed: Lexed,
    lenient: boolean,
    entry: () => Value | undefined,
  ): { value: Value | null; diagnostics: Diagnostic[] } {
    const diagnostics = [...lexed.diagnostics];
    Object.assign(this, { lexed, lenient, diagnostics, danglingDocs: [], failures: 0, nesting: 0, resumedAt: -1 });
    // A copy, because chevrotain pads its input with end markers.
    this.input = lexed.tokens.slice();
    try {
      return { value: entry() ?? null, diagnostics };
    } catch (error) {
      if (!(error instanceof GiveUp)) throw error;
      return { value: null, diagnostics };
    } finally {
      this.lexed = NOTHING;
      this.input = [];
    }
  }

  /** Chevrotain calls this when a token is not the one that must come, and goes on with the token that it gives. */
  protected consumeInternalRecovery(expected: TokenType, _index: number, error: Error): IToken {
    if (!this.lenient || !SUPPLIED.includes(expected)) throw error;
    if (expected === T.RightBrace) {
      this.skipTo(never);
      if (this.at(T.RightBrace)) {
        this.SKIP_TOKEN();
        return this.LA(0);
      }
    }
    return { image: '', startOffset: this.emptyRange().start, tokenType: expected, tokenTypeIdx: 0 };
  }

  /** The place just after the last token consumed. */
  protected emptyRange(): Range {
    const end = endOf(this.LA(0)) || 0;
    return this.lexed.lines.range(end, end);
  }

  protected at(type: TokenType, ahead = 1): boolean {
    return tokenMatcher(this.LA(ahead), type);
  }

  /** Guards an optional part on the hottest paths, where a look at one token costs far less than entering it. */
  protected mayStart(type: TokenType): boolean {
    return this.RECORDING_PHASE || this.at(type);
  }

  protected readonly atDeclaration = (): boolean => this.at(T.Equals, 2) && this.at(T.Id);

  /** The index of the next token. */
  protected position(): number {
    return this.at(EOF) ? this.lexed.tokens.length : indexAt(this.lexed.tokens, this.LA(1).startOffset);
  }

  protected rangeOf(token: IToken): Range {
    return this.lexed.lines.range(token.startOffset, endOf(token));
  }

  /** From `first` to the last token consumed. */
  protected since(first: IToken): Range {
    return this.lexed.lines.range(this.RECORDING_PHASE ? 0 : first.startOffset, endOf(this.LA(0)));
  }

  protected nameOf(token: IToken): Name {
    return { text: token.image, range: this.rangeOf(token) };
  }

  protected docBefore(token: IToken): DocComment | null {
    return this.lexed.docs.get(token.startOffset) ?? null;
  }

  /** Called where a declaration or rule could stand and none does. */
  protected noteDanglingDoc(): void {
    const doc = this.docBefore(this.LA(1));
    if (doc) this.danglingDocs.push(doc);
  }

  /** Records an error after which parsing can simply go on. */
  protected refuse(code: DiagnosticCode, range: Range, message: string, hint?: string): void {
    this.record(diagnosticAt(code, range, message, hint));
  }

  private record(diagnostic: Diagnostic): void {
    this.failures++;
    if (this.diagnostics.length < MAX_ERRORS) {
      this.diagnostics.push(diagnostic);
      return;
    }
    const range = this.rangeOf(this.LA(0));
    this.diagnostics.push(
      diagnosticAt('too_many_errors', range, `Stopped after ${MAX_ERRORS} errors.`, 'Fix those and check again.'),
    );
    throw new GiveUp();
  }

  /** Every cycle in the grammar passes through here, which bounds the parser's own stack. */
  protected descend(): void {
    if (++this.nesting <= MAX_NESTING) return;
    const message = `The code nests more than ${MAX_NESTING} levels deep.`;
    this.refuse(
      'nesting_too_deep',
      this.rangeOf(this.LA(0)),
      message,
      'Move the inner parts into declarations of their own.',
    );
    throw new GiveUp();
  }

  protected ascend(): void {
    this.nesting--;
  }

  /** Runs `parse`. If that fails, reports why and skips to the next item of the enclosing list, or to the list's end. */
  protected recovering<Value>(startsItem: StartsItem, parse: () => Value): Value | undefined {
    if (this.RECORDING_PHASE) return parse();
    const { nesting } = this;
    const first = this.LA(1);
    try {
      return parse();
    } catch (error) {
      if (!(error instanceof Error) || !isRecognitionException(error)) throw error;
      const { tokens } = this.lexed;
      const start = first.tokenType === EOF ? tokens.length : indexAt(tokens, first.startOffset);
      const index = this.position();
      const { ruleStack } = (error as Error & { context: { ruleStack: string[] } }).context;
      if (this.followsFromEarlierError(index)) this.failures++;
      else this.record(explainFailure({ lexed: this.lexed, start, index, expected: error.message, ruleStack }));
      this.skipTo(startsItem, start);
      this.nesting = nesting;
      return undefined;
    }
  }

  /** Skips the rest of the item that began at token `start`. */
  protected skipTo(startsItem: StartsItem, start = this.position()): void {
    const index = this.position();
    this.resumedAt = resumePoint(this.lexed, start, index, startsItem);
    for (let skipped = index; skipped < this.resumedAt; skipped++) this.SKIP_TOKEN();
  }

  private followsFromEarlierError(index: number): boolean {
    const { tokens, lines, damagedLines, cutShort } = this.lexed;
    const token = tokens[index];
    if (!token) return cutShort || index === this.resumedAt;
    if (index === this.resumedAt && (token.tokenType === T.RightBrace || isRuleStart(tokens, index))) return true;
    return damagedLines.has(lines.lineAt(token.startOffset));
  }

  /** Parses `rule` for as long as `more` holds, recovering from each one that fails. */
  protected repeat<Item>(rule: ParserMethod<[], Item>, startsItem: StartsItem, more = this.insideBlock): Item[] {
    const items: Item[] = [];
    if (this.RECORDING_PHASE) this.many(9, () => this.subrule(9, rule));
    else {
      while (more()) {
        const before = this.LA(1);
        const item = this.recovering(startsItem, () => this.subrule(9, rule));
        if (item !== undefined) items.push(item);
        if (this.LA(1) === before) break;
      }
    }
    return items;
  }

  protected readonly atRule = (): boolean => this.at(T.Keyword.rule) && isRuleStart(this.lexed.tokens, this.position());

  private readonly insideBlock = (): boolean => !this.at(T.RightBrace) && !this.at(EOF) && !this.atRule();
}
