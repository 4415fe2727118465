import { CopyButton } from '../../kit/button.tsx';
import { Fold } from '../../kit/fold.tsx';
import { Inspector } from '../../kit/inspector.tsx';
import { KindIcon, Rows, Section } from '../../kit/parts.tsx';
import { Await, Callout } from '../../kit/states.tsx';
import { plural } from '../../lib/format.ts';
import { useLoad } from '../../lib/hooks.ts';
import { type Output, op } from '../../lib/ops.ts';
import { picoHref } from '../../lib/router.ts';
import { noticesOf, type Pico } from '../tabs.ts';

function Merged({ pico, schema }: { pico: Pico; schema: Output<'pico_schema'> }) {
  const own = new Set(pico.rulesets.filter(({ bundled }) => !bundled).map(({ rid }) => rid));
  const events = schema.events.flatMap(({ domain, name, attrs, sources }) => {
    const source = sources.find(({ rid }) => own.has(rid));
    const title = `${domain}:${name}`;
    const note = sources.map(({ rule }) => rule).join(', ');
    return source ? [{ kind: 'event' as const, title, inputs: attrs, note, params: { ...source, event: title } }] : [];
  });
  const queries = schema.queries
    .filter(({ rid }) => own.has(rid))
    .map(({ rid, name, args, returns }) => ({
      kind: 'query' as const,
      title: name,
      inputs: args,
      note: `→ ${returns}`,
      params: { rid, query: name },
    }));
  return (
    <>
      {schema.conflicts.map(({ domain, name, attr, types: [first, second] }, index) => (
        <Callout key={index} tone="warn">
          <p>
            Conflict in <code>{`${domain}:${name}`}</code>: <code>{attr}</code> is {first.type} for {first.rid}/
            {first.rule}, but {second.type} for {second.rid}/{second.rule}. Forms and tools use {first.type}.
          </p>
        </Callout>
      ))}
      <Rows items={[...events, ...queries]} none="No ruleset of its own is annotated.">
        {({ kind, title, inputs, note, params }) => (
          <div class="row">
            <KindIcon kind={kind} />
            <code>
              <a href={picoHref(pico.eci, ['testing'], params)}>{title}</a>(
              {inputs.map(({ name, required }) => (required ? name : `${name}?`)).join(', ')})
            </code>
            <span class="faint push">{note}</span>
          </div>
        )}
      </Rows>
      <Fold
        summary={
          <span class="faint">
            With the bundled rulesets: {plural(schema.events.length, 'event')},{' '}
            {plural(schema.queries.length, 'query', 'queries')}, {plural(schema.conflicts.length, 'conflict')}
          </span>
        }
      >
        <div class="card padded">
          <Inspector value={schema} />
        </div>
      </Fold>
    </>
  );
}

export function Schema({ pico }: { pico: Pico }) {
  const loaded = useLoad(() => op('pico_schema', { eci: pico.eci }), [pico.eci], noticesOf(pico, 'rulesets'));
  const copy = <CopyButton label="Copy the schema as JSON" text={() => JSON.stringify(loaded.data, null, 2)} />;
  return (
    <Section title="Schema" note="What its rulesets offer, merged." actions={copy}>
      <Await loaded={loaded}>{(schema) => <Merged pico={pico} schema={schema} />}</Await>
    </Section>
  );
}
