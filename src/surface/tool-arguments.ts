// A call's arguments, checked and converted before anything runs.
import { PicoError } from '../errors.ts';
import type { Json, JsonMap } from '../json.ts';
import type { KrlLimits } from '../krl/runtime/limits.ts';
import { Meter } from '../krl/runtime/meter.ts';
import { mapOfParsed, someKeys } from '../large-json/notes.ts';
import { nearest } from '../nearest.ts';
import { describeConstraint, HEADERS, hasType, satisfies, typeOfValue } from './constraints.ts';
import { inexactNumberIn, inexactProblem } from './exact-numbers.ts';
import type { EventShape } from './json-schema.ts';
import type { ChannelTool, ToolField } from './tools.ts';

/** What clients and agent frameworks add to every call. pico-engine gave `_note` to tools that had no arguments. */
const ADDED_BY_CLIENTS = /^(_note|_meta|tool_?call_?id|tool_?use_?id|session_?id|chat_?input|random_string)$/i;
const SHOWN_PROBLEMS = 10;
/** Comparing names costs the product of their lengths and numbers. */
const MAX_COMPARED = 100;

const TYPE_WORDS = {
  String: 'a string',
  Number: 'a number',
  Boolean: 'a boolean',
  Map: 'an object',
  Array: 'an array',
  Any: 'any value',
  Null: 'null',
};

/** What a call must fit. */
export type Signature = Pick<ChannelTool, 'fields' | 'constants' | 'shapes'>;

export interface ArgumentProblem {
  argument: string;
  /** A clause that names the argument. */
  problem: string;
}

function quote(value: Json): string {
  if (typeof value === 'object' && value !== null) return TYPE_WORDS[typeOfValue(value)];
  const text = JSON.stringify(value);
  return text.length > 60 ? `${text.slice(0, 60)}…` : text;
}

function parsed(text: string): Json | undefined {
  try {
    return JSON.parse(text) as Json;
  } catch {
    return undefined;
  }
}

/** Some clients send every value as text. Text that is JSON of the field's type is read. */
function convert(value: Json, { property, type, isLenient }: ToolField): { value: Json } | { problem: string } {
  if (hasType(value, type)) return { value };
  const read = typeof value === 'string' ? parsed(value) : undefined;
  if (typeof value !== 'string' || read === undefined || !hasType(read, type))
    return isLenient ? { value } : { problem: `"${property}" must be ${TYPE_WORDS[type]}, not ${quote(value)}` };
  const inexact = inexactNumberIn(value);
  return inexact
    ? { problem: `"${property}" must be ${TYPE_WORDS[type]}, and ${inexactProblem(inexact)}` }
    : { value: read };
}

function missing(fields: Pick<ToolField, 'name' | 'type' | 'required'>[], has: (name: string) => boolean) {
  return fields.filter(({ name, required }) => required && !has(name));
}

const isRequired = (argument: string, type: ToolField['type']): ArgumentProblem => ({
  argument,
  problem: `"${argument}" is required (${TYPE_WORDS[type]})`,
});

function misfits({ attrs, constraints }: EventShape, values: Map<string, Json>, meter: Meter): ArgumentProblem[] {
  const broken = constraints.flatMap((constraint) => {
    const [argument, value] = [constraint.attr, values.get(constraint.attr)];
    if (value === undefined || satisfies(value, constraint, meter)) return [];
    return [{ argument, problem: `"${argument}" must ${describeConstraint(constraint)}, not ${quote(value)}` }];
  });
  return [...missing(attrs, (name) => values.has(name)).map(({ name, type }) => isRequired(name, type)), ...broken];
}

function shapeProblems(shapes: EventShape[], values: Map<string, Json>, limits: KrlLimits): ArgumentProblem[] {
  if (shapes.length === 0) return [];
  const meter = new Meter(limits);
  const tries = shapes.map((shape) => misfits(shape, values, meter));
  const first = tries[0]?.[0];
  if (!first || tries.some((problems) => problems.length === 0)) return [];
  const ways = new Set(tries.map((problems) => problems.map(({ problem }) => problem).join(' and ')));
  return [{ argument: first.argument, problem: [...ways].slice(0, SHOWN_PROBLEMS).join(', or else ') }];
}

/**
 * Converts the values that the signature names, and fills in its constants. Other names are left out.
 * Null counts as absent, since strict function calling sends it for an argument that it leaves out.
 */
export function fitArguments(
  { fields, constants, shapes }: Signature,
  given: JsonMap,
  limits: KrlLimits,
): { values: JsonMap; problems: ArgumentProblem[] } {
  const values = new Map<string, Json>(constants.map(({ attr, value }) => [attr, value]));
  const problems: ArgumentProblem[] = [];
  const valueAt = (name: string) => (Object.hasOwn(given, name) ? (given[name] ?? null) : null);
  for (const field of fields) {
    const value = valueAt(field.property) ?? valueAt(field.name);
    if (value === null) {
      if (field.required) problems.push(isRequired(field.property, field.type));
      continue;
    }
    const converted = convert(value, field);
    if ('value' in converted) values.set(field.name, converted.value);
    else problems.push({ argument: field.property, problem: converted.problem });
  }
  if (problems.length === 0) problems.push(...shapeProblems(shapes, values, limits));
  return { values: mapOfParsed(values), problems };
}

export const isAddedByClients = (name: string): boolean => ADDED_BY_CLIENTS.test(name);

function meantBy(name: string, known: string[]): string | undefined {
  const plain = (text: string) => text.toLowerCase().replace(/[_.\s-]/g, '');
  const word = plain(name);
  const isLike = (each: string) => plain(each) === word || (word.length > 3 && plain(each).startsWith(word));
  return known.find(isLike) ?? nearest(name, known, Math.max(1, Math.min(3, Math.floor(name.length / 3))));
}

/**
 * Sorts the names that a tool does not take: a likely misspelling of one that it does is a problem, and the rest are
 * ignored.
 */
export function sortArguments(fields: ToolField[], given: JsonMap): { problems: string[]; ignored: string[] } {
  const known = new Set(fields.flatMap(({ name, property }) => [property, name]));
  const extras = someKeys(given).filter((name) => !known.has(name) && !isAddedByClients(name));
  const candidates = extras.length > 0 ? [...known].slice(0, MAX_COMPARED) : [];
  const [problems, ignored]: [string[], string[]] = [[], []];
  for (const name of extras.slice(0, MAX_COMPARED)) {
    const meant = meantBy(name.slice(0, MAX_COMPARED), candidates);
    if (meant === undefined && name !== HEADERS) ignored.push(name);
    else problems.push(`${quote(name)} is not one of its arguments${meant ? ` (did you mean "${meant}"?)` : ''}`);
  }
  return { problems, ignored };
}

export function invalidToolCall(tool: string, fields: ToolField[], problems: string[]): PicoError {
  const takes = fields.map(({ property, required }) => (required ? property : `${property}?`)).join(', ');
  const shown = problems.slice(0, SHOWN_PROBLEMS).join('; ');
  const message = `${tool} did not run: ${shown}. It takes ${takes || 'no arguments'}.`;
  return new PicoError('invalid', 'invalid_arguments', message);
}

/** The attributes or arguments to send. Throws `invalid_arguments`, naming each bad one. */
export function checkArguments(
  tool: Signature & { definition: { name: string } },
  given: JsonMap,
  limits: KrlLimits,
): JsonMap {
  const { values, problems } = fitArguments(tool, given, limits);
  const all = [...problems.map(({ problem }) => problem), ...sortArguments(tool.fields, given).problems];
  if (all.length > 0) throw invalidToolCall(tool.definition.name, tool.fields, all);
  return values;
}
