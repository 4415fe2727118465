import { createHash } from 'node:crypto';
import { groupBy } from './collections.ts';

const LONGEST_NAME = 64;
/** A name that has to change anyway is cut well short of the limit, since clients add a prefix of their own. */
const LONGEST_HASHED_NAME = 48;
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

function hashedName({ scope, name, identity, variant }: ToolSource): string {
  const room = LONGEST_HASHED_NAME - HASH_LENGTH - 1;
  const tail = variant ? `${name}_${variant}` : name;
  const readable = clean(`${scope.slice(0, Math.max(SHORTEST_SCOPE, room - tail.length - 1))}_${tail}`).slice(0, room);
  return `${readable}_${createHash('sha256').update(identity).digest('hex').slice(0, HASH_LENGTH)}`;
}

/**
 * Names each source `<scope>_<name>`. Names that are too long end in a hash of their source, and so do all that
 * collide, so no name depends on the order of the sources.
 */
export function nameTools<Source extends ToolSource>(sources: Source[]): { source: Source; name: string }[] {
  const named = sources.map((source) => {
    const plain = clean(`${source.scope}_${source.name}`);
    return { source, name: source.variant || plain.length > LONGEST_NAME ? hashedName(source) : plain };
  });
  // A hashed name can itself equal another; each further round hashes differently.
  for (let round = 0; ; round++) {
    const colliding = [...groupBy(named, (each) => each.name).values()].filter((group) => group.length > 1).flat();
    if (colliding.length === 0) return named;
    for (const each of colliding)
      each.name = hashedName({ ...each.source, identity: each.source.identity + '+'.repeat(round) });
  }
}
