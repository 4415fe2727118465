import { cluster, hierarchy } from 'd3-hierarchy';

export const NODE = { width: 196, height: 52 };
const GAP = { x: 60, y: 16 };
/** More childless siblings than this are packed in a grid, since one column of a thousand could not be read. */
const MAX_COLUMN_WIDTH = 8;
/** A grid grows only downwards from here, so that it always fits the window's width. */
const MAX_COLUMNS = 3;
const GRID_GAP = 14;

export interface Point {
  x: number;
  y: number;
}

export interface Box extends Point {
  width: number;
  height: number;
}

export interface Layout {
  /** Each pico's top left corner. */
  places: Map<string, Point>;
  /** The frames around packed siblings. */
  grids: Box[];
  /** All parent links, as one SVG path. */
  links: string;
  bounds: Box;
}

/** Whether any of the pico at this place is inside the box. */
export function touches({ x, y }: Point, box: Box): boolean {
  return x + NODE.width >= box.x && y + NODE.height >= box.y && x <= box.x + box.width && y <= box.y + box.height;
}

/** The smallest box that holds the picos at these places. */
export function boxAround(places: Point[]): Box {
  const [xs, ys] = [places.map(({ x }) => x), places.map(({ y }) => y)];
  const [x, y] = [Math.min(...xs), Math.min(...ys)];
  return { x, y, width: Math.max(...xs) + NODE.width - x, height: Math.max(...ys) + NODE.height - y };
}

/** A pico, or a grid of childless siblings. */
type Item = { id: string } | { members: string[]; columns: number };

function sizeOf(item: Item): { width: number; height: number } {
  if ('id' in item) return NODE;
  const rows = Math.ceil(item.members.length / item.columns);
  return {
    width: item.columns * (NODE.width + GRID_GAP) + GRID_GAP,
    height: rows * (NODE.height + GRID_GAP) + GRID_GAP,
  };
}

/** A curve between two picos that leaves and meets their sides, and bows outward when they share a column. */
export function arc(from: Point, to: Point): string {
  const [y1, y2] = [from.y + NODE.height / 2, to.y + NODE.height / 2];
  if (from.x === to.x) {
    const x = from.x + NODE.width;
    const bow = x + 28 + Math.min(Math.abs(y2 - y1) / 6, 90);
    return `M${x},${y1}C${bow},${y1} ${bow},${y2} ${x},${y2}`;
  }
  const [x1, x2] = from.x < to.x ? [from.x + NODE.width, to.x] : [from.x, to.x + NODE.width];
  return `M${x1},${y1}C${(x1 + x2) / 2},${y1} ${(x1 + x2) / 2},${y2} ${x2},${y2}`;
}

/** Lays the family tree out from left to right. */
export function layOut(rootId: string, childrenOf: (id: string) => string[]): Layout {
  const itemsUnder = (item: Item): Item[] => {
    if (!('id' in item)) return [];
    const children = childrenOf(item.id);
    const members = children.filter((id) => childrenOf(id).length === 0);
    if (members.length <= MAX_COLUMN_WIDTH) return children.map((id) => ({ id }));
    const parents = children.filter((id) => childrenOf(id).length > 0).map((id) => ({ id }));
    return [...parents, { members, columns: Math.min(Math.ceil(Math.sqrt(members.length / 2)), MAX_COLUMNS) }];
  };

  // In a cluster layout every leaf has a band of its own, so a wide grid never runs into a neighbour's children.
  const tree = cluster<Item>()
    .nodeSize([1, 1])
    .separation(
      (a, b) => (sizeOf(a.data).height + sizeOf(b.data).height) / 2 + GAP.y * (a.parent === b.parent ? 1 : 2),
    )(hierarchy<Item>({ id: rootId }, itemsUnder));

  const layout: Layout = { places: new Map(), grids: [], links: '', bounds: { x: 0, y: 0, ...NODE } };
  const cornerOf = (node: typeof tree): Point => ({
    x: node.depth * (NODE.width + GAP.x),
    y: node.x - NODE.height / 2,
  });
  let [top, right, bottom] = [0, 0, 0];

  for (const node of tree) {
    const item = node.data;
    const size = sizeOf(item);
    const box = { x: cornerOf(node).x, y: node.x - size.height / 2, ...size };
    [top, right, bottom] = [
      Math.min(top, box.y),
      Math.max(right, box.x + box.width),
      Math.max(bottom, box.y + box.height),
    ];
    if (node.parent) layout.links += arc(cornerOf(node.parent), cornerOf(node));
    if ('id' in item) {
      layout.places.set(item.id, cornerOf(node));
      continue;
    }
    layout.grids.push(box);
    for (const [index, id] of item.members.entries()) {
      layout.places.set(id, {
        x: box.x + GRID_GAP + (index % item.columns) * (NODE.width + GRID_GAP),
        y: box.y + GRID_GAP + Math.floor(index / item.columns) * (NODE.height + GRID_GAP),
      });
    }
  }
  layout.bounds = { x: 0, y: top, width: right + GAP.x / 2, height: bottom - top };
  return layout;
}
