// The reference page of one ruleset.
import type {
  Arg,
  Attr,
  Constraint,
  Emit,
  Entry,
  Guard,
  Operation,
  Precheck,
  Query,
  RulesetSchema,
} from '../src/surface/index.ts';
import { blocks, cellCode, code, fence, link, list, paragraphs, slugger, table, text } from './markdown.ts';

export interface ExampleTarget {
  rid: string;
  rule?: string;
  query?: string;
  example: string;
}

export interface PageOptions {
  /** Where the "Try it" link beside an example leads. Without it there is no such link. */
  exampleLink?: (target: ExampleTarget) => string;
}

/** The only HTML a page holds. The HTML renderer lets exactly these through. */
export const FOLD = { open: '<details><summary>Select</summary>', close: '</details>' };

export interface Example {
  name: string;
  values: object;
  expect?: string[];
  href?: string;
}

const labelled = (label: string, content: string): string => content && `**${label}:** ${content}`;
const section = (label: string, content: string): string => content && `**${label}**\n\n${content}`;

export const deprecation = (reason: string | undefined): string =>
  reason === undefined ? '' : `**Deprecated.** ${text(reason)}`;

export function constraintText(constraint: Constraint): string {
  if (constraint.op === 'const') return `${code(constraint.attr)} = ${code(JSON.stringify(constraint.value))}`;
  return `${code(constraint.attr)} matching ${code(`/${constraint.pattern}/${constraint.flags ?? ''}`)}`;
}

function entryText({ domain, name, constraints, sequence }: Entry): string {
  if (sequence) return `the sequence ${code(sequence.text)}`;
  if (domain === null) return 'any event that passes the `where`';
  return (
    code(`${domain}:${name}`) + (constraints.length > 0 ? ` with ${constraints.map(constraintText).join(' and ')}` : '')
  );
}

export function attrTable(attrs: Attr[]): string {
  const rows = attrs.map(({ name, type, required, description = '' }) => [
    cellCode(name),
    type,
    required ? 'yes' : 'no',
    text(description),
  ]);
  return table(['Attribute', 'Type', 'Required', 'Description'], rows);
}

export function argTable(args: Arg[]): string {
  const rows = args.map((arg) => {
    const fallback = arg.defaultExpr ?? (arg.default === undefined ? '' : JSON.stringify(arg.default));
    return [
      cellCode(arg.name),
      arg.type,
      arg.required ? 'yes' : 'no',
      fallback && cellCode(fallback),
      text(arg.description ?? ''),
    ];
  });
  return table(['Parameter', 'Type', 'Required', 'Default', 'Description'], rows);
}

export function exampleList(examples: Example[]): string {
  const items = examples.map(({ name, values, expect = [], href }) => {
    const expected = expect.length > 0 ? `, after which ${expect.map(code).join(' and ')}` : '';
    return `${text(name)}: ${code(JSON.stringify(values))}${expected}${href === undefined ? '' : ` ${link('Try it', href)}`}`;
  });
  return section('Examples', list(items));
}

function precheckText(precheck: Precheck): string {
  if ('call' in precheck) return code(precheck.call);
  return code(
    `${precheck.fn}(${Object.entries(precheck.args)
      .map(([param, { attr }]) => `${param} = event:attr(${JSON.stringify(attr)})`)
      .join(', ')})`,
  );
}

/** The rule's own condition is left out, since "Acts when" gives it. */
function guardText(guard: Guard): string[] {
  if ('foreach' in guard) return [`for each of ${code(guard.foreach)}`];
  if ('choose' in guard) return [`if ${code(guard.choose)} is ${code(guard.key)}`];
  if ('if' in guard) return [`if ${code(guard.if)}`];
  if ('sample' in guard) return ['if picked at random'];
  if ('onFinal' in guard) return ['on the last item'];
  if ('branch' in guard && guard.branch === 'notfired') return ['when the rule does not fire'];
  return [];
}

function emitText(emit: Emit): string[] {
  const guards = emit.when
    .flatMap(guardText)
    .map((guard) => `, ${guard}`)
    .join('');
  if (emit.via === 'action')
    return emit.name.includes(':') && !emit.name.startsWith('ctx:') ? [`calls ${code(emit.name)}${guards}`] : [];
  const event = code(`${emit.domain ?? '*'}:${emit.type ?? '*'}`);
  if (emit.via !== 'send')
    return [`${emit.via}s ${event}${emit.typeExpr ? ` (named by ${code(emit.typeExpr)})` : ''}${guards}`];
  const target = emit.replyTo
    ? ` to the channel in attribute ${code(emit.replyTo)}`
    : emit.target
      ? ` to ${code(emit.target)}`
      : '';
  return [`sends ${event}${target}${guards}`];
}

const CONFIRM_TRAITS = { caller: 'held until a person agrees', owner: 'held until the owner agrees' };

export function traitsOf(
  call: Pick<Operation, 'destructive' | 'idempotent' | 'confirm' | 'internal' | 'secrets'> & Pick<Query, 'watch'>,
): string {
  return [
    call.destructive && 'destructive',
    call.idempotent && 'idempotent',
    call.confirm && CONFIRM_TRAITS[call.confirm],
    call.watch && 'can be watched',
    call.internal && 'internal: not a tool',
    call.secrets && `masked in logs: ${call.secrets.map(code).join(' and ')}`,
  ]
    .filter(Boolean)
    .join(', ');
}

/** What a query's signature does not say. */
export function queryNotes(query: Query): string {
  return blocks(labelled('Returns', text(query.returnsDescription ?? '')), labelled('Traits', traitsOf(query)));
}

function operationBody(rid: string, operation: Operation, { exampleLink }: PageOptions): string {
  const { rule, condition, examples = [] } = operation;
  const traits = traitsOf(operation);
  const siblings = operation.alsoSelectedBy.map(
    (other) => code(other.rule) + (other.condition ? `, which acts when ${code(other.condition)}` : ''),
  );
  return blocks(
    deprecation(operation.deprecated),
    paragraphs(operation.description),
    labelled('Send', operation.entry.map(entryText).join(', or ')),
    labelled('Rule', code(rule) + (traits && ` (${traits})`)),
    attrTable(operation.attrs),
    exampleList(
      examples.map((each) => ({ ...each, values: each.attrs, href: exampleLink?.({ rid, rule, example: each.name }) })),
    ),
    condition && labelled('Acts when', code(condition)),
    labelled('Check first', operation.prechecks.map(precheckText).join(', ')),
    section('May emit', list([...new Set(operation.emits.flatMap(emitText))])),
    section('Other rules on the same event', list(siblings)),
    FOLD.open,
    fence('krl', operation.select),
    FOLD.close,
  );
}

function queryBody(rid: string, query: Query, { exampleLink }: PageOptions): string {
  const { name, args, examples = [] } = query;
  const moduleCall = `${rid.split(/[.-]/).at(-1)}:${name}(${args.map((arg) => arg.name).join(', ')})`;
  return blocks(
    deprecation(query.deprecated),
    paragraphs(query.description),
    argTable(args),
    queryNotes(query),
    exampleList(
      examples.map((each) => ({
        ...each,
        values: each.args,
        href: exampleLink?.({ rid, query: name, example: each.name }),
      })),
    ),
    labelled(
      'Call',
      `${code(`/sky/query/<eci>/${rid}/${name}`)}, or ${code(moduleCall)} where the ruleset provides it as a module`,
    ),
  );
}

export function querySignature({ name, args, returns }: Query): string {
  return `${name}(${args.map((arg) => arg.name + (arg.required ? '' : '?')).join(', ')}) → ${returns}`;
}

function eventTitle({ entry, rule }: Operation): string {
  const events = entry.flatMap(({ domain, name }) => (domain === null ? [] : [`${domain}:${name}`]));
  return [...new Set(events)].join(', ') || rule;
}

export function rulesetMarkdown(schema: RulesetSchema, options: PageOptions = {}): string {
  const { rid, operations, queries } = schema;
  const titles = operations.map(eventTitle);
  const isShared = (title: string) => titles.indexOf(title) !== titles.lastIndexOf(title);
  const groups = [
    {
      name: 'Operations',
      items: operations.map((operation) => {
        const title = eventTitle(operation);
        return {
          title: isShared(title) ? `${title} (${operation.rule})` : title,
          body: operationBody(rid, operation, options),
        };
      }),
    },
    {
      name: 'Queries',
      items: queries.map((query) => ({ title: querySignature(query), body: queryBody(rid, query, options) })),
    },
  ].filter(({ items }) => items.length > 0);

  const slug = slugger();
  slug(rid);
  const contents = groups.map(({ name, items }) => {
    slug(name);
    return section(name, list(items.map(({ title }) => link(code(title), `#${slug(title)}`))));
  });
  const sections = groups.map(({ name, items }) =>
    blocks(`## ${name}`, ...items.map(({ title, body }) => `### ${code(title)}\n\n${body}`)),
  );
  return `${blocks(`# ${text(rid)}`, paragraphs(schema.description ?? ''), `Version: ${text(schema.rid_version)}`, ...contents, ...sections)}\n`;
}
