export { Applier, inTurn } from './apply.ts';
export { changesOf, removalAsChange } from './changes.ts';
export { liveManifest } from './export-manifest.ts';
export { planManifest } from './plan.ts';
export { findLeftovers } from './prune.ts';
export { showMistake } from './yaml-file.ts';
