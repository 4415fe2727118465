// Places the nodes of a directed graph from the top down. Each part that no edge joins to another is drawn apart.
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

/** Through the points, leaving and meeting each one upright. */
function curveThrough(points: Point[]): string {
  return points
    .map(({ x, y }, index) => {
      const before = points[index - 1];
      if (!before) return `M${x},${y}`;
      const middle = (before.y + y) / 2;
      return `C${before.x},${middle} ${x},${middle} ${x},${y}`;
    })
    .join('');
}

function drawPart(part: Set<string>, sizes: Map<string, Size>, edges: Edge[]): Drawing {
  const graph = new dagre.graphlib.Graph({ multigraph: true });
  graph.setGraph({ nodesep: 16, ranksep: 26, edgesep: 12 });
  for (const id of part) graph.setNode(id, { ...sizes.get(id) });
  for (const { from, to, label } of edges) graph.setEdge(from, to, label ? { ...LABEL, labelpos: 'c' } : {}, label);
  dagre.layout(graph);

  const boxOf = (id: string) => graph.node(id) as Point & Size;
  const curves = edges.map((edge) => {
    const [from, to] = [boxOf(edge.from), boxOf(edge.to)];
    const bends = (graph.edge(edge.from, edge.to, edge.label) as { points: Point[] }).points.slice(1, -1);
    // An edge that closes a circle runs upwards, beside the middle, where the others meet.
    const [sign, aside] = from.y < to.y ? [1, 0] : [-1, 20];
    const start = { x: from.x + aside, y: from.y + (sign * from.height) / 2 };
    const end = { x: to.x + aside, y: to.y - (sign * to.height) / 2 };
    const { x, y } = bends[bends.length >> 1] ?? end;
    return { ...edge, path: curveThrough([start, ...bends, end]), labelAt: { x, y } };
  });
  const places = [...part].map((id): [string, Point] => {
    const { x, y, width, height } = boxOf(id);
    return [id, { x: x - width / 2, y: y - height / 2 }];
  });
  const { width = 0, height = 0 } = graph.graph() as Partial<Size>;
  return { places: new Map(places), curves, width, height };
}

export function drawGraph(sizes: Map<string, Size>, edges: Edge[]): Drawing[] {
  return connectedParts([...sizes.keys()], edges).map((part) =>
    drawPart(
      part,
      sizes,
      edges.filter(({ from }) => part.has(from)),
    ),
  );
}
