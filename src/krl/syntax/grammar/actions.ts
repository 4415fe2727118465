import { EOF, type ParserMethod } from 'chevrotain';
import type * as Ast from '../ast.ts';
import { isActionStart } from '../recovery.ts';
import * as T from '../tokens.ts';
import { ExpressionGrammar } from './expressions.ts';

type BlockBody = Pick<Ast.ActionBlock, 'mode' | 'discriminant' | 'actions'>;

export abstract class ActionGrammar extends ExpressionGrammar {
  protected readonly defaction: ParserMethod<[], Ast.DefactionLiteral> = this.RULE(
    'defaction',
    (): Ast.DefactionLiteral => {
      const first = this.CONSUME(T.Keyword.defaction);
      const params = this.SUBRULE(this.params);
      this.CONSUME(T.LeftBrace);
      const declarations = this.leadingDeclarations();
      const actions = this.OPTION(() => this.SUBRULE(this.actionBlock)) ?? null;
      const result = this.OPTION1(() => {
        const keyword = this.CONSUME(T.Keyword.return);
        if (!actions) {
          this.refuse(
            'syntax_error',
            this.rangeOf(keyword),
            'A `defaction` needs an action before `return`.',
            'Add `noop()`, or make it a `function`.',
          );
        }
        const value = this.SUBRULE(this.expression);
        this.OPTION2(() => this.CONSUME(T.Semicolon));
        return value;
      });
      this.CONSUME(T.RightBrace);
      return { kind: 'Defaction', range: this.since(first), params, declarations, actions, result: result ?? null };
    },
  );

  protected readonly actionBlock = this.RULE('actionBlock', (): Ast.ActionBlock => {
    const first = this.LA(1);
    const condition = this.OPTION(() => {
      this.CONSUME(T.Keyword.if);
      const test = this.SUBRULE(this.expression);
      this.CONSUME(T.Keyword.then);
      return test;
    });
    if (this.lenient && (this.atPostlude() || this.at(T.RightBrace) || this.at(EOF) || this.atRule())) {
      const range = this.since(first);
      return {
        kind: 'ActionBlock',
        range,
        condition: condition ?? null,
        mode: 'every',
        discriminant: null,
        actions: [],
      };
    }
    const listed = (index: number, mode: BlockBody['mode']): BlockBody => {
      this.CONSUME(T.Keyword[mode]);
      const discriminant = mode === 'choose' ? this.SUBRULE(this.discriminant) : null;
      return { mode, discriminant, actions: this.subrule(index, this.actionList) };
    };
    const body = this.OR<BlockBody>({
      ERR_MSG: 'an action',
      DEF: [
        { ALT: () => listed(1, 'every') },
        { ALT: () => listed(2, 'sample') },
        { ALT: () => listed(3, 'choose') },
        {
          GATE: () => !this.atPostlude(),
          ALT: () => ({ mode: 'every', discriminant: null, actions: [this.SUBRULE(this.action)] }),
        },
      ],
    });
    return { kind: 'ActionBlock', range: this.since(first), condition: condition ?? null, ...body };
  });

  protected atPostlude(): boolean {
    const { always, fired, notfired } = T.Keyword;
    return [always, fired, notfired, T.Keyword.else, T.Keyword.finally].some((type) => this.at(type));
  }

  /** A primary and its calls, and no more, so that the next `{` opens the block. */
  private readonly discriminant = this.RULE('discriminant', (): Ast.Expression => {
    this.descend();
    const first = this.LA(1);
    let result = this.SUBRULE(this.primary);
    this.MANY(() => {
      const args = this.SUBRULE(this.args);
      result = { kind: 'Call', range: this.since(first), callee: result, args };
    });
    this.ascend();
    return result;
  });

  private readonly actionList = this.RULE('actionList', (): Ast.Action[] => {
    this.CONSUME(T.LeftBrace);
    const actions = this.repeat(this.action, isActionStart);
    this.CONSUME(T.RightBrace);
    return actions;
  });

  private readonly action = this.RULE('action', (): Ast.Action => {
    const first = this.LA(1);
    const label = this.OPTION({
      GATE: () => this.at(T.Arrow, 2),
      DEF: () => {
        const word = this.CONSUME(T.Id);
        this.CONSUME(T.Arrow);
        return this.nameOf(word);
      },
    });
    const callee = this.SUBRULE(this.reference);
    const args = this.SUBRULE(this.args);
    const setting = this.OPTION1(() => this.SUBRULE(this.singleSetting));
    const range = this.since(first);
    this.OPTION2(() => this.CONSUME(T.Semicolon));
    return { kind: 'Action', range, label: label ?? null, callee, args, setting: setting ?? null };
  });
}
