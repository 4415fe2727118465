// Markdown building blocks. What an author wrote goes through `text`, `code` or `fence`, so it cannot become markup.

const ENTITIES: Record<string, string> = { '&': '&amp;', '<': '&lt;', '>': '&gt;' };

/** A page may be printed in a terminal, which a control character could steer. */
export const printable = (value: string): string => value.replace(/[^\P{Cc}\t\n\r]/gu, '\uFFFD');

function escapePlain(plain: string): string {
  return (
    plain
      // An underscore between letters never starts emphasis, and names read better without the backslash.
      .replace(/[\\`*[\]|~]|(?<![\p{L}\d])_|_(?![\p{L}\d])/gu, '\\$&')
      .replace(/[<>]|&(?=#?\w+;)/g, (mark) => ENTITIES[mark] ?? mark)
  );
}

const oneLine = (value: string): string => printable(value.replace(/\s+/g, ' ').trim());

/** A code span, on one line. */
export function code(value: string): string {
  const content = printable(value).replace(/\s*[\r\n]\s*/g, ' ');
  const ticks = '`'.repeat(longestRun(content) + 1);
  const padding = ticks.length > 1 || content === '' ? ' ' : '';
  return ticks + padding + content + padding + ticks;
}

function longestRun(value: string): number {
  return (value.match(/`+/g) ?? []).reduce((longest, run) => Math.max(longest, run.length), 0);
}

/** An author's words on one line. Only their `code spans` keep a meaning. */
export function text(value: string): string {
  return oneLine(value)
    .split(/((?<!`)`[^`|]+`(?!`))/)
    .map((part, index) => (index % 2 === 1 ? part : escapePlain(part)))
    .join('')
    .replace(/^[#+=-]/, '\\$&')
    .replace(/^(\d+)([.)])(?= |$)/, '$1\\$2');
}

/** The same, keeping paragraphs apart. */
export function paragraphs(value: string): string {
  return blocks(...value.split(/\n\s*\n/).map(text));
}

export function firstSentence(value: string): string {
  const paragraph = oneLine(value.trim().split(/\n\s*\n/, 1)[0] ?? '');
  return /^.*?[.!?](?= [A-Z]|$)/.exec(paragraph)?.[0] ?? paragraph;
}

export function fence(language: string, content: string): string {
  const ticks = '`'.repeat(Math.max(3, longestRun(content) + 1));
  return `${ticks}${language}\n${printable(content)}\n${ticks}`;
}

/** `label` is Markdown already. */
export function link(label: string, href: string): string {
  const safe = href.replace(/[\s()<>\\]/g, (mark) =>
    mark === '(' ? '%28' : mark === ')' ? '%29' : encodeURIComponent(mark),
  );
  return `[${label}](${safe})`;
}

/** For a table cell, where a bar would end the cell even inside a code span. */
export function cellCode(value: string): string {
  return value.includes('\\|') ? escapePlain(oneLine(value)) : code(value).replaceAll('|', '\\|');
}

/** Cells are Markdown already: `text` or `cellCode`. No rows, no table. */
export function table(headings: string[], rows: string[][]): string {
  if (rows.length === 0) return '';
  return [headings, headings.map(() => '---'), ...rows].map((cells) => `| ${cells.join(' | ')} |`).join('\n');
}

export function list(items: string[]): string {
  return items.map((item) => `- ${item}`).join('\n');
}

/** Joins blocks with blank lines, leaving out the empty ones. */
export function blocks(...parts: (string | false | null | undefined)[]): string {
  return parts.filter(Boolean).join('\n\n');
}

/** Gives each heading, in order, the anchor that GitHub would. */
export function slugger(): (heading: string) => string {
  const taken = new Set<string>();
  return (heading) => {
    const base = heading
      .toLowerCase()
      .replace(/[^\p{L}\d_ -]/gu, '')
      .replaceAll(' ', '-');
    let slug = base;
    for (let count = 1; taken.has(slug); count++) slug = `${base}-${count}`;
    taken.add(slug);
    return slug;
  };
}
