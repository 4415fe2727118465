// A doc comment as its description and its tag lines, each with its place in the source.
import type { Diagnostic } from '../diagnostics.ts';
import type { DocComment } from './ast.ts';

export type Span = Pick<Diagnostic, 'line' | 'column' | 'endLine' | 'endColumn'>;

export interface TagLine {
  /** Without the `@`. */
  name: string;
  /** The rest of the line. */
  text: string;
  span: Span;
}

export interface Word {
  text: string;
  quoted: boolean;
  /** The offset just past the word. */
  end: number;
}

export function readDocComment(doc: DocComment): { description: string; tags: TagLine[] } {
  const paragraphs: string[][] = [[]];
  const tags: TagLine[] = [];
  const lines = doc.text.slice('/**'.length, -'*/'.length).split(/\r\n|\r|\n/);
  lines.forEach((raw, index) => {
    const margin = /^\s*(?:\*+\s*$|\*?\s*)/.exec(raw)?.[0].length ?? 0;
    const text = (index === lines.length - 1 ? withoutClosingStars(raw.slice(margin)) : raw.slice(margin)).trimEnd();
    const name = /^@(\w+)/.exec(text)?.[1];
    if (name !== undefined) {
      const line = doc.range.line + index;
      const column = margin + (index === 0 ? doc.range.column + '/**'.length : 0);
      const span = { line, column, endLine: line, endColumn: column + text.length };
      tags.push({ name, text: text.slice(name.length + 1).trim(), span });
    } else if (tags.length === 0) {
      if (text === '') paragraphs.push([]);
      else paragraphs.at(-1)?.push(text);
    }
  });
  const description = paragraphs
    .filter((each) => each.length > 0)
    .map((each) => each.join(' '))
    .join('\n\n');
  return { description, tags };
}

function withoutClosingStars(text: string): string {
  let end = text.length;
  while (text[end - 1] === '*') end--;
  return text.slice(0, end);
}

/** Splits at white space. Text in quotes is one word, in which `\` makes the next character literal. */
export function wordsOf(text: string): Word[] {
  const words: Word[] = [];
  const start = /"|\S+/g;
  for (let found = start.exec(text); found; found = start.exec(text)) {
    const word =
      found[0] === '"' ? quotedWord(text, start.lastIndex) : { text: found[0], quoted: false, end: start.lastIndex };
    words.push(word);
    start.lastIndex = word.end;
  }
  return words;
}

function quotedWord(text: string, start: number): Word {
  let end = start;
  while (end < text.length && text[end] !== '"') end += text[end] === '\\' ? 2 : 1;
  return { text: text.slice(start, end).replace(/\\([^])/g, '$1'), quoted: true, end: end + 1 };
}
