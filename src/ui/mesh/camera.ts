import { select } from 'd3-selection';
import { type D3ZoomEvent, zoom, zoomIdentity, zoomTransform } from 'd3-zoom';
import { type Box, NODE, type Point } from './layout.ts';

const MARGIN = 48;
const SCALES: [number, number] = [0.3, 2];
/** Framing stops at the scale where names can still be read. */
const READABLE = 0.6;

export interface Position extends Point {
  k: number;
}

export interface Camera {
  /** Shows the whole box, or if that would be too small to read, the part of it around the pico at `focus`. */
  frame(box: Box, focus: Point): void;
  moveTo(position: Position): void;
  zoomBy(factor: number): void;
  /** By pixels on the screen. */
  panBy(x: number, y: number): void;
  /** Keeps a pico where it is on the screen, while the layout moves it. */
  follow(from: Point, to: Point): void;
  /** The part of the world that is in sight. */
  sight(): Box;
  /** Pans just far enough to show the box, or its top left if it is too large. */
  reveal(box: Box): void;
  readonly position: Position;
}

/**
 * Pans and zooms `world` inside `viewport` by changing one transform, so no pico is drawn again.
 * `onMove` is told whether the user's own gesture did it.
 */
export function attachCamera(viewport: HTMLElement, world: HTMLElement, onMove: (byUser: boolean) => void): Camera {
  const target = select(viewport);
  const behavior = zoom<HTMLElement, unknown>()
    .scaleExtent(SCALES)
    .clickDistance(4)
    .on('zoom', ({ transform: { x, y, k }, sourceEvent }: D3ZoomEvent<HTMLElement, unknown>) => {
      world.style.transform = `translate(${x}px, ${y}px) scale(${k})`;
      viewport.style.backgroundPosition = `${x}px ${y}px`;
      onMove(Boolean(sourceEvent));
    });
  target.call(behavior).on('dblclick.zoom', null);

  const camera: Camera = {
    get position() {
      const { x, y, k } = zoomTransform(viewport);
      return { x, y, k };
    },
    moveTo: ({ x, y, k }) => behavior.transform(target, zoomIdentity.translate(x, y).scale(k)),
    frame(box, focus) {
      const { clientWidth, clientHeight } = viewport;
      const margin = Math.min(MARGIN, clientWidth / 24);
      const [width, height] = [clientWidth - 2 * margin, clientHeight - 2 * margin];
      const k = Math.max(Math.min(width / box.width, height / box.height, 1.1), READABLE);
      const x = box.width * k > width ? margin - box.x * k : clientWidth / 2 - (box.x + box.width / 2) * k;
      const middle = box.height * k > height + 1 ? focus.y + NODE.height / 2 : box.y + box.height / 2;
      camera.moveTo({ x, y: clientHeight / 2 - middle * k, k });
    },
    zoomBy: (factor) => behavior.scaleBy(target, factor),
    panBy: (x, y) => behavior.translateBy(target, x / camera.position.k, y / camera.position.k),
    follow: (from, to) => behavior.translateBy(target, from.x - to.x, from.y - to.y),
    sight() {
      const { x, y, k } = camera.position;
      return { x: -x / k, y: -y / k, width: viewport.clientWidth / k, height: viewport.clientHeight / k };
    },
    reveal(box) {
      const { x, y, width, height } = camera.sight();
      const shift = (start: number, length: number, from: number, room: number) =>
        Math.max(from + MARGIN - start, Math.min(from + room - MARGIN - start - length, 0));
      behavior.translateBy(target, shift(box.x, box.width, x, width), shift(box.y, box.height, y, height));
    },
  };
  return camera;
}
