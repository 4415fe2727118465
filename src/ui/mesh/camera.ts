import { select } from 'd3-selection';
import { type D3ZoomEvent, zoom, zoomIdentity, zoomTransform } from 'd3-zoom';
import { type Box, NODE, type Point } from './layout.ts';

const MARGIN = 56;
const SCALES: [number, number] = [0.02, 2];
/** Below this scale names cannot be read, so picos are drawn as plain tiles. */
const FAR = 0.35;

export interface Camera {
  frame(box: Box): void;
  zoomBy(factor: number): void;
  panBy(x: number, y: number): void;
  /** Whether the middle of the pico at this place is in sight. */
  sees(place: Point): boolean;
  /** Pans only if the pico is out of sight. */
  reveal(place: Point): void;
  /** Whether the user has moved it since it was last framed. */
  moved: boolean;
}

const middleOf = ({ x, y }: Point): [number, number] => [x + NODE.width / 2, y + NODE.height / 2];

/** Pans and zooms `world` inside `viewport` by changing one transform, so no pico is drawn again. */
export function attachCamera(viewport: HTMLElement, world: HTMLElement): Camera {
  const target = select(viewport);
  const behavior = zoom<HTMLElement, unknown>()
    .scaleExtent(SCALES)
    .clickDistance(4)
    .on('zoom', ({ transform: { x, y, k }, sourceEvent }: D3ZoomEvent<HTMLElement, unknown>) => {
      world.style.transform = `translate(${x}px, ${y}px) scale(${k})`;
      world.classList.toggle('far', k < FAR);
      viewport.style.backgroundPosition = `${x}px ${y}px`;
      if (sourceEvent) camera.moved = true;
    });
  target.call(behavior).on('dblclick.zoom', null);

  const camera: Camera = {
    moved: false,
    frame({ x, y, width, height }) {
      const { clientWidth, clientHeight } = viewport;
      const margin = Math.min(MARGIN, clientWidth / 24);
      const fit = Math.min((clientWidth - 2 * margin) / width, (clientHeight - 2 * margin) / height, 1.1);
      const centred = zoomIdentity.translate(clientWidth / 2, clientHeight / 2).scale(Math.max(fit, SCALES[0]));
      behavior.transform(target, centred.translate(-x - width / 2, -y - height / 2));
      camera.moved = false;
    },
    zoomBy(factor) {
      behavior.scaleBy(target, factor);
      camera.moved = true;
    },
    panBy(x, y) {
      const { k } = zoomTransform(viewport);
      behavior.translateBy(target, x / k, y / k);
      camera.moved = true;
    },
    sees(place) {
      const [x, y] = zoomTransform(viewport).apply(middleOf(place));
      return x >= 0 && y >= 0 && x <= viewport.clientWidth && y <= viewport.clientHeight;
    },
    reveal(place) {
      if (!camera.sees(place)) behavior.translateTo(target, ...middleOf(place));
    },
  };
  return camera;
}
