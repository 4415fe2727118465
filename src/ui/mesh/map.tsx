import { Maximize, Minus, Plus, Trash2 } from 'lucide-preact';
import { useLayoutEffect, useMemo, useRef, useState } from 'preact/hooks';
import { Button } from '../kit/button.tsx';
import { plural } from '../lib/format.ts';
import { useNotices } from '../lib/live.ts';
import { picoHref } from '../lib/router.ts';
import { attachCamera, type Camera } from './camera.ts';
import { createPicoUnder, deletePico } from './dialogs.tsx';
import { arc, type Box, type Layout, layOut, NODE, type Point } from './layout.ts';
import { colorOf } from './pico-link.tsx';
import { childrenOf, isNamed, type Mesh, type MeshPico } from './store.ts';
import { showTraffic } from './traffic.ts';

const STEP = 80;
const PANS: Record<string, [number, number]> = {
  ArrowLeft: [STEP, 0],
  ArrowRight: [-STEP, 0],
  ArrowUp: [0, STEP],
  ArrowDown: [0, -STEP],
};
const ZOOMS: Record<string, number> = { '+': 1.4, '=': 1.4, '-': 1 / 1.4 };

function around(points: Point[]): Box {
  const [xs, ys] = [points.map(({ x }) => x), points.map(({ y }) => y)];
  const [x, y] = [Math.min(...xs), Math.min(...ys)];
  return { x, y, width: Math.max(...xs) - x + NODE.width, height: Math.max(...ys) - y + NODE.height };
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

function PicoBox({ pico, place, dimmed }: { pico: MeshPico; place: Point; dimmed: boolean }) {
  const [active, setActive] = useState(false);
  const children = childrenOf(pico.id).length;
  const own = pico.rids.filter((rid) => !rid.startsWith('io.picolabs.')).join(', ');
  return (
    <li
      class={dimmed ? 'pico-box dimmed' : 'pico-box'}
      inert={dimmed}
      data-id={pico.id}
      style={{ left: `${place.x}px`, top: `${place.y}px`, '--tint': colorOf(pico) }}
      onPointerEnter={() => setActive(true)}
      onPointerLeave={(event) => setActive(event.currentTarget.matches(':focus-within'))}
      onFocusIn={() => setActive(true)}
      onFocusOut={(event) => setActive(event.currentTarget.contains(event.relatedTarget as Node | null))}
    >
      <a href={picoHref(pico.eci)} title={pico.name} draggable={false}>
        <strong class="clip">{pico.name}</strong>
        <span class="clip faint">
          {own || (children > 0 ? plural(children, 'child', 'children') : 'no rulesets of its own')}
        </span>
      </a>
      {active && (
        <div class="pico-box-actions">
          <Button icon={Plus} label={`New pico under ${pico.name}`} onClick={() => createPicoUnder(pico)} />
          {pico.parentId && <Button icon={Trash2} label={`Delete ${pico.name}`} onClick={() => deletePico(pico)} />}
        </div>
      )}
    </li>
  );
}

export function MeshMap({ mesh, found, search }: { mesh: Mesh; found: MeshPico[] | undefined; search: string }) {
  const viewport = useRef<HTMLDivElement>(null);
  const world = useRef<HTMLDivElement>(null);
  const traffic = useRef<HTMLDivElement>(null);
  const camera = useRef<Camera | null>(null);
  const layout = useMemo(() => layOut(mesh.root?.id ?? '', (id) => childrenOf(id).map((child) => child.id)), [mesh]);
  const lit = found && new Set(found.map(({ id }) => id));

  const frame = () => {
    const named = found?.filter((pico) => isNamed(pico, search)) ?? [];
    const places = (named.length > 0 ? named : (found ?? [])).flatMap(({ id }) => layout.places.get(id) ?? []);
    camera.current?.frame(places.length > 0 ? around(places) : layout.bounds);
  };
  useLayoutEffect(() => {
    if (viewport.current && world.current) camera.current = attachCamera(viewport.current, world.current);
  }, []);
  useLayoutEffect(frame, [search]);
  useLayoutEffect(() => {
    if (!camera.current?.moved) frame();
  }, [layout]);
  useNotices((notice) => {
    const place = layout.places.get(notice.picoId);
    if (notice.type !== 'log' || !traffic.current || !place || !camera.current?.sees(place)) return;
    showTraffic(traffic.current, notice.entry, place, layout.places.get(notice.entry.cause?.picoId ?? ''));
  });

  const onKeyDown = (event: KeyboardEvent) => {
    const [pan, factor] = [PANS[event.key], ZOOMS[event.key]];
    if (event.ctrlKey || event.metaKey || event.altKey || !(pan || factor)) return;
    event.preventDefault();
    if (pan) camera.current?.panBy(...pan);
    if (factor) camera.current?.zoomBy(factor);
  };
  const followFocus = ({ target }: FocusEvent) => {
    if (!(target instanceof HTMLElement) || !target.matches(':focus-visible')) return;
    const place = layout.places.get(target.closest('li')?.dataset.id ?? '');
    if (place) camera.current?.reveal(place);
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
          <Lines mesh={mesh} layout={layout} />
          <ul aria-label="Picos">
            {[...mesh.picos.values()].map((pico) => {
              const place = layout.places.get(pico.id);
              return place && <PicoBox key={pico.id} pico={pico} place={place} dimmed={lit?.has(pico.id) === false} />;
            })}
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
        <Button icon={Plus} label="Zoom in" onClick={() => camera.current?.zoomBy(1.4)} />
        <Button icon={Minus} label="Zoom out" onClick={() => camera.current?.zoomBy(1 / 1.4)} />
        <Button icon={Maximize} label="Fit to the window" onClick={frame} />
      </div>
    </div>
  );
}
