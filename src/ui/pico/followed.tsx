// An event and what it led to across picos, as a graph.
import type { FollowedEvent } from '../../ops/follow.ts';
import type { Edge } from '../kit/graph-layout.ts';
import { Graph, type GraphNode } from '../kit/graph.tsx';
import { Part, type Tone } from '../kit/parts.tsx';
import { Callout } from '../kit/states.tsx';
import { picoHref } from '../lib/router.ts';

/** Of one event's sends, so many are drawn. Those that went wrong come first. */
export const MAX_SIBLINGS = 6;
const MAX_PROBLEMS = 5;

const STATUS: Record<FollowedEvent['status'], [Tone | undefined, string]> = {
  done: [undefined, ''],
  faulted: ['bad', 'failed'],
  undelivered: ['bad', 'not delivered'],
  held: ['warn', 'held'],
  pending: ['plain', 'no record yet'],
  outside: ['plain', 'outside'],
};

const titleOf = ({ domain, name, task }: FollowedEvent) =>
  domain === undefined ? (task?.title ?? '') : `${domain}:${name}`;
const placeOf = ({ path, host, eci }: FollowedEvent) => path ?? host ?? eci;
export const withDescendants = (event: FollowedEvent): FollowedEvent[] => [
  event,
  ...event.children.flatMap(withDescendants),
];
const problemsIn = (event: FollowedEvent) => withDescendants(event).filter(({ error }) => error !== undefined);

/** `logged`: the events really ran, so each box can lead to its entry in a log. */
export function Followed({ tree, logged }: { tree: FollowedEvent; logged: boolean }) {
  const [nodes, edges]: [GraphNode[], Edge[]] = [[], []];
  function add(node: Omit<GraphNode, 'id'>, from?: string): string {
    const id = String(nodes.length);
    nodes.push({ ...node, id });
    if (from !== undefined) edges.push({ from, to: id });
    return id;
  }
  function visit(event: FollowedEvent, from?: string): void {
    const { status, path, txnId, children, more = 0 } = event;
    const [tone, word] = STATUS[status];
    const href = path && picoHref(path, ['logs'], { txn: logged ? txnId : undefined });
    const id = add(
      { title: titleOf(event), note: [word, placeOf(event)].filter(Boolean).join(' · '), tone, href },
      from,
    );
    const drawn =
      children.length > MAX_SIBLINGS
        ? children.toSorted((a, b) => problemsIn(b).length - problemsIn(a).length)
        : children;
    for (const child of drawn.slice(0, MAX_SIBLINGS)) visit(child, id);
    const rest = more + Math.max(children.length - MAX_SIBLINGS, 0);
    if (rest > 0) add({ title: `${rest.toLocaleString()} more`, tone: 'plain' }, id);
  }
  visit(tree);
  // The first event's own fault and sends are told above the graph.
  const problems = tree.children.filter(({ status }) => status !== 'undelivered').flatMap(problemsIn);
  return (
    <Part title="What it led to">
      <Graph label="Graph of what it led to" nodes={nodes} edges={edges} />
      {problems.slice(0, MAX_PROBLEMS).map((event, index) => (
        <Callout key={index} tone="bad">
          <p>
            <code>{titleOf(event)}</code> to {placeOf(event)}: {event.error?.split('\n')[0]}
          </p>
        </Callout>
      ))}
    </Part>
  );
}
