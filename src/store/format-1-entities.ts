/** Format 1 kept an entity variable whole in one document, or as a `Table` if it was a large Map. */
import { storableJson } from '../krl/values/large/storable.ts';
import type { MigrationStep } from './migration.ts';
import { WritableTable } from './table.ts';
import { UnsavedValue } from './values.ts';

export const entitiesAsNodes: MigrationStep = {
  format: 2,
  prefix: 'p/',
  rewrite(writer, key, document) {
    const pico = /^(p\/[^/]+)\/e\/[^/]+\/[^/]+$/.exec(key)?.[1];
    if (pico === undefined) return;
    const table = new WritableTable(writer, key);
    const { value, inline, holdsLarge } = storableJson(table.value() ?? null);
    if (!holdsLarge && 'value' in (document as object)) return;
    table.assign(undefined);
    writer.write(key, new UnsavedValue(`${pico}/d`, value, inline));
  },
};
