import { CopyButton } from '../kit/button.tsx';
import { KindIcon, Rows, Section } from '../kit/parts.tsx';
import { Await } from '../kit/states.tsx';
import { useLoad } from '../lib/hooks.ts';
import { type Output, op } from '../lib/ops.ts';
import { href, picoHref } from '../lib/router.ts';
import { mesh } from '../mesh/store.ts';

type Graph = NonNullable<Output<'event_flow'>['graph']>;
type FlowNode = Graph['nodes'][number];

function EventLink({ name }: FlowNode) {
  return (
    <a class="flow-event" href={href(['code'], { q: name })}>
      <KindIcon kind="event" />
      <code>{name}</code>
    </a>
  );
}

/** One row for each event: the rules that select it, and what each of those emits. */
function Chains({ nodes, edges }: Graph) {
  const byId = new Map(nodes.map((node) => [node.id, node]));
  const next = new Map(nodes.map(({ id }): [string, (FlowNode & { via: string })[]] => [id, []]));
  for (const { from, to, via } of edges) {
    const node = byId.get(to);
    if (node) next.get(from)?.push({ ...node, via });
  }
  const hosts = new Map(
    [...(mesh.value?.picos.values() ?? [])].reverse().flatMap(({ eci, rids }) => rids.map((rid) => [rid, eci])),
  );
  return (
    <Rows items={nodes.filter(({ kind }) => kind === 'event')} none="No pico has a ruleset of its own yet.">
      {(event) => (
        <div class="flow">
          <EventLink {...event} />
          <ul>
            {next.get(event.id)?.map(({ id, name, rid = '' }) => (
              <li key={id} class="flow-rule">
                <p class="row">
                  <a
                    class="outcome-rule mono"
                    href={picoHref(hosts.get(rid) ?? '', ['rulesets', rid, 'source'], { rule: name })}
                  >
                    {name}
                  </a>
                  <span class="faint">{rid}</span>
                </p>
                <ul>
                  {next.get(id)?.map((emitted) => (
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
  const loaded = useLoad(
    () => op('event_flow', { bundled, graph: true }),
    [bundled],
    ({ type }) => type === 'rulesets',
  );
  const copy = <CopyButton text={() => loaded.data?.result}>Copy as Mermaid</CopyButton>;
  return (
    <Section title="Event flow" note="Each event, the rules that select it, and what they may emit." actions={copy}>
      <Await loaded={loaded}>{({ graph }) => graph && <Chains {...graph} />}</Await>
    </Section>
  );
}
