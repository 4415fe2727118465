import { Fold } from '../../kit/fold.tsx';
import { Inspector } from '../../kit/inspector.tsx';
import { usePages } from '../../kit/pager.tsx';
import { Section } from '../../kit/parts.tsx';
import { Await } from '../../kit/states.tsx';
import { useLoad } from '../../lib/hooks.ts';
import { type Output, op } from '../../lib/ops.ts';
import { noticesOf, ownFirst, type Pico } from '../tabs.ts';

interface Place {
  pico: Pico;
  rid: string;
  name: string;
  path: string[];
}

type Preview = Omit<Output<'get_entity'>['entries'][number], 'key'>;

/** A value too large to come whole. The engine gives its entries a page at a time. */
function Paged(place: Place) {
  const { pico, rid, name, path } = place;
  const { loaded, pager } = usePages(
    (page) => op('get_entity', { eci: pico.eci, rid, name, path, ...page }),
    [],
    (notice) =>
      notice.type === 'log' && notice.picoId === pico.id && notice.entry.wrote?.includes(`${rid}/${name}`) === true,
  );
  return (
    <Await loaded={loaded}>
      {({ value, entries }) => (
        <div class="entity-entries">
          {value !== undefined && <Inspector value={value} from={[name, ...path].join(' ')} />}
          {entries.map(({ key, ...preview }) => (
            <Variable key={key} label={key} preview={preview} place={{ ...place, path: [...path, key] }} />
          ))}
          {pager}
        </div>
      )}
    </Await>
  );
}

function Variable({ label, preview: { type, size, value }, place }: { label: string; preview: Preview; place: Place }) {
  if (value !== undefined)
    return <Inspector name={label} value={value} from={[place.name, ...place.path].join(' ')} depth={0} />;
  const summary = (
    <span class="inspector">
      <span class="inspector-key">{label}: </span>
      <span class="inspector-summary">
        {type} of {size?.toLocaleString()}
      </span>
    </span>
  );
  return (
    <Fold summary={summary}>
      <Paged {...place} />
    </Fold>
  );
}

function Variables({ pico, rid }: { pico: Pico; rid: string }) {
  const loaded = useLoad(
    () => op('list_entities', { eci: pico.eci, rid, limit: 1000 }),
    [pico.eci, rid],
    noticesOf(pico, 'log', 'rulesets'),
  );
  return (
    <Await loaded={loaded}>
      {({ entities }) => (
        <div class="card padded" role="group" aria-label={rid}>
          {entities.map(({ name, ...preview }) => (
            <Variable key={name} label={`ent:${name}`} preview={preview} place={{ pico, rid, name, path: [] }} />
          ))}
          {entities.length === 0 && <p class="faint">No entity variable is set.</p>}
        </div>
      )}
    </Await>
  );
}

export function State({ pico }: { pico: Pico }) {
  return (
    <Section title="State" note="Entity variables, as they change.">
      <div class="stack tight">
        {ownFirst(pico).map(({ rid, bundled }) => (
          <Fold key={rid} open={!bundled} summary={<span class={bundled ? 'faint' : undefined}>{rid}</span>}>
            <Variables pico={pico} rid={rid} />
          </Fold>
        ))}
      </div>
    </Section>
  );
}
