import { type ChannelSchema, valueSchema, type ValueType } from '../src/surface/index.ts';
import { callsOf, titleOf } from './calls.ts';

/** `@returns` is not enforced, and a function of any type may give null. */
export function resultSchema(returns: ValueType): object {
  const { type, ...rest } = valueSchema(returns);
  return type ? { type: [type, 'null'], ...rest } : {};
}

/** One JSON Schema whose `$defs` hold each event's attributes and each query's arguments and result. */
export function jsonSchemaDocument(schema: ChannelSchema, title: string): object {
  const definitions = callsOf(schema).flatMap((call) => {
    const input = {
      title: titleOf(call),
      ...(call.description && { description: call.description }),
      ...(call.deprecated !== undefined && { deprecated: true }),
      ...call.input,
      ...(call.examples.length > 0 && { examples: call.examples.map(({ values }) => values) }),
    };
    if (!call.returns) return [[`${call.id}Attrs`, input]];
    return [
      [`${call.id}Args`, input],
      [
        `${call.id}Result`,
        { ...resultSchema(call.returns), ...(call.returnsDescription && { description: call.returnsDescription }) },
      ],
    ];
  });
  return { $schema: 'https://json-schema.org/draft/2020-12/schema', title, $defs: Object.fromEntries(definitions) };
}
