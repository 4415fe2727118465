// Annotated functions as queries.
import type { Bindings } from '../../krl/analysis/bindings.ts';
import { literalValue } from '../../krl/analysis/expressions.ts';
import type { Declaration, Parameter } from '../../krl/syntax/ast.ts';
import type { Annotation, FieldTag } from '../annotations/tags.ts';
import { unlessEmpty } from '../collections.ts';
import { HEADERS } from '../constraints.ts';
import type { Arg, Query } from '../types.ts';
import { textOf } from './text.ts';

/** The parameters of a global function or action, or of its alias; `unknown` for another module's; else undefined. */
export function paramsOf({ value }: Declaration, bindings: Bindings): Parameter[] | 'unknown' | undefined {
  const node = bindings.follow(value);
  if (node.kind === 'Function' || node.kind === 'Defaction') return node.params;
  return node.kind === 'QualifiedName' && !['ent', 'meta', 'event'].includes(node.module.text) ? 'unknown' : undefined;
}

function argOf(name: string, required: boolean, tag: FieldTag | undefined): Arg {
  return { name, type: tag?.type ?? 'Any', required, ...(tag?.description && { description: tag.description }) };
}

function argOfParam({ name, default: fallback }: Parameter, tag: FieldTag | undefined): Arg {
  const arg = argOf(name.text, fallback === null, tag);
  if (!fallback) return arg;
  const value = literalValue(fallback);
  if (value === undefined) return { ...arg, defaultExpr: textOf(fallback) };
  return { ...arg, default: value, ...(value !== null && tag?.isTyped && tag.type === 'Any' && { mixed: true }) };
}

export function queryOf(name: string, params: Parameter[] | 'unknown', annotation: Annotation): Query {
  const { description, fields, returns = 'Any', marks } = annotation;
  const args =
    params === 'unknown'
      ? [...fields.values()].map((tag) => argOf(tag.name, false, tag))
      : params.map((param) => argOfParam(param, fields.get(param.name.text)));
  const examples = annotation.examples.map((each) => ({
    name: each.name,
    args: each.values,
    ...unlessEmpty('expect', each.expect),
  }));
  return {
    name,
    description,
    args: args.filter((arg) => arg.name !== HEADERS),
    returns,
    ...unlessEmpty('examples', examples),
    ...marks,
  };
}
