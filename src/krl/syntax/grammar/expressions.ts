import { EOF, type IOrAlt, type IToken, type ParserMethod, type TokenType } from 'chevrotain';
import type * as Ast from '../ast.ts';
import { PRECEDENCE } from '../precedence.ts';
import { isDeclarationStart } from '../recovery.ts';
import * as T from '../tokens.ts';
import { LiteralGrammar } from './literals.ts';

type Rule<Value, Args extends unknown[] = []> = ParserMethod<Args, Value>;

const PRIMARY_STARTS = [
  [T.Id, T.StringToken, T.NumberToken, T.Constant, T.ChevronWhole, T.ChevronHead, T.RegExpToken],
  [T.LeftParen, T.LeftBracket, T.LeftBrace, T.Keyword.function, T.Keyword.defaction],
].flat();

/** Chains (`a + b + c`, `a.f().g()`, `a => b | c => d | e`) are parsed in loops, so only brackets use the stack. */
export abstract class ExpressionGrammar extends LiteralGrammar {
  protected abstract readonly defaction: Rule<Ast.DefactionLiteral>;

  protected readonly expression: Rule<Ast.Expression> = this.RULE('expression', () => {
    let first = this.LA(1);
    let result = this.SUBRULE(this.binary);
    if (!this.mayStart(T.Arrow)) return result;
    const branches: [first: IToken, test: Ast.Expression, consequent: Ast.Expression][] = [];
    this.MANY(() => {
      this.CONSUME(T.Arrow);
      branches.push([first, result, this.SUBRULE1(this.binary)]);
      this.CONSUME(T.Bar);
      first = this.LA(1);
      result = this.SUBRULE2(this.binary);
    });
    for (const [start, test, consequent] of branches.reverse()) {
      result = { kind: 'Conditional', range: this.since(start), test, consequent, alternate: result };
    }
    return result;
  });

  private readonly binary: Rule<Ast.Expression, [number?]> = this.RULE('binary', (loosest: number = 1) => {
    this.descend();
    const first = this.LA(1);
    let left = this.SUBRULE(this.operand);
    if (this.mayStart(T.BinaryOperator)) {
      this.MANY({
        GATE: () => this.atOperator(loosest),
        DEF: () => {
          const operator = this.CONSUME(T.BinaryOperator).image as Ast.BinaryOperator;
          const right = this.SUBRULE(this.binary, { ARGS: [PRECEDENCE[operator] + 1] });
          left = { kind: 'Binary', range: this.since(first), operator, left, right };
        },
      });
    }
    this.ascend();
    return left;
  });

  private atOperator(loosest: number): boolean {
    if (!this.at(T.BinaryOperator) || PRECEDENCE[this.LA(1).image as Ast.BinaryOperator] < loosest) return false;
    // `like` and `cmp` are variables when no operand can follow.
    return !this.at(T.Id) || ![T.Equals, T.RightBrace, T.Semicolon, EOF].some((type) => this.at(type, 2));
  }

  private readonly operand: Rule<Ast.Expression> = this.RULE('operand', () => {
    const signs: IToken[] = [];
    if (this.mayStart(T.UnaryOperator)) this.MANY(() => signs.push(this.CONSUME(T.UnaryOperator)));
    const first = this.LA(1);
    let result = this.SUBRULE(this.primary);
    if (this.mayStart(T.PostfixStart)) {
      this.MANY1(() => {
        result = this.SUBRULE(this.postfix, { ARGS: [result, first] });
      });
    }
    for (const sign of signs.reverse()) {
      result = {
        kind: 'Unary',
        range: this.since(sign),
        operator: sign.image as Ast.Unary['operator'],
        operand: result,
      };
    }
    return result;
  });

  private readonly postfix = this.RULE(
    'postfix',
    (object: Ast.Expression, first: IToken): Ast.Expression =>
      this.OR<Ast.Expression>([
        { ALT: () => ({ kind: 'Call', callee: object, args: this.SUBRULE(this.args), range: this.since(first) }) },
        { ALT: () => this.SUBRULE(this.member, { ARGS: [object, first] }) },
        {
          ALT: () => ({
            kind: 'IndexRead',
            object,
            key: this.enclosed(1, T.LeftBracket, T.RightBracket),
            range: this.since(first),
          }),
        },
        { ALT: () => ({ kind: 'PathRead', object, path: this.SUBRULE(this.path), range: this.since(first) }) },
      ]),
  );

  protected readonly path = this.RULE('path', () => this.enclosed(1, T.LeftBrace, T.RightBrace));

  private enclosed(index: number, open: TokenType, close: TokenType): Ast.Expression {
    this.consume(index, open);
    const inner = this.subrule(index, this.expression);
    this.consume(index, close);
    return inner;
  }

  private readonly member = this.RULE('member', (receiver: Ast.Expression, first: IToken): Ast.Expression => {
    this.CONSUME(T.Dot);
    const word = this.LA(1);
    const callee = this.SUBRULE(this.reference);
    const args = this.OPTION(() => this.SUBRULE(this.args));
    const range = this.since(first);
    if (args) return { kind: 'MethodCall', range, receiver, callee, args };
    if (callee.kind === 'QualifiedName') {
      this.refuse('syntax_error', callee.range, "A module's function after `.` must be called.", 'Add `()` after it.');
    }
    return { kind: 'FieldRead', range, object: receiver, field: this.nameOf(word) };
  });

  /** `open`, items parted by commas with an optional last comma, then `close`. */
  private list<Item>(open: TokenType, item: Rule<Item>, close: TokenType): Item[] {
    const items: Item[] = [];
    let expectsItem = true;
    this.CONSUME(open);
    this.MANY({
      GATE: () => expectsItem,
      DEF: () => {
        items.push(this.SUBRULE(item));
        expectsItem = this.OPTION(() => this.CONSUME(T.Comma)) !== undefined;
      },
    });
    if (expectsItem) this.CONSUME(close);
    else this.CONSUME(close, { ERR_MSG: `\`,\` or ${close.LABEL}` });
    return items;
  }

  protected readonly args = this.RULE('args', (): Ast.Argument[] =>
    this.list(T.LeftParen, this.argument, T.RightParen),
  );

  private readonly argument: Rule<Ast.Argument> = this.RULE('argument', (): Ast.Argument => {
    const first = this.LA(1);
    const name = this.OPTION({
      GATE: this.atDeclaration,
      DEF: () => {
        const word = this.CONSUME(T.Id);
        this.CONSUME(T.Equals);
        return this.nameOf(word);
      },
    });
    const value = this.SUBRULE(this.expression);
    return { kind: 'Argument', range: this.since(first), name: name ?? null, value };
  });

  private readonly primaries: IOrAlt<Ast.Expression>[] = [
    { ALT: () => this.SUBRULE(this.reference) },
    { ALT: () => this.stringOf(this.CONSUME(T.StringToken)) },
    {
      ALT: () => {
        const token = this.CONSUME(T.NumberToken);
        return { kind: 'Number', range: this.rangeOf(token), value: Number(token.image) };
      },
    },
    {
      ALT: () => {
        const token = this.CONSUME(T.Constant);
        const range = this.rangeOf(token);
        return token.image === 'null'
          ? { kind: 'Null', range }
          : { kind: 'Boolean', range, value: token.image === 'true' };
      },
    },
    {
      ALT: () => {
        const token = this.CONSUME(T.ChevronWhole);
        return { kind: 'Chevron', range: this.rangeOf(token), parts: this.chevronText(token) };
      },
    },
    { ALT: () => this.SUBRULE(this.chevron) },
    { ALT: () => this.SUBRULE(this.regExp) },
    { ALT: () => this.enclosed(1, T.LeftParen, T.RightParen) },
    { ALT: () => this.SUBRULE(this.array) },
    { ALT: () => this.SUBRULE(this.map) },
    { ALT: () => this.SUBRULE(this.function) },
    { ALT: () => this.SUBRULE(this.defaction) },
  ];

  protected readonly primary: Rule<Ast.Expression> = this.RULE(
    'primary',
    (): Ast.Expression =>
      this.lenient && !this.atPrimary()
        ? { kind: 'Null', range: this.emptyRange() }
        : this.OR({ DEF: this.primaries, ERR_MSG: 'an expression' }),
  );

  private atPrimary(): boolean {
    return PRIMARY_STARTS.some((type) => this.at(type)) && !this.atDeclaration() && !this.atRule();
  }

  private readonly chevron = this.RULE('chevron', (): Ast.Chevron => {
    const head = this.CONSUME(T.ChevronHead);
    const parts = [...this.chevronText(head), this.SUBRULE(this.expression)];
    this.MANY(() => parts.push(...this.chevronText(this.CONSUME(T.ChevronMiddle)), this.SUBRULE1(this.expression)));
    parts.push(...this.chevronText(this.CONSUME(T.ChevronTail)));
    return { kind: 'Chevron', range: this.since(head), parts };
  });

  private readonly array = this.RULE('array', (): Ast.ArrayLiteral => {
    const first = this.LA(1);
    const items = this.list(T.LeftBracket, this.expression, T.RightBracket);
    return { kind: 'Array', range: this.since(first), items };
  });

  private readonly map = this.RULE('map', (): Ast.MapLiteral => {
    const first = this.LA(1);
    const entries = this.list(T.LeftBrace, this.entry, T.RightBrace);
    return { kind: 'Map', range: this.since(first), entries };
  });

  private readonly entry = this.RULE('entry', (): Ast.MapEntry => {
    const key = this.CONSUME(T.StringToken);
    this.CONSUME(T.Colon);
    const value = this.SUBRULE(this.expression);
    return { kind: 'MapEntry', range: this.since(key), key: this.stringOf(key), value };
  });

  protected readonly params = this.RULE('params', (): Ast.Parameter[] =>
    this.list(T.LeftParen, this.parameter, T.RightParen),
  );

  private readonly parameter = this.RULE('parameter', (): Ast.Parameter => {
    const word = this.CONSUME(T.Id);
    const fallback = this.OPTION(() => {
      this.CONSUME(T.Equals);
      return this.SUBRULE(this.expression);
    });
    return { kind: 'Parameter', range: this.since(word), name: this.nameOf(word), default: fallback ?? null };
  });

  private readonly function = this.RULE('function', (): Ast.FunctionLiteral => {
    const first = this.CONSUME(T.Keyword.function);
    const params = this.SUBRULE(this.params);
    this.CONSUME(T.LeftBrace);
    const declarations = this.leadingDeclarations();
    this.noteDanglingDoc();
    this.OPTION(() => this.CONSUME(T.Keyword.return));
    const result = this.SUBRULE(this.expression);
    this.OPTION1(() => this.CONSUME(T.Semicolon));
    this.CONSUME(T.RightBrace);
    return { kind: 'Function', range: this.since(first), params, declarations, result };
  });

  protected readonly declaration: Rule<Ast.Declaration> = this.RULE('declaration', (): Ast.Declaration => {
    const word = this.CONSUME(T.Id, { ERR_MSG: 'a declaration (`name = value`)' });
    this.CONSUME(T.Equals);
    const value = this.SUBRULE(this.expression);
    return { kind: 'Declaration', range: this.since(word), name: this.nameOf(word), value, doc: null };
  });

  protected readonly endedDeclaration = this.RULE('endedDeclaration', (): Ast.Declaration => {
    const declaration = this.SUBRULE(this.declaration);
    this.OPTION(() => this.CONSUME(T.Semicolon));
    return declaration;
  });

  /** The declarations before a result or an action: they go on while the next two tokens are a name and `=`. */
  protected leadingDeclarations(): Ast.Declaration[] {
    return this.repeat(this.endedDeclaration, isDeclarationStart, this.atDeclaration);
  }
}
