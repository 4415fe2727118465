import type { PicoRecord } from '../../engine/state/documents.ts';
import { keys } from '../../engine/state/keys.ts';
import { requirePico, rootIds } from '../../engine/state/picos.ts';
import type { Reader } from '../../store/store.ts';
import { Table } from '../../store/table.ts';

/** True while there is at most the root that a start makes, with no child, ruleset or channel added. */
export function isBlank(reader: Reader): boolean {
  const roots = rootIds(reader);
  const isBare = ({ id, rulesets, standard }: PicoRecord): boolean =>
    rulesets.every(({ hash }) => hash === undefined) &&
    new Table(reader, keys.children(id)).count() === 0 &&
    new Table(reader, keys.channels(id)).count() === 1 + Object.keys(standard).length;
  return roots.length <= 1 && roots.every((id) => isBare(requirePico(reader, id)));
}
