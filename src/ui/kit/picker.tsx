import type { ComponentChildren } from 'preact';
import { useEffect, useId, useState } from 'preact/hooks';

export interface Option {
  key: string;
  icon: ComponentChildren;
  title: string;
  /** Tells it from its namesakes, such as a pico's path. */
  note: string;
  pick: () => void;
}

/** A search field over a list, from which a click or the arrow keys and Enter pick one. */
export function Picker({ label, optionsFor }: { label: string; optionsFor: (search: string) => Option[] }) {
  const id = useId();
  const [search, setSearch] = useState('');
  const [active, setActive] = useState(0);
  const options = optionsFor(search);
  useEffect(() => {
    document.getElementById(`${id}-${active}`)?.scrollIntoView({ block: 'nearest' });
  }, [active]);

  const onKeyDown = (event: KeyboardEvent) => {
    const step = { ArrowDown: 1, ArrowUp: options.length - 1 }[event.key];
    if (event.key === 'Enter') options[active]?.pick();
    else if (step === undefined) return;
    else setActive((active + step) % Math.max(options.length, 1));
    event.preventDefault();
  };
  return (
    <div class="stack tight">
      <input
        role="combobox"
        aria-label={label}
        placeholder={label}
        aria-expanded={options.length > 0}
        aria-controls={id}
        aria-activedescendant={options.length > 0 ? `${id}-${active}` : undefined}
        value={search}
        onKeyDown={onKeyDown}
        onInput={(event) => {
          setSearch(event.currentTarget.value);
          setActive(0);
        }}
      />
      <div id={id} class="picker-list" role="listbox" aria-label="Matches" tabIndex={-1} hidden={options.length === 0}>
        {options.map(({ key, icon, title, note, pick }, index) => (
          <div
            key={key}
            id={`${id}-${index}`}
            class="item"
            role="option"
            aria-selected={index === active}
            onClick={pick}
          >
            {icon}
            <span class="clip">{title}</span>
            <span class="clip faint push">{note}</span>
          </div>
        ))}
      </div>
      {options.length === 0 && <p class="faint">Nothing has that name.</p>}
    </div>
  );
}
