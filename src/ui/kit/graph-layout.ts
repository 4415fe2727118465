// Places the nodes of a directed graph from left to right. Parts that no edge joins are stacked, in their given order.
import dagre from '@dagrejs/dagre';

export interface Size {
  width: number;
  height: number;
}

export interface Edge {
  from: string;
  to: string;
  /** Written on the edge, and its class. */
  label?: string;
}

interface Point {
  x: number;
  y: number;
}

export interface Drawing extends Size {
  /** Each node's top left corner. */
  places: Map<string, Point>;
  curves: (Edge & { path: string; labelAt: Point })[];
}

const GAP = 22;
const LABEL = { width: 52, height: 14 };

function connectedParts(ids: string[], edges: Edge[]): Set<string>[] {
  const neighbours = new Map(ids.map((id): [string, string[]] => [id, []]));
  for (const { from, to } of edges) {
    neighbours.get(from)?.push(to);
    neighbours.get(to)?.push(from);
  }
  const parts: Set<string>[] = [];
  const seen = new Set<string>();
  for (const id of ids) {
    if (seen.has(id)) continue;
    const part = new Set([id]);
    for (const member of part) for (const next of neighbours.get(member) ?? []) part.add(next);
    for (const member of part) seen.add(member);
    parts.push(part);
  }
  return parts;
}

/** Through the points, leaving and meeting each one level. */
function curveThrough(points: Point[]): string {
  return points
    .map(({ x, y }, index) => {
      const before = points[index - 1];
      if (!before) return `M${x},${y}`;
      const middle = (before.x + x) / 2;
      return `C${middle},${before.y} ${middle},${y} ${x},${y}`;
    })
    .join('');
}

export function drawGraph(sizes: Map<string, Size>, edges: Edge[]): Drawing {
  const drawing: Drawing = { places: new Map(), curves: [], width: 0, height: 0 };
  for (const part of connectedParts([...sizes.keys()], edges)) {
    const graph = new dagre.graphlib.Graph({ multigraph: true });
    graph.setGraph({ rankdir: 'LR', nodesep: 12, ranksep: 44, edgesep: 12 });
    for (const id of part) graph.setNode(id, { ...sizes.get(id) });
    const own = edges.filter(({ from }) => part.has(from));
    for (const { from, to, label } of own) graph.setEdge(from, to, label ? { ...LABEL, labelpos: 'c' } : {}, label);
    dagre.layout(graph);

    const top = drawing.height === 0 ? 0 : drawing.height + GAP;
    const side = (id: string, sign: number): Point => {
      const { x, y, width } = graph.node(id) as Point & Size;
      return { x: x + (sign * width) / 2, y: y + top };
    };
    for (const id of part) {
      const { x, y } = side(id, -1);
      drawing.places.set(id, { x, y: y - (sizes.get(id)?.height ?? 0) / 2 });
    }
    for (const edge of own) {
      const { points } = graph.edge(edge.from, edge.to, edge.label) as { points: Point[] };
      const bends = points.slice(1, -1).map(({ x, y }) => ({ x, y: y + top }));
      // An edge that closes a circle runs from right to left.
      const sign = side(edge.from, 0).x < side(edge.to, 0).x ? 1 : -1;
      const [start, end] = [side(edge.from, sign), side(edge.to, -sign)];
      drawing.curves.push({
        ...edge,
        path: curveThrough([start, ...bends, end]),
        labelAt: bends[bends.length >> 1] ?? end,
      });
    }
    const { width = 0, height = 0 } = graph.graph() as Partial<Size>;
    drawing.width = Math.max(drawing.width, width);
    drawing.height = top + height;
  }
  return drawing;
}
