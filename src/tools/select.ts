// Choosing picos by their place, their rulesets and their names.
import { findPico, type MeshView } from './paths.ts';
import { PicoTree } from './pico-tree.ts';

export interface Selection {
  /** A path. That pico and its descendants. */
  under?: string;
  /** Only picos that have this ruleset. */
  rid?: string;
  /** Only picos with this name, in which `*` stands for any text. */
  name?: string;
}

/** Without a regular expression, whose time a pattern with many stars could make exponential. */
function fitsPattern(pattern: string, name: string): boolean {
  const [first = '', ...others] = pattern.split('*');
  const last = others.pop();
  if (last === undefined) return name === pattern;
  if (!name.startsWith(first)) return false;
  let position = first.length;
  for (const piece of others) {
    const found = name.indexOf(piece, position);
    if (found < 0) return false;
    position = found + piece.length;
  }
  return name.length - last.length >= position && name.endsWith(last);
}

/** The ids of the chosen picos, depth first. Without `under` it looks under the view's first top. */
export async function selectPicos(view: MeshView, { under, rid, name }: Selection): Promise<string[]> {
  const tree = PicoTree.of(view.engine);
  const topId = under === undefined ? (view.tops[0] ?? '') : (await findPico(view, under)).id;
  await tree.loadPaths([topId]);
  const top = tree.node(topId);
  const ids: string[] = [];
  for await (const node of tree.walk(top ? [top] : [])) {
    const fits = (rid === undefined || node.rids.includes(rid)) && (name === undefined || fitsPattern(name, node.name));
    if (fits && (view.shows?.(node) ?? true)) ids.push(node.id);
  }
  return ids;
}
