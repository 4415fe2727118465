// Names that model APIs accept, for tools and for their properties.
import { createHash } from 'node:crypto';
import type { Ruleset } from '../krl/syntax/ast.ts';
import type { Report } from './annotations/codes.ts';
import type { Span } from '../krl/syntax/doc-comment.ts';
import { groupBy } from './collections.ts';
import type { RulesetSchema } from './types.ts';

const MAX_NAME_LENGTH = 64;
/** A name that has to change anyway is cut well short of the limit, since clients add a prefix of their own. */
const MAX_HASHED_NAME = 48;
const HASH_LENGTH = 8;
const SHORTEST_SCOPE = 8;

export interface ToolSource {
  /** The event's domain or the query's rid. */
  scope: string;
  name: string;
  /** Tells this source from every other. */
  identity: string;
  /** Words that tell it from other tools for the same event. Such a name always ends in the hash. */
  variant?: string;
}

const clean = (text: string) => text.replace(/[^A-Za-z0-9_]/g, '_');

const hashOf = (text: string) => createHash('sha256').update(text).digest('hex').slice(0, HASH_LENGTH);

function hashedName({ scope, name, identity, variant }: ToolSource): string {
  const room = MAX_HASHED_NAME - HASH_LENGTH - 1;
  const tail = variant ? `${name}_${variant}` : name;
  const readable = clean(`${scope.slice(0, Math.max(SHORTEST_SCOPE, room - tail.length - 1))}_${tail}`).slice(0, room);
  return `${readable}_${hashOf(identity)}`;
}

/**
 * Names each source `<scope>_<name>`. Names that are too long end in a hash of their source, and so do all that
 * collide or are `reserved`, so no name depends on the order of the sources.
 */
export function nameTools<Source extends ToolSource>(
  sources: Source[],
  reserved: readonly string[] = [],
): { source: Source; name: string }[] {
  const named = sources.map((source) => {
    const plain = clean(`${source.scope}_${source.name}`);
    const needsHash = source.variant || plain.length > MAX_NAME_LENGTH || reserved.includes(plain);
    return { source, name: needsHash ? hashedName(source) : plain };
  });
  // A hashed name can itself equal another; each further round hashes differently.
  for (let round = 0; ; round++) {
    const colliding = [...groupBy(named, (each) => each.name).values()].filter((group) => group.length > 1).flat();
    if (colliding.length === 0) return named;
    for (const each of colliding)
      each.name = hashedName({ ...each.source, identity: each.source.identity + '+'.repeat(round) });
  }
}

/**
 * An attribute's or parameter's name in a tool. One that model APIs refuse is spelled in ASCII and ends in its hash.
 */
export function propertyName(name: string): string {
  if (/^[\w.-]{1,64}$/.test(name) && name !== '__proto__') return name;
  const unaccented = name.normalize('NFKD').replace(/\p{M}/gu, '').replaceAll('ß', 'ss');
  const readable = unaccented.replace(/[^A-Za-z0-9]+/g, '_').replace(/^_|_$/g, '');
  return `${readable.slice(0, MAX_HASHED_NAME) || 'arg'}_${hashOf(name)}`;
}

/** Warns of names that are short enough to be kept, but pass the limit once a client adds its prefix. */
export function checkToolNames(ruleset: Ruleset, schema: RulesetSchema, report: Report): void {
  const check = (name: string, at: Span | undefined, what: string) => {
    if (!at || name.length <= MAX_HASHED_NAME || name.length > MAX_NAME_LENGTH) return;
    const message =
      `The tool name ${clean(name)} has ${name.length} characters. MCP clients add a prefix, ` +
      `and some drop a tool whose name then passes ${MAX_NAME_LENGTH}.`;
    report(
      'long_tool_name',
      at,
      message,
      `Shorten ${what} to ${MAX_HASHED_NAME} characters together, or tag it @internal.`,
    );
  };
  const places = (items: { name: { text: string; range: Span } }[]) =>
    new Map(items.map(({ name }) => [name.text, name.range]));
  const [globals, rules] = [places(ruleset.globals), places(ruleset.rules)];
  for (const { name, internal } of schema.queries)
    if (!internal) check(`${schema.rid}_${name}`, globals.get(name), "the rid and the function's name");
  for (const { rule, entry, internal } of schema.operations)
    for (const { domain, name } of internal ? [] : entry)
      check(`${domain}_${name}`, rules.get(rule), "the event's domain and name");
}
