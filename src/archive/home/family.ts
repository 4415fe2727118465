// Who is whose child. An old pico names its relatives by the ECIs of family channels, not by their ids.
import { newId } from '../../engine/ids.ts';
import { isJsonMap, type JsonMap } from '../../json.ts';
import { homeDamaged, type OldDatabase } from './old-home.ts';

/** The section of the copy that lists each pico's channels. */
export const CHANNEL_INDEX = 'picomesh-channel';
const INDEXED_AT_ONCE = 2_000;

export interface Member {
  id: string;
  parentId: string | null;
  /** The channel by which it reaches its parent. */
  parentEci: string | null;
  /** In their old order. */
  children: Member[];
  /** Its parent was gone, so it now belongs to the first root. */
  isAdopted?: boolean;
}

export interface Family {
  /** The old engine's first root comes first. */
  roots: Member[];
  size: number;
}

export async function indexChannels(db: OldDatabase): Promise<void> {
  let batch: string[][] = [];
  for await (const [[eci = ''], channel] of db.under('pico-channel')) {
    if (!isJsonMap(channel) || typeof channel.picoId !== 'string') throw homeDamaged(`the channel ${eci} has no pico`);
    if (batch.push([CHANNEL_INDEX, channel.picoId, eci]) < INDEXED_AT_ONCE) continue;
    await db.index(batch);
    batch = [];
  }
  await db.index(batch);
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

/** Every pico gets a place, even one whose parent is gone: its channels still worked. */
export async function readFamily(db: OldDatabase): Promise<Family> {
  const members = new Map<string, Member>();
  for await (const [[id = ''], pico] of db.under('pico')) {
    if (!isJsonMap(pico)) throw homeDamaged(`the record of the pico ${id} is not a map`);
    const parentEci = typeof pico.parent === 'string' ? pico.parent : null;
    members.set(id, { id, parentId: ownerOf(db, parentEci) ?? null, parentEci, children: [] });
  }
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
