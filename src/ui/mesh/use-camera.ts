// Ties the camera to the map: what it frames, what it remembers, and which part of the world needs drawing.
import { useLayoutEffect, useRef, useState } from 'preact/hooks';
import { attachCamera, type Camera } from './camera.ts';
import { type Box, boxAround, type Layout, type Point, touches } from './layout.ts';
import { recallView, rememberView } from './view.ts';

/** Boxes are drawn this far beyond the edges, so that most moves draw nothing. */
const BEYOND = 400;
const SAVE_MS = 200;

/** At the next layout the pico `id` appears where `from` is now, unless that would leave `revealed` out of sight. */
interface Anchor {
  id: string;
  from: Point;
  revealed: string[];
}

const grown = ({ x, y, width, height }: Box): Box => ({
  x: x - BEYOND,
  y: y - BEYOND,
  width: width + 2 * BEYOND,
  height: height + 2 * BEYOND,
});

const holds = (outer: Box, { x, y, width, height }: Box) =>
  x >= outer.x && y >= outer.y && x + width <= outer.x + outer.width && y + height <= outer.y + outer.height;

/** `filter` names the search that decides what is drawn, if one does. Moves made during it are not remembered. */
export function useCamera(rootId: string, layout: Layout, filter: string | undefined) {
  const viewport = useRef<HTMLDivElement>(null);
  const world = useRef<HTMLDivElement>(null);
  const camera = useRef<Camera>(null);
  const [drawn, setDrawn] = useState<Box>({ x: 0, y: 0, width: 0, height: 0 });
  const state = useRef({
    filter,
    layout,
    moved: false,
    saving: 0,
    anchor: undefined as Anchor | undefined,
  }).current;
  Object.assign(state, { filter, layout });

  function cover(): void {
    const sight = camera.current?.sight();
    if (sight) setDrawn((box) => (holds(box, sight) && box.width < sight.width + 4 * BEYOND ? box : grown(sight)));
  }
  function noteMove(): void {
    const position = camera.current?.position;
    state.moved = true;
    if (state.filter !== undefined) return;
    clearTimeout(state.saving);
    state.saving = window.setTimeout(() => rememberView(rootId, { position }), SAVE_MS);
  }
  function frame(): void {
    state.moved = false;
    const { bounds, places } = state.layout;
    camera.current?.frame(bounds, places.get(rootId) ?? bounds);
  }

  useLayoutEffect(() => {
    if (!viewport.current || !world.current) return undefined;
    camera.current = attachCamera(viewport.current, world.current, (byUser) => {
      if (byUser) noteMove();
      cover();
    });
    const observer = new ResizeObserver(() => (state.moved ? cover() : frame()));
    observer.observe(viewport.current);
    return () => observer.disconnect();
  }, []);
  useLayoutEffect(() => {
    const position = filter === undefined ? recallView(rootId).position : undefined;
    if (position) camera.current?.moveTo(position);
    const sight = position && camera.current?.sight();
    // The picos that were there may have gone.
    state.moved = sight !== undefined && [...layout.places.values()].some((place) => touches(place, sight));
    if (!state.moved) frame();
  }, [filter]);
  useLayoutEffect(() => {
    const { anchor } = state;
    const to = anchor && layout.places.get(anchor.id);
    state.anchor = undefined;
    if (anchor && to) {
      camera.current?.follow(anchor.from, to);
      camera.current?.reveal(boxAround([to, ...anchor.revealed.flatMap((id) => layout.places.get(id) ?? [])]));
      noteMove();
    } else if (!state.moved) frame();
  }, [layout]);

  return {
    viewport,
    world,
    camera,
    /** Only boxes that touch this need drawing. */
    drawn,
    /** A move that the user asked for. */
    steer(move: (camera: Camera) => void) {
      if (camera.current) move(camera.current);
      noteMove();
    },
    fit: () => {
      clearTimeout(state.saving);
      if (filter === undefined) rememberView(rootId, { position: undefined });
      frame();
    },
    anchor(anchor: Anchor) {
      state.anchor = anchor;
    },
  };
}
