// Ruleset schemas into one pico schema.
import { distinctBy, groupBy, unlessEmpty } from './collections.ts';
import { entryKey } from './constraints.ts';
import type { Attr, Conflict, Constraint, Emit, Operation, PicoEvent, PicoSchema, RulesetSchema } from './types.ts';

/** One rule as reached through one of its entries. */
export interface Source {
  rid: string;
  operation: Operation;
  domain: string;
  name: string;
  constraints: Constraint[];
}

/** Every way into the ruleset's annotated rules that a single event opens. */
export function sourcesOf({ rid, operations }: RulesetSchema): Source[] {
  return operations.flatMap((operation) =>
    distinctBy(operation.entry, entryKey).flatMap(({ domain, name, constraints }) =>
      domain === null || name === null ? [] : [{ rid, operation, domain, name, constraints }],
    ),
  );
}

/** A rule's attributes as they apply to one entry: what only its other entries demand is not demanded here. */
export function attrsOf({ operation, constraints }: Source): Attr[] {
  return operation.attrs.map((attr) => {
    const { pattern, const: constant, ...plain } = attr;
    if (pattern === undefined && constant === undefined) return attr;
    const own = constraints.find((constraint) => constraint.attr === attr.name);
    if (!own) return { ...plain, required: false };
    return own.op === 'const' ? { ...plain, const: own.value } : { ...plain, pattern: own.pattern };
  });
}

/** One attribute from the lists that mention it. It is required only if all `listCount` lists require it. */
export function mergeAttr(mentions: [Attr, ...Attr[]], listCount: number): Attr {
  const first = <Key extends keyof Attr>(key: Key) => mentions.find((attr) => attr[key] !== undefined)?.[key];
  const [description, pattern, constant] = [first('description'), first('pattern'), first('const')];
  const [usedAs, ...otherUses] = new Set(mentions.flatMap((attr) => attr.usedAs ?? []));
  return {
    name: mentions[0].name,
    type: mentions.find((attr) => attr.type !== 'Any')?.type ?? 'Any',
    required: mentions.length === listCount && mentions.every((attr) => attr.required),
    ...(description !== undefined && { description }),
    ...(pattern !== undefined && { pattern }),
    ...(constant !== undefined && { const: constant }),
    ...(usedAs && otherUses.length === 0 && { usedAs }),
  };
}

function conflictsOf(sources: [Source, ...Source[]]): Conflict[] {
  const { domain, name, constraints } = sources[0];
  const typed = sources.flatMap(({ rid, operation }) =>
    operation.attrs
      .filter((attr) => attr.type !== 'Any')
      .map((attr) => ({ attr: attr.name, claim: { type: attr.type, rid, rule: operation.rule } })),
  );
  return [...groupBy(typed, (each) => each.attr)].flatMap(([attr, [first, ...later]]) =>
    later
      .filter(({ claim }) => claim.type !== first.claim.type)
      .map(({ claim }): Conflict => ({ domain, name, constraints, attr, types: [first.claim, claim] })),
  );
}

// `ctx:` calls and the ruleset's own actions say nothing to a caller; what those actions do is listed beside them.
function describeEmit(emit: Emit): string[] {
  if (emit.via !== 'action') return [`${emit.via} ${emit.domain ?? '*'}:${emit.type ?? '*'}`];
  return emit.name.includes(':') && !emit.name.startsWith('ctx:') ? [`call ${emit.name}`] : [];
}

function examplesOf({ rid, operation, constraints }: Source): NonNullable<PicoEvent['examples']> {
  const isForAnotherEntry = (attrs: Record<string, unknown>) =>
    constraints.some(
      (each) => each.op === 'const' && Object.hasOwn(attrs, each.attr) && attrs[each.attr] !== each.value,
    );
  return (operation.examples ?? [])
    .filter((example) => !isForAnotherEntry(example.attrs))
    .map((example) => ({ rid, rule: operation.rule, ...example }));
}

/** The stricter of these demands for approval. */
export function strictestConfirm(calls: Pick<Operation, 'confirm'>[]): Operation['confirm'] {
  return calls.some((call) => call.confirm === 'owner') ? 'owner' : calls.find((call) => call.confirm)?.confirm;
}

/** `sources` describe the event. `reached` adds its internal rules, which run too, so their warnings count. */
function mergeEvent(sources: [Source, ...Source[]], reached: Operation[]): PicoEvent {
  const confirm = strictestConfirm(reached);
  const { domain, name, constraints } = sources[0];
  const operations = sources.map((source) => source.operation);
  const mentions = groupBy(sources.flatMap(attrsOf), (attr) => attr.name);
  const prechecks = sources.flatMap(({ rid, operation }) => operation.prechecks.map(({ fn }) => ({ rid, name: fn })));
  const deprecated = operations.every((operation) => operation.deprecated) ? operations[0]?.deprecated : undefined;
  return {
    domain,
    name,
    constraints,
    attrs: [...mentions.values()].map((attrs) => mergeAttr(attrs, sources.length)),
    description: operations.find((operation) => operation.description !== '')?.description ?? '',
    sources: sources.map(({ rid, operation }) => ({ rid, rule: operation.rule })),
    ...unlessEmpty('examples', sources.flatMap(examplesOf)),
    ...unlessEmpty('mayEmit', [...new Set(operations.flatMap(({ emits }) => emits.flatMap(describeEmit)))]),
    ...unlessEmpty(
      'checkFirst',
      distinctBy(prechecks, (query) => `${query.rid}/${query.name}`),
    ),
    ...(deprecated && { deprecated }),
    ...(reached.some((operation) => operation.destructive) && { destructive: true }),
    ...(reached.every((operation) => operation.idempotent) && { idempotent: true }),
    ...(confirm && { confirm }),
    ...unlessEmpty('secrets', [...new Set(reached.flatMap((operation) => operation.secrets ?? []))]),
  };
}

/**
 * Takes the schemas in install order, which settles whose description and type win. Internal calls are left out
 * unless asked for.
 */
export function mergeSchemas(schemas: RulesetSchema[], { withInternal = false } = {}): PicoSchema {
  const isListed = ({ internal }: { internal?: true }) => withInternal || !internal;
  const all = schemas.flatMap(sourcesOf);
  const reached = groupBy(all, entryKey);
  const entries = groupBy(
    all.filter((source) => isListed(source.operation)),
    entryKey,
  );
  return {
    version: 1,
    rulesets: schemas.map(({ rid, description }) => ({ rid, description })),
    events: [...entries].map(([key, sources]) =>
      mergeEvent(
        sources,
        (reached.get(key) ?? sources).map((source) => source.operation),
      ),
    ),
    queries: schemas.flatMap(({ rid, queries }) =>
      queries.filter(isListed).map(({ internal: _, ...query }) => ({ rid, ...query })),
    ),
    conflicts: [...entries.values()].flatMap(conflictsOf),
  };
}
