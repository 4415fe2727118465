import { type BinaryToTextEncoding, createHash, createHmac, getHashes } from 'node:crypto';
import type { Host, Value } from '../runtime/types.ts';
import { type Operator, textOf } from '../stdlib/define.ts';
import { describe, isCollection, isNull, meteredNum, reserveText, str, valueError } from '../values/index.ts';

const MAX_DECIMAL_PLACES = 292;

let algorithms: string[] | undefined;
const hashAlgorithms = () => (algorithms ??= getHashes());

/** Stricter than `num`: a missing argument stays null, and a collection is not its size. */
function operand({ meter }: Host, value: Value): number | null {
  return value === undefined || Number.isNaN(value) || isCollection(value) ? null : meteredNum(meter, value);
}

function numeric(apply: (number: number) => number): Operator {
  return (host, value) => {
    const number = operand(host, value);
    return number === null ? null : apply(number);
  };
}

/** Moves the decimal point in the number's text. Multiplying would turn 1.005 into 100.49999999999999. */
function shifted(number: number, places: number): number {
  const [digits, exponent = 0] = String(number).split('e');
  return Number(`${digits}e${Number(exponent) + places}`);
}

function rounding(round: (number: number) => number): Operator {
  return (host, value, precision) => {
    const number = operand(host, value);
    if (number === null) return null;
    const places = Math.min(MAX_DECIMAL_PLACES, Math.trunc(operand(host, precision) ?? 0));
    if (places === 0 || !Number.isFinite(number)) return round(number);
    const rounded = shifted(round(shifted(number, places)), -places);
    return Number.isFinite(rounded) ? rounded : number;
  };
}

function plainEncoding(value: Value, member: string): BufferEncoding {
  const encoding = isNull(value) ? 'utf8' : str(value);
  if (Buffer.isEncoding(encoding)) return encoding;
  throw valueError(`math:${member}() does not know that encoding. Use "utf8", "hex", "latin1", "ascii" or "utf16le".`);
}

function recoded(host: Host, value: Value, from: BufferEncoding, to: BufferEncoding): string {
  const text = Buffer.from(textOf(host, value), from).toString(to);
  reserveText(host.meter, text.length);
  return text;
}

function algorithmOf(value: Value, member: string): string {
  if (typeof value === 'string' && hashAlgorithms().includes(value)) return value;
  throw valueError(`math:${member}() needs an algorithm from math:hashAlgorithms, such as "sha256".`);
}

function digestEncoding(value: Value, member: string): BinaryToTextEncoding {
  if (isNull(value)) return 'hex';
  if (value === 'hex' || value === 'base64') return value;
  throw valueError(`math:${member}() writes its digest as "hex" or "base64".`);
}

export const mathModule = {
  abs: numeric(Math.abs),
  int: numeric(Math.trunc),
  round: rounding(Math.round),
  floor: rounding(Math.floor),
  ceiling: rounding(Math.ceil),

  base64encode: (host, value, encoding) => recoded(host, value, plainEncoding(encoding, 'base64encode'), 'base64'),
  base64decode: (host, value, encoding) => recoded(host, value, 'base64', plainEncoding(encoding, 'base64decode')),

  hash: (host, algorithm, value, encoding) =>
    createHash(algorithmOf(algorithm, 'hash')).update(textOf(host, value)).digest(digestEncoding(encoding, 'hash')),

  hmac(host, algorithm, key, message, encoding) {
    if (typeof key !== 'string') throw valueError(`math:hmac() needs a String as its key, but got ${describe(key)}.`);
    const hmac = createHmac(algorithmOf(algorithm, 'hmac'), textOf(host, key));
    return hmac.update(textOf(host, message)).digest(digestEncoding(encoding, 'hmac'));
  },

  hashAlgorithms,
  hashFunctions: hashAlgorithms,
} satisfies Record<string, Operator>;
