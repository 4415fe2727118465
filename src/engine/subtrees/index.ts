/** Work on a pico and all its descendants: export, import, snapshots and restore. */
import type { Administration, SourceSwap } from '../api.ts';
import type { Images, ImageStream, Rebuilt } from '../images.ts';
import type { Commit } from '../commit/commit.ts';
import type { PicoImage } from '../export.generated.ts';
import type { Rebuild } from '../state/documents.ts';
import { picoInfo, requirePico } from '../state/picos.ts';
import type { SubtreeParts } from './parts.ts';
import { readSubtree } from './read.ts';
import { resumeRebuilds, rebuildSubtree } from './rebuilds.ts';
import { SavedImages } from './saved-images.ts';
import { streamOf, wholeOf } from './streams.ts';
import { swapAtOnce } from './swap.ts';

async function topOf(image: ImageStream): Promise<PicoImage | undefined> {
  for await (const pico of image.picos()) return pico;
  return undefined;
}

export class Subtrees {
  private readonly saved: SavedImages;
  readonly images: Images;
  readonly administration: Pick<Administration, 'exportSubtree' | 'importSubtree' | 'restoreSubtree'>;

  constructor(private readonly parts: SubtreeParts) {
    const { store, settings, deletions } = parts;
    const saved = (this.saved = new SavedImages(parts));
    this.images = {
      readLive: (picoId, options, use) => readSubtree(parts, picoId, options, use),
      save: (meshId, image, check) => saved.save(meshId, image, check),
      read: (ref, use) => saved.read(ref, use),
      keep: (ref) => saved.keep(ref),
      drop: (ref) => void saved.drop(ref),
    };
    this.administration = {
      exportSubtree: (picoId, options = {}) => readSubtree(parts, picoId, options, wholeOf),
      importSubtree: async (parentId, given, options = {}) => {
        const image = 'sources' in given ? streamOf(given) : given;
        const topId = (await topOf(image))?.id ?? '';
        const meshId = parentId === null ? topId : deletions.requireLiving(parentId).meshId;
        const rebuilt = await this.rebuildFrom(image, { ...options, kind: 'import', meshId, parentId });
        return { ...picoInfo(settings, requirePico(store, topId)), ...rebuilt };
      },
      restoreSubtree: (image, place) =>
        'sources' in image
          ? this.rebuildFrom(streamOf(image), { kind: 'restore', ...place })
          : rebuildSubtree(parts, saved, { kind: 'restore', ...place, image: { meshId: image.meshId, id: image.id } }),
    };
  }

  readonly swapAtOnce = (swaps: SourceSwap[], alsoWrite: (commit: Commit) => void) =>
    swapAtOnce(this.parts, swaps, alsoWrite);

  /** Holds the picos of the imports and restores that a crash interrupted. The function it gives finishes those. */
  async recover(): Promise<() => Promise<void>> {
    const finish = await resumeRebuilds(this.parts, this.saved);
    return () => finish().then(() => this.saved.eraseLoose());
  }

  /** The image is saved first, so that the rebuild can go on after a crash. */
  private async rebuildFrom(image: ImageStream, rebuild: Omit<Rebuild, 'image'>): Promise<Rebuilt> {
    const { meshId, id } = await this.saved.save(rebuild.meshId, image);
    try {
      return await rebuildSubtree(this.parts, this.saved, { ...rebuild, image: { meshId, id } });
    } finally {
      if (!this.parts.activity.closing) await this.saved.drop({ meshId, id });
    }
  }
}
