import { ChevronRight } from 'lucide-preact';
import { Fragment } from 'preact';
import { useState } from 'preact/hooks';
import { plural } from '../lib/format.ts';
import { namesSecret } from '../lib/secrets.ts';

const PAGE = 50;
const LONG_TEXT = 400;
/** A structure whose JSON is this short is shown whole, on one line. */
const ONE_LINE = 64;

function Text({ text }: { text: string }) {
  const [whole, setWhole] = useState(false);
  if (whole || text.length <= LONG_TEXT) return <span class="tok-string">"{text}"</span>;
  return (
    <>
      <span class="tok-string">"{text.slice(0, LONG_TEXT)}… </span>
      <button type="button" class="inspector-more" onClick={() => setWhole(true)}>
        Show all {plural(text.length, 'character')}
      </button>
    </>
  );
}

/** Marks a value for read_screen to mask. */
const secretIf = (name = '') => ({ 'data-secret': namesSecret(name) || undefined });

function Inline({ value }: { value: unknown }) {
  if (typeof value === 'string') return <Text text={value} />;
  if (typeof value === 'number') return <span class="tok-number">{value}</span>;
  if (typeof value !== 'object' || value === null)
    return <span class="tok-keyword">{JSON.stringify(value ?? null)}</span>;
  const isArray = Array.isArray(value);
  const [open, close] = isArray ? ['[', ']'] : ['{', '}'];
  const entries = Object.entries(value);
  return (
    <>
      {entries.length === 0 && open + close}
      {entries.map(([key, item], index) => (
        <Fragment key={key}>
          {index > 0 && ' '}
          <span class="inspector-entry">
            {index === 0 && open}
            {!isArray && <span class="inspector-key">{key}: </span>}
            <span {...secretIf(key)}>
              <Inline value={item} />
            </span>
            {index === entries.length - 1 ? close : ','}
          </span>
        </Fragment>
      ))}
    </>
  );
}

interface NodeProps {
  value: unknown;
  name?: string;
  /** How many levels start open. */
  depth: number;
}

function Node({ value, name, depth }: NodeProps) {
  const [open, setOpen] = useState(depth > 0);
  const [shown, setShown] = useState(PAGE);
  const label = name !== undefined && <span class="inspector-key">{name}: </span>;
  const entries = typeof value === 'object' && value !== null ? Object.entries(value) : [];
  if (entries.length === 0 || (entries.length < PAGE && JSON.stringify(value).length <= ONE_LINE)) {
    return (
      <div>
        {label}
        <span {...secretIf(name)}>
          <Inline value={value} />
        </span>
      </div>
    );
  }
  const summary = Array.isArray(value)
    ? `Array of ${entries.length.toLocaleString()}`
    : open
      ? `Map of ${entries.length.toLocaleString()}`
      : `{${entries
          .slice(0, 5)
          .map(([key]) => key)
          .join(', ')}${entries.length > 5 ? ', …' : ''}}`;
  return (
    <div>
      <button type="button" class="inspector-toggle" aria-expanded={open} onClick={() => setOpen(!open)}>
        <ChevronRight />
        <span class="clip">
          {label}
          <span class="inspector-summary">{summary}</span>
        </span>
      </button>
      {open && (
        <ul {...secretIf(name)}>
          {entries.slice(0, shown).map(([key, item]) => (
            <li key={key}>
              <Node name={key} value={item} depth={depth - 1} />
            </li>
          ))}
          {entries.length > shown && (
            <li>
              <button type="button" class="inspector-more" onClick={() => setShown(shown * 4)}>
                Show more ({(entries.length - shown).toLocaleString()} left)
              </button>
            </li>
          )}
        </ul>
      )}
    </div>
  );
}

/** A JSON value as a tree that opens on demand, so a large one costs only what is shown. */
export function Inspector({
  value,
  name,
  depth = 1,
  from,
}: Omit<NodeProps, 'depth'> & {
  depth?: number;
  /** The variable or expression that gave the value, which says whether it is a secret. */
  from?: string;
}) {
  return (
    <div class="inspector" {...secretIf(from)}>
      <Node value={value} name={name} depth={depth} />
    </div>
  );
}
