/** The standard operators and actions, for the checker and the compiler. An operator's receiver is its first parameter. */
export interface StdlibSignature {
  kind: 'function' | 'action' | 'both';
  params: readonly string[];
  /** True for the operators that pause on a long input, or take a callback, which may itself wait. */
  waits: boolean;
}

const operator = (...params: string[]) => ({ kind: 'function', params: ['val', ...params], waits: false }) as const;
const waiting = (...params: string[]) => ({ kind: 'function', params: ['val', ...params], waits: true }) as const;

export const STDLIB_SIGNATURES = {
  as: operator('type'),
  typeof: operator(),
  isnull: operator(),
  defaultsTo: operator('defaultVal', 'message'),
  klog: operator('message'),
  sprintf: waiting('template'),
  encode: waiting('indent'),
  decode: waiting(),

  band: operator('right'),
  bor: operator('right'),
  bxor: operator('right'),
  bnot: operator(),
  shiftLeft: operator('right'),
  shiftRight: operator('right'),
  chr: operator(),
  range: operator('end'),

  ord: operator(),
  lc: operator(),
  uc: operator(),
  capitalize: operator(),
  trim: operator(),
  trimLeading: operator(),
  trimTrailing: operator(),
  startsWith: operator('target'),
  endsWith: operator('target'),
  contains: operator('target'),
  substr: operator('start', 'len'),
  split: waiting('splitOn'),
  match: waiting('regex'),
  extract: waiting('regex'),
  replace: waiting('regex', 'replacement'),

  all: waiting('iter'),
  notall: waiting('iter'),
  any: waiting('iter'),
  none: waiting('iter'),
  map: waiting('iter'),
  filter: waiting('iter'),
  collect: waiting('iter'),
  reduce: waiting('iter', 'dflt'),
  pairwise: waiting('iter'),
  sort: waiting('sortBy'),

  length: operator(),
  isEmpty: operator(),
  append: operator('a', 'b', 'c', 'd', 'e'),
  head: operator(),
  tail: operator(),
  index: waiting('elm'),
  join: waiting('str'),
  reverse: waiting(),
  slice: operator('start', 'end'),
  splice: operator('start', 'nElements', 'value'),

  union: waiting('b'),
  intersection: waiting('b'),
  difference: waiting('b'),
  has: waiting('other'),
  unique: waiting(),
  once: waiting(),
  duplicates: waiting(),

  keys: waiting('path'),
  values: operator('path'),
  get: operator('path'),
  put: waiting('path', 'toSet'),
  set: { kind: 'function', params: ['obj', 'path', 'val'], waits: false },
  delete: operator('path'),

  noop: { kind: 'both', params: [], waits: false },
  send_directive: { kind: 'action', params: ['name', 'options'], waits: false },
} as const satisfies Record<string, StdlibSignature>;

export type StdlibName = keyof typeof STDLIB_SIGNATURES;

export function stdlibSignature(name: string): StdlibSignature | undefined {
  return Object.hasOwn(STDLIB_SIGNATURES, name) ? STDLIB_SIGNATURES[name as StdlibName] : undefined;
}
