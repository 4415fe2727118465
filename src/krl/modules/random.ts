import type { Host, Value } from '../runtime/types.ts';
import type { Operator } from '../stdlib/define.ts';
import { isNull, meteredNum } from '../values/index.ts';
import { WORDS } from './words.ts';

const ID_DIGITS = '0123456789abcdefghijklmnopqrstuvwxyz';
const ID_RANDOM_LENGTH = 16;

function pick<T>(host: Host, choices: ArrayLike<T>): T {
  return choices[Math.floor(host.random() * choices.length)] as T;
}

/** Low and high. One bound pairs with 0, and none means 0 to 1. */
function boundsOf({ meter }: Host, ...given: Value[]): [number, number] {
  const [first = 1, second = 0] = given.flatMap((bound) => (isNull(bound) ? [] : (meteredNum(meter, bound) ?? [])));
  return first < second ? [first, second] : [second, first];
}

export const randomModule = {
  /** 25 lower-case letters and digits that sort by time, so an id is also a valid channel tag and never integer-like. */
  uuid(host) {
    let id = `c${Math.floor(host.now()).toString(36).padStart(8, '0')}`;
    for (let i = 0; i < ID_RANDOM_LENGTH; i++) id += pick(host, ID_DIGITS);
    return id;
  },

  word: (host) => pick(host, WORDS),

  integer(host, upper, lower) {
    const [low, high] = boundsOf(host, upper, lower);
    return Math.round(low) + Math.floor(host.random() * (Math.round(high) - Math.round(low) + 1));
  },

  number(host, upper, lower) {
    const [low, high] = boundsOf(host, upper, lower);
    return low + host.random() * (high - low);
  },
} satisfies Record<string, Operator>;
