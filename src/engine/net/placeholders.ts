/** Putting the values of secrets into a request, each as its place demands, and taking them out of the answer. */
import { SECRET_NAME, SECRET_NAME_FORM } from '../../config/secret-hosts.ts';
import { isJsonMap, type Json } from '../../json.ts';
import { holdsPlaceholder, PLACEHOLDER } from '../../masking.ts';
import { sha256 } from '../ids.ts';
import type { OutsideRequest, OutsideResponse } from '../options.ts';

/** The value for a placeholder, or nothing if that is only text which looks like one. */
export type Reveal = (placeholder: string, name: string) => string | undefined;

/** The tag keeps an outside caller, whose text a rule passes on, from writing a placeholder of its own. */
export const placeholderFor = (meshId: string, name: string): string =>
  `__secret_${name}_${sha256(`secret ${meshId} ${name}`).slice(0, 16)}__`;

const referenceIn = (value: Json | undefined): string | undefined =>
  isJsonMap(value) && typeof value.$secret === 'string' ? value.$secret : undefined;

/** The secrets that a ruleset's config names. */
export function secretsIn(value: Json | undefined): string[] {
  const name = referenceIn(value);
  if (name !== undefined) return [name];
  return typeof value === 'object' && value !== null ? Object.values(value).flatMap(secretsIn) : [];
}

export const unsetWarning = (name: string): string =>
  `The secret "${name}" is not set, so requests that use it fail. set_secret sets it.`;

/** What is wrong with the first reference to a secret that a config gets wrong. */
export function badReferenceIn(value: Json | undefined): string | undefined {
  if (typeof value !== 'object' || value === null) return undefined;
  if (!('$secret' in value)) return Object.values(value).map(badReferenceIn).find(Boolean);
  if (Object.keys(value).length > 1)
    return 'In a config, {"$secret": NAME} takes no other key. set_secret takes the hosts.';
  return SECRET_NAME.test(referenceIn(value) ?? '')
    ? undefined
    : `In a config, "$secret" must be a secret's name: ${SECRET_NAME_FORM}.`;
}

/** A ruleset's config as KRL sees it. */
export function withPlaceholders(meshId: string, value: Json): Json {
  const name = referenceIn(value);
  if (name !== undefined) return placeholderFor(meshId, name);
  if (typeof value !== 'object' || value === null) return value;
  if (Array.isArray(value)) return value.map((item) => withPlaceholders(meshId, item));
  return Object.fromEntries(Object.entries(value).map(([key, item]) => [key, withPlaceholders(meshId, item)]));
}

const asIs = (value: string): string => value;
const inQuery = (value: string): string => encodeURIComponent(value.toWellFormed());
/** The key in a webhook's path is often several segments. */
const inPath = (value: string): string => inQuery(value).replace(/%(2F|3A|40|2B|3D)/g, decodeURIComponent);
const inJson = (value: string): string => JSON.stringify(value).slice(1, -1);
const inXml = (value: string): string => value.replace(/[&<>"']/g, (character) => `&#${character.charCodeAt(0)};`);

function fill(text: string, reveal: Reveal, encode = asIs): string {
  if (!holdsPlaceholder(text)) return text;
  return text.replace(PLACEHOLDER, (placeholder, name: string) => {
    const value = reveal(placeholder, name);
    return value === undefined ? placeholder : encode(value);
  });
}

/** A placeholder at the start stands for a whole URL. One in the host name stays, and so that host is not allowed. */
export function filledUrl(text: string, reveal: Reveal): string {
  if (!holdsPlaceholder(text)) return text;
  const whole = text.replace(new RegExp(`^${PLACEHOLDER.source}`), (first) => fill(first, reveal));
  if (!URL.canParse(whole)) return text;
  const url = new URL(whole);
  url.username = fill(url.username, reveal, inQuery);
  url.password = fill(url.password, reveal, inQuery);
  url.pathname = fill(url.pathname, reveal, inPath);
  url.search = fill(url.search, reveal, inQuery);
  return url.href;
}

function filledHeader(text: string, reveal: Reveal): string {
  const [, scheme, encoded] = /^(Basic +)([A-Za-z0-9+/]+=*)$/i.exec(text) ?? [];
  const login = encoded === undefined ? '' : Buffer.from(encoded, 'base64').toString();
  if (!holdsPlaceholder(login)) return fill(text, reveal);
  return `${scheme}${Buffer.from(fill(login, reveal)).toString('base64')}`;
}

function encodingOf(body: string, type = ''): (value: string) => string {
  if (/x-www-form-urlencoded/i.test(type)) return inQuery;
  if (/xml/i.test(type)) return inXml;
  return /json/i.test(type) || /^\s*\[?\s*\{\s*"/.test(body) ? inJson : asIs;
}

export function filledRequest(request: OutsideRequest, reveal: Reveal): OutsideRequest {
  const { url, headers, body } = request;
  return {
    ...request,
    url: filledUrl(url, reveal),
    headers: Object.fromEntries(Object.entries(headers).map(([name, text]) => [name, filledHeader(text, reveal)])),
    ...(body !== undefined && { body: fill(body, reveal, encodingOf(body, headers['content-type'])) }),
  };
}

const ENTITIES: Record<string, string> = { '&': 'amp', '<': 'lt', '>': 'gt', '"': 'quot', "'": 'apos' };

const literal = (text: string): string => text.replace(/[^]/g, (unit) => `\\u${hex(unit.charCodeAt(0), 4)}`);
const hex = (code: number, digits: number): string => code.toString(16).padStart(digits, '0');
const eitherCase = (digits: string): string => digits.replace(/[a-f]/g, (digit) => `[${digit}${digit.toUpperCase()}]`);

/** Every way in which a server may spell a character: as it is, as bytes, or escaped for a URL, JSON or HTML. */
function spellingsOf(character: string): string {
  if (/[A-Za-z0-9]/.test(character)) return character;
  const bytes = Buffer.from(character);
  const code = character.codePointAt(0) as number;
  const escaped = character === '/' ? '/' : /^\\([^u])$/.exec(inJson(character))?.[1];
  const spellings = [
    [...bytes].map((byte) => `%(?:25)?${eitherCase(hex(byte, 2))}`).join(''),
    character.replace(/[^]/g, (unit) => `\\\\{1,2}u${eitherCase(hex(unit.charCodeAt(0), 4))}`),
    `&(?:#0*${code}|#[xX]0*${eitherCase(hex(code, 1))}|${ENTITIES[character] ?? `#${code}`});`,
    escaped !== undefined && `\\\\{1,3}${literal(escaped)}`,
    character === ' ' && '\\+',
    bytes.length > 1 && literal(bytes.toString('latin1')),
    literal(character),
  ];
  return `(?:${spellings.filter((each) => each !== false).join('|')})`;
}

/** A longer value is looked for in pieces, since a pattern's size is bounded. */
const PIECE = /[^]{1,400}(?![^]{1,40}$)|[^]+/gu;

/** Gives a function that replaces the value, however it is spelled, in text or in bytes read as Latin-1. */
export function concealer(value: string, placeholder: string): (text: string) => string {
  const base64 = Buffer.from(value).toString('base64').replace(/=+$/, '');
  const patterns = [value, base64].flatMap((form) =>
    (form.match(PIECE) ?? []).map((piece) => new RegExp(Array.from(piece, spellingsOf).join(''), 'g')),
  );
  return (text) => patterns.reduce((masked, pattern) => masked.replace(pattern, () => placeholder), text);
}

export function concealedResponse(response: OutsideResponse, conceal: (text: string) => string): OutsideResponse {
  const { buffer, byteOffset, byteLength } = response.body;
  const received = Buffer.from(buffer, byteOffset, byteLength).toString('latin1');
  const shown = conceal(received);
  const headers = Object.fromEntries(
    Object.entries(response.headers).map(([name, text]) => [
      conceal(name),
      Array.isArray(text) ? text.map(conceal) : conceal(text),
    ]),
  );
  if (shown !== received && 'content-length' in headers) headers['content-length'] = String(shown.length);
  const body = shown === received ? response.body : Buffer.from(shown, 'latin1');
  return { status: response.status, statusText: conceal(response.statusText), headers, body };
}
