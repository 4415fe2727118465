// Policies and tags arrive from KRL, HTTP and the config. These turn them into checked copies or say what is wrong.
import { PicoError } from '../errors.ts';
import { isJsonMap, type JsonMap } from '../json.ts';
import { PERMIT_ALL } from './channel.ts';
import type { Ceiling, EventPolicy, McpPolicy, QueryPolicy } from './policy.generated.ts';

const invalid = (message: string) => new PicoError('invalid', 'invalid_policy', message);

function mapWith(value: unknown, path: string, shape: string, keys: string[]): JsonMap {
  if (!isJsonMap(value)) throw invalid(`${path} must be a map like ${shape}.`);
  const extra = Object.keys(value).find((key) => !keys.includes(key));
  if (extra !== undefined) throw invalid(`${path} has an unknown key "${extra}". It must look like ${shape}.`);
  return value;
}

function parseRule<Key extends string>(value: unknown, path: string, keys: Key[]): Record<Key, string> {
  const shape = `{${keys.map((key) => `"${key}": "*"`).join(', ')}}`;
  const rule = mapWith(value, path, shape, keys);
  const fields = keys.map((key) => {
    const field = rule[key];
    if (typeof field === 'string' && field.trim() !== '') return [key, field.trim()];
    throw invalid(`${path}.${key} must be a name or "*", as in ${shape}.`);
  });
  return Object.fromEntries(fields) as Record<Key, string>;
}

function parsePolicy<Key extends string>(value: unknown, path: string, keys: Key[]) {
  const shape = '{"allow": [...], "deny": [...]}';
  const policy = mapWith(value, path, shape, ['allow', 'deny']);
  const list = (name: string) => {
    const rules = policy[name];
    if (!Array.isArray(rules)) throw invalid(`${path}.${name} must be an array, even an empty one: ${shape}.`);
    return rules.map((rule, index) => parseRule(rule, `${path}.${name}[${index}]`, keys));
  };
  return { allow: list('allow'), deny: list('deny') };
}

/** A missing policy permits every event. `path` names the value in errors. */
export function parseEventPolicy(value: unknown, path = 'eventPolicy'): EventPolicy {
  return parsePolicy(value ?? PERMIT_ALL.eventPolicy, path, ['domain', 'name']);
}

/** A missing policy permits every query. `path` names the value in errors. */
export function parseQueryPolicy(value: unknown, path = 'queryPolicy'): QueryPolicy {
  return parsePolicy(value ?? PERMIT_ALL.queryPolicy, path, ['rid', 'name']);
}

/** A missing policy stays missing: a valid token is then enough. */
export function parseMcpPolicy(value: unknown, path = 'mcpPolicy'): McpPolicy | undefined {
  if (value === null || value === undefined) return undefined;
  const { allow, deny } = parsePolicy(value, path, ['surface']);
  const check = ({ surface }: { surface: string }): McpPolicy['allow'][number] => {
    if (surface === 'channel' || surface === 'mesh' || surface === '*') return { surface };
    throw invalid(`${path} names the surface "${surface}". Use "channel", "mesh" or "*".`);
  };
  return { allow: allow.map(check), deny: deny.map(check) };
}

/** Both halves are required, because a forgotten one would silently permit everything. */
export function parseCeiling(value: unknown, path = 'policyCeiling'): Ceiling {
  const shape = '{"eventPolicy": {"allow": [...], "deny": [...]}, "queryPolicy": {"allow": [...], "deny": [...]}}';
  const given = mapWith(value, path, shape, ['eventPolicy', 'queryPolicy', 'mcpPolicy']);
  const missing = ['eventPolicy', 'queryPolicy'].find((half) => (given[half] ?? null) === null);
  if (missing) throw invalid(`${path} has no ${missing}. A ceiling needs both halves: ${shape}.`);
  const mcpPolicy = parseMcpPolicy(given.mcpPolicy, `${path}.mcpPolicy`);
  return {
    eventPolicy: parseEventPolicy(given.eventPolicy, `${path}.eventPolicy`),
    queryPolicy: parseQueryPolicy(given.queryPolicy, `${path}.queryPolicy`),
    ...(mcpPolicy && { mcpPolicy }),
  };
}

/** Tags as they are stored: lower case, of `a-z0-9_-`. Takes an array, or text with commas. */
export function normalizeTags(value: unknown): string[] {
  const refuse = (message: string) => new PicoError('invalid', 'invalid_tags', message);
  const given = typeof value === 'string' ? value.split(',').filter((tag) => tag.trim() !== '') : (value ?? []);
  if (!Array.isArray(given)) throw refuse('Channel tags must be an array of strings, like ["sensor"].');
  return given.map((tag: unknown, index) => {
    if (typeof tag !== 'string') throw refuse(`Channel tags must be strings, and tags[${index}] is not.`);
    const dashed = tag.toLowerCase().replace(/[^a-z0-9_-]+/g, '-');
    const clean = /[^-](?:.*[^-])?/.exec(dashed)?.[0];
    if (!clean)
      throw refuse(`The channel tag ${JSON.stringify(tag)} is blank. Give it a letter (a-z), a digit or "_".`);
    if (clean === 'system') throw refuse('The channel tag "system" is reserved for the engine. Choose another.');
    return clean;
  });
}
