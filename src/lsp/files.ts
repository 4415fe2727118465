// One version of one KRL file, and what is known about it. Nothing is worked out until it is asked for.
import type { Location, Range as EditorRange } from 'vscode-languageserver';
import { type Outline, outlineOf } from '../krl/analysis/outline.ts';
import type { ParsedCode } from '../krl/analysis/parsed.ts';
import type { Diagnostic } from '../krl/diagnostics.ts';
import { type ParsedRuleset, parseLeniently, parseRuleset } from '../krl/syntax/parse.ts';
import { LineMap } from '../krl/syntax/positions.ts';

export interface Tree extends ParsedCode {
  /** False after a syntax error: the tree then holds what could be made out. */
  isWhole: boolean;
}

/** A tree takes about a hundred times the room of its source, so a large folder cannot keep them all. */
const MAX_PARSED_CHARACTERS = 1_500_000;

interface Parses {
  strict: ParsedRuleset;
  /** Null until it is asked for. */
  tree: Tree | undefined | null;
}

/** The least recently used comes first. */
const kept = new Map<KrlFile, Parses>();
let parsedCharacters = 0;

export class KrlFile {
  private lineMap: LineMap | undefined;
  private known: { rid: string; outline: Outline } | undefined | null = null;

  constructor(
    readonly uri: string,
    readonly source: string,
    /** It ships with the engine, and is never edited. */
    readonly bundled = false,
  ) {}

  /** What the checker sees. */
  get parsed(): ParsedRuleset {
    return this.parses().strict;
  }

  /** Undefined for text that is no ruleset at all. */
  get tree(): Tree | undefined {
    const { source } = this;
    const parses = this.parses();
    if (parses.tree === null) {
      const ast = parses.strict.ast ?? parseLeniently(source);
      parses.tree = ast ? { source, ast, isWhole: ast === parses.strict.ast } : undefined;
    }
    return parses.tree;
  }

  private parses(): Parses {
    const parses = kept.get(this) ?? { strict: parseRuleset(this.source), tree: null };
    this.forget();
    for (const oldest of kept.keys()) {
      if (parsedCharacters <= MAX_PARSED_CHARACTERS) break;
      oldest.forget();
    }
    kept.set(this, parses);
    parsedCharacters += this.source.length;
    return parses;
  }

  get summary(): { rid: string; outline: Outline } | undefined {
    if (this.known === null) {
      const ast = this.tree?.ast;
      this.known = ast && { rid: ast.rid.text, outline: outlineOf(ast) };
    }
    return this.known;
  }

  get lines(): LineMap {
    return (this.lineMap ??= new LineMap(this.source));
  }

  /** Lets go of the tree. */
  forget(): void {
    if (kept.delete(this)) parsedCharacters -= this.source.length;
  }

  /** A position past the end of its line, or of the file, counts as that end. */
  offsetAt({ line, character }: EditorRange['start']): number {
    const text = this.lines.lineText(line + 1);
    return text === null ? this.source.length : this.lines.offsetAt(line + 1, Math.min(character, text.length));
  }

  range({ start, end }: { start: number; end: number }): EditorRange {
    return editorRange(this.lines.range(start, Math.max(start, end)));
  }

  location(span: { start: number; end: number }): Location {
    return { uri: this.uri, range: this.range(span) };
  }
}

/** The protocol counts lines from 0. Columns are UTF-16 units in both. */
export function editorRange(span: Pick<Diagnostic, 'line' | 'column' | 'endLine' | 'endColumn'>): EditorRange {
  return {
    start: { line: span.line - 1, character: span.column },
    end: { line: span.endLine - 1, character: span.endColumn },
  };
}
