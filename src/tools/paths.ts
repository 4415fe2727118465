// A pico's path, such as /Acme/North/f1, and the pico that a path or its ending means.
// In a path, a name's own `/` is written %2F. A name that is empty, or that a sibling has too, ends in ~<the pico's
// id>.
import type { Engine } from '../engine/api.ts';
import type { PicoInfo } from '../engine/records.ts';
import { PicoError } from '../errors.ts';
import { nearest } from '../nearest.ts';
import { PicoTree, type TreeNode } from './pico-tree.ts';

const LISTED = 20;
const COMPARED = 2_000;

/** The part of an engine that one caller sees. */
export interface MeshView {
  engine: Engine;
  /** The ids of the picos that `/` stands for: an owner's roots, or the top of a subtree. */
  tops: readonly string[];
  /** Whether this caller may know of a pico under them. Default: of all. */
  shows?: (node: TreeNode) => boolean;
}

export const escapeName = (name: string): string => name.replace(/%(?=2f|25)/gi, '%25').replaceAll('/', '%2F');

const unescapeName = (text: string): string => text.replace(/%2f|%25/gi, decodeURIComponent);

/** From the pico's root, or from the top that it is under. Empty for a pico that is gone. */
export function pathOf(
  engine: Engine,
  picoId: string,
  tops: readonly string[] = [],
  shows?: MeshView['shows'],
): string {
  const tree = PicoTree.of(engine);
  let node = tree.node(picoId);
  if (!node) return '';
  let path = '';
  for (; node.parent && !tops.includes(node.id); node = node.parent) {
    const mark = node.name === '' || tree.hasNamesake(node, shows) ? `~${node.id}` : '';
    path = `/${escapeName(node.name)}${mark}${path}`;
  }
  return path || '/';
}

/** The id of the deepest pico that is, or is above, each of these. */
export function commonAncestor(engine: Engine, picoIds: readonly string[]): string | undefined {
  const tree = PicoTree.of(engine);
  let top = tree.node(picoIds[0] ?? '');
  for (const node of picoIds.flatMap((id) => tree.node(id) ?? [])) while (top && !isUnder(node, top)) top = top.parent;
  return top?.id;
}

/** The pico that a part such as `f1~<id>` pins down. */
function pinned(tree: PicoTree, part: string): TreeNode[] {
  const mark = part.lastIndexOf('~');
  const node = mark < 0 ? undefined : tree.node(part.slice(mark + 1));
  return node?.name === unescapeName(part.slice(0, mark)) ? [node] : [];
}

function childrenMeant(tree: PicoTree, parents: TreeNode[], part: string): TreeNode[] {
  const named = parents.flatMap((node) => tree.childrenNamed(node, unescapeName(part)));
  return named.length > 0 ? named : pinned(tree, part).filter(({ parent }) => parent && parents.includes(parent));
}

async function descend(tree: PicoTree, from: TreeNode[], parts: string[]): Promise<TreeNode[]> {
  let found = from;
  for (const part of parts) {
    for (const node of found) await tree.loadFamily(node);
    found = childrenMeant(tree, found, part);
  }
  return found;
}

function isUnder(node: TreeNode, top: TreeNode): boolean {
  for (let up: TreeNode | undefined = node; up; up = up.parent) if (up === top) return true;
  return false;
}

const partsOf = (path: string): string[] => path.split('/').filter((part) => part !== '');

/** The first way of reading the text that fits any pico decides: a path from a top, a whole name, an ending. */
async function matches({ engine, tops: topIds, shows = () => true }: MeshView, given: string): Promise<TreeNode[]> {
  const tree = PicoTree.of(engine);
  const tops = topIds.flatMap((id) => tree.node(id) ?? []);
  const parts = partsOf(given);
  const isShown = (node: TreeNode) => tops.includes(node) || shows(node);
  const isInside = (node: TreeNode) => tops.some((top) => isUnder(node, top));
  const named = async (name: string) => (await Promise.all(tops.map((top) => tree.named(top, name)))).flat();

  if (given.startsWith('/')) {
    // The operator owns every mesh, and means the first when nothing says otherwise.
    for (const starts of [tops.slice(0, 1), tops.slice(1)]) {
      const found = (await descend(tree, starts, parts)).filter(isShown);
      if (found.length > 0) return found;
    }
  }
  const whole = (await named(given)).filter((node) => isInside(node) && isShown(node));
  const [first, ...rest] = parts;
  if (whole.length > 0 || first === undefined || given.startsWith('/')) return whole;
  const starts = [...(await named(unescapeName(first))), ...pinned(tree, first)];
  return (await descend(tree, starts.filter(isInside), rest)).filter(isShown);
}

/** Says how far a path from the top leads, and what is there. */
function adviceFor({ engine, tops, shows = () => true }: MeshView, given: string): string {
  const tree = PicoTree.of(engine);
  let node = given.startsWith('/') ? tree.node(tops[0] ?? '') : undefined;
  for (const part of partsOf(given)) {
    if (!node) break;
    const next = childrenMeant(tree, [node], part).find(shows);
    if (!next) {
      const names = tree.children(node).flatMap((child) => (shows(child) ? escapeName(child.name) : []));
      const meant = nearest(part, names.slice(0, COMPARED));
      return ` ${pathOf(engine, node.id, tops)} has no child "${part}".${meant ? ` Did you mean "${meant}"?` : ''}`;
    }
    node = next;
  }
  return '';
}

/** The one pico with this path, name or ending of a path. It rejects with `unknown_pico` or `ambiguous_name`. */
export async function findPico(view: MeshView, given: string): Promise<PicoInfo> {
  const { engine, tops } = view;
  const found = await matches(view, given);
  const picos = found.slice(0, LISTED).flatMap(({ id }) => engine.pico(id) ?? []);
  const [pico] = picos;
  const quoted = JSON.stringify(given.slice(0, 200));
  if (!pico)
    throw new PicoError('notFound', 'unknown_pico', `No pico has the path ${quoted}.${adviceFor(view, given)}`);
  if (picos.length === 1) return pico;
  const paths = picos.map(({ id }) => pathOf(engine, id, tops, view.shows));
  const message = `${found.length} picos are named ${quoted}. Give the path of the one you mean: ${paths.join(', ')}.`;
  // A UI channel is the owner's to know.
  const ecis = view.shows ? {} : { ecis: picos.map(({ uiEci }) => uiEci) };
  throw new PicoError('conflict', 'ambiguous_name', message, { paths, ...ecis });
}
