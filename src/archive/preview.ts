// What going back to a snapshot would change, in sentences.
import { isDeepStrictEqual } from 'node:util';
import type { Engine } from '../engine/api.ts';
import type { ImageStream } from '../engine/images.ts';
import type { PicoImage } from '../engine/export.generated.ts';
import { demandsTokens, keepsStateOnRestore } from '../engine/platform.ts';
import type { PicoInfo } from '../engine/records.ts';
import { listInSlices, timeSlices } from '../time-slices.ts';
import type { SnapshotInfo } from './snapshots.ts';

const MAX_LINES = 200;

/** Keeps the first lines and counts the rest. */
export class Lines {
  private readonly lines: string[] = [];
  private count = 0;

  add(name: string, line: string): void {
    if (++this.count <= MAX_LINES) this.lines.push(`${name}: ${line}`);
  }

  get list(): string[] {
    return this.count > MAX_LINES ? [...this.lines, `And ${this.count - MAX_LINES} more.`] : this.lines;
  }
}

/** What going back does to a pico that still exists. */
async function rewinding(engine: Engine, pico: PicoInfo, image: PicoImage, isWhole: boolean): Promise<string[]> {
  await engine.prepareCode(pico.id);
  const timers = await listInSlices(engine.eachTimer(pico.id));
  const present = engine.pico(pico.id) ? engine.rulesets(pico.id) : [];
  const lines = image.rulesets.flatMap(({ rid, hash, config, entities, ...saved }) => {
    const now = present.find((each) => each.rid === rid);
    if (!now) return `install ${rid} with its state`;
    if (isWhole && keepsStateOnRestore(rid)) return [];
    const names = [...new Set([...Object.keys(entities), ...engine.entityNames(pico.id, rid)])];
    const was = (name: string) => (Object.hasOwn(entities, name) ? entities[name] : null);
    const nowTimers = timers.flatMap((timer) => (timer.rid === rid ? timer.record : []));
    const parts = [
      ...(hash !== (now.compiled?.bundled ? null : now.hash) ? ['the source'] : []),
      ...(isDeepStrictEqual(config, now.config) ? [] : ['the config']),
      ...names
        .filter((name) => !isDeepStrictEqual(was(name), engine.entity(pico.id, rid, name)))
        .map((name) => `ent:${name}`),
      ...(isDeepStrictEqual(saved.timers, nowTimers) ? [] : ['the timers']),
    ];
    return parts.length > 0 ? `put back ${parts.join(', ')} of ${rid}` : [];
  });
  if (!isWhole) return lines;
  const added = pico.rids.filter((rid) => !demandsTokens(rid) && !image.rulesets.some((each) => each.rid === rid));
  return [
    ...lines,
    ...added.map((rid) => `uninstall ${rid}`),
    ...(pico.name === image.name ? [] : [`rename it "${image.name}"`]),
  ];
}

/** `toDelete` are the picos that the restore will delete as well. */
export async function previewRestore(
  engine: Engine,
  { meshId, rid }: SnapshotInfo,
  image: ImageStream,
  toDelete: PicoInfo[],
): Promise<{ changes: Lines; notes: Lines }> {
  const [changes, notes] = [new Lines(), new Lines()];
  const pause = timeSlices();
  const known = new Set(toDelete.map(({ id }) => id));
  const living: PicoInfo[] = [];
  for await (const saved of image.picos()) {
    const { id, name } = saved;
    const pico = engine.pico(id);
    known.add(id);
    if (pico && pico.meshId !== meshId) {
      notes.add(name, 'it now lives in another mesh, so the restore will be refused');
    } else if (!pico) {
      changes.add(
        name,
        rid ? 'it has been deleted, and must be restored first' : 'bring it back, with its state and ECIs',
      );
      if (saved.parentId === null && !rid) {
        notes.add(
          name,
          'its tokens stay revoked, and picos outside the snapshot have ended their relationships with it',
        );
      }
    } else {
      for (const line of await rewinding(engine, pico, saved, !rid)) changes.add(name, line);
      for (const { id: eci, kind } of rid ? [] : saved.channels) {
        if (kind === 'ordinary' && !engine.channel(eci))
          notes.add(name, `the channel ${eci} was deleted, and stays so`);
      }
      if (!rid) living.push(pico);
    }
    await pause();
  }
  for (const { name } of toDelete) changes.add(name, 'delete it again');
  for (const { id, name } of living) {
    await pause();
    for (const childId of engine.childIds(id)) {
      if (!known.has(childId)) notes.add(name, `the newer child "${engine.pico(childId)?.name}" stays`);
      await pause();
    }
  }
  return { changes, notes };
}
