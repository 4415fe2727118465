// Who is whose child, and which keys belong to whom. Only ids and names are held in memory.
// An old pico names its relatives by the ECIs of family channels, not by their ids.
import { newId } from '../../engine/ids.ts';
import { isJsonMap, type JsonMap } from '../../json.ts';
import { homeDamaged, type OldDatabase } from './old-home.ts';

export interface Member {
  id: string;
  parentId: string | null;
  /** The channel by which it reaches its parent. */
  parentEci: string | null;
  /** In their old order. */
  children: Member[];
  ecis: string[];
  rids: string[];
  variables: [rid: string, name: string][];
  /** Its parent was gone, so it now belongs to the first root. */
  isAdopted?: boolean;
}

export interface Family {
  /** The old engine's first root comes first. */
  roots: Member[];
  size: number;
}

export function ownerOf(db: OldDatabase, eci: unknown): string | undefined {
  if (typeof eci !== 'string') return undefined;
  // A pico's own id is a channel too, which is not stored.
  const id = db.map('pico-channel', eci)?.picoId ?? eci;
  return typeof id === 'string' && db.get('pico', id) !== undefined ? id : undefined;
}

/** Parents before their children. */
export function* membersBelow(top: Member): Generator<Member> {
  const queue = [top];
  for (const member of queue) {
    yield member;
    for (const child of member.children) queue.push(child);
  }
}

function inOldOrder(db: OldDatabase, { id, children }: Member): Member[] {
  const listed = (db.map('pico', id) as JsonMap).children;
  const places = new Map((Array.isArray(listed) ? listed : []).map((eci, place) => [ownerOf(db, eci), place]));
  return children.sort((a, b) => (places.get(a.id) ?? places.size) - (places.get(b.id) ?? places.size));
}

async function listBelongings(db: OldDatabase, members: Map<string, Member>): Promise<void> {
  // Most picos have the same rids and names, so one copy of each is kept.
  const words = new Map<string, string>();
  const shared = (word: string): string => words.get(word) ?? (words.set(word, word), word);
  for await (const [[eci = ''], channel] of db.under('pico-channel')) {
    if (!isJsonMap(channel) || typeof channel.picoId !== 'string') throw homeDamaged(`the channel ${eci} has no pico`);
    members.get(channel.picoId)?.ecis.push(eci);
  }
  for await (const [[id = '', rid = '']] of db.under('pico-ruleset', { values: false })) {
    members.get(id)?.rids.push(shared(rid));
  }
  for await (const [[id = '', rid = '', name = '']] of db.under('entvar', { values: false })) {
    members.get(id)?.variables.push([shared(rid), shared(name)]);
  }
}

/** Every pico gets a place, even one whose parent is gone: its channels still worked. */
export async function readFamily(db: OldDatabase): Promise<Family> {
  const members = new Map<string, Member>();
  for await (const [[id = ''], pico] of db.under('pico')) {
    if (!isJsonMap(pico)) throw homeDamaged(`the record of the pico ${id} is not a map`);
    const parentEci = typeof pico.parent === 'string' ? pico.parent : null;
    members.set(id, {
      id,
      parentId: ownerOf(db, parentEci) ?? null,
      parentEci,
      children: [],
      ecis: [],
      rids: [],
      variables: [],
    });
  }
  await listBelongings(db, members);
  const firstId = db.get('root-pico');
  const roots = [...members.values()].filter(({ parentEci }) => parentEci === null);
  roots.sort((a, b) => Number(b.id === firstId) - Number(a.id === firstId));
  const [first] = roots;
  for (const member of members.values()) {
    if (first && member.parentEci !== null && member.parentId === null) {
      Object.assign(member, { parentId: first.id, parentEci: newId(), isAdopted: true });
    }
    members.get(member.parentId ?? '')?.children.push(member);
  }
  let reached = 0;
  for (const root of roots) {
    for (const member of membersBelow(root)) {
      reached++;
      if (member.children.length > 1) member.children = inOldOrder(db, member);
    }
  }
  if (reached < members.size) throw homeDamaged(`${members.size - reached} of its picos descend from no root`);
  return { roots, size: reached };
}
