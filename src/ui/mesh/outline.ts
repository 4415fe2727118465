// Which picos the map draws. A mesh may hold thousands and a screen about thirty, so the rest are folded away.

/** How many children an unfolded pico shows at first. With the box for the rest they fill a grid of 3 by 9. */
export const FAMILY_SHOWN = 26;
/** Levels unfold by themselves, from the root down, while they fit in so many boxes. */
const MAX_BOXES = 34;

type Children = (id: string) => string[];

/** For each pico that the user folded or unfolded, how many of its children are shown. */
export type Folds = Partial<Record<string, number>>;

/** The children that are drawn, for each pico that is. */
export type Outline = Map<string, string[]>;

function levelsThatFit(rootId: string, childrenOf: Children): number {
  let [levels, boxes, level] = [0, 1, [rootId]];
  while (level.length > 0) {
    level = level.flatMap((id) => childrenOf(id).slice(0, FAMILY_SHOWN));
    boxes += level.length;
    if (boxes > MAX_BOXES) break;
    levels++;
  }
  return levels;
}

export function outlineOf(rootId: string, childrenOf: Children, folds: Folds): Outline {
  const levels = levelsThatFit(rootId, childrenOf);
  const outline: Outline = new Map();
  const pending = [{ id: rootId, depth: 0 }];
  for (const { id, depth } of pending) {
    const all = childrenOf(id);
    const count = folds[id] ?? (depth < levels ? FAMILY_SHOWN : 0);
    // A box for the rest would take the place of the one pico that it stands for.
    const shown = count > 0 && all.length === count + 1 ? all : all.slice(0, count);
    outline.set(id, shown);
    for (const child of shown) pending.push({ id: child, depth: depth + 1 });
  }
  return outline;
}

/** Only these picos and their ancestors. Each lineage runs from the root down. */
export function outlineOfLineages(lineages: string[][]): Outline {
  const outline: Outline = new Map();
  for (const line of lineages) {
    for (const [depth, id] of line.entries()) {
      if (outline.has(id)) continue;
      outline.set(id, []);
      outline.get(line[depth - 1] ?? '')?.push(id);
    }
  }
  return outline;
}
