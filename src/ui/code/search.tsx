import { Krl } from '../editor/code.tsx';
import { Badge, Part, Rows } from '../kit/parts.tsx';
import { Await } from '../kit/states.tsx';
import { type Output, op } from '../lib/ops.ts';
import { findPicos, nameOfPath, useWholeMesh } from '../mesh/store.ts';
import { sourceHref } from '../pico/tabs.ts';

type Place = Output<'search_source'>['matches'][number] & { note?: string };

const limit = 200;
const EVENT = /^([\w$]+):([\w$]+)$/;
const MEMBER = /^([\w$.-]+)\/((?:ent:)?[\w$]+)$/;

function Found({
  title,
  load,
  keys,
}: {
  title: string;
  load: () => Promise<{ places: Place[]; total: number }>;
  keys: unknown[];
}) {
  const loaded = useWholeMesh(load, keys);
  return (
    <Part title={title}>
      <Await loaded={loaded}>
        {({ places, total }) => (
          <>
            <Rows items={places} none="Nothing.">
              {({ rid, rule, function: global, line, text, picos: [pico], picoCount, note }) => (
                <div class="stack tight">
                  <div class="row">
                    <a href={sourceHref(pico?.eci ?? '', rid, line)}>
                      {rid}, line {line}
                    </a>
                    <code class="soft">{rule ? `rule ${rule}` : global}</code>
                    {note && <Badge>{note}</Badge>}
                    <span class="faint push">
                      on {pico && nameOfPath(findPicos(pico.eci)[0]?.path ?? pico.name)}
                      {picoCount > 1 && ` and ${(picoCount - 1).toLocaleString()} more`}
                    </span>
                  </div>
                  <Krl source={text} />
                </div>
              )}
            </Rows>
            {total > places.length && (
              <p class="faint">
                The first {places.length} of {total.toLocaleString()}.
              </p>
            )}
          </>
        )}
      </Await>
    </Part>
  );
}

/** `domain:name` asks about an event and `rid/name` about a function or variable. Anything is also sought as text. */
export function Search({ text, bundled }: { text: string; bundled: boolean }) {
  const [, domain, event] = text.startsWith('ent:') ? [] : (EVENT.exec(text) ?? []);
  const [, rid, name] = MEMBER.exec(text) ?? [];

  const handlers = async () => {
    const { handlers, total } = await op('find_handlers', { domain, name: event, limit });
    return { places: handlers.map((each) => ({ ...each, text: each.select })), total };
  };
  const emitters = async () => {
    const { emitters, total } = await op('find_emitters', { domain, name: event, limit });
    return {
      places: emitters.map((each) => ({ ...each, note: each.computed ? `may ${each.via} it` : `${each.via}s it` })),
      total,
    };
  };
  const references = async () => {
    const { references, total } = await op('find_references', { rid: rid ?? '', name: name ?? '', limit });
    return { places: references.map((each) => ({ ...each, note: each.kind })), total };
  };
  const matches = async () => {
    const { matches, total } = await op('search_source', { text, bundled, limit });
    return { places: matches, total };
  };
  return (
    <>
      {event && <Found title="Selected by" load={handlers} keys={[text]} />}
      {event && <Found title="Raised, scheduled or sent by" load={emitters} keys={[text]} />}
      {name && <Found title="References" load={references} keys={[text]} />}
      <Found title="As text" load={matches} keys={[text, bundled]} />
    </>
  );
}
