/**
 * Images of subtrees in the store, as JSON lines cut into pieces. A new one is loose: unless somebody keeps it,
 * it is erased when it is dropped or at the next start.
 */
import { isDeepStrictEqual } from 'node:util';
import { PicoError } from '../../errors.ts';
import { JsonText } from '../../large-json/parse.ts';
import { jsonPieces, PIECE } from '../../large-json/write.ts';
import { scanAll } from '../../store/scan.ts';
import { BULK_BACKLOG } from '../../store/store.ts';
import { inSlices, timeSlices } from '../../time-slices.ts';
import type { ImageRef, ImageStream, SavedImage } from '../images.ts';
import type { Basics } from '../background/basics.ts';
import type { ChannelImage, PicoImage } from '../export.generated.ts';
import { newId } from '../ids.ts';
import { CHANNEL_DEFAULTS } from '../state/channels.ts';
import { keys } from '../state/keys.ts';

/** Most channels are as the engine makes them, and are saved as their id and kind. */
type SavedChannel = ChannelImage | [id: string, kind: ChannelImage['kind']];
type SavedPico = Omit<PicoImage, 'channels'> & { channels: SavedChannel[] };

export function hasDefaults({
  kind,
  tags,
  eventPolicy,
  queryPolicy,
  mcpPolicy,
  requireToken,
  strict,
}: ChannelImage): boolean {
  const usual = CHANNEL_DEFAULTS[kind];
  const same = (a: unknown, b: unknown): boolean => a === b || isDeepStrictEqual(a, b);
  if (requireToken || strict || !same(mcpPolicy, usual.mcpPolicy)) return false;
  return same(tags, usual.tags) && same(eventPolicy, usual.eventPolicy) && same(queryPolicy, usual.queryPolicy);
}

function* lineOf(pico: PicoImage): Generator<string> {
  const channels: SavedChannel[] = [];
  for (const channel of pico.channels) {
    channels.push(hasDefaults(channel) ? [channel.id, channel.kind] : channel);
    yield '';
  }
  yield* jsonPieces({ ...pico, channels } satisfies SavedPico);
  yield '\n';
}

function* picoIn(line: Buffer): Generator<void, PicoImage> {
  const saved = (yield* new JsonText(line).value()) as unknown as SavedPico;
  // A parent has a channel for each child.
  const channels: ChannelImage[] = [];
  for (const each of saved.channels) {
    channels.push(Array.isArray(each) ? { id: each[0], kind: each[1], ...CHANNEL_DEFAULTS[each[1]] } : each);
    if (channels.length % 1_000 === 0) yield;
  }
  return { ...saved, channels };
}

export class SavedImages {
  /** How many readers each image has. One that is dropped meanwhile is erased after the last. */
  private readonly readers = new Map<string, number>();

  constructor(private readonly basics: Basics) {}

  /** `check` is told the size so far, and may throw. */
  async save(meshId: string, image: ImageStream, check?: (bytes: number) => void): Promise<SavedImage> {
    const { store, begin } = this.basics;
    const ref = { meshId, id: newId() };
    const pause = timeSlices();
    const hashes = new Set<string>();
    let [pending, pieces, picos, bytes] = ['', 0, 0, 0];
    const write = async (name: string | number, text: string): Promise<void> => {
      check?.((bytes += Buffer.byteLength(text)));
      const commit = begin();
      commit.write(keys.imagePart(ref, name), text);
      commit.apply();
      if (store.backlog > BULK_BACKLOG) await store.durable();
    };
    this.setLoose(ref, true);
    try {
      for await (const pico of image.picos()) {
        picos++;
        for (const { hash } of pico.rulesets) if (hash !== null) hashes.add(hash);
        for (const text of lineOf(pico)) {
          pending += text;
          if (pending.length > PIECE) {
            await write(pieces++, pending);
            pending = '';
          }
          const turn = pause();
          if (turn) await turn;
        }
      }
      await write(pieces, pending);
      for (const hash of hashes) await write(hash, image.source(hash) ?? '');
      if (image.after) await write('after', JSON.stringify(image.after));
      return { ...ref, picos, bytes };
    } catch (error) {
      await this.eraseUnlessRead(ref);
      throw error;
    }
  }

  async read<T>(ref: ImageRef, use: (image: ImageStream) => Promise<T>): Promise<T> {
    const { store } = this.basics;
    if (store.read(keys.imagePart(ref, 0)) === undefined)
      throw new PicoError('notFound', 'unknown_snapshot', 'That snapshot has just been deleted.');
    const after = store.read(keys.imagePart(ref, 'after'));
    this.readers.set(ref.id, (this.readers.get(ref.id) ?? 0) + 1);
    try {
      return await use({
        picos: () => this.picosOf(ref),
        source: (hash) => (hash.length === 64 ? store.read(keys.imagePart(ref, hash)) : undefined),
        after: after === undefined ? undefined : (JSON.parse(after) as string[]),
      });
    } finally {
      const left = (this.readers.get(ref.id) as number) - 1;
      if (left > 0) this.readers.set(ref.id, left);
      else this.readers.delete(ref.id);
      if (store.read(keys.looseImage(ref))?.isDropped) void this.eraseUnlessRead(ref);
    }
  }

  keep(ref: ImageRef): void {
    this.setLoose(ref, false);
  }

  /** Resolves when it is erased, or at once if somebody still reads it. */
  drop({ meshId, id }: ImageRef): Promise<void> {
    const commit = this.basics.begin();
    commit.write(keys.looseImage({ meshId, id }), { meshId, id, isDropped: true });
    commit.apply();
    return this.eraseUnlessRead({ meshId, id });
  }

  /** Call it once nothing from before the start needs a loose image. */
  async eraseLoose(): Promise<void> {
    for await (const [, ref] of scanAll(this.basics.store, keys.looseImagePrefix)) void this.eraseUnlessRead(ref);
  }

  private setLoose({ meshId, id }: ImageRef, isLoose: boolean): void {
    const commit = this.basics.begin();
    commit.write(keys.looseImage({ meshId, id }), isLoose ? { meshId, id } : undefined);
    commit.apply();
  }

  private async eraseUnlessRead(ref: ImageRef): Promise<void> {
    const { store, begin, activity } = this.basics;
    if (this.readers.has(ref.id) || activity.closing) return;
    const erase = async (): Promise<void> => {
      for await (const [key] of scanAll(store, keys.imagePart(ref, ''))) {
        if (activity.closing) return;
        const commit = begin();
        commit.write(key, undefined);
        commit.apply();
      }
      this.setLoose(ref, false);
    };
    const erasing = erase();
    activity.track(erasing);
    await erasing.catch(() => {});
  }

  private async *picosOf(ref: ImageRef): AsyncGenerator<PicoImage> {
    const { store, activity } = this.basics;
    const pause = timeSlices();
    let line: Buffer[] = [];
    for (
      let n = 0, piece = store.read(keys.imagePart(ref, 0));
      piece !== undefined;
      piece = store.read(keys.imagePart(ref, ++n))
    ) {
      const parts = piece.split('\n');
      for (const [i, part] of parts.entries()) {
        line.push(Buffer.from(part));
        if (i === parts.length - 1) break;
        yield await inSlices(picoIn(Buffer.concat(line)), pause);
        line = [];
        await pause();
      }
      await pause();
      activity.assertRunning();
    }
  }
}
