/** Format 1 kept every source for ever. These steps count the uses of each, and remove those that have none. */
import type { MigrationStep } from './migration.ts';
import type { Writer } from './store.ts';
import { Table } from './table.ts';

function countUse(writer: Writer, picoId: string, hash: string): void {
  const meshId = writer.read<{ meshId: string }>(`p/${picoId}/`)?.meshId;
  const key = `uses/${meshId}/${hash}`;
  if (meshId !== undefined) writer.write(key, (writer.read<number>(key) ?? 0) + 1);
}

export const countedSources: MigrationStep[] = [
  {
    format: 2,
    prefix: 'p/',
    rewrite(writer, key, document) {
      const picoId = /^p\/([^/]+)\/v\//.exec(key)?.[1];
      if (picoId !== undefined) for (const { hash } of document as { hash: string }[]) countUse(writer, picoId, hash);
    },
  },
  {
    format: 2,
    prefix: 'mail/',
    rewrite(writer, _key, document) {
      const { picoId, update } = document as { picoId: string; update?: { hash: string } };
      if (update) countUse(writer, picoId, update.hash);
    },
  },
  {
    format: 2,
    prefix: 'source/',
    rewrite(writer, key) {
      const isUsedIn = (meshId: string) => writer.read(`uses/${meshId}/${key.slice('source/'.length)}`) !== undefined;
      if (!new Table(writer, 'roots').names().some(isUsedIn)) writer.write(key, undefined);
    },
  },
];
