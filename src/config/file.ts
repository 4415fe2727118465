import { readFileSync } from 'node:fs';
import type { ParseError } from 'jsonc-parser';
import { messageOf, PicoError } from '../errors.ts';
import { decodeSource } from '../krl/syntax/decode.ts';
import { libraryOnUse } from '../library-on-use.ts';
import { checkOptions, invalidConfig } from './check.ts';
import type { ConfigFile } from './config.generated.ts';

const CURLY_QUOTE = /[\u2018\u2019\u201c-\u201f]/;

const COMPLAINTS: Record<string, string> = {
  PropertyNameExpected: 'a key in double quotes is expected here',
  ValueExpected: 'a value is expected here',
  ColonExpected: 'a colon is missing after the key',
  CommaExpected: 'a comma is missing before this',
  CloseBraceExpected: 'a closing } is missing',
  CloseBracketExpected: 'a closing ] is missing',
  EndOfFileExpected: 'nothing may follow the closing }',
  UnexpectedEndOfString: 'the text has no closing quote',
  UnexpectedEndOfComment: 'the comment has no closing */',
  InvalidEscapeCharacter: 'a backslash in text must be doubled, as in "C:\\\\picos"',
  InvalidUnicode: 'a backslash in text must be doubled, as in "C:\\\\users"',
  InvalidSymbol: 'keys and text go in straight double quotes, with only plain spaces between them',
};

/** It is slow to load, and plain JSON does not need it. */
const jsonc = libraryOnUse<typeof import('jsonc-parser')>('jsonc-parser');

function describe(text: string, { error, offset }: ParseError): string {
  const before = text.slice(0, offset).split(/\r\n?|\n/);
  const column = before.at(-1)!.length;
  // A curly quote that fails to close a text is noticed only further along its line.
  const curly = CURLY_QUOTE.exec(text.slice(offset - column).split(/[\r\n]/, 1)[0]!);
  if (curly) return `${before.length}:${curly.index + 1}: ${curly[0]} is a curly quote; use a straight one (").`;
  return `${before.length}:${column + 1}: ${COMPLAINTS[jsonc().printParseErrorCode(error)] ?? 'this is not valid JSON'}.`;
}

function parse(text: string, path: string): unknown {
  try {
    return JSON.parse(text);
  } catch {
    const errors: ParseError[] = [];
    const tree = jsonc().parseTree(text, errors, { allowTrailingComma: true, allowEmptyContent: true });
    if (errors[0]) throw invalidConfig(`${path}:${describe(text, errors[0])}`);
    return tree ? jsonc().getNodeValue(tree) : {};
  }
}

/** Reads JSON with comments and trailing commas. A file that is not `required` may be absent. */
export function optionsFromFile(path: string, required: boolean): ConfigFile {
  let text: string;
  try {
    text = decodeSource(readFileSync(path));
  } catch (error) {
    const absent = ['ENOENT', 'ENOTDIR'].includes((error as NodeJS.ErrnoException).code ?? '');
    if (absent && !required) return {};
    const cause = absent ? 'there is no such file' : messageOf(error);
    throw new PicoError('invalid', 'config_unreadable', `Cannot read the config file ${path}: ${cause}.`);
  }
  return checkOptions(parse(text, path), path);
}
