// The meaning of each tag. A bad tag is reported and left out; the rest of its comment still counts.
import { messageOf } from '../../errors.ts';
import { isJsonMap, type Json, type JsonMap } from '../../json.ts';
import type { DocComment } from '../../krl/syntax/ast.ts';
import { readDocComment, type Span, type TagLine, type Word, wordsOf } from '../../krl/syntax/doc-comment.ts';
import { parseConsole } from '../../krl/syntax/parse.ts';
import { nearest } from '../../nearest.ts';
import { VALUE_TYPES } from '../constraints.ts';
import type { Operation, Query, ValueType, View } from '../types.ts';
import type { Report } from './codes.ts';

export type Target = 'rule' | 'function';

/** An `@attr` or a `@param`. */
export interface FieldTag {
  name: string;
  type: ValueType;
  /** The tag names the type, rather than leaving it as `Any`. */
  isTyped: boolean;
  optional: boolean;
  description?: string;
  span: Span;
}

export interface ExampleTag {
  name: string;
  values: JsonMap;
  expect: string[];
  span: Span;
}

/** The tags that go into the schema as they are. Each target has only those that `TAGS` gives it. */
export type Marks = Pick<Operation, 'deprecated' | 'destructive' | 'idempotent' | 'internal' | 'confirm' | 'secrets'> &
  Pick<Query, 'view' | 'watch' | 'returnsDescription'>;

export interface Annotation {
  description: string;
  fields: Map<string, FieldTag>;
  examples: ExampleTag[];
  returns?: ValueType;
  marks: Marks;
  /** Where each `@secret` name was written. */
  secretSpans: Map<string, Span>;
}

/** Each tag, and the one target it is limited to. */
const TAGS = new Map<string, Target | 'both'>([
  ['attr', 'rule'],
  ['idempotent', 'rule'],
  ['confirm', 'rule'],
  ['param', 'function'],
  ['returns', 'function'],
  ['view', 'function'],
  ['watch', 'function'],
  ['example', 'both'],
  ['expect', 'both'],
  ['deprecated', 'both'],
  ['destructive', 'both'],
  ['internal', 'both'],
  ['secret', 'both'],
]);

/** What an editor offers inside a doc comment. */
export const DOC_VOCABULARY = { tags: [...TAGS], types: VALUE_TYPES };

const FOREIGN_TYPES = new Map<string, ValueType>([
  ...['integer', 'int', 'float', 'double', 'num'].map((word) => [word, 'Number'] as const),
  ...['text', 'str'].map((word) => [word, 'String'] as const),
  ...['object', 'dict', 'hash'].map((word) => [word, 'Map'] as const),
  ['bool', 'Boolean'],
  ['list', 'Array'],
  ...VALUE_TYPES.map((type) => [type.toLowerCase(), type] as const),
]);

const NEVER_PROSE = /^(int|integer|bool|boolean|str|dict|\{.*|.*\])$/;
const ALSO_PROSE = /^(text|list|hash|double|any|many|map|maps)$/;

const TYPE_LIST = `The types are ${VALUE_TYPES.join(', ')}.`;
const DEEPEST_EXAMPLE = 100;

const typeNamed = (word: Word | undefined) => VALUE_TYPES.find((type) => word?.quoted === false && word.text === type);
const sentenceOf = (words: Word[]) => words.map((word) => word.text).join(' ');
const isOptional = (word: Word | undefined) => word?.quoted === false && word.text === 'optional';

function typeHint(written: string): string {
  const word = /\[\]\}?$/.test(written) ? 'Array' : written.replace(/^\{|\}$/g, '');
  const meant = FOREIGN_TYPES.get(word.toLowerCase()) ?? nearest(word, VALUE_TYPES);
  return meant ? `Did you mean ${meant}? ${TYPE_LIST}` : TYPE_LIST;
}

/** A description needs no quotes, so a word is taken for a type only when it can hardly be prose. */
function looksLikeType(word: Word | undefined, next: Word | undefined): word is Word {
  if (!word || word.quoted || isOptional(word)) return false;
  if (next?.quoted || isOptional(next)) return /^[A-Z]/.test(word.text) || FOREIGN_TYPES.has(word.text);
  const lower = word.text.toLowerCase();
  const isNearMiss = /^[A-Z]\w{3,}$/.test(word.text) && nearest(word.text, VALUE_TYPES, 1) !== undefined;
  const isForeign = FOREIGN_TYPES.has(lower) || /^\{\w+\}$|^\w+\[\]$/.test(word.text);
  if (next === undefined || NEVER_PROSE.test(lower)) return isNearMiss || isForeign;
  // "Number of tries" goes on as a sentence, while "Nubmer how many" and "string the name" start a new one.
  return (
    (isNearMiss || isForeign) && !ALSO_PROSE.test(lower) && /^(the|an?|how|whether|what|which|-)$/i.test(next.text)
  );
}

/** `optional` counts only straight after the type, and spelled so. */
function checkOptional(tag: TagLine, [first, second]: Word[], report: Report): void {
  if (first?.quoted !== false) return;
  const hint = 'Write @attr NAME TYPE optional "description".';
  if (isOptional(first) && typeNamed(second) && /^\S+\s+optional\s/.test(tag.text))
    report(
      'unknown_type',
      tag.span,
      `The type ${second?.text} follows \`optional\`, so it is read as the description.`,
      hint,
    );
  else if (!isOptional(first) && (!second || second.quoted) && nearest(first.text, ['optional'], 2))
    report(
      'misspelled_optional',
      tag.span,
      `\`${first.text}\` is read as the description, so the attribute is required.`,
      hint,
    );
}

function readField(tag: TagLine, report: Report): FieldTag | undefined {
  const [name, ...words] = wordsOf(tag.text);
  if (!name?.text) {
    report('tag_without_name', tag.span, `@${tag.name} needs a name.`, `Write @${tag.name} NAME TYPE "description".`);
    return undefined;
  }
  const [first, second] = words;
  const type = typeNamed(first);
  if (type) words.shift();
  else if (looksLikeType(first, second)) {
    report(
      'unknown_type',
      tag.span,
      `\`${first.text}\` is not a type, so \`${name.text}\` counts as Any.`,
      typeHint(first.text),
    );
    words.shift();
  }
  if (tag.name === 'attr') checkOptional(tag, words, report);
  const optional = tag.name === 'attr' && isOptional(words[0]);
  const description = sentenceOf(words.slice(optional ? 1 : 0));
  const typing = { type: type ?? 'Any', isTyped: type !== undefined };
  return { name: name.text, ...typing, optional, ...(description && { description }), span: tag.span };
}

function readReturns(tag: TagLine, report: Report): ValueType | undefined {
  const [word] = wordsOf(tag.text);
  const type = typeNamed(word);
  if (!word) report('bad_return_type', tag.span, '@returns needs a type.', TYPE_LIST);
  else if (!type)
    report('bad_return_type', tag.span, `@returns has the unknown type \`${word.text}\`.`, typeHint(word.text));
  return type;
}

function nestsDeeper(value: Json, depth: number): boolean {
  if (typeof value !== 'object' || value === null) return false;
  return depth === 0 || Object.values(value).some((each) => nestsDeeper(each, depth - 1));
}

function readExample(tag: TagLine, report: Report): ExampleTag | undefined {
  const refuse = (problem: string) => {
    report('bad_example', tag.span, `@example ${problem}.`, 'Write @example "name" {"key": "value"}, all on one line.');
    return undefined;
  };
  const [name] = wordsOf(tag.text);
  if (!name?.quoted) return refuse('needs a name in quotes');
  const json = tag.text.slice(name.end).trim();
  let values: Json;
  try {
    values = json.startsWith('{') ? (JSON.parse(json) as Json) : null;
  } catch (error) {
    return refuse(`has bad JSON: ${messageOf(error)}`);
  }
  if (!isJsonMap(values)) return refuse('needs a JSON object after its name');
  if (nestsDeeper(values, DEEPEST_EXAMPLE)) return refuse(`nests more than ${DEEPEST_EXAMPLE} levels deep`);
  return { name: name.text, values, expect: [], span: tag.span };
}

function readExpect(tag: TagLine, example: ExampleTag, report: Report): void {
  const problem = parseConsole(tag.text).diagnostics.find((each) => each.severity === 'error');
  if (problem)
    report('bad_expectation', tag.span, `@expect needs one KRL expression. ${problem.message}`, problem.hint);
  else example.expect.push(tag.text);
}

function readView(tag: TagLine, report: Report): View | undefined {
  const [title, path] = wordsOf(tag.text);
  if (title?.text) return { title: title.text, ...(path && { path: path.text }) };
  report('bad_view', tag.span, '@view needs a title.', 'Write @view "Title" /optional/path.');
  return undefined;
}

/** A word that is not understood counts as `owner`, so that a typing mistake never lowers the guard. */
function readConfirm(tag: TagLine, report: Report): Marks['confirm'] {
  const [word] = wordsOf(tag.text);
  if (!word || word.quoted) return 'caller';
  if (word.text !== 'owner') {
    const message = `@confirm takes only the word \`owner\`, and \`${word.text}\` is read as that.`;
    report('bad_confirm', tag.span, message, 'Write @confirm or @confirm owner.');
  }
  return 'owner';
}

function readSecret(tag: TagLine, { marks, secretSpans }: Annotation, report: Report): void {
  const name = wordsOf(tag.text)[0]?.text;
  if (!name) return report('tag_without_name', tag.span, '@secret needs a name.', 'Write @secret NAME.');
  if (!secretSpans.has(name)) (marks.secrets ??= []).push(name);
  secretSpans.set(name, tag.span);
}

function belongs(tag: TagLine, target: Target, report: Report): boolean {
  const home = TAGS.get(tag.name);
  if (home === 'both' || home === target) return true;
  const fieldTag = target === 'rule' ? '@attr' : '@param';
  if (home) {
    const hint = tag.name === 'attr' || tag.name === 'param' ? `Use ${fieldTag} on a ${target}.` : 'Remove it.';
    report('misplaced_tag', tag.span, `@${tag.name} belongs on a ${home}, and is ignored on a ${target}.`, hint);
  } else {
    const usable = [...TAGS].filter(([, each]) => each === 'both' || each === target).map(([name]) => `@${name}`);
    const meant = /^(arg|attrib)/.test(tag.name) ? fieldTag : nearest(`@${tag.name}`, usable);
    const hint = meant ? `Did you mean ${meant}?` : `The tags for a ${target} are ${usable.join(', ')}.`;
    report('unknown_tag', tag.span, `Unknown tag @${tag.name}; it is ignored.`, hint);
  }
  return false;
}

export function readAnnotation(doc: DocComment, target: Target, report: Report): Annotation {
  const { description, tags } = readDocComment(doc);
  const annotation: Annotation = { description, fields: new Map(), examples: [], marks: {}, secretSpans: new Map() };
  const { marks } = annotation;
  /** Null before any `@example`; undefined after a bad one, whose `@expect` lines go with it. */
  let example: ExampleTag | null | undefined = null;
  for (const tag of tags.filter((each) => belongs(each, target, report))) {
    if (tag.name === 'attr' || tag.name === 'param') {
      const field = readField(tag, report);
      if (field) annotation.fields.set(field.name, field);
    } else if (tag.name === 'example') {
      example = readExample(tag, report);
      if (example) annotation.examples.push(example);
    } else if (tag.name === 'expect') {
      if (example) readExpect(tag, example, report);
      else if (example === null)
        report('bad_expectation', tag.span, '@expect must follow the @example that it is about.');
    } else if (tag.name === 'returns') {
      const type = readReturns(tag, report);
      const returnsDescription = sentenceOf(wordsOf(tag.text).slice(1));
      if (type && !annotation.returns && returnsDescription) marks.returnsDescription = returnsDescription;
      annotation.returns ??= type;
    } else if (tag.name === 'view') {
      const view = readView(tag, report);
      if (view) marks.view ??= view;
    } else if (tag.name === 'deprecated') {
      marks.deprecated = sentenceOf(wordsOf(tag.text)) || 'It may be removed in a later version.';
    } else if (tag.name === 'confirm') {
      const who = readConfirm(tag, report);
      if (marks.confirm !== 'owner') marks.confirm = who;
    } else if (tag.name === 'secret') {
      readSecret(tag, annotation, report);
    } else {
      marks[tag.name as 'destructive' | 'idempotent' | 'internal' | 'watch'] = true;
    }
  }
  return annotation;
}

/** The first tag that shows a comment was meant as an annotation rather than as prose. */
export function firstKnownTag(doc: DocComment): TagLine | undefined {
  return readDocComment(doc).tags.find((tag) => TAGS.has(tag.name));
}
