import { ChevronLeft, Plus, Trash2 } from 'lucide-preact';
import { useState } from 'preact/hooks';
import { Button } from '../kit/button.tsx';
import { Badge } from '../kit/parts.tsx';
import { compact, plural } from '../lib/format.ts';
import { href, picoHref } from '../lib/router.ts';
import { createPicoUnder, deletePico } from './dialogs.tsx';
import type { Point } from './layout.ts';
import { colorOf } from './pico-link.tsx';
import { childrenOf, type MeshPico } from './store.ts';
import type { Tally } from './tally.ts';

const at = ({ x, y }: Point) => ({ left: `${x}px`, top: `${y}px` });

/** Recent faults and events. It leads to the list of the picos that had them. */
function Activity({ under, tally: { events, faults } }: { under: string; tally: Tally }) {
  if (events + faults === 0) return null;
  return (
    <a class="pico-box-activity" href={href([], { active: under })} draggable={false}>
      {faults > 0 && <Badge tone="bad">{compact(faults, 'fault')}</Badge>}
      {events > 0 && <Badge>{compact(events, 'event')}</Badge>}
    </a>
  );
}

interface PicoBoxProps {
  pico: MeshPico;
  place: Point;
  /** Of the pico, and when it is folded of its descendants too. */
  tally: Tally;
  folded: boolean;
  dimmed: boolean;
  /** Absent while a search decides what is drawn. */
  onFold?: () => void;
}

export function PicoBox({ pico, place, tally, folded, dimmed, onFold }: PicoBoxProps) {
  const [active, setActive] = useState(false);
  const children = childrenOf(pico.id).length;
  const own = pico.rids.filter((rid) => !rid.startsWith('io.picolabs.')).join(', ');
  return (
    <li
      class={dimmed ? 'pico-box dimmed' : 'pico-box'}
      data-id={pico.id}
      style={{ ...at(place), '--tint': colorOf(pico) }}
      onPointerEnter={() => setActive(true)}
      onPointerLeave={(event) => setActive(event.currentTarget.matches(':focus-within'))}
      onFocusIn={() => setActive(true)}
      onFocusOut={(event) => setActive(event.currentTarget.contains(event.relatedTarget as Node | null))}
    >
      <a class="pico-box-face" href={picoHref(pico.eci)} title={pico.path} draggable={false}>
        <strong class="clip">{pico.name}</strong>
        <span class="clip faint">
          {own || (children > 0 ? plural(children, 'child', 'children') : 'no rulesets of its own')}
        </span>
      </a>
      {onFold && children > 0 && (
        <button
          type="button"
          class="pico-box-fold"
          aria-label={folded ? `Unfold ${pico.name}: ${plural(tally.picos - 1, 'pico')}` : `Fold ${pico.name}`}
          onClick={onFold}
        >
          {folded ? `+${(tally.picos - 1).toLocaleString()}` : <ChevronLeft />}
        </button>
      )}
      <Activity under={pico.id} tally={tally} />
      {active && (
        <div class="pico-box-actions">
          <Button icon={Plus} label={`New pico under ${pico.name}`} onClick={() => createPicoUnder(pico)} />
          {pico.parentId && <Button icon={Trash2} label={`Delete ${pico.name}`} onClick={() => deletePico(pico)} />}
        </div>
      )}
    </li>
  );
}

/** Stands for the children of a large family that are not drawn. `tally` counts their descendants too. */
export function RestBox(props: {
  id: string;
  parentId: string;
  count: number;
  place: Point;
  tally: Tally;
  onMore: () => void;
}) {
  const { id, parentId, count, place, tally, onMore } = props;
  return (
    <li class="pico-box rest" data-id={id} style={at(place)}>
      <button type="button" class="pico-box-face" onClick={onMore}>
        <strong>{count.toLocaleString()} more</strong>
        <span class="clip faint">
          {tally.picos > count ? `${plural(tally.picos, 'pico')} in all` : 'Show more of them'}
        </span>
      </button>
      <Activity under={parentId} tally={tally} />
    </li>
  );
}
