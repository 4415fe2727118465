// The schema chain: annotated KRL, ruleset schema, pico schema, channel schema, tools. No I/O.
export { type Bindings, schemaBindings } from './bindings.ts';
export { choicesOf, hasType } from './constraints.ts';
export { filterSchema } from './filter.ts';
export {
  type EventShape,
  eventAttrsSchema,
  type ObjectSchema,
  queryArgsSchema,
  type ValueSchema,
  valueSchema,
} from './json-schema.ts';
export { mergeSchemas } from './merge.ts';
export { checkArguments } from './tool-arguments.ts';
export { type ChannelTool, channelTools, schemaTools, type ToolDefinition } from './tools.ts';
export type * from './types.ts';
