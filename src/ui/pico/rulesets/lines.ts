// Where a link into a ruleset lands in the text that the editor shows.
import { highlightCode } from '@lezer/highlight';
import { diffArrays } from 'diff';
import { highlighter, krl } from '../../editor/language.ts';

const LINE_BREAK = /\r\n?|\n/;

/** The line, from 1, on which a rule is declared, or 0. One inside a comment or a string does not count. */
export function lineOfRule(source: string, rule: string): number {
  const text = source.split(LINE_BREAK).join('\n');
  let [line, found, keyword] = [1, 0, ''];
  const onToken = (token: string, classes: string) => {
    if (classes === 'tok-keyword') keyword = token;
    if (classes === 'tok-title' && keyword === 'rule' && token === rule) found ||= line;
  };
  highlightCode(text, krl.parser.parse(text), highlighter, onToken, () => line++);
  return found;
}

/** Where a line of the installed source is after the edits; for one that was changed, what took its place. */
export function lineAfterEdits(installed: string, edited: string, line: number): number {
  let [before, after] = [0, 0];
  for (const { count, added, removed } of diffArrays(installed.split(LINE_BREAK), edited.split(LINE_BREAK))) {
    if (!added && line <= before + count) return after + (removed ? 1 : line - before);
    if (!added) before += count;
    if (!removed) after += count;
  }
  return after;
}
