import { meteredNum, needNumber, reserveArray } from '../values/index.ts';
import { numbersFrom } from '../values/large/pieces.ts';
import { type Operator } from './define.ts';

function bitwise(name: string, combine: (left: number, right: number) => number): Operator {
  const label = `${name}()`;
  return ({ meter }, left, right) => combine(needNumber(meter, left, label), needNumber(meter, right, label));
}

export const numberOperators = {
  band: bitwise('band', (left, right) => left & right),
  bor: bitwise('bor', (left, right) => left | right),
  bxor: bitwise('bxor', (left, right) => left ^ right),
  shiftLeft: bitwise('shiftLeft', (left, right) => left << right),
  shiftRight: bitwise('shiftRight', (left, right) => left >> right),
  bnot: ({ meter }, value) => ~needNumber(meter, value, 'bnot()'),

  chr({ meter }, value) {
    const code = meteredNum(meter, value);
    return code === null ? null : String.fromCharCode(code);
  },

  range({ meter }, value, ...end) {
    const from = meteredNum(meter, value);
    const to = end.length === 0 ? null : meteredNum(meter, end[0]);
    if (from === null || to === null) return [];
    const step = from <= to ? 1 : -1;
    const length = Math.ceil(Math.abs(to + step - from)) || 0;
    reserveArray(meter, length);
    return numbersFrom(from, step, length);
  },
} satisfies Record<string, Operator>;
