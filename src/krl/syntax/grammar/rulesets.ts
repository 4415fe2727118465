import { EOF, type IToken } from 'chevrotain';
import type * as Ast from '../ast.ts';
import { MAX_NESTING } from '../bounds.ts';
import { endOf, type Lexed } from '../lex.ts';
import {
  isDeclarationStart,
  isMetaItemStart,
  isRuleBlockStart,
  isRuleBodyStart,
  isSectionStart,
  never,
} from '../recovery.ts';
import * as T from '../tokens.ts';
import { PostludeGrammar } from './postludes.ts';

const END = { ERR_MSG: 'the end of the source' };

export class KrlParser extends PostludeGrammar {
  constructor() {
    super();
    this.performSelfAnalysis();
  }

  /** After an error, unless `lenient`, the value holds only the rules and globals that parsed whole. */
  parseRuleset(lexed: Lexed, lenient = false) {
    return this.run(lexed, lenient, () => this.file());
  }

  parseConsole(lexed: Lexed, lenient = false) {
    return this.run(lexed, lenient, () => this.consoleInput());
  }

  private readonly consoleInput = this.RULE('consoleInput', () =>
    this.recovering(never, (): Ast.ConsoleInput => {
      const first = this.LA(1);
      const declarations = this.leadingDeclarations();
      const result = this.SUBRULE(this.expression);
      this.OPTION(() => this.CONSUME(T.Semicolon));
      const range = this.since(first);
      this.CONSUME(EOF, END);
      return { kind: 'ConsoleInput', range, declarations, result };
    }),
  );

  private readonly file = this.RULE('file', () => this.recovering(never, () => this.SUBRULE(this.ruleset)));

  private readonly ruleset = this.RULE('ruleset', (): Ast.Ruleset => {
    const first = this.CONSUME(T.Keyword.ruleset);
    const rid = this.SUBRULE(this.rid);
    this.CONSUME(T.LeftBrace);
    const version = this.OPTION(() => {
      this.CONSUME(T.Keyword.version);
      return this.stringOf(this.CONSUME(T.StringToken));
    });
    const meta = this.OPTION1(() => this.recovering(isSectionStart, () => this.SUBRULE(this.meta))) ?? [];
    const globals = this.OPTION2(() => this.recovering(isSectionStart, () => this.SUBRULE(this.global))) ?? [];
    const rules = this.repeat(this.wholeRule, isSectionStart, () => !this.at(T.RightBrace) && !this.at(EOF));
    this.noteDanglingDoc();
    this.recovering(never, () => this.CONSUME(T.RightBrace));
    const range = this.since(first);
    // After an error, braces may have been paired wrongly, so what is left over means nothing.
    if (this.failures === 0) this.recovering(never, () => this.CONSUME(EOF, END));
    const { danglingDocs } = this;
    return {
      kind: 'Ruleset',
      range,
      rid,
      version: version ?? null,
      meta,
      globals,
      rules: rules.filter((rule) => rule !== null),
      danglingDocs,
    };
  });

  private readonly rid = this.RULE('rid', (): Ast.Name => {
    const touches = (ahead: number): boolean => this.LA(ahead).startOffset === endOf(this.LA(ahead - 1));
    const first = this.CONSUME(T.Word, { ERR_MSG: 'a ruleset id' });
    this.MANY({
      GATE: () => touches(1) && touches(2),
      DEF: () => {
        this.OR([{ ALT: () => this.CONSUME(T.Dot) }, { ALT: () => this.CONSUME(T.Minus) }]);
        this.CONSUME1(T.Word);
      },
    });
    const range = this.since(first);
    return { text: this.lexed.source.slice(range.start, range.end), range };
  });

  private readonly meta = this.RULE('meta', (): Ast.MetaItem[] => {
    this.CONSUME(T.Keyword.meta);
    this.CONSUME(T.LeftBrace);
    const items = this.repeat(this.metaItem, isMetaItemStart);
    this.CONSUME(T.RightBrace);
    return items;
  });

  private readonly metaItem = this.RULE('metaItem', (): Ast.MetaItem => {
    const first = this.LA(1);
    return this.OR<Ast.MetaItem>({
      ERR_MSG: 'a meta item',
      DEF: [
        {
          ALT: () => {
            const key = this.CONSUME(T.MetaTextKey).image as Ast.MetaText['key'];
            return { kind: 'MetaText', key, value: this.SUBRULE(this.expression), range: this.since(first) };
          },
        },
        {
          ALT: () => {
            const kind = this.CONSUME(T.ExportKey).image.startsWith('share') ? 'MetaShares' : 'MetaProvides';
            return { kind, names: this.SUBRULE(this.ids), range: this.since(first) };
          },
        },
        {
          ALT: () => {
            this.CONSUME(T.Keyword.logging);
            const on = this.either('on', 'off').image === 'on';
            return { kind: 'MetaLogging', range: this.since(first), on };
          },
        },
        {
          ALT: () => {
            this.CONSUME(T.Keyword.configure);
            this.CONSUME(T.Keyword.using);
            return { kind: 'MetaConfigure', declarations: this.SUBRULE(this.defaults), range: this.since(first) };
          },
        },
        { ALT: () => this.SUBRULE(this.use) },
      ],
    });
  });

  private either(one: keyof typeof T.Keyword, other: keyof typeof T.Keyword): IToken {
    const DEF = [one, other].map((word) => ({ ALT: () => this.CONSUME(T.Keyword[word]) }));
    return this.OR1({ DEF, ERR_MSG: `\`${one}\` or \`${other}\`` });
  }

  private readonly defaults = this.RULE('defaults', (): Ast.Declaration[] => {
    const declarations: Ast.Declaration[] = [];
    this.MANY({ GATE: this.atDeclaration, DEF: () => declarations.push(this.SUBRULE(this.endedDeclaration)) });
    return declarations;
  });

  private readonly use = this.RULE('use', (): Ast.MetaUse => {
    const first = this.CONSUME(T.Keyword.use);
    this.CONSUME(T.Keyword.module);
    const rid = this.SUBRULE(this.rid);
    const alias = this.OPTION(() => {
      this.CONSUME(T.Keyword.alias);
      return this.nameOf(this.CONSUME(T.Id));
    });
    const values: Ast.Declaration[] = [];
    this.OPTION1(() => {
      this.CONSUME(T.Keyword.with);
      values.push(this.SUBRULE(this.declaration));
      this.MANY({
        GATE: () => this.atDeclaration() || this.at(T.Keyword.and),
        DEF: () => {
          this.OPTION2({ GATE: () => !this.atDeclaration(), DEF: () => this.CONSUME(T.Keyword.and) });
          values.push(this.SUBRULE1(this.declaration));
        },
      });
    });
    return { kind: 'MetaUse', range: this.since(first), rid, alias: alias ?? null, with: values };
  });

  private readonly global = this.RULE('global', (): Ast.Declaration[] => {
    this.CONSUME(T.Keyword.global);
    this.CONSUME(T.LeftBrace);
    const declarations = this.repeat(this.globalDeclaration, isDeclarationStart);
    this.noteDanglingDoc();
    this.CONSUME(T.RightBrace);
    return declarations.filter((declaration) => declaration !== null);
  });

  private readonly globalDeclaration = this.RULE('globalDeclaration', (): Ast.Declaration | null => {
    const { failures } = this;
    const doc = this.docBefore(this.LA(1));
    const declaration = this.SUBRULE(this.endedDeclaration);
    return this.lenient || this.failures === failures ? { ...declaration, doc } : null;
  });

  private readonly wholeRule = this.RULE('wholeRule', (): Ast.Rule | null => {
    const { failures } = this;
    const rule = this.SUBRULE(this.ruleDefinition);
    return this.lenient || this.failures === failures ? rule : null;
  });

  private readonly ruleDefinition = this.RULE('ruleDefinition', (): Ast.Rule => {
    const first = this.CONSUME(T.Keyword.rule);
    const name = this.nameOf(this.CONSUME(T.Id, { ERR_MSG: "the rule's name" }));
    const state = this.OPTION(() => {
      this.CONSUME(T.Keyword.is);
      return this.either('active', 'inactive').image;
    });
    this.CONSUME(T.LeftBrace);
    const { failures } = this;
    const select = this.OPTION1(() => this.recovering(isRuleBodyStart, () => this.SUBRULE(this.select))) ?? null;
    const foreach: Ast.Foreach[] = [];
    this.recovering(isRuleBodyStart, () => this.MANY(() => foreach.push(this.SUBRULE(this.foreach))));
    const tooMany = foreach[MAX_NESTING];
    if (tooMany)
      this.refuse('nesting_too_deep', tooMany.range, `A rule can have at most ${MAX_NESTING} \`foreach\` loops.`);
    const pre = this.OPTION2(() => this.recovering(isRuleBodyStart, () => this.SUBRULE(this.pre))) ?? [];
    const GATE = () => !this.atPostlude() && !this.atRule();
    const actions =
      this.OPTION3({ GATE, DEF: () => this.recovering(isRuleBlockStart, () => this.SUBRULE(this.actionBlock)) }) ??
      null;
    if (!this.RECORDING_PHASE) this.skipToPostlude(actions !== null, this.failures > failures);
    const postlude = this.OPTION4(() => this.SUBRULE(this.postlude)) ?? null;
    this.CONSUME(T.RightBrace);
    const doc = this.docBefore(first);
    return {
      kind: 'Rule',
      range: this.since(first),
      name,
      active: state !== 'inactive',
      select,
      foreach,
      pre,
      actions,
      postlude,
      doc,
    };
  });

  /** Reports and skips whatever stands before the postlude, so that the postlude is still read. */
  private skipToPostlude(hasActions: boolean, afterError: boolean): void {
    const { always, fired, notfired } = T.Keyword;
    const ERR_MSG = hasActions ? 'a postlude or `}`' : 'an action, a postlude or `}`';
    while (![T.RightBrace, EOF, always, fired, notfired].some((type) => this.at(type)) && !this.atRule()) {
      if (this.lenient || (afterError && !this.at(T.Word))) this.skipTo(isRuleBlockStart);
      else this.recovering(isRuleBlockStart, () => this.CONSUME1(T.RightBrace, { ERR_MSG }));
    }
  }

  private readonly foreach = this.RULE('foreach', (): Ast.Foreach => {
    const first = this.CONSUME(T.Keyword.foreach);
    const collection = this.SUBRULE(this.expression);
    const setting = this.lenient && !this.at(T.Keyword.setting) ? [] : this.SUBRULE(this.setting);
    return { kind: 'Foreach', range: this.since(first), collection, setting };
  });

  private readonly pre = this.RULE('pre', (): Ast.Declaration[] => {
    this.CONSUME(T.Keyword.pre);
    this.CONSUME(T.LeftBrace);
    const declarations = this.repeat(this.endedDeclaration, isDeclarationStart);
    this.noteDanglingDoc();
    this.CONSUME(T.RightBrace);
    return declarations;
  });
}
