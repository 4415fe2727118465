import type { Unbound } from '../analysis/bindings.ts';
import { BUILTIN_SIGNATURES } from '../builtin-signatures.ts';
import { didYouMean } from '../suggest.ts';

/** What other languages call things, and how KRL writes them. */
const FOREIGN_NAMES = new Map(
  Object.entries({
    null: 'undefined nil None NULL',
    true: 'True TRUE',
    false: 'False FALSE',
    '.length()': 'size len count',
    '.append(x)': 'push concat add',
    '.as("String")': 'toString str String',
    '.as("Number")': 'parseInt parseFloat toNumber Number',
    '.uc()': 'toUpperCase upper',
    '.lc()': 'toLowerCase lower',
    '.index(x)': 'indexOf',
    '.filter(f).head()': 'find',
    '.head()': 'first',
    '.any(f)': 'some',
    '.all(f)': 'every',
    '.substr(start, length)': 'substring',
    '.encode()': 'stringify JSON',
    '.decode()': 'parse',
    '.klog("label")': 'print console log',
    'xs >< x': 'includes',
    'math:round(x)': 'round Math',
    'math:floor(x)': 'floor',
    'math:abs(x)': 'abs',
    'time:now()': 'now Date',
    'event:attrs': 'attrs',
  }).flatMap(([krl, names]) => names.split(' ').map((name) => [name, krl] as const)),
);

function* namesIn({ visible }: Unbound): Iterable<string> {
  for (const { name } of visible()) yield name;
}

export function undefinedNameHint(name: string, unbound: Unbound): string | undefined {
  const later = unbound.later?.names[0]?.range;
  if (later) return `It is declared on line ${later.line}, and only a function can use a name before it has its value.`;
  if (name === 'ent' || Object.hasOwn(BUILTIN_SIGNATURES, name))
    return `A module's members follow a colon: \`${name}:name\`.`;
  const similar = didYouMean(name, namesIn(unbound));
  if (unbound.inSelector)
    return [similar, `Attributes are not variables: write \`event:attrs{"${name}"}\`.`].filter(Boolean).join(' ');
  const foreign = FOREIGN_NAMES.get(name);
  return similar ?? (foreign && `KRL writes this as \`${foreign}\`.`);
}
