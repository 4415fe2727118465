import type { IToken } from 'chevrotain';
import { messageOf } from '../../../errors.ts';
import type { ChevronText, Name, Reference, RegExpLiteral, StringLiteral } from '../ast.ts';
import { endOf } from '../lex.ts';
import * as T from '../tokens.ts';
import { GrammarBase } from './base.ts';

/** Names and literals: the parts of the grammar that contain no expression. */
export abstract class LiteralGrammar extends GrammarBase {
  protected readonly ids = this.RULE('ids', (): Name[] => {
    const names = [this.nameOf(this.CONSUME(T.Id))];
    this.MANY(() => {
      this.CONSUME(T.Comma);
      names.push(this.nameOf(this.CONSUME1(T.Id)));
    });
    return names;
  });

  protected readonly setting = this.RULE('setting', (): Name[] => {
    this.CONSUME(T.Keyword.setting);
    this.CONSUME(T.LeftParen);
    const names = this.SUBRULE(this.ids);
    this.CONSUME(T.RightParen);
    return names;
  });

  /** The `setting` of an action or of `schedule`, which give one value. */
  protected readonly singleSetting = this.RULE('singleSetting', (): Name | null => {
    const [name, extra] = [this.SUBRULE(this.setting)].flat();
    if (extra)
      this.refuse(
        'several_values',
        extra.range,
        '`setting` takes one name here.',
        'Set one name to a map or an array, and read its parts.',
      );
    return name ?? null;
  });

  protected readonly reference = this.RULE('reference', (): Reference => {
    const first = this.CONSUME(T.Id);
    const qualified = () => {
      this.CONSUME(T.Colon);
      return this.nameOf(this.CONSUME1(T.Id));
    };
    const member = this.mayStart(T.Colon) && this.OPTION(qualified);
    const range = this.since(first);
    if (!member) return { kind: 'Identifier', range, name: first.image };
    return { kind: 'QualifiedName', range, module: this.nameOf(first), member };
  });

  protected readonly regExp = this.RULE('regExp', (): RegExpLiteral => {
    const token = this.CONSUME(T.RegExpToken);
    return this.ACTION(() => {
      const range = this.rangeOf(token);
      const close = token.image.lastIndexOf('#');
      const pattern = token.image.slice(3, close).replace(/\\[^]/g, (escape) => (escape === '\\#' ? '#' : escape));
      const written = token.image.slice(close + 1);
      const flags = ['g', 'i', 'm'].filter((flag) => written.includes(flag)).join('');
      if (flags.length < written.length)
        this.refuse('invalid_regexp', range, 'This regular expression repeats a flag.');
      try {
        new RegExp(pattern, flags);
      } catch (error) {
        const reason = messageOf(error).split(': ').at(-1)?.toLowerCase();
        const hint = 'Put a backslash before a bracket or other mark that is meant literally.';
        this.refuse('invalid_regexp', range, `This regular expression is not valid: ${reason}.`, hint);
      }
      return { kind: 'RegExp', range, pattern, flags };
    });
  });

  protected stringOf(token: IToken): StringLiteral {
    const text = token.image.slice(1, -1);
    return {
      kind: 'String',
      range: this.rangeOf(token),
      value: text.includes('\\') ? text.replace(/\\(["\\])/g, '$1') : text,
    };
  }

  /** The text in one piece of a chevron, if there is any. Each piece ends with two marks, `#{` or `>>`. */
  protected chevronText(token: IToken): ChevronText[] {
    const opening = token.image.startsWith('<<') ? 2 : 1;
    // Line ends become LF, so that the value does not depend on how the file was saved.
    const text = token.image.slice(opening, -2).replace(/\r\n?/g, '\n');
    const value = text.replace(/\\(>|#\{|\\)/g, '$1');
    const range = this.lexed.lines.range(token.startOffset + opening, endOf(token) - 2);
    return value === '' ? [] : [{ kind: 'ChevronText', range, value }];
  }
}
