// The map's folds and camera, which this browser remembers for each mesh.
import { recall, remember } from '../lib/storage.ts';
import type { Position } from './camera.ts';
import type { Folds } from './outline.ts';

export interface MapView {
  folds: Folds;
  /** Absent until the user moves the camera. Until then it keeps the whole map in the frame. */
  position?: Position;
}

export function recallView(rootId: string): MapView {
  return { folds: {}, ...(JSON.parse(recall(`map ${rootId}`) ?? '{}') as Partial<MapView>) };
}

export function rememberView(rootId: string, changes: Partial<MapView>): void {
  remember(`map ${rootId}`, JSON.stringify({ ...recallView(rootId), ...changes }));
}
