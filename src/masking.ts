/** What counts as a secret wherever calls are recorded, and how it is hidden. It has no I/O, so the UI shares it. */
import type { Json, JsonMap } from './json.ts';

export const MASK = '••••••';

/** What KRL holds in the place of a stored secret. No encoding changes any of its characters. */
export const PLACEHOLDER = /__secret_([\w.-]{1,64}?)_([0-9a-f]{16})__/g;

const SECRET_WORDS =
  /pass_?(word|wd|phrase)|(api|private|access|secret)_?key|(secret|token)$|(^|_)(secrets?|pwd|jwt|credentials?|authorization|cookie)(_|$)/;
const URL_PASSWORD = /(?<=:\/\/[^\s/:@]{0,200}:)[^\s/]{1,500}(?=@)/g;
const URL_PARAMETER = /(?<=[?&]([\w-]{1,64})=)[^\s&"'\]#]+/g;
/** A shorter value would also match unrelated text, so only its name hides it. */
const SHORTEST_TRACED = 3;
const SHORTEST_INSIDE_WORDS = 6;
/** Long values are cut for display, so they are recognised by how they begin. */
const HEAD = 24;
const MAX_TRACED = 200;
const MAX_DEPTH = 200;
const MAX_REMEMBERED_NAMES = 5_000;

const verdicts = new Map<string, boolean>();

/** `password`, `api-key`, `Authorization` and `accessToken` are secret. `max_tokens` and `token_type` are not. */
export function isSecretName(name: string): boolean {
  let verdict = verdicts.get(name);
  if (verdict !== undefined) return verdict;
  if (name.length > 200 || name === '$secret') return false;
  const words = name.replace(/(?<=[a-z\d])(?=[A-Z])|[^A-Za-z\d]+/g, '_').toLowerCase();
  verdict = SECRET_WORDS.test(words.replace(/_$/, ''));
  if (verdicts.size >= MAX_REMEMBERED_NAMES) verdicts.clear();
  verdicts.set(name, verdict);
  return verdict;
}

/** Hides the password in a URL, and parameters with secret names. */
export function maskUrls(text: string): string {
  if (!text.includes('://')) return text;
  return text
    .replace(URL_PASSWORD, (value) => (holdsPlaceholder(value) ? value : MASK))
    .replace(URL_PARAMETER, (value, name: string) => (isSecretName(name) && !holdsPlaceholder(value) ? MASK : value));
}

export const holdsPlaceholder = (text: string): boolean => text.includes('__secret_') && text.search(PLACEHOLDER) >= 0;

/** Whether a value under a secret name gives anything away. A reference to a stored secret does not. */
function isTelling(value: unknown): boolean {
  if (typeof value === 'string') return value !== '' && !/^(\w+ )?__secret_[\w.-]+_[0-9a-f]{16}__$/.test(value);
  if (typeof value !== 'object') return typeof value === 'number';
  return value !== null && !('$secret' in value);
}

const isWordCharacter = (character = ''): boolean => /[\p{L}\d]/u.test(character);

function withoutValue(text: string, value: string): string {
  const head = value.slice(0, HEAD);
  let masked = '';
  let done = 0;
  for (let at = text.indexOf(head); at >= 0; at = text.indexOf(head, Math.max(done, at + 1))) {
    let end = at + head.length;
    while (end - at < value.length && text[end] === value[end - at]) end++;
    const isPartOfWord = isWordCharacter(text[at - 1]) || isWordCharacter(text[end]);
    if (value.length < SHORTEST_INSIDE_WORDS && isPartOfWord) continue;
    masked += text.slice(done, at) + MASK;
    done = end;
  }
  return masked + text.slice(done);
}

/**
 * Hides the secrets of one call: whatever stands under a secret name, and the same values wherever else they appear.
 * What needs no mask is given back as it is, and not copied.
 */
export class Masker {
  /** Longest first, so that a value which contains another is hidden whole. */
  private values: string[] | undefined;
  private names: Set<string> | undefined;

  get knowsValues(): boolean {
    return this.values !== undefined;
  }

  /** Names to hide beside the well-known ones. */
  declare(names: readonly string[] = []): this {
    for (const name of names) (this.names ??= new Set()).add(name);
    return this;
  }

  /** Notes the secrets among attributes. */
  learn(attrs: unknown): this {
    this.search(attrs, 0);
    return this;
  }

  /** Notes a value that is secret as a whole. */
  learnValue(value: unknown, depth = 0): void {
    if (!isTelling(value) || depth > MAX_DEPTH || (this.values?.length ?? 0) >= MAX_TRACED) return;
    if (typeof value === 'object') return Object.values(value as object).forEach((v) => this.learnValue(v, depth + 1));
    const text = typeof value === 'string' ? value : JSON.stringify(value);
    if (text.length < SHORTEST_TRACED || text === MASK || this.values?.includes(text)) return;
    const forms = [text, JSON.stringify(text).slice(1, -1), text.replace(/^(Bearer|Basic) (?=\S{6})/i, '')];
    this.values = [...new Set([...(this.values ?? []), ...forms])].sort((a, b) => b.length - a.length);
  }

  private isSecret(name: string): boolean {
    return isSecretName(name) || this.names?.has(name) === true;
  }

  private search(value: unknown, depth: number): void {
    if (typeof value !== 'object' || value === null || depth > MAX_DEPTH) return;
    if (Array.isArray(value)) {
      for (const item of value) this.search(item, depth + 1);
      return;
    }
    for (const name in value) {
      const item = (value as JsonMap)[name];
      if (this.isSecret(name)) this.learnValue(item);
      else if (typeof item === 'object') this.search(item, depth + 1);
    }
  }

  text(text: string): string {
    return maskUrls(this.values ? this.values.reduce(withoutValue, text) : text);
  }

  /** The value of a variable or an attribute with this name. */
  named(name: string, value: Json, depth = 0): Json {
    return this.isSecret(name) && isTelling(value) ? MASK : this.json(value, depth);
  }

  map(map: JsonMap, depth = 0): JsonMap {
    let changed: Map<string, Json> | undefined;
    for (const name in map) {
      const masked = this.named(name, map[name] as Json, depth + 1);
      if (masked !== map[name]) (changed ??= new Map()).set(name, masked);
    }
    return changed ? { ...map, ...Object.fromEntries(changed) } : map;
  }

  json(value: Json, depth = 0): Json {
    if (typeof value === 'string') return this.text(value);
    if (typeof value === 'number') return this.values?.includes(String(value)) ? MASK : value;
    if (typeof value !== 'object' || value === null) return value;
    if (depth > MAX_DEPTH) return MASK;
    if (!Array.isArray(value)) return this.map(value, depth);
    let copy: Json[] | undefined;
    value.forEach((item, index) => {
      const masked = this.json(item, depth + 1);
      if (masked !== item) (copy ??= [...value])[index] = masked;
    });
    return copy ?? value;
  }
}
