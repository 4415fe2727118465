/** The meta block as data. */
import type { Json, JsonMap } from '../../json.ts';
import type { Expression, Name, Ruleset } from '../syntax/ast.ts';
import { printExpression } from '../syntax/print.ts';
import { str } from '../values/index.ts';

export function metaOf(ruleset: Ruleset): JsonMap {
  const meta: JsonMap = ruleset.version ? { version: ruleset.version.value } : {};
  const append = (key: string, items: Json[]) => {
    const list = (meta[key] ??= []) as Json[];
    for (const item of items) list.push(item);
  };
  const texts = (names: Name[]) => names.map(({ text }) => text);
  for (const item of ruleset.meta) {
    switch (item.kind) {
      case 'MetaText':
        meta[item.key] = constant(item.value);
        break;
      case 'MetaLogging':
        meta.logging = item.on;
        break;
      case 'MetaShares':
        append('shares', texts(item.names));
        break;
      case 'MetaProvides':
        append('provides', texts(item.names));
        break;
      case 'MetaConfigure':
        append('configure', texts(item.declarations.map(({ name }) => name)));
        break;
      case 'MetaUse': {
        const use = { kind: 'module', rid: item.rid.text, alias: (item.alias ?? item.rid).text };
        append('use', [item.with.length > 0 ? { ...use, with: texts(item.with.map(({ name }) => name)) } : use]);
      }
    }
  }
  return meta;
}

/** No pico is at hand to run code for, so anything but literals and `+` stands as its source text. */
function constant(node: Expression): Json {
  switch (node.kind) {
    case 'Number':
    case 'String':
    case 'Boolean':
      return node.value;
    case 'Null':
      return null;
    case 'Chevron':
      return node.parts.map((part) => (part.kind === 'ChevronText' ? part.value : str(constant(part)))).join('');
    case 'Array':
      return node.items.map(constant);
    case 'Map':
      return Object.fromEntries(node.entries.map(({ key, value }) => [key.value, constant(value)]));
    default: {
      if (node.kind !== 'Binary' || node.operator !== '+') return printExpression(node);
      const [left, right] = [constant(node.left), constant(node.right)];
      return typeof left === 'number' && typeof right === 'number' ? left + right : str(left) + str(right);
    }
  }
}
