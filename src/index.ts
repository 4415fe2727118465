// The library: start an engine in your own program, give it KRL modules, or check KRL. See docs/library.md.
export { type Config, type ConfigOptions, loadConfig, resolveConfig } from './config/index.ts';
export type { Engine } from './engine/api.ts';
export type { Clock, CustomMember, CustomModules, Logger } from './engine/options.ts';
export { type ErrorCode, type ErrorKind, PublicPicoError as PicoError } from './errors.ts';
export type { Json, JsonMap } from './json.ts';
export { formatDiagnostic } from './krl/diagnostic-format.ts';
export type { Diagnostic } from './krl/diagnostics.ts';
export type { OperationName, Operations } from './ops/index.ts';
export { VERSION } from './package.ts';
export { type RunningEngine, type StartOptions, startEngine } from './start.ts';
export { type Backend, memoryBackend } from './store/index.ts';
export { type Analysis, analyze as checkKrl } from './surface/analyze.ts';
export type { ChannelSchema, PicoSchema, RulesetSchema } from './surface/index.ts';
