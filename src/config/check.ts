// Checks options against schema/config.schema.json. Ajv would cost a tenth of the start-up and could not word the errors.
import { readFileSync } from 'node:fs';
import { PicoError } from '../errors.ts';
import { isJsonMap, type JsonMap } from '../json.ts';
import { nearest } from '../nearest.ts';
import { packagePath } from '../package.ts';
import { parseCeiling, parseEventPolicy, parseQueryPolicy } from '../policy/index.ts';
import { parseRange } from './addresses.ts';
import type { ConfigFile } from './config.generated.ts';
import { brokerProblem, MQTT_FORMATS, routeProblem } from './mqtt.ts';
import { HOST_FORM, parseHost, SECRET_NAME, SECRET_NAME_FORM } from './secret-hosts.ts';

/** The keywords that the config's schema uses. */
export interface KeySchema {
  type?: 'object' | 'array' | 'string' | 'integer' | 'number' | 'boolean';
  description?: string;
  enum?: string[];
  minimum?: number;
  maximum?: number;
  minLength?: number;
  properties?: Record<string, KeySchema>;
  /** With a schema here the object is a map, whose keys are names that the user chooses. */
  additionalProperties?: KeySchema | false;
  required?: string[];
  items?: KeySchema;
}

const SCHEMA = JSON.parse(readFileSync(packagePath('schema/config.schema.json'), 'utf8')) as KeySchema;

const entryOf = (schema: KeySchema) => schema.additionalProperties || undefined;

function keysIn(schema: KeySchema, prefix: string): [string, KeySchema][] {
  return Object.entries(schema.properties ?? {}).flatMap(([name, child]): [string, KeySchema][] => [
    [prefix + name, child],
    ...keysIn(child.items ?? child, `${prefix}${name}.`),
    ...keysIn(entryOf(child) ?? {}, `${prefix}${name}.*.`),
  ]);
}

/** Every key by its dotted path, groups included. `*` stands for any name in a map. */
export const CONFIG_KEYS = new Map(keysIn(SCHEMA, ''));

export const invalidConfig = (message: string) => new PicoError('invalid', 'invalid_config', message);

/** Says what a text must be, if it is not that. */
type Format = (text: string) => string | undefined;

function webUrl(text: string): URL | undefined {
  const url = URL.canParse(text) ? new URL(text) : undefined;
  return url && /^https?:$/.test(url.protocol) && !url.search && !url.hash && !url.username ? url : undefined;
}

const url: Format = (text) => (webUrl(text) ? undefined : 'a URL like "https://picos.example"');
const origin: Format = (text) =>
  webUrl(text)?.pathname === '/' ? undefined : 'an origin like "https://app.example", with no path';
const range: Format = (text) => (parseRange(text) ? undefined : 'an address or a range like "10.0.0.0/8"');
const hostName: Format = (text) =>
  /^[\w.-]+$/.test(text) || parseRange(text) ? undefined : 'a host name or an address, with no scheme or port';

const endpoint: Format = (text) => url(text.replace(/\?.*/s, ''));
const variable: Format = (text) =>
  /^[a-z_]\w*$/i.test(text) ? undefined : 'the name of an environment variable, such as "MY_API_KEY"';

const FORMATS: Record<string, Format> = {
  'models.*.baseUrl': url,
  'models.*.apiKeyEnv': variable,
  'mcpServers.*.url': endpoint,
  'mcpServers.*.apiKeyEnv': variable,
  'secrets.*.env': variable,
  'secrets.*.hosts': (text) => (parseHost(text) ? undefined : HOST_FORM),
  ...MQTT_FORMATS,
  'mqtt.brokers.*.passwordEnv': variable,
  host: hostName,
  baseUrl: url,
  store: (text) => (/^postgres(ql)?:\/\//.test(text) ? undefined : 'a URL like "postgres://user@host/database"'),
  clusterUrl: origin,
  pagesUrl: origin,
  origin: url,
  'webauthn.origin': url,
  'trustedIssuers.issuer': url,
  'trustedIssuers.jwksUri': url,
  blockedRanges: range,
  trustedProxies: range,
  allowedHosts: hostName,
  allowedOrigins: origin,
};

/** What the value must be, if it is not that. */
export function expectation(value: unknown, schema: KeySchema, key: string): string | undefined {
  if (schema.enum) {
    return schema.enum.includes(value as string) ? undefined : `one of ${schema.enum.map((x) => `"${x}"`).join(', ')}`;
  }
  switch (schema.type) {
    case 'object':
      return isJsonMap(value) ? undefined : 'an object, in { }';
    case 'array':
      return Array.isArray(value) ? undefined : 'an array, in [ ]';
    case 'boolean':
      return typeof value === 'boolean' ? undefined : 'true or false';
    case 'number':
      return Number.isFinite(value) && Number(value) >= 0 ? undefined : 'a number of at least 0';
    case 'string':
      if (schema.minLength === 0) return typeof value === 'string' ? undefined : 'text';
      return typeof value === 'string' && value.trim() !== '' ? FORMATS[key]?.(value) : 'text that is not empty';
    case 'integer': {
      const { minimum = 0, maximum } = schema;
      const fits = Number.isSafeInteger(value) && Number(value) >= minimum && Number(value) <= (maximum ?? Infinity);
      if (fits) return undefined;
      return `a whole number ${maximum === undefined ? `of at least ${minimum}` : `from ${minimum} to ${maximum}`}`;
    }
    case undefined:
      return undefined;
  }
}

function unknownKey(path: string, siblings: string[]): string {
  const lastPart = (key: string) => key.slice(key.lastIndexOf('.') + 1).toLowerCase();
  const keys = [...CONFIG_KEYS.keys()];
  const meant =
    keys.find((key) => key === path) ??
    nearest(lastPart(path), siblings)?.replace(/^/, path.slice(0, path.lastIndexOf('.') + 1)) ??
    keys.find((key) => lastPart(key) === lastPart(path)) ??
    keys.find((key) => path.length > 3 && key.toLowerCase().includes(lastPart(path))) ??
    nearest(path, keys, 100);
  const advice =
    meant === path ? 'Nest its parts in { } instead of joining them with a dot.' : `Did you mean "${meant}"?`;
  return `unknown key "${path}". ${advice}`;
}

/** What an object's keys must meet together, by its path in `CONFIG_KEYS`. */
const COMBINATIONS: Record<string, (entry: JsonMap) => string | false> = {
  'models.*': ({ provider, baseUrl }) =>
    provider === 'openai-compatible' &&
    baseUrl === undefined &&
    'needs a "baseUrl", such as "http://localhost:8080/v1"',
  'secrets.*': ({ env, file, hosts }) =>
    ((env === undefined) === (file === undefined) && 'needs either "env" or "file"') ||
    (Array.isArray(hosts) && hosts.length === 0 && 'needs at least one of "hosts"'),
  mqtt: ({ port, tls }) => tls !== undefined && port === undefined && 'has "tls", so it needs a "port"',
  'mqtt.brokers.*': brokerProblem,
  'mqtt.brokers.*.routes': routeProblem,
  'mcpServers.*': ({ url, command }) =>
    (url === undefined) === (command === undefined) && 'needs either a "url" or a "command"',
};

/** `pattern` is the path without its indexes, and with `*` for each name in a map. */
function* problemsIn(value: unknown, schema: KeySchema, path: string, pattern = path): Generator<string> {
  const expected = expectation(value, schema, pattern);
  const entry = entryOf(schema);
  if (expected) {
    // A key that was pasted in place of its variable's name must not reach a log.
    const given =
      FORMATS[pattern] === variable || (pattern === 'secrets.*' && typeof value === 'string')
        ? 'a key'
        : (JSON.stringify(value) ?? typeof value).slice(0, 80);
    yield `${path ? `"${path}"` : 'the configuration'} must be ${expected}, not ${given}.`;
  } else if (Array.isArray(value) && schema.items) {
    for (const [index, item] of value.entries()) yield* problemsIn(item, schema.items, `${path}[${index}]`, pattern);
  } else if (isJsonMap(value) && entry) {
    for (const name of pattern === 'secrets' ? Object.keys(value) : [])
      if (!SECRET_NAME.test(name)) yield `the name "${path}.${name}" must be ${SECRET_NAME_FORM}.`;
    for (const [name, inner] of Object.entries(value))
      yield* problemsIn(inner, entry, `${path}.${name}`, `${pattern}.*`);
  } else if (isJsonMap(value) && schema.properties) {
    const prefix = path ? `${path}.` : '';
    for (const key of schema.required ?? []) if (value[key] === undefined) yield `"${prefix}${key}" is missing.`;
    const misfit = COMBINATIONS[pattern]?.(value);
    if (misfit) yield `"${path}" ${misfit}.`;
    for (const [key, inner] of Object.entries(value)) {
      if (inner === undefined) continue;
      const below = pattern ? `${pattern}.${key}` : key;
      if (Object.hasOwn(schema.properties, key)) yield* problemsIn(inner, schema.properties[key]!, prefix + key, below);
      else yield unknownKey(prefix + key, Object.keys(schema.properties));
    }
  }
}

/** The deny lists are parsed as halves of a policy, whose errors are then reworded for a bare list. */
function withPolicies(options: ConfigFile, source: string): ConfigFile {
  const { defaultRootPolicyCeiling: ceiling, globalEventDeny: events, globalQueryDeny: queries } = options;
  try {
    return {
      ...options,
      defaultRootPolicyCeiling: ceiling === undefined ? undefined : parseCeiling(ceiling, 'defaultRootPolicyCeiling'),
      globalEventDeny: events && parseEventPolicy({ allow: [], deny: events }, 'globalEventDeny').deny,
      globalQueryDeny: queries && parseQueryPolicy({ allow: [], deny: queries }, 'globalQueryDeny').deny,
    };
  } catch (error) {
    if (!(error instanceof PicoError)) throw error;
    throw invalidConfig(`${source}: ${error.message.replace('Deny.deny', 'Deny')}`);
  }
}

/** Gives the options if they are sound, else one error with every problem. `source` says where they came from. */
export function checkOptions(value: unknown, source: string): ConfigFile {
  const problems = [...problemsIn(value, SCHEMA, '')];
  if (problems.length > 0) throw invalidConfig(problems.map((problem) => `${source}: ${problem}`).join('\n'));
  return withPolicies(value as ConfigFile, source);
}
