import { select } from 'd3-selection';
import { type D3ZoomEvent, zoom, zoomIdentity, zoomTransform } from 'd3-zoom';
import type { Box } from './layout.ts';

const MARGIN = 56;
const SCALES: [number, number] = [0.02, 2];
/** Below this scale names cannot be read, so picos are drawn as plain tiles. */
const FAR = 0.35;

export interface Camera {
  frame(box: Box): void;
  zoomBy(factor: number): void;
  panBy(x: number, y: number): void;
  /** Pans only if the box is out of sight. */
  reveal(box: Box): void;
  /** Whether the user has moved it since it was last framed. */
  moved: boolean;
}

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
    reveal({ x, y, width, height }) {
      const view = zoomTransform(viewport);
      const [left, top] = view.apply([x, y]);
      const [right, bottom] = view.apply([x + width, y + height]);
      if (left >= 0 && top >= 0 && right <= viewport.clientWidth && bottom <= viewport.clientHeight) return;
      behavior.translateTo(target, x + width / 2, y + height / 2);
    },
  };
  return camera;
}
