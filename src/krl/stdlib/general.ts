/** Operators for any value, and the two standard actions. */
import type { Host, Value } from '../runtime/types.ts';
import { describe, isNull, meteredNum, str, toRegExp, truthy, typeOf, valueError } from '../values/index.ts';
import { flatText, type Operator, textOf } from './define.ts';

/** Telling Hex from String reads all of a text that starts like a number. */
function paidType(host: Host, value: Value): string {
  if (typeof value === 'string' && flatText(host, value).startsWith('0')) textOf(host, value);
  return typeOf(value);
}

export const generalOperators = {
  as: (host, value, ...type) =>
    type.length === 0 || type[0] === paidType(host, value) ? value : convert(host, value, type[0]),
  typeof: paidType,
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

  noop: () => null,
  send_directive: (host, name, options) => host.directive(name, truthy(options) ? options : {}),
} satisfies Record<string, Operator>;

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
