// Source with its tree, which is what search and renaming work on.
import type { Ruleset } from '../syntax/ast.ts';
import { parseRuleset } from '../syntax/parse.ts';

/** `bindingsOf(ast)` gives the meaning of its names. */
export interface ParsedCode {
  source: string;
  ast: Ruleset;
}

/** A tree takes about a hundred times the room of its source, so few are kept. The latest always is. */
const MAX_KEPT_CHARACTERS = 250_000;

/** The least recently used comes first. */
const kept = new Map<string, ParsedCode>();
let keptCharacters = 0;

/** For source that is known to parse, such as that of an installed ruleset. */
export function parsedCode(source: string): ParsedCode {
  const code = kept.get(source) ?? { source, ast: parseRuleset(source).ast as Ruleset };
  if (!kept.delete(source)) keptCharacters += source.length;
  for (const oldest of kept.keys()) {
    if (keptCharacters <= MAX_KEPT_CHARACTERS) break;
    kept.delete(oldest);
    keptCharacters -= oldest.length;
  }
  kept.set(source, code);
  return code;
}
