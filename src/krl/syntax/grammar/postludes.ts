import type { TokenType } from 'chevrotain';
import type * as Ast from '../ast.ts';
import { isStatementStart } from '../recovery.ts';
import * as T from '../tokens.ts';
import { EventGrammar } from './events.ts';

type Branches = Pick<Ast.Postlude, 'fired' | 'notFired' | 'always'>;

export abstract class PostludeGrammar extends EventGrammar {
  protected readonly postlude = this.RULE('postlude', (): Ast.Postlude => {
    const first = this.LA(1);
    const block = (index: number, keyword: TokenType): Ast.Statement[] => {
      this.consume(index, keyword);
      return this.subrule(index, this.statements);
    };
    const optional = (index: number, keyword: TokenType) => this.option(index, () => block(index, keyword)) ?? [];
    const { always, fired, notfired, else: otherwise, finally: lastly } = T.Keyword;
    const branches = this.OR<Branches>([
      { ALT: () => ({ fired: [], notFired: [], always: block(1, always) }) },
      { ALT: () => ({ fired: block(2, fired), notFired: optional(3, otherwise), always: optional(4, lastly) }) },
      { ALT: () => ({ notFired: block(5, notfired), fired: optional(6, otherwise), always: optional(7, lastly) }) },
    ]);
    return { kind: 'Postlude', range: this.since(first), ...branches };
  });

  private readonly statements = this.RULE('statements', (): Ast.Statement[] => {
    this.CONSUME(T.LeftBrace);
    const statements = this.repeat(this.statement, isStatementStart);
    this.CONSUME(T.RightBrace);
    return statements;
  });

  private readonly statement = this.RULE('statement', (): Ast.Statement => {
    const first = this.LA(1);
    const effect = this.OR<Ast.Effect>({
      ERR_MSG: 'a statement',
      DEF: [
        { ALT: () => this.SUBRULE(this.clear) },
        { ALT: () => this.SUBRULE(this.raise) },
        { ALT: () => this.SUBRULE(this.schedule) },
        { ALT: () => this.leveled(1, 'Log', T.Keyword.log) },
        { ALT: () => this.leveled(2, 'Error', T.Keyword.error) },
        { ALT: () => ({ kind: 'Last', range: this.rangeOf(this.CONSUME(T.Keyword.last)) }) },
        { GATE: () => this.at(T.Colon, 2), ALT: () => this.SUBRULE(this.assign) },
        { GATE: this.atDeclaration, ALT: () => this.SUBRULE(this.declaration) },
      ],
    });
    const condition = this.clause(3, T.Keyword.if);
    const final = this.OPTION({
      GATE: () => !condition && !this.atDeclaration(),
      DEF: () => {
        this.CONSUME(T.Keyword.on);
        return this.CONSUME(T.Keyword.final);
      },
    });
    const range = this.since(first);
    this.OPTION1(() => this.CONSUME(T.Semicolon));
    return { kind: 'Statement', range, effect, condition, onFinal: final !== undefined };
  });

  /** An optional `keyword expression`. Before `=` the word starts the next declaration instead. */
  private clause(index: number, keyword: TokenType): Ast.Expression | null {
    const value = this.option(index, {
      GATE: () => !this.atDeclaration(),
      DEF: () => {
        this.consume(index, keyword);
        return this.subrule(index, this.expression);
      },
    });
    return value ?? null;
  }

  private leveled(index: number, kind: 'Log' | 'Error', keyword: TokenType): Ast.Log | Ast.ErrorStatement {
    const first = this.consume(index, keyword);
    const level = this.consume(index, T.Level).image as Ast.LogLevel;
    const value = this.subrule(index, this.expression);
    return { kind, range: this.since(first), level, value };
  }

  private readonly target = this.RULE('target', (): Pick<Ast.Clear, 'target' | 'path'> => {
    const module = this.CONSUME(T.Id, { ERR_MSG: 'an entity variable (`ent:name`)' });
    this.CONSUME(T.Colon);
    const member = this.nameOf(this.CONSUME1(T.Id));
    const target: Ast.QualifiedName = {
      kind: 'QualifiedName',
      range: this.since(module),
      module: this.nameOf(module),
      member,
    };
    return { target, path: this.OPTION(() => this.SUBRULE(this.path)) ?? null };
  });

  private readonly assign = this.RULE('assign', (): Ast.Assign => {
    const first = this.LA(1);
    const { target, path } = this.SUBRULE(this.target);
    this.CONSUME(T.Assign);
    const value = this.SUBRULE(this.expression);
    return { kind: 'Assign', range: this.since(first), target, path, value };
  });

  private readonly clear = this.RULE('clear', (): Ast.Clear => {
    const first = this.CONSUME(T.Keyword.clear);
    const { target, path } = this.SUBRULE(this.target);
    return { kind: 'Clear', range: this.since(first), target, path };
  });

  private readonly eventName = this.RULE('eventName', (): Pick<Ast.Raise, 'domain' | 'name'> => {
    const domain = this.OPTION({ GATE: () => !this.at(T.Keyword.event), DEF: () => this.nameOf(this.CONSUME(T.Id)) });
    this.CONSUME(T.Keyword.event);
    return { domain: domain ?? null, name: this.SUBRULE(this.expression) };
  });

  private readonly raise = this.RULE('raise', (): Ast.Raise => {
    const first = this.CONSUME(T.Keyword.raise);
    const { domain, name } = this.SUBRULE(this.eventName);
    const forRid = this.clause(1, T.Keyword.for);
    const attributes = this.clause(2, T.Keyword.attributes);
    return { kind: 'Raise', range: this.since(first), domain, name, forRid, attributes };
  });

  private readonly schedule = this.RULE('schedule', (): Ast.Schedule => {
    const first = this.CONSUME(T.Keyword.schedule);
    const { domain, name } = this.SUBRULE(this.eventName);
    const word = this.OR({
      ERR_MSG: '`at` or `repeat`',
      DEF: [{ ALT: () => this.CONSUME(T.Keyword.at) }, { ALT: () => this.CONSUME(T.Keyword.repeat) }],
    });
    const when = this.SUBRULE(this.expression);
    const attributes = this.clause(1, T.Keyword.attributes);
    const setting = this.OPTION(() => this.SUBRULE(this.singleSetting)) ?? null;
    const mode = word.image === 'at' ? 'at' : 'repeat';
    return { kind: 'Schedule', range: this.since(first), domain, name, mode, when, attributes, setting };
  });
}
