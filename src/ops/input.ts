// Checks an operation's arguments, and names each one that is wrong.
import { z } from 'zod';
import { PicoError } from '../errors.ts';
import { isJsonMap } from '../json.ts';
import { nearest } from '../nearest.ts';
import { kindOf, problemOf } from '../zod-problems.ts';
import type { Operation } from './define.ts';

function unknownArgument(argument: string, names: string[]): string {
  const meant = nearest(argument, names);
  return `is not an argument (${meant ? `did you mean "${meant}"?` : `it takes ${names.join(', ') || 'none'}`})`;
}

export function invalidArguments(operation: string, problems: { argument: string; problem: string }[]): PicoError {
  const sentences = problems.map(({ argument, problem }) => `"${argument}" ${problem}`);
  return new PicoError('invalid', 'invalid_arguments', `${operation}: ${sentences.join('; ')}.`, { problems });
}

const schemas = new WeakMap<Operation, z.ZodObject>();

/** Zod compiles a parser for each object schema, which costs far more than using it. */
function schemaOf(operation: Operation): z.ZodObject {
  let schema = schemas.get(operation);
  if (!schema) schemas.set(operation, (schema = z.object(operation.input)));
  return schema;
}

export function parseInput(operation: Operation, given: unknown): Record<string, unknown> {
  const input = given ?? {};
  if (!isJsonMap(input)) {
    const message = `${operation.name} takes its arguments as a JSON object, not ${kindOf(input)}.`;
    throw new PicoError('invalid', 'invalid_arguments', message);
  }
  const names = Object.keys(operation.input);
  // Models often send null for an argument they mean to leave out.
  const present = Object.fromEntries(Object.entries(input).filter(([, value]) => value !== null));
  const parsed = schemaOf(operation).safeParse(present, { reportInput: true });
  const problems = [
    ...(parsed.error?.issues ?? []).map((issue) => ({ argument: issue.path.join('.'), problem: problemOf(issue) })),
    ...Object.keys(present)
      .filter((key) => !names.includes(key))
      .map((argument) => ({ argument, problem: unknownArgument(argument, names) })),
  ];
  if (!parsed.success || problems.length > 0) throw invalidArguments(operation.name, problems.slice(0, 20));
  return parsed.data;
}
