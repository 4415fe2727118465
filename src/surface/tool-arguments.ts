// A tool call's arguments, checked before anything runs.
import { PicoError } from '../errors.ts';
import type { Json, JsonMap } from '../json.ts';
import type { KrlLimits } from '../krl/runtime/limits.ts';
import { Meter } from '../krl/runtime/meter.ts';
import { describeConstraint, hasType, satisfies, typeOfValue } from './constraints.ts';
import type { EventShape } from './json-schema.ts';
import type { ChannelTool } from './tools.ts';
import type { ValueType } from './types.ts';

/** pico-engine gave this argument to tools that had none, and discarded it. */
const NOTE = '_note';
const SHOWN_PROBLEMS = 10;

const TYPE_WORDS = {
  String: 'a string',
  Number: 'a number',
  Boolean: 'a boolean',
  Map: 'an object',
  Array: 'an array',
  Any: 'any value',
  Null: 'null',
};

function quote(value: Json): string {
  if (typeof value === 'object' && value !== null) return TYPE_WORDS[typeOfValue(value)];
  const text = JSON.stringify(value);
  return text.length > 60 ? `${text.slice(0, 60)}…` : text;
}

/** Some clients send every value as text. Text that is JSON of the declared type is read; undefined means neither. */
function asType(value: Json, type: ValueType): Json | undefined {
  if (hasType(value, type)) return value;
  if (typeof value !== 'string') return undefined;
  try {
    const parsed = JSON.parse(value) as Json;
    return hasType(parsed, type) && parsed !== Infinity && parsed !== -Infinity ? parsed : undefined;
  } catch {
    return undefined;
  }
}

function missing(fields: ChannelTool['fields'], has: (name: string) => boolean): string[] {
  return fields
    .filter(({ name, required }) => required && !has(name))
    .map(({ name, type }) => `"${name}" is required (${TYPE_WORDS[type]})`);
}

function misfits({ attrs, constraints }: EventShape, values: Map<string, Json>, meter: Meter): string[] {
  const broken = constraints.flatMap((constraint) => {
    const value = values.get(constraint.attr);
    if (value === undefined || satisfies(value, constraint, meter)) return [];
    return [`"${constraint.attr}" must ${describeConstraint(constraint)}, not ${quote(value)}`];
  });
  return [...missing(attrs, (name) => values.has(name)), ...broken];
}

/** The attributes or arguments to send, with constants filled in. Throws `invalid_arguments`, naming each bad one. */
export function checkArguments(tool: ChannelTool, given: JsonMap, limits: KrlLimits): JsonMap {
  const values = new Map<string, Json>(tool.constants.map(({ attr, value }) => [attr, value]));
  // Strict function calling sends null for an argument it leaves out.
  const problems = missing(tool.fields, (name) => Object.hasOwn(given, name) && given[name] !== null);
  const fields = new Map(tool.fields.map((field) => [field.name, field]));
  for (const [name, value] of Object.entries(given)) {
    const field = fields.get(name);
    if (!field) {
      if (name !== NOTE) problems.push(`${quote(name)} is not one of its arguments`);
    } else if (value !== null) {
      const typed = asType(value, field.type);
      if (typed === undefined) problems.push(`"${name}" must be ${TYPE_WORDS[field.type]}, not ${quote(value)}`);
      else values.set(name, typed);
    }
  }
  if (problems.length === 0 && tool.shapes.length > 0) {
    const meter = new Meter(limits);
    const tries = tool.shapes.map((shape) => misfits(shape, values, meter).join(' and '));
    if (!tries.includes('')) problems.push([...new Set(tries)].slice(0, SHOWN_PROBLEMS).join(', or else '));
  }
  if (problems.length === 0) return Object.fromEntries(values);

  const takes = tool.fields.map(({ name, required }) => (required ? name : `${name}?`)).join(', ') || 'no arguments';
  const message = `${tool.definition.name} did not run: ${problems.slice(0, SHOWN_PROBLEMS).join('; ')}. It takes ${takes}.`;
  throw new PicoError('invalid', 'invalid_arguments', message);
}
