import type { IToken, ParserMethod } from 'chevrotain';
import type * as Ast from '../ast.ts';
import { eventPrecedence } from '../precedence.ts';
import * as T from '../tokens.ts';
import { ActionGrammar } from './actions.ts';

type Operator = Ast.EventOperation['operator'];

const NOT_DOMAINS = new Set(['between', 'like', 'cmp']);

export abstract class EventGrammar extends ActionGrammar {
  protected readonly select = this.RULE('select', (): Ast.Select => {
    const first = this.CONSUME(T.Keyword.select);
    return this.OR<Ast.Select>({
      ERR_MSG: '`when` or `where`',
      DEF: [
        {
          ALT: () => {
            this.CONSUME(T.Keyword.when);
            const event = this.SUBRULE(this.event, { ARGS: [1] });
            const within = this.OPTION(() => this.SUBRULE(this.within)) ?? null;
            return { kind: 'SelectWhen', range: this.since(first), event, within };
          },
        },
        { ALT: () => ({ kind: 'SelectWhere', condition: this.SUBRULE(this.where), range: this.since(first) }) },
      ],
    });
  });

  private readonly where = this.RULE('where', (): Ast.Expression => {
    this.CONSUME(T.Keyword.where);
    return this.SUBRULE(this.expression);
  });

  private readonly within = this.RULE('within', (): Ast.Within => {
    const first = this.CONSUME(T.Keyword.within);
    const amount = this.SUBRULE(this.expression);
    const unit = this.CONSUME(T.TimeUnit).image.replace(/s$/, '') as Ast.TimeUnit;
    return { kind: 'Within', range: this.since(first), amount, unit };
  });

  private readonly event: ParserMethod<[number], Ast.EventExpression> = this.RULE('event', (loosest: number) => {
    this.descend();
    const first = this.LA(1);
    let left = this.SUBRULE(this.eventPrimary);
    this.MANY(() => {
      left = this.SUBRULE(this.between, { ARGS: [left, first] });
    });
    this.MANY1({
      GATE: () => this.at(T.EventOperator) && eventPrecedence(this.LA(1).image as Operator) >= loosest,
      DEF: () => {
        const operator = this.CONSUME(T.EventOperator).image as Operator;
        const right = this.SUBRULE(this.event, { ARGS: [eventPrecedence(operator) + 1] });
        left = { kind: 'EventOperation', range: this.since(first), operator, prefix: false, operands: [left, right] };
      },
    });
    this.ascend();
    return left;
  });

  private readonly between = this.RULE('between', (event: Ast.EventExpression, start: IToken): Ast.EventBetween => {
    const negated = this.OPTION(() => this.CONSUME(T.Keyword.not)) !== undefined;
    this.CONSUME(T.Keyword.between);
    this.CONSUME(T.LeftParen);
    const first = this.SUBRULE(this.event, { ARGS: [1] });
    this.CONSUME(T.Comma);
    const last = this.SUBRULE1(this.event, { ARGS: [1] });
    this.CONSUME(T.RightParen);
    return { kind: 'EventBetween', range: this.since(start), negated, event, first, last };
  });

  private readonly eventPrimary = this.RULE('eventPrimary', (): Ast.EventExpression => {
    const first = this.LA(1);
    return this.OR<Ast.EventExpression>({
      ERR_MSG: "an event's domain and name",
      DEF: [
        {
          ALT: () => {
            this.CONSUME(T.LeftParen);
            const inner = this.SUBRULE(this.event, { ARGS: [1] });
            this.CONSUME(T.RightParen);
            return inner;
          },
        },
        {
          ALT: () => {
            const operator = this.CONSUME(T.EventOperator).image as Operator;
            const operands = this.SUBRULE(this.eventList);
            return { kind: 'EventOperation', range: this.since(first), operator, prefix: true, operands };
          },
        },
        {
          ALT: () => {
            this.CONSUME(T.Keyword.any);
            const count = this.SUBRULE(this.count);
            const operands = this.SUBRULE1(this.eventList);
            return { kind: 'EventAny', range: this.since(first), count, operands };
          },
        },
        { ALT: () => this.SUBRULE(this.group) },
        { GATE: () => !NOT_DOMAINS.has(first.image), ALT: () => this.SUBRULE(this.simpleEvent) },
      ],
    });
  });

  private readonly eventList = this.RULE('eventList', (): Ast.EventExpression[] => {
    this.CONSUME(T.LeftParen);
    const events = [this.SUBRULE(this.event, { ARGS: [1] })];
    this.MANY(() => {
      this.CONSUME(T.Comma);
      events.push(this.SUBRULE1(this.event, { ARGS: [1] }));
    });
    this.CONSUME(T.RightParen, { ERR_MSG: '`,` or `)`' });
    return events;
  });

  private readonly count = this.RULE('count', (): number => {
    const token = this.CONSUME(T.NumberToken, { ERR_MSG: 'the number of events' });
    this.ACTION(() => {
      if (token.image.includes('.'))
        this.refuse('syntax_error', this.rangeOf(token), 'The number of events must be a whole number.');
    });
    return Number(token.image);
  });

  private readonly group = this.RULE('group', (): Ast.EventGroup => {
    const first = this.CONSUME(T.GroupOperator);
    const count = this.SUBRULE(this.count);
    this.CONSUME(T.LeftParen);
    const event = this.SUBRULE(this.simpleEvent);
    this.CONSUME(T.RightParen);
    const aggregate = this.OPTION((): Ast.Aggregate => {
      const word = this.CONSUME(T.Aggregator);
      this.CONSUME1(T.LeftParen);
      const names = this.SUBRULE(this.ids);
      this.CONSUME1(T.RightParen);
      return { kind: 'Aggregate', range: this.since(word), operator: word.image as Ast.Aggregate['operator'], names };
    });
    const operator = first.image as Ast.EventGroup['operator'];
    return { kind: 'EventGroup', range: this.since(first), operator, count, event, aggregate: aggregate ?? null };
  });

  private readonly simpleEvent = this.RULE('simpleEvent', (): Ast.SimpleEvent => {
    const domain = this.CONSUME(T.Id, { ERR_MSG: "an event's domain and name" });
    this.OPTION(() => this.CONSUME(T.Colon));
    const name = this.CONSUME(T.Word, { ERR_MSG: "the event's name after its domain" });
    const matches: Ast.AttributeMatch[] = [];
    this.MANY({
      GATE: () => this.at(T.RegExpToken, 2),
      DEF: () => {
        const attribute = this.CONSUME1(T.Word);
        const pattern = this.SUBRULE(this.expression);
        matches.push({ kind: 'AttributeMatch', range: this.since(attribute), name: this.nameOf(attribute), pattern });
      },
    });
    const early = this.OPTION1(() => this.SUBRULE(this.setting));
    const where = this.OPTION2(() => this.SUBRULE(this.where)) ?? null;
    const late = this.OPTION3({ GATE: () => !early, DEF: () => this.SUBRULE1(this.setting) });
    const setting = early ?? late ?? [];
    return {
      kind: 'SimpleEvent',
      range: this.since(domain),
      domain: this.nameOf(domain),
      name: this.nameOf(name),
      matches,
      setting,
      where,
    };
  });
}
