// How an owner's operation is defined. Its MCP tool, command, HTTP route and reference entry all derive from this.
// Files that define operations are loaded by the `engine` command just to list them, so they import the engine,
// the parser and docs-gen as types only, or with `await import()` inside a handler.
import { z } from 'zod';
import type { OperationContext } from './context.ts';

type Shape = z.ZodRawShape;
type Input<In extends Shape> = z.output<z.ZodObject<In>>;
type Output<Out extends z.ZodType> = z.output<Out> | Promise<z.output<Out>>;

interface Described<Name extends string, In extends Shape, Out extends z.ZodType> {
  name: Name;
  /** The first sentence stands alone in lists. */
  description: string;
  /** `read` changes nothing, `write` adds or changes, `destroy` removes something. */
  effect: 'read' | 'write' | 'destroy';
  /** A `read` that runs KRL which is free to write. It is not advertised as read-only, and is never retried. */
  mayWrite?: true;
  /** It seldom shows a path, and calls `loadPath` when it does. So it need not wait while a large family is read. */
  loadsPaths?: true;
  /** Without `eci` it lists from all of the owner's meshes. A cluster runs it on each, and joins the results. */
  listsAllMeshes?: true;
  /** Calling it again changes nothing more. Every operation that only reads is. */
  idempotent?: boolean;
  /** `everyday`: the developer MCP server lists it. `hidden`: only for the UI. Otherwise `tool_search` finds it. */
  listing?: 'everyday' | 'hidden';
  /** The arguments. One named `eci` is checked against the owner's mesh and gives `context.pico` and `context.channel`. */
  input: In;
  /** The arguments that the command also takes without a flag, in order. */
  positional?: readonly (keyof In & string)[];
  /** An object. When it has `result`, MCP's text and the command's readable output show that field alone. */
  output: Out;
  /** True for a result that MCP flags as an error and that makes the command exit 1. */
  failed?(output: z.output<Out>): boolean;
  /** While it runs, the command asks the operation `from` again and again, and prints the line made of each answer. */
  progress?: { from: string; line: (answer: object) => string | undefined };
  /** The command's readable output, where the generic outline will not do. */
  show?(output: z.output<Out>): string | undefined;
}

type Handler<In extends Shape, Out extends z.ZodType> =
  | { run(input: Input<In>, context: OperationContext): Output<Out> }
  /** Needs no engine, so the command and the developer MCP server run it themselves. */
  | { runAlone(input: Input<In>): Output<Out> };

export type Operation<
  Name extends string = string,
  In extends Shape = Shape,
  Out extends z.ZodType = z.ZodType,
> = Described<Name, In, Out> & Handler<In, Out>;

export function defineOperation<const Name extends string, In extends Shape, Out extends z.ZodType>(
  operation: Operation<Name, In, Out>,
): Operation<Name, In, Out> {
  return operation;
}

export interface ObjectSchema {
  type: 'object';
  properties?: Record<string, PropertySchema>;
  required?: string[];
  [keyword: string]: unknown;
}

export interface PropertySchema {
  type?: string;
  description?: string;
  [keyword: string]: unknown;
}

/** What a client is told about an operation. */
export interface OperationInfo {
  name: string;
  description: string;
  inputSchema: ObjectSchema;
  outputSchema: ObjectSchema;
  /** `destructiveHint: false` promises that an operation only adds, so it is absent where that is not known. */
  annotations: { readOnlyHint: boolean; destructiveHint?: boolean; idempotentHint: boolean };
}

function jsonSchema(schema: z.ZodType, io: 'input' | 'output'): ObjectSchema {
  const { $schema: _, ...rest } = z.toJSONSchema(schema, {
    io,
    unrepresentable: 'any',
    override({ jsonSchema: part }) {
      // Results may gain fields, and some model APIs refuse these keywords in an input.
      if (part.additionalProperties === false) delete part.additionalProperties;
      if (part.maximum === Number.MAX_SAFE_INTEGER) delete part.maximum;
      if (part.minimum === Number.MIN_SAFE_INTEGER) delete part.minimum;
    },
  });
  // A result that has one of several shapes is described as one object with the fields of them all.
  const shapes = rest.anyOf?.map(({ properties }) => properties);
  return (shapes ? { type: 'object', properties: Object.assign({}, ...shapes.reverse()) } : rest) as ObjectSchema;
}

export function inputSchemaOf(operation: Operation): ObjectSchema {
  return jsonSchema(z.object(operation.input), 'input');
}

export const onlyReads = ({ effect, mayWrite }: Operation): boolean => effect === 'read' && !mayWrite;

export function describeOperation(operation: Operation): OperationInfo {
  const readOnlyHint = onlyReads(operation);
  const { name, description, effect, idempotent = readOnlyHint } = operation;
  const isKnown = readOnlyHint || effect === 'destroy';
  return {
    name,
    description,
    inputSchema: inputSchemaOf(operation),
    outputSchema: jsonSchema(operation.output, 'output'),
    annotations: { readOnlyHint, ...(isKnown && { destructiveHint: !readOnlyHint }), idempotentHint: idempotent },
  };
}

export function summaryOf({ description }: Pick<Operation, 'description'>): string {
  return /^.*?\.(?=\s|$)/s.exec(description)?.[0] ?? description;
}
