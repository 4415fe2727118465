import { CopyButton } from '../kit/button.tsx';
import type { Edge } from '../kit/graph-layout.ts';
import { Graph } from '../kit/graph.tsx';
import { KindIcon, Rows, Section, Segments } from '../kit/parts.tsx';
import { Await } from '../kit/states.tsx';
import { type Output, op } from '../lib/ops.ts';
import { href, param, picoHref, setParams } from '../lib/router.ts';
import { useWholeMesh } from '../mesh/store.ts';

type FlowGraph = NonNullable<Output<'event_flow'>['graph']>;
type FlowNode = FlowGraph['nodes'][number];
type Handler = Output<'find_handlers'>['handlers'][number];

interface Props extends FlowGraph {
  handlers: Handler[];
}

const FORMS = [
  ['graph', 'Graph'],
  ['list', 'List'],
] as const;

/** The rule's source on a pico that has it. If several versions have it, the search that lists them all. */
function ruleHref({ rid = '', name }: FlowNode, handlers: Handler[]): string {
  const [only, ...others] = handlers.filter((each) => each.rid === rid && each.rule === name);
  const [pico] = only?.picos ?? [];
  if (pico && others.length === 0) return picoHref(pico.eci, ['rulesets', rid, 'source'], { rule: name });
  return href(['code'], { q: `rule ${name}`, bundled: param('bundled') });
}

/** A `?` stands for a part of an event's name that the rule computes. */
const isComputed = ({ kind, name }: FlowNode) => kind === 'event' && name.split(':').includes('?');

/** From each event with a computed name to those of its domain that are selected, and that no rule emits by name. */
function guesses({ nodes, edges }: FlowGraph): Edge[] {
  const emitted = new Set(edges.map(({ to }) => to));
  const events = nodes.filter(({ id, kind }) => kind === 'event' && !emitted.has(id));
  return nodes.filter(isComputed).flatMap(({ id, name }) => {
    const domain = name.replace(/\?$/, '');
    return events
      .filter((event) => event.name.startsWith(domain))
      .map((to) => ({ from: id, to: to.id, label: 'maybe' }));
  });
}

function Picture({ nodes, edges, handlers }: Props) {
  return (
    <Graph
      label="Graph of events and rules"
      nodes={nodes.map((node) =>
        node.kind === 'event'
          ? {
              id: node.id,
              title: node.name,
              tone: 'warn',
              icon: <KindIcon kind="event" />,
              note: isComputed(node) ? 'computed' : undefined,
              href: isComputed(node) ? undefined : href(['code'], { q: node.name }),
            }
          : { id: node.id, title: node.name, note: node.rid, href: ruleHref(node, handlers) },
      )}
      edges={[
        ...edges.map(({ from, to, via }) => ({ from, to, label: via === 'select' ? undefined : via })),
        ...guesses({ nodes, edges }),
      ]}
    />
  );
}

function EventLink({ name }: FlowNode) {
  return (
    <a class="flow-event" href={href(['code'], { q: name })}>
      <KindIcon kind="event" />
      <code>{name}</code>
    </a>
  );
}

/** One row for each event: the rules that select it, and what each of those emits. */
function Chains({ nodes, edges, handlers }: Props) {
  const byId = new Map(nodes.map((node) => [node.id, node]));
  const next = new Map(nodes.map(({ id }): [string, (FlowNode & { via: string })[]] => [id, []]));
  for (const { from, to, via } of edges) {
    const node = byId.get(to);
    if (node) next.get(from)?.push({ ...node, via });
  }
  return (
    <Rows items={nodes.filter(({ kind }) => kind === 'event')} none="No pico has a ruleset of its own yet.">
      {(event) => (
        <div class="flow">
          <EventLink {...event} />
          <ul>
            {next.get(event.id)?.map((rule) => (
              <li key={rule.id} class="flow-rule">
                <p class="row">
                  <a class="outcome-rule mono" href={ruleHref(rule, handlers)}>
                    {rule.name}
                  </a>
                  <span class="faint">{rule.rid}</span>
                </p>
                <ul>
                  {next.get(rule.id)?.map((emitted) => (
                    <li key={emitted.via + emitted.id} class="flow-emit">
                      <span class="faint">{emitted.via}s</span>
                      <EventLink {...emitted} />
                    </li>
                  ))}
                </ul>
              </li>
            ))}
            {next.get(event.id)?.length === 0 && <li class="flow-rule faint">None of these rules selects it.</li>}
          </ul>
        </div>
      )}
    </Rows>
  );
}

export function Flow({ bundled }: { bundled: boolean }) {
  const form = param('as') === 'list' ? 'list' : 'graph';
  const loaded = useWholeMesh(async () => {
    const [flow, { handlers }] = await Promise.all([
      op('event_flow', { bundled, graph: true }),
      op('find_handlers', { limit: 1000 }),
    ]);
    return { mermaid: flow.result, nodes: [], edges: [], ...flow.graph, handlers };
  }, [bundled]);
  const actions = (
    <>
      <Segments label="Show as" value={form} choices={FORMS} onChange={(as) => setParams({ as })} />
      <CopyButton text={() => loaded.data?.mermaid}>Copy as Mermaid</CopyButton>
    </>
  );
  return (
    <Section title="Event flow" note="Each event, the rules that select it, and what they may emit." actions={actions}>
      <Await loaded={loaded}>
        {(flow) => (form === 'graph' && flow.nodes.length > 0 ? <Picture {...flow} /> : <Chains {...flow} />)}
      </Await>
    </Section>
  );
}
