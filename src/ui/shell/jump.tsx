import { CornerDownRight } from 'lucide-preact';
import { useEffect, useId, useState } from 'preact/hooks';
import { closeDialog, Dialog, openDialog } from '../kit/dialog.tsx';
import { matches } from '../lib/format.ts';
import { href, navigate, picoHref, route } from '../lib/router.ts';
import { Dot } from '../mesh/pico-link.tsx';
import { findPicos, lineage, type MeshPico } from '../mesh/store.ts';
import { TAB_TITLES } from '../pico/tabs.ts';

const MOST_PLACES = 40;

interface Place {
  title: string;
  note: string;
  href: string;
  pico?: MeshPico;
}

/** Another pico, on the tab that is open now. */
export function sameTabHref(eci: string): string {
  const [section, , tab] = route.value.path;
  return picoHref(eci, section === 'pico' && tab ? [tab] : undefined);
}

function placesFor(search: string): Place[] {
  const [section, eci] = route.value.path;
  const tabs = section === 'pico' && eci ? Object.entries(TAB_TITLES) : [];
  const pages = [
    ...tabs.map(([tab, title]) => ({ title, note: 'this pico', href: picoHref(eci ?? '', [tab]) })),
    { title: 'Mesh', note: 'page', href: href([]) },
    { title: 'Code', note: 'page', href: href(['code']) },
    { title: 'Engine', note: 'page', href: href(['engine']) },
  ];
  const picos = findPicos(search)
    .slice(0, MOST_PLACES)
    .map((pico) => ({
      title: pico.name,
      note: lineage(pico.parentId)
        .map(({ name }) => name)
        .join(' / '),
      href: sameTabHref(pico.eci),
      pico,
    }));
  return [...picos, ...pages.filter(({ title }) => matches(title, search))];
}

function Jump() {
  const id = useId();
  const [search, setSearch] = useState('');
  const [active, setActive] = useState(0);
  const places = placesFor(search);
  useEffect(() => {
    document.getElementById(`${id}-${active}`)?.scrollIntoView({ block: 'nearest' });
  }, [active]);

  const go = (place: Place | undefined) => {
    if (!place) return;
    closeDialog();
    navigate(place.href);
  };
  const onKeyDown = (event: KeyboardEvent) => {
    const step = { ArrowDown: 1, ArrowUp: places.length - 1 }[event.key];
    if (event.key === 'Enter') go(places[active]);
    else if (step === undefined) return;
    else setActive((active + step) % Math.max(places.length, 1));
    event.preventDefault();
  };
  return (
    <Dialog title="Jump to">
      <input
        role="combobox"
        aria-label="A pico's name or ECI, or a page"
        placeholder="A pico's name or ECI, or a page"
        aria-expanded={places.length > 0}
        aria-controls={id}
        aria-activedescendant={places.length > 0 ? `${id}-${active}` : undefined}
        value={search}
        onKeyDown={onKeyDown}
        onInput={(event) => {
          setSearch(event.currentTarget.value);
          setActive(0);
        }}
      />
      <div id={id} class="jump-list" role="listbox" aria-label="Places" hidden={places.length === 0}>
        {places.map((place, index) => (
          <div
            key={place.href}
            id={`${id}-${index}`}
            class="item"
            role="option"
            aria-selected={index === active}
            onClick={() => go(place)}
          >
            {place.pico ? <Dot pico={place.pico} /> : <CornerDownRight />}
            <span class="clip">{place.title}</span>
            <span class="clip faint push">{place.note}</span>
          </div>
        ))}
      </div>
      {places.length === 0 && <p class="faint">Nothing has that name.</p>}
    </Dialog>
  );
}

export function openJump(): void {
  openDialog(<Jump />);
}

export function listenForJump(): () => void {
  const onKeyDown = (event: KeyboardEvent) => {
    if (event.key !== 'k' || !(event.ctrlKey || event.metaKey) || event.defaultPrevented) return;
    event.preventDefault();
    openJump();
  };
  addEventListener('keydown', onKeyDown);
  return () => removeEventListener('keydown', onKeyDown);
}
