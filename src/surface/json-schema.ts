// JSON Schema for calls, in the subset that every model API takes: a plain object at the root, one `type` for each
// property, text enums, and no `const`, `$ref`, `format` or unions.
import type { Json } from '../json.ts';
import { distinctBy, groupBy } from './collections.ts';
import { choicesOf, describeConstraint, hasType, typeOfValue } from './constraints.ts';
import { mergeAttr } from './merge.ts';
import type { Arg, Attr, Constraint, ValueType } from './types.ts';

/** `type` is absent for `Any`. */
export type ValueSchema = {
  type?: 'string' | 'number' | 'boolean' | 'object' | 'array';
  description?: string;
  enum?: string[];
  pattern?: string;
  items?: Record<string, never>;
  default?: Json;
};

export type ObjectSchema = { type: 'object'; properties: Record<string, ValueSchema>; required?: string[] };

/** One way to send an event: a pico schema's event, or an operation's attributes with one entry's constraints. */
export interface EventShape {
  attrs: Attr[];
  constraints: Constraint[];
}

const JSON_TYPES = { String: 'string', Number: 'number', Boolean: 'boolean', Map: 'object', Array: 'array' } as const;

/** The schema of a value of an annotation type, such as a query's declared result. */
export function valueSchema(type: ValueType): ValueSchema {
  if (type === 'Any') return {};
  // Some clients refuse an array that has no `items`.
  return type === 'Array' ? { type: 'array', items: {} } : { type: JSON_TYPES[type] };
}

function described(schema: ValueSchema, description: string | undefined, note?: string): ValueSchema {
  const text = description && note ? `${description} (${note})` : (description ?? note);
  return text ? { ...schema, description: text } : schema;
}

function objectSchema(fields: { name: string; required: boolean; schema: ValueSchema }[]): ObjectSchema {
  const required = fields.filter((field) => field.required).map((field) => field.name);
  const properties = Object.fromEntries(fields.map((field) => [field.name, field.schema]));
  return { type: 'object', properties, ...(required.length > 0 && { required }) };
}

// Validators compile `pattern` with the `u` flag, which is stricter than KRL, and some model APIs refuse lookaround.
function isPortable(pattern: string): boolean {
  try {
    return new RegExp(pattern, 'u').unicode && !/\(\?[=!<]|\\[1-9]/.test(pattern);
  } catch {
    return false;
  }
}

function textChoices(constraint: Constraint): string[] | undefined {
  if (constraint.op === 'pattern') return choicesOf(constraint.pattern);
  return typeof constraint.value === 'string' ? [constraint.value] : undefined;
}

/** `alternatives` holds each shape's constraint on this attribute; a value has to meet one of them. */
function constrainedSchema({ type, description }: Attr, alternatives: Constraint[]): ValueSchema {
  if (type === 'String' || type === 'Any') {
    const choices = alternatives.map(textChoices);
    if (choices.every((each) => each !== undefined)) {
      return described({ type: 'string', enum: [...new Set(choices.flat())] }, description);
    }
    const patterns = alternatives.map((each) => (each.op === 'pattern' && !each.flags ? each.pattern : undefined));
    if (patterns.every((each) => each !== undefined && isPortable(each))) {
      return described({ type: 'string', pattern: [...new Set(patterns)].join('|') }, description);
    }
  }
  const note = `must ${[...new Set(alternatives.map(describeConstraint))].join(' or ')}`;
  return described(valueSchema(type), description, note);
}

/** A parameter's declared type, or else its default's. */
export function typeOfArg({ type, mixed, default: fallback = null }: Arg): ValueType {
  const shown = typeOfValue(fallback);
  return type !== 'Any' || mixed || shown === 'Null' ? type : shown;
}

function typeOfDemand(demand: Constraint | undefined): ValueType | undefined {
  if (!demand) return undefined;
  if (demand.op === 'pattern' || typeof demand.value === 'string') return 'String';
  return typeof demand.value === 'number' ? 'Number' : 'Boolean';
}

/** The type that all of these agree on. `Any` says nothing, unless there is no other. */
export function commonType(types: ValueType[]): ValueType {
  const [first = 'Any', ...others] = new Set(types.filter((type) => type !== 'Any'));
  return others.length === 0 ? first : 'Any';
}

/** The attributes of an event that can be sent in any of these shapes. Their `type` is only what tags declare. */
export function attrsOfShapes(shapes: EventShape[]): Attr[] {
  const mentions = groupBy(
    shapes.flatMap((shape) => shape.attrs),
    (attr) => attr.name,
  );
  return [...mentions.values()].map((attrs) => mergeAttr(attrs, shapes.length));
}

/** For each attribute, the type that the code shows where no tag declares one. */
export function shownTypes(shapes: EventShape[]): Map<string, ValueType> {
  const mentions = shapes.flatMap(({ attrs, constraints }) => {
    const demands = new Map(constraints.map((each) => [each.attr, each]));
    return attrs.map(({ name, type, usedAs }) => ({
      name,
      type: type === 'Any' ? (typeOfDemand(demands.get(name)) ?? usedAs ?? 'Any') : type,
    }));
  });
  const byName = groupBy(mentions, ({ name }) => name);
  return new Map([...byName].map(([name, each]) => [name, commonType(each.map(({ type }) => type))]));
}

/** An event's attributes. Give every shape of one event name to get the one object that covers them all. */
export function eventAttrsSchema(shapes: EventShape[]): ObjectSchema {
  const demands = groupBy(
    shapes.flatMap((shape) => distinctBy(shape.constraints, (each) => each.attr)),
    (each) => each.attr,
  );
  const shown = shownTypes(shapes);
  return objectSchema(
    attrsOfShapes(shapes).map((declared) => {
      const attr = declared.type === 'Any' ? { ...declared, type: shown.get(declared.name) ?? 'Any' } : declared;
      const alternatives = demands.get(attr.name);
      const schema =
        alternatives?.length === shapes.length
          ? constrainedSchema(attr, alternatives)
          : described(valueSchema(attr.type), attr.description);
      return { name: attr.name, required: attr.required, schema };
    }),
  );
}

/** A query's arguments. */
export function queryArgsSchema(args: Arg[]): ObjectSchema {
  return objectSchema(
    args.map((arg) => {
      const literal = arg.default ?? null;
      const typed = literal !== null && hasType(literal, arg.type) ? { default: literal } : {};
      const note = arg.defaultExpr && `default: ${arg.defaultExpr}`;
      const schema = described({ ...valueSchema(typeOfArg(arg)), ...typed }, arg.description, note);
      return { name: arg.name, required: arg.required, schema };
    }),
  );
}
