// The engine's configuration: defaults, then the environment, then the file, then options.
export { addressMatcher, isLoopback } from './addresses.ts';
export { type Config, type ConfigOptions, defaultBaseUrl, type RunningConfig, resolveConfig } from './config.ts';
export { homePaths, type RunFile } from './home.ts';
export { DEFAULT_LIMITS, type Limits } from './limits.ts';
export { configPath, loadConfig } from './load.ts';
