import { join } from 'node:path';
import { checkOptions } from './check.ts';
import { type Config, type ConfigOptions, expandPath, isLocalUrlAt, overlay, resolveConfig } from './config.ts';
import { type Environment, optionsFromEnvironment } from './environment.ts';
import { optionsFromFile } from './file.ts';

export interface ConfigSources {
  /** The file named by `-c`. */
  file?: string;
  env?: Environment;
  /** Flags or library options. They beat the file; an undefined one is left out. */
  overrides?: ConfigOptions;
}

/** The config file's path, whether or not it exists. */
export function configPath(file?: string, env: Environment = process.env): string {
  const folder = env.XDG_CONFIG_HOME || '~/.config';
  return expandPath(file ?? (env.PICO_ENGINE_CONFIG || join(folder, 'pico-engine', 'config.json')));
}

/** Reads the environment, the file and the overrides, each beating the one before. */
export function loadConfig({ file, env = process.env, overrides = {} }: ConfigSources = {}): Config {
  const named = file !== undefined || Boolean(env.PICO_ENGINE_CONFIG);
  const fromFile = named || env.NODE_ENV !== 'test' ? optionsFromFile(configPath(file, env), named) : {};
  const lower = [optionsFromEnvironment(env), fromFile].reduce(overlay, {});
  const upper = checkOptions(overrides, 'Options');

  // URLs that merely repeat the port would point at nothing once a flag has moved it.
  const { port } = lower;
  if (port !== undefined && (upper.port ?? port) !== port) {
    if (isLocalUrlAt(lower.baseUrl, port)) delete lower.baseUrl;
    if (isLocalUrlAt(lower.webauthn?.origin, port)) delete lower.webauthn?.origin;
  }
  return resolveConfig(overlay(lower, upper));
}
