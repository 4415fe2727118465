// A YAML file that people write by hand, checked against its schema. Every mistake is told with its line.
import {
  type Document,
  isAlias,
  isMap,
  isScalar,
  isSeq,
  LineCounter,
  parseDocument,
  type Scalar,
  visit,
  type YAMLError,
} from 'yaml';
import { z } from 'zod';
import { type ErrorCode, messageOf, PicoError } from '../errors.ts';
import { nearest } from '../nearest.ts';
import { problemOf } from '../zod-problems.ts';

const LISTED = 50;
const MAX_ALIASES = 10_000;

/** Keys and indexes from the top of the file. */
export type Place = readonly PropertyKey[];

export interface Mistake {
  file: string;
  line: number;
  column: number;
  message: string;
}

export const showMistake = ({ file, line, column, message }: Mistake) => `${file}:${line}:${column}: ${message}`;

/** An object that refuses a key it does not know, and says which was meant. */
export function closedMap<Shape extends z.ZodRawShape>(shape: Shape) {
  const known = Object.keys(shape);
  return z.strictObject(shape, {
    error(issue) {
      if (issue.code !== 'unrecognized_keys') return undefined;
      const meant = nearest(issue.keys[0] ?? '', known);
      return meant ? `Did you mean "${meant}"?` : `It takes ${known.join(', ')}.`;
    },
  });
}

/** Word processors and chat programs put in characters that look like YAML's own and are not. */
function lookAlikeIn({ type, source = '', value }: Scalar): string | undefined {
  if (type !== 'PLAIN') return undefined;
  if (/^[“”‘’„«]/.test(source)) return `${source} has curly quotes. Use straight ones (").`;
  if (/^[\s\u200B-\u200D\u2060]|[\s\u200B-\u200D\u2060]$|:\s/.test(source))
    return `${JSON.stringify(source)} has a non-breaking or invisible space. Use plain spaces.`;
  if (/^[−–—]\d+(\.\d+)?$/.test(source)) return `${source} starts with a dash, not a minus sign. Use -, or quote it.`;
  if (typeof value !== 'number') return undefined;
  if (/^[-+]?0\d/.test(source)) return `${source} would lose its leading zero. Quote it, or leave the zero out.`;
  const isExact = Number.isFinite(value) && (!/^[-+]?\d+$/.test(source) || Number.isSafeInteger(value));
  return isExact ? undefined : `${source} is not a number that JSON can hold exactly. Quote it.`;
}

/** The parser names what it expected. Where the cause is a common slip, that is named instead. */
function explained({ pos: [offset], message, code }: YAMLError, text: string): [offset: number, message: string] {
  if (code === 'MULTIPLE_DOCS') return [offset, 'A second document starts here. Keep to one.'];
  const fence = text.search(/^```/m);
  if (fence >= 0) return [fence, 'This line is a Markdown fence. Remove it, and the one at the end.'];
  const line = text.slice(text.lastIndexOf('\n', offset - 1) + 1).split('\n', 1)[0] ?? '';
  if (line.includes('\u00A0')) return [offset, 'This line has a non-breaking space. Use plain spaces.'];
  return [offset, `${message}.${line.includes('{n}') ? ' Put text that has {n} in quotes.' : ''}`];
}

export class YamlFile {
  readonly mistakes: Mistake[] = [];
  private readonly lines = new LineCounter();
  private readonly text: string;
  private readonly document: Document;

  constructor(
    readonly name: string,
    text: string,
  ) {
    this.text = text.replace(/^\uFEFF/, '').replace(/\r\n?/g, '\n');
    // A name such as 007 or 1.10 stays as it was typed.
    const options = { lineCounter: this.lines, prettyErrors: false, stringKeys: true, uniqueKeys: false, merge: true };
    this.document = parseDocument(this.text, options);
  }

  /** The file's content, or undefined when it has mistakes. */
  read<Schema extends z.ZodType>(schema: Schema): z.output<Schema> | undefined {
    const { errors, warnings } = this.document;
    // What follows a syntax error is seldom a mistake of its own.
    for (const error of [...errors.slice(0, 1), ...warnings]) this.add(...explained(error, this.text));
    if (errors.length === 0) this.findMisreadings();
    if (this.mistakes.length > 0) return undefined;
    let content: unknown;
    try {
      content = JSON.parse(JSON.stringify(this.document.toJS({ maxAliasCount: MAX_ALIASES }) ?? {}));
    } catch (error) {
      this.add(0, `${messageOf(error).split('\n')[0]}.`);
      return undefined;
    }
    const parsed = schema.safeParse(content, { reportInput: true });
    for (const issue of parsed.error?.issues ?? []) this.report(issue, []);
    return parsed.data;
  }

  locate(place: Place, message: string): Mistake {
    return this.at(this.offsetOf(place), message);
  }

  mistake(place: Place, message: string): void {
    this.add(this.offsetOf(place), message);
  }

  /** Throws if there are mistakes. */
  check(code: ErrorCode, details: object = {}): void {
    if (this.mistakes.length === 0) return;
    const errors = this.mistakes.toSorted((a, b) => a.line - b.line);
    throw new PicoError('invalid', code, [...errors.map(showMistake), 'Nothing was changed.'].join('\n'), {
      errors,
      ...details,
    });
  }

  private at(offset: number, message: string): Mistake {
    const { line, col } = this.lines.linePos(offset);
    return { file: this.name, line: Math.max(line, 1), column: col, message };
  }

  /** A template's mistake is met once for each pico made from it, and told once. */
  private add(offset: number, message: string): void {
    const mistake = this.at(offset, message);
    const isKnown = this.mistakes.some(({ line, column }) => line === mistake.line && column === mistake.column);
    if (!isKnown && this.mistakes.length < LISTED) this.mistakes.push(mistake);
  }

  private findMisreadings(): void {
    visit(this.document, {
      Scalar: (_, scalar) => {
        const problem = lookAlikeIn(scalar);
        if (problem) this.add(scalar.range?.[0] ?? 0, problem);
      },
      Alias: (_, alias) => {
        if (alias.resolve(this.document)) return;
        this.add(
          alias.range?.[0] ?? 0,
          `*${alias.source} refers to no anchor above it. Quote text that starts with *.`,
        );
      },
      Map: (_, map) => {
        const seen = new Set<unknown>();
        for (const { key, value } of map.items) {
          if (!isScalar(key)) continue;
          if (seen.has(key.value)) this.add(key.range?.[0] ?? 0, `"${key.source}" is here twice. Keys must be unique.`);
          seen.add(key.value);
          if (value !== null || !map.flow) continue;
          const advice = 'Write `key: value` with a space, decimals with a point, and text that has a comma in quotes.';
          this.add(key.range?.[0] ?? 0, `"${key.source}" has no value. ${advice}`);
        }
      },
    });
  }

  private report(issue: z.core.$ZodIssue, above: Place): void {
    const place = [...above, ...issue.path];
    if (issue.code === 'invalid_union') {
      // The form that was meant is the one whose kind the value has.
      const isWrongKind = ({ code, path }: z.core.$ZodIssue) => code === 'invalid_type' && path.length === 0;
      const meant = issue.errors.find((issues) => !issues.some(isWrongKind)) ?? issue.errors[0] ?? [];
      for (const inner of meant) this.report(inner, place);
      if (meant.length > 0) return;
    }
    const key = place.findLast((part) => typeof part === 'string');
    const name = key === undefined ? 'The file' : typeof place.at(-1) === 'number' ? `An item of "${key}"` : `"${key}"`;
    if (issue.code === 'unrecognized_keys')
      return this.mistake([...place, issue.keys[0] ?? ''], `${name} ${problemOf(issue)}. ${issue.message}`);
    this.mistake(place, `${name} ${problemOf(issue).replace('a JSON object', 'a map')}.`);
  }

  /** The start of the deepest key or item on the way that the file has. */
  private offsetOf(place: Place): number {
    let node: unknown = this.document.contents;
    let offset = this.document.contents?.range?.[0] ?? 0;
    for (const part of place) {
      if (isAlias(node)) node = node.resolve(this.document);
      const pair = isMap(node) ? node.items.find(({ key }) => isScalar(key) && key.value === part) : undefined;
      const start: unknown = isSeq(node) ? node.items[Number(part)] : pair?.key;
      const range = (start as Scalar | undefined)?.range;
      if (!range) break;
      offset = range[0];
      node = pair ? pair.value : start;
    }
    return offset;
  }
}
