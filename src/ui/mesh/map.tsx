import { FoldVertical, Maximize, Minus, Plus } from 'lucide-preact';
import { useMemo, useRef, useState } from 'preact/hooks';
import { Button } from '../kit/button.tsx';
import { useNotices } from '../lib/live.ts';
import { ignoreSecondClick } from '../lib/second-click.ts';
import type { Activity } from './activity.ts';
import { PicoBox, RestBox } from './boxes.tsx';
import { arc, type Layout, layOut, NODE, type Point, touches } from './layout.ts';
import { FAMILY_SHOWN, type Folds, outlineOf, outlineOfLineages } from './outline.ts';
import { childrenOf, lineage, type Mesh, type MeshPico } from './store.ts';
import { sum, talliesOf } from './tally.ts';
import { showTraffic } from './traffic.ts';
import { useCamera } from './use-camera.ts';
import { recallView, rememberView } from './view.ts';

/** Of a search's matches, so many are drawn. The list beside the map has the rest. */
const MAX_FOUND_DRAWN = 9;
/** Ends the id of the box for the rest of a pico's children. */
const REST = '+';
const STEP = 80;
const PANS: Record<string, [number, number]> = {
  ArrowLeft: [STEP, 0],
  ArrowRight: [-STEP, 0],
  ArrowUp: [0, STEP],
  ArrowDown: [0, -STEP],
};
const ZOOMS: Record<string, number> = { '+': 1.4, '=': 1.4, '-': 1 / 1.4 };

const idsOf = (picos: MeshPico[]) => picos.map(({ id }) => id);

/** Where a pico is drawn, or the nearest ancestor that it is folded into. */
function placeOf(layout: Layout, id: string | null | undefined): Point | undefined {
  const line = idsOf(lineage(id ?? null));
  const drawn = line.findLast((each) => layout.places.has(each)) ?? '';
  return (drawn === id ? undefined : layout.places.get(drawn + REST)) ?? layout.places.get(drawn);
}

function Lines({ mesh, layout }: { mesh: Mesh; layout: Layout }) {
  const paths = { established: '', outbound: '' };
  for (const { status, picoId, peerId } of mesh.relationships) {
    const [from, to] = [layout.places.get(picoId), layout.places.get(peerId ?? '')];
    // Both ends list a relationship; it is drawn from one.
    if (!from || !to || status === 'inbound' || (status === 'established' && picoId > (peerId ?? ''))) continue;
    paths[status] += arc({ ...from, y: from.y + 9 }, { ...to, y: to.y + 9 });
  }
  return (
    <svg class="map-lines" aria-hidden>
      {layout.grids.map((box) => (
        <rect key={`${box.x},${box.y}`} {...box} rx={14} />
      ))}
      <path class="family" d={layout.links} />
      <path class="related" d={paths.established} />
      <path class="related pending" d={paths.outbound} />
    </svg>
  );
}

interface Props {
  mesh: Mesh;
  load: Activity;
  /** A search and what it found. The map then shows those picos and their ancestors. */
  filter?: { name: string; found: MeshPico[] };
}

export function MeshMap({ mesh, load, filter }: Props) {
  const rootId = mesh.root?.id ?? '';
  const traffic = useRef<HTMLDivElement>(null);
  const [folds, setFolds] = useState(() => recallView(rootId).folds);
  const found = filter && idsOf(filter.found.slice(0, MAX_FOUND_DRAWN));
  const tallies = useMemo(() => talliesOf(mesh, load), [mesh, load]);
  const { outline, layout } = useMemo(() => {
    const outline = found
      ? outlineOfLineages([[rootId], ...found.map((id) => idsOf(lineage(id)))])
      : outlineOf(rootId, (id) => idsOf(childrenOf(id)), folds);
    const boxesUnder = (id: string) => {
      const shown = outline.get(id) ?? [];
      return !found && shown.length > 0 && shown.length < childrenOf(id).length ? [...shown, id + REST] : shown;
    };
    return { outline, layout: layOut(rootId, boxesUnder) };
  }, [mesh, folds, found?.join()]);
  const lines = useMemo(() => <Lines mesh={mesh} layout={layout} />, [layout]);
  const { viewport, world, camera, drawn, ...view } = useCamera(rootId, layout, filter?.name);

  useNotices((notice) => {
    if (notice.type !== 'log' || !traffic.current || !camera.current) return;
    const place = placeOf(layout, notice.picoId);
    if (!place || !touches(place, camera.current.sight())) return;
    showTraffic(traffic.current, notice.entry, place, placeOf(layout, notice.entry.cause?.picoId));
  });

  const refold = (next: Folds) => {
    setFolds(next);
    rememberView(rootId, { folds: next });
  };
  const reset = () => {
    refold({});
    view.fit();
  };

  function boxAt(id: string, place: Point) {
    const picoId = id.endsWith(REST) ? id.slice(0, -1) : id;
    const pico = mesh.picos.get(picoId);
    const shown = outline.get(picoId)?.length ?? 0;
    /** Shows so many children, and puts `anchorId` where this box is, so that the eye keeps its place. */
    const show = (count: number, anchorId: string) => {
      // Another box may come to lie under the pointer.
      ignoreSecondClick()();
      const revealed = anchorId === picoId ? idsOf(childrenOf(picoId).slice(0, count)) : [];
      view.anchor({ id: anchorId, from: place, revealed });
      refold({ ...folds, [picoId]: count });
    };
    if (id !== picoId) {
      const rest = idsOf(childrenOf(picoId).slice(shown));
      const tally = sum(rest.map((each) => tallies.get(each)));
      const onMore = () => show(shown * 4, rest[0] ?? picoId);
      return <RestBox key={id} {...{ id, place, tally, onMore }} parentId={picoId} count={rest.length} />;
    }
    const folded = !found && shown === 0;
    const tally = (folded && tallies.get(id)) || { events: 0, faults: 0, ...load.get(id), picos: 1 };
    const onFold = found ? undefined : () => show(folded ? FAMILY_SHOWN : 0, id);
    return (
      pico && <PicoBox key={id} {...{ pico, place, tally, folded, onFold }} dimmed={found?.includes(id) === false} />
    );
  }

  const onKeyDown = (event: KeyboardEvent) => {
    const [pan, factor] = [PANS[event.key], ZOOMS[event.key]];
    if (event.ctrlKey || event.metaKey || event.altKey || !(pan || factor)) return;
    event.preventDefault();
    view.steer((lens) => (pan ? lens.panBy(...pan) : lens.zoomBy(factor ?? 1)));
  };
  const followFocus = ({ target }: FocusEvent) => {
    if (!(target instanceof HTMLElement) || !target.matches(':focus-visible')) return;
    const place = layout.places.get(target.closest('li')?.dataset.id ?? '');
    if (place) camera.current?.reveal({ ...place, ...NODE });
  };

  return (
    <div class="map">
      <div
        ref={viewport}
        class="map-viewport"
        role="group"
        aria-label="Map of the mesh. Arrow keys pan; plus and minus zoom."
        tabIndex={0}
        onKeyDown={onKeyDown}
        onFocusIn={followFocus}
      >
        <div ref={world} class="map-world" style={{ '--width': `${NODE.width}px`, '--height': `${NODE.height}px` }}>
          {lines}
          <ul aria-label="Picos">
            {[...layout.places].flatMap(([id, place]) => (touches(place, drawn) ? [boxAt(id, place)] : []))}
          </ul>
          <div ref={traffic} class="map-traffic" aria-hidden />
        </div>
      </div>
      <div class="map-legend card faint" aria-hidden>
        <span class="family">parent</span>
        <span class="related">relationship</span>
        <span class="related pending">requested</span>
      </div>
      <div class="map-controls card">
        <Button repeats icon={Plus} label="Zoom in" onClick={() => view.steer((lens) => lens.zoomBy(1.4))} />
        <Button repeats icon={Minus} label="Zoom out" onClick={() => view.steer((lens) => lens.zoomBy(1 / 1.4))} />
        <Button repeats icon={Maximize} label="Fit to the window" onClick={view.fit} />
        <Button repeats icon={FoldVertical} label="Back to the overview" onClick={reset} />
      </div>
    </div>
  );
}
