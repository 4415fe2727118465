// Operations on a live mesh: browse, debug, test, change safely, undo and move.
import { archiveOperations } from '../archives.ts';
import { browseOperations } from './browse.ts';
import { renameOperations } from './rename.ts';
import { snapshotOperations } from '../snapshots.ts';
import { testOperations } from './tests.ts';
import { traceOperations } from './trace.ts';
import { versionOperations } from './versions.ts';

export const liveOperations = [
  ...browseOperations,
  ...traceOperations,
  ...testOperations,
  ...versionOperations,
  ...renameOperations,
  ...snapshotOperations,
  ...archiveOperations,
];
