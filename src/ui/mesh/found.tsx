import { X } from 'lucide-preact';
import { useState } from 'preact/hooks';
import { Button } from '../kit/button.tsx';
import { Badge, ListLink } from '../kit/parts.tsx';
import { compact } from '../lib/format.ts';
import { picoHref, setParams } from '../lib/router.ts';
import type { Activity } from './activity.ts';
import { Dot } from './pico-link.tsx';
import { type MeshPico } from './store.ts';

const PAGE = 50;

/** The picos that a search found, beside the map. */
export function Found(props: { title: string; picos: MeshPico[]; load: Activity; tab?: string }) {
  const { title, picos, load, tab = 'testing' } = props;
  const [shown, setShown] = useState(PAGE);
  return (
    <nav class="browser-list map-found" aria-label="Results">
      <div class="row">
        <span class="faint clip grow">{title}</span>
        <Button icon={X} label="Show the whole map" onClick={() => setParams({ q: undefined, active: undefined })} />
      </div>
      <ul>
        {picos.slice(0, shown).map((pico) => {
          const { events = 0, faults = 0 } = load.get(pico.id) ?? {};
          return (
            <ListLink key={pico.id} href={picoHref(pico.eci, [tab])}>
              <Dot pico={pico} />
              <span class="item-text">
                <span class="clip">{pico.name}</span>
                <span class="clip faint">{pico.path}</span>
              </span>
              {faults > 0 ? (
                <Badge tone="bad">{compact(faults, 'fault')}</Badge>
              ) : (
                events > 0 && <Badge>{compact(events, 'event')}</Badge>
              )}
            </ListLink>
          );
        })}
      </ul>
      {picos.length > shown && (
        <Button onClick={() => setShown(shown * 4)}>Show more ({(picos.length - shown).toLocaleString()} left)</Button>
      )}
    </nav>
  );
}
