/** Operators for any value, and the two standard actions. */
import type { Meter } from '../runtime/meter.ts';
import type { Host, Value } from '../runtime/types.ts';
import {
  chargeText,
  checkCollectionSize,
  checkMapSize,
  checkValueSize,
  describe,
  isNull,
  meteredNum,
  str,
  toJsonText,
  toRegExp,
  truthy,
  typeOf,
  valueError,
} from '../values/index.ts';
import { type Operator, textOf } from './define.ts';

const MOST_INDENT = 10;

export const generalOperators = {
  as: (host, value, ...type) =>
    type.length === 0 || type[0] === typeOf(value) ? value : convert(host, value, type[0]),
  typeof: (_host, value) => typeOf(value),
  isnull: (_host, value) => isNull(value),

  defaultsTo(host, value, fallback, message) {
    if (!isNull(value)) return value;
    if (!isNull(message)) host.log('debug', `[DEFAULTSTO] ${str(message)}`);
    return fallback;
  },

  klog(host, value, message) {
    host.log('klog', value, isNull(message) ? undefined : str(message));
    return value;
  },

  sprintf(host, value, template) {
    if (isNull(template)) return '';
    const text = textOf(host, template);
    if (isNull(value) || (typeof value !== 'number' && typeof value !== 'string')) return text;
    const inserted = str(value);
    let size = text.length;
    return text.replace(typeof value === 'number' ? /\\\\|\\?%d/g : /\\\\|\\?%s/g, (found) => {
      if (found.startsWith('\\')) return found.slice(1);
      size += inserted.length - 2;
      checkValueSize(host.meter, size);
      chargeText(host.meter, inserted.length);
      return inserted;
    });
  },

  encode(host, value, indent) {
    const spaces = Number.parseInt(str(indent), 10) || 0;
    return toJsonText(host.meter, value, Math.max(0, Math.min(MOST_INDENT, spaces)));
  },

  decode(host, value) {
    if (typeof value !== 'string') return value;
    host.meter.spend(1 + (value.length >>> 1));
    if (value.length * 2 > host.meter.limits.collectionSize) checkJsonSize(host.meter, value);
    try {
      return JSON.parse(value) as Value;
    } catch {
      return value;
    }
  },

  noop: () => null,
  send_directive: (host, name, options) => host.directive(name, truthy(options) ? options : {}),
} satisfies Record<string, Operator>;

/** Parsed, `[{},{},…]` takes twenty times the memory of its text, so the elements are counted first. */
function checkJsonSize(meter: Meter, json: string): void {
  if (!/^\s*[[{]/.test(json)) return;
  const outerKeys: number[] = [];
  let keys = 0;
  let elements = 0;
  let inString = false;
  for (let at = 0; at < json.length; at++) {
    const character = json[at];
    if (character === '"') inString = !inString;
    else if (inString) at += character === '\\' ? 1 : 0;
    else if (character === ':') checkMapSize(meter, ++keys);
    else if (character === '}') keys = outerKeys.pop() ?? 0;
    else if (character === ',' || character === '[' || character === '{') {
      checkCollectionSize(meter, ++elements);
      if (character !== '{') continue;
      outerKeys.push(keys);
      keys = 0;
    }
  }
}

function convert(host: Host, value: Value, type: Value): Value {
  switch (type) {
    case 'String':
      return str(value);
    case 'Number':
      return meteredNum(host.meter, value);
    case 'Boolean':
      return value !== 'false' && truthy(value);
    case 'RegExp':
      return toRegExp(host.meter, typeof value === 'string' ? value : str(value).replace(/[[\]]/g, '\\$&'));
    case 'Hex':
      if (typeof value === 'string' || typeof value === 'boolean') return str(value);
      return typeof value === 'number' && !isNull(value) ? value.toString(16) : null;
    default:
      throw valueError(
        `as() cannot turn ${describe(value)} into "${str(type).slice(0, 40)}". It makes a "String", "Number", "Boolean", "RegExp" or "Hex".`,
      );
  }
}
