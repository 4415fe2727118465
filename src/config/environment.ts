import { CONFIG_KEYS, expectation, invalidConfig, type KeySchema } from './check.ts';
import type { ConfigFile } from './config.generated.ts';

export type Environment = Record<string, string | undefined>;

/** The variable that sets each key. */
export const VARIABLES: Record<string, string> = {
  home: 'PICO_ENGINE_HOME',
  port: 'PORT',
  host: 'PICO_ENGINE_HOST',
  baseUrl: 'PICO_ENGINE_BASE_URL',
  store: 'PICO_ENGINE_STORE',
  clusterUrl: 'PICO_ENGINE_CLUSTER_URL',
  autoCreateRoot: 'PICO_ENGINE_AUTO_CREATE_ROOT',
  allowSelfSignup: 'PICO_ENGINE_ALLOW_SELF_SIGNUP',
  allowLocalhostChannelBypass: 'PICO_ENGINE_ALLOW_LOCALHOST_C',
  wildcardSkyRequireBearer: 'PICO_ENGINE_WILDCARD_SKY_REQUIRE_BEARER',
  'webauthn.rpId': 'PICO_ENGINE_RP_ID',
  'webauthn.origin': 'PICO_ENGINE_ORIGIN',
  logFile: 'PICO_ENGINE_LOG_FILE',
  logLevel: 'PICO_ENGINE_LOG_LEVEL',
  logMirror: 'PICO_ENGINE_LOG_MIRROR',
  show_tryit_menu: 'PICO_ENGINE_SHOW_TRYIT_MENU',
  'limits.logEntries': 'PICO_ENGINE_LOG_RING',
};

function typed(text: string, { type }: KeySchema): unknown {
  if (type === 'integer' && /^\d+$/.test(text)) return Number(text);
  if (type === 'boolean' && /^(true|1|yes|false|0|no)$/i.test(text)) return /^[t1y]/i.test(text);
  return text;
}

/** An empty variable counts as unset, except that an empty log file means standard output. */
export function optionsFromEnvironment(env: Environment): ConfigFile {
  const options: Record<string, unknown> = {};
  for (const [key, variable] of Object.entries(VARIABLES)) {
    let text = env[variable]?.trim();
    if (key === 'logFile' && (text === '' || text === '0')) text = 'stdout';
    if (!text) continue;
    const schema = CONFIG_KEYS.get(key)!;
    const value = typed(text, schema);
    const expected = expectation(value, schema, key);
    if (expected) throw invalidConfig(`The environment variable ${variable} must be ${expected}, not "${text}".`);
    const [group, inner] = key.split('.') as [string, string?];
    options[group] = inner ? { ...(options[group] as object | undefined), [inner]: value } : value;
  }
  return options;
}
