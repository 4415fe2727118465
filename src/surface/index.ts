// The schema chain: annotated KRL, ruleset schema, pico schema, channel schema, tools. No I/O.
export { type Analysis, type AnalyzeOptions, analyze } from './analyze.ts';
export { ANNOTATION_CODES } from './annotations/codes.ts';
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
export { mergeSchemas, strictestConfirm } from './merge.ts';
export { annotationSkeletons } from './skeletons.ts';
export { paramsByName, testingSurface } from './testing.ts';
export { checkArguments, sortArguments } from './tool-arguments.ts';
export { type ChannelTool, channelTools, type ToolDefinition, type ToolField } from './tools.ts';
export type * from './types.ts';
