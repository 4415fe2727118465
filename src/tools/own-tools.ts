// The tools that the engine adds to those of the rulesets. Their arguments are checked in the same way.
import type { Engine } from '../engine/api.ts';
import type { JsonMap } from '../json.ts';
import {
  type Arg,
  checkArguments,
  type ObjectSchema,
  queryArgsSchema,
  sortArguments,
  type ToolDefinition,
  type ValueType,
} from '../surface/index.ts';
import { queryFields } from '../surface/tools.ts';
import { PicoError } from '../errors.ts';
import type { Tool, ToolCaller, ToolOutcome } from './toolbox.ts';

export const READS: ToolDefinition['annotations'] = {
  readOnlyHint: true,
  destructiveHint: false,
  idempotentHint: true,
};

export const RESULT_OUTPUT: ObjectSchema = { type: 'object', properties: { result: { description: 'The value.' } } };

export const needed = (name: string, type: ValueType, description: string): Arg => ({
  name,
  type,
  required: true,
  description,
});
export const optional = (name: string, type: ValueType, description: string): Arg => ({
  name,
  type,
  required: false,
  description,
});

export const badArguments = (message: string) => new PicoError('invalid', 'invalid_arguments', message);

/** A checked count, or the usual one. More than `most` is refused rather than changed. */
export function countOf(
  name: string,
  value: number | undefined,
  usual: number,
  least: number,
  most = Infinity,
): number {
  if (value === undefined) return usual;
  if (Number.isInteger(value) && value >= least && value <= most) return value;
  const range = most === Infinity ? `at least ${least}` : `from ${least} to ${most}`;
  throw badArguments(`"${name}" must be a whole number, ${range}, not ${value}.`);
}

/** Checks arguments against these parameters. `Input` states the types that they declare. */
export function argumentReader<Input>(engine: Engine, name: string, params: Arg[]) {
  const signature = { definition: { name }, fields: queryFields(params), constants: [], shapes: [] };
  return (given: JsonMap) => ({
    input: checkArguments(signature, given, engine.settings.limits) as Input,
    ignored: sortArguments(signature.fields, given).ignored,
  });
}

interface OwnTool<Input> extends Pick<Tool, 'waits' | 'isForAnyScope'> {
  name: string;
  description: string;
  params: Arg[];
  outputSchema?: ObjectSchema;
  acts?: true;
  /** Rewrites other spellings of the arguments before they are checked. */
  prepare?(given: JsonMap): JsonMap;
  run(input: Input, caller: ToolCaller): ToolOutcome | Promise<ToolOutcome>;
}

export function ownTool<Input>(engine: Engine, tool: OwnTool<Input>): Tool {
  const { name, description, params, outputSchema = RESULT_OUTPUT, acts = false, waits, isForAnyScope } = tool;
  const annotations = acts ? { readOnlyHint: false, idempotentHint: false } : READS;
  const read = argumentReader<Input>(engine, name, params);
  return {
    definition: { name, title: name, description, inputSchema: queryArgsSchema(params), outputSchema, annotations },
    acts,
    waits,
    isForAnyScope,
    async run(given, caller) {
      const { input, ignored } = read(tool.prepare?.(given) ?? given);
      return { ignored, ...(await tool.run(input, caller)) };
    },
  };
}
