// What a new version of a schema would break for callers of the old one.
import { groupBy } from './collections.ts';
import { choicesOf, describeConstraint, entryKey, satisfies } from './constraints.ts';
import type { Arg, Constraint, PicoEvent, PicoQuery, PicoSchema } from './types.ts';

export interface BreakingChange {
  code:
    | 'call_removed'
    | 'input_removed'
    | 'input_required'
    | 'input_type'
    | 'constraint_narrowed'
    | 'parameter_moved'
    | 'result_type';
  /** `domain:name` or `rid/name`. */
  call: string;
  /** A sentence that names the call. */
  message: string;
}

type Problem = [code: BreakingChange['code'], what: string];
type Field = Pick<Arg, 'name' | 'type' | 'required'>;

function fieldProblems(noun: string, before: Field[], after: Field[]): Problem[] {
  const gone = before.filter((old) => !after.some(({ name }) => name === old.name));
  const changed = after.flatMap(({ name, type, required }) => {
    const old = before.find((field) => field.name === name);
    const problems: Problem[] = [];
    if (required && !old?.required) problems.push(['input_required', `now requires the ${noun} \`${name}\``]);
    if (old && type !== old.type && type !== 'Any')
      problems.push(['input_type', `now takes ${type} for \`${name}\`, not ${old.type}`]);
    return problems;
  });
  return [...gone.map(({ name }): Problem => ['input_removed', `no longer takes the ${noun} \`${name}\``]), ...changed];
}

/**
 * True if every value that met `old` meets `next`. Two different open patterns cannot be compared, so they count as
 * narrower.
 */
function implies(old: Constraint, next: Constraint): boolean {
  if (old.attr !== next.attr) return false;
  const keyOf = (constraint: Constraint) => entryKey({ domain: null, name: null, constraints: [constraint] });
  if (keyOf(old) === keyOf(next)) return true;
  if (old.op === 'pattern' && next.op === 'pattern' && old.pattern === next.pattern && !old.flags) return true;
  const values = old.op === 'const' ? [old.value] : old.flags ? undefined : choicesOf(old.pattern);
  return values?.every((value) => satisfies(value, next)) ?? false;
}

function shapeProblems(old: PicoEvent, next: PicoEvent): Problem[] {
  const narrowed = next.constraints.filter((constraint) => !old.constraints.some((each) => implies(each, constraint)));
  return [
    ...narrowed.map(
      (each): Problem => ['constraint_narrowed', `now needs \`${each.attr}\` to ${describeConstraint(each)}`],
    ),
    ...fieldProblems('attribute', old.attrs, next.attrs),
  ];
}

/**
 * One name can have several shapes. An old one is safe if any new one takes its calls; else the nearest says why not.
 */
function eventProblems(old: PicoEvent, shapes: PicoEvent[]): Problem[] {
  const same = shapes.filter((shape) => entryKey(shape) === entryKey(old));
  const candidates = [...same, ...shapes].map((shape) => shapeProblems(old, shape));
  if (candidates.some((problems) => problems.length === 0)) return [];
  return (
    (same.length > 0 ? candidates : candidates.sort((a, b) => a.length - b.length))[0] ?? [['call_removed', 'is gone']]
  );
}

function queryProblems(old: PicoQuery, next: PicoQuery | undefined): Problem[] {
  if (!next) return [['call_removed', 'is gone']];
  const problems = fieldProblems('parameter', old.args, next.args);
  const moved = old.args.find(
    ({ name }, index) => ![-1, index].includes(next.args.findIndex((arg) => arg.name === name)),
  );
  if (moved)
    problems.push([
      'parameter_moved',
      `has \`${moved.name}\` in another position, which breaks module calls that pass it by position`,
    ]);
  if (old.returns !== 'Any' && next.returns !== old.returns)
    problems.push(['result_type', `now returns ${next.returns}, not ${old.returns}`]);
  return problems;
}

/** Additions and changed descriptions break nobody. For rulesets, pass `mergeSchemas(schemas)`. */
export function breakingChanges(before: PicoSchema, after: PicoSchema): BreakingChange[] {
  const eventName = ({ domain, name }: PicoEvent) => `${domain}:${name}`;
  const queryName = ({ rid, name }: PicoQuery) => `${rid}/${name}`;
  const events = groupBy(after.events, eventName);
  const queries = groupBy(after.queries, queryName);
  const describe = (kind: string, call: string, problems: Problem[]) =>
    problems.map(([code, what]) => ({ code, call, message: `The ${kind} ${call} ${what}.` }));
  const changes = [
    ...before.events.flatMap((old) =>
      describe('event', eventName(old), eventProblems(old, events.get(eventName(old)) ?? [])),
    ),
    ...before.queries.flatMap((old) =>
      describe('query', queryName(old), queryProblems(old, queries.get(queryName(old))?.[0])),
    ),
  ];
  return [...new Map(changes.map((change) => [change.message, change])).values()];
}
