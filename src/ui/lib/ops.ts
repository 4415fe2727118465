import type { JsonMap } from '../../json.ts';
import type { OperationName, Operations } from '../../ops/index.ts';
import type { RowPage } from '../../tools/fan-out.ts';
import { request } from './http.ts';

export type Output<Name extends OperationName> = Operations[Name]['output'];

export function op<Name extends OperationName>(name: Name, input: Operations[Name]['input']): Promise<Output<Name>> {
  return request('POST', `api/ops/${name}`, input);
}

/** An operation with `select`, which gives a row for each pico in place of its usual result. */
export function opOnMany<Name extends OperationName>(
  name: Name,
  input: Operations[Name]['input'] & { select: object },
): Promise<RowPage> {
  return request('POST', `api/ops/${name}`, input);
}

/** Queries a bundled ruleset, whose answers have a known shape. */
export async function ask<Result>(eci: string, rid: string, name: string, args: JsonMap = {}): Promise<Result> {
  return (await op('query', { eci, rid, name, args })).result as Result;
}

export type RuleOutcome = NonNullable<Output<'raise_event'>['ruleOutcomes']>[number];
