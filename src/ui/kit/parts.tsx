import { Braces, SquareTerminal, Wrench, Zap } from 'lucide-preact';
import type { ComponentChildren } from 'preact';
import { CopyButton } from './button.tsx';

export type Tone = 'good' | 'bad' | 'warn' | 'query' | 'plain';

export function Badge({ tone = 'plain', children }: { tone?: Tone; children: ComponentChildren }) {
  return <span class={`badge ${tone}`}>{children}</span>;
}

const KIND_ICONS = { event: Zap, query: Braces, console: SquareTerminal, operation: Wrench };

/** Events are amber and queries blue, everywhere. */
export function KindIcon({ kind }: { kind: keyof typeof KIND_ICONS }) {
  const Icon = KIND_ICONS[kind];
  return <Icon class={`toned ${kind}`} role="img" aria-label={kind} />;
}

export function Section(props: {
  title: string;
  note?: string;
  actions?: ComponentChildren;
  children: ComponentChildren;
}) {
  return (
    <section class="stack" aria-label={props.title}>
      <div class="row">
        <div class="grow">
          <h2>{props.title}</h2>
          {props.note && <p class="faint">{props.note}</p>}
        </div>
        {props.actions}
      </div>
      {props.children}
    </section>
  );
}

/** A small titled part of a section. */
export function Part({ title, children }: { title: string; children: ComponentChildren }) {
  return (
    <div class="stack tight" role="group" aria-label={title}>
      <h3 class="eyebrow">{title}</h3>
      {children}
    </div>
  );
}

/**
 * Rows in a card, or a sentence when there are none. Rows with buttons need `keyOf`, or the focus and the busy state
 * of a row that goes would pass to the next.
 */
export function Rows<Item>(props: {
  items: Item[];
  none?: string;
  keyOf?: (item: Item) => string;
  children: (item: Item) => ComponentChildren;
}) {
  if (props.items.length === 0) return <p class="card padded faint">{props.none}</p>;
  return (
    <ul class="card rows">
      {props.items.map((item, index) => (
        <li key={props.keyOf?.(item) ?? index}>{props.children(item)}</li>
      ))}
    </ul>
  );
}

export function Table({ label, columns, children }: { label: string; columns: string[]; children: ComponentChildren }) {
  return (
    <div class="card table-frame" role="group" aria-label={label} tabIndex={0}>
      <table>
        <thead>
          <tr>
            {columns.map((column) => (
              <th key={column}>{column}</th>
            ))}
          </tr>
        </thead>
        <tbody>{children}</tbody>
      </table>
    </div>
  );
}

/** Text to copy. A `secret` one is never given to an agent that reads the screen. */
export function Snippet({ label, text, secret }: { label: string; text: string; secret?: boolean }) {
  return (
    <div class="snippet" role="group" aria-label={label}>
      <pre data-secret={secret || undefined}>{text}</pre>
      <CopyButton label={`Copy ${label}`} text={() => text} />
    </div>
  );
}

export function Tabs(props: {
  label: string;
  current: string;
  tabs: { name: string; href: string; text: ComponentChildren }[];
}) {
  return (
    <nav class="tabs" aria-label={props.label}>
      {props.tabs.map(({ name, href, text }) => (
        <a key={name} href={href} aria-current={name === props.current ? 'page' : undefined}>
          {text}
        </a>
      ))}
    </nav>
  );
}

export function Segments<Value extends string>(props: {
  label: string;
  value: Value;
  choices: readonly (readonly [Value, string])[];
  onChange: (value: Value) => void;
}) {
  return (
    <div class="segments" role="group" aria-label={props.label}>
      {props.choices.map(([value, text]) => (
        <button key={value} type="button" aria-pressed={value === props.value} onClick={() => props.onChange(value)}>
          {text}
        </button>
      ))}
    </div>
  );
}

export function ListLink(props: { href: string; current?: boolean; children: ComponentChildren }) {
  return (
    <li>
      <a class="item" href={props.href} aria-current={props.current ? 'true' : undefined}>
        {props.children}
      </a>
    </li>
  );
}
