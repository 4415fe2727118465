// Moving picos between engines, and source out to files.
import { createHash } from 'node:crypto';
import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { fileURLToPath, pathToFileURL } from 'node:url';
import { z } from 'zod';
import type { ImageStream } from '../engine/images.ts';
import type { Archive, PicoImage } from '../engine/export.generated.ts';
import { PicoError } from '../errors.ts';
import { jsonPieces } from '../large-json/write.ts';
import { timeSlices } from '../time-slices.ts';
import type { OperationContext } from './context.ts';
import { defineOperation } from './define.ts';
import { picoEci, record, text } from './fields.ts';
import { invalidArguments } from './input.ts';
import { type Code, codeInReach } from '../deploy/code.ts';
import { holders, holdersOf, reach } from './places.ts';
import { checkPath, fileExists, readIfThere, writeInPieces, writeWhole } from './files.ts';

/** Room for the archive's own fields and for the request around it. */
const ENVELOPE_BYTES = 1_000;

const overwrite = z.boolean().optional().describe('Replace what is there.');

const exportPico = defineOperation({
  name: 'export_pico',
  description:
    'Export a pico and its descendants as an archive, to move them to another engine: state, source, channels, timers and saved requests. ' +
    'It holds their ECIs and configs, so keep it private.',
  effect: 'write',
  idempotent: true,
  input: {
    eci: picoEci,
    file: text('Write the archive to this file, and leave it out of the answer.').optional(),
    overwrite,
  },
  positional: ['eci', 'file'],
  output: z.object({
    archive: record<Archive>('See the manual page archive-format.').optional(),
    file: z.string().optional(),
    picos: z.int().describe('How many picos it holds.'),
  }),
  show: ({ archive, file, picos }) =>
    archive ? JSON.stringify(archive) : `Wrote ${picos} pico${picos > 1 ? 's' : ''} to ${file}`,
  async run({ file, overwrite }, context) {
    const { engine, pico } = context;
    if (file !== undefined) checkPath(context, 'file', file);
    if (file !== undefined && !overwrite && existsSync(file)) throw fileExists(`${file} exists.`);
    const { sealArchive, writeArchive } = await import('../archive/format.ts');
    return engine.images.readLive(pico.id, {}, async (image) => {
      const now = engine.clock.now();
      if (file !== undefined)
        return { file, picos: await writeInPieces(file, 0o600, (write) => writeArchive(image, now, write)) };
      const picos: PicoImage[] = [];
      const count = sizeCounter(pico.name, engine.settings.limits.archiveBytes);
      const { sources, ...head } = await sealArchive(image, now, (each) => {
        picos.push(each);
        return count(each);
      });
      await count(sources);
      return { archive: { ...head, picos, sources }, picos: picos.length };
    });
  },
});

/** Adds up the parts of an archive that travels in an answer, and refuses one that no request could bring back. */
function sizeCounter(name: string, most: number): (part: unknown) => Promise<void> {
  const pause = timeSlices();
  let bytes = ENVELOPE_BYTES;
  return async (part) => {
    for (const piece of jsonPieces(part)) {
      bytes += Buffer.byteLength(piece);
      await pause();
    }
    if (bytes <= most) return;
    const message = `The archive of "${name}" has over ${most} bytes, and no request can bring in more (limits.archiveBytes). Export to a file.`;
    throw new PicoError('tooLarge', 'archive_too_large', message);
  };
}

const importPico = defineOperation({
  name: 'import_pico',
  description:
    "Recreate the picos of an archive under a parent, with the same ECIs, whole or not at all. They come under the parent's policy ceiling.",
  effect: 'write',
  input: {
    archive: record<Archive>('What export_pico gave.').optional(),
    file: text('A file that holds the archive, instead.').optional(),
    eci: text('The parent: any channel of it, or its name. Default: the root pico.').optional(),
    keepSubscriptions: z
      .boolean()
      .optional()
      .describe("End no subscription: for a mere copy, or for an engine that takes over the old one's address."),
  },
  positional: ['file'],
  output: z.object({
    eci: z.string().describe("The top pico's UI channel, which is the one it had."),
    id: z.string(),
    name: z.string(),
    picos: z.int().describe('How many picos were made.'),
    endedSubscriptions: z
      .array(z.object({ picoId: z.string(), name: z.string(), id: z.string() }))
      .optional()
      .describe('Those whose peer is neither in the archive nor on this engine. A peer on another host is told.'),
  }),
  show: ({ name, eci, picos, endedSubscriptions = [] }) =>
    [
      `Imported "${name}"${picos > 1 ? ` and ${picos - 1} below it` : ''}. Its UI channel is ${eci}`,
      ...endedSubscriptions.map((each) => `${each.name}: its subscription ${each.id} has ended, so ask for it again`),
    ].join('\n'),
  async run({ archive, file, keepSubscriptions }, context) {
    const { engine, pico } = context;
    const { valueDepth } = engine.settings.limits;
    if ((archive === undefined) === (file === undefined))
      throw invalidArguments('import_pico', [{ argument: 'archive', problem: 'or "file" is required, but not both' }]);
    if (file !== undefined) checkPath(context, 'file', file);
    const take = (image: ImageStream) => engine.importSubtree(pico.id, image, { keepSubscriptions });
    const { uiEci, id, name, picos, endedSubscriptions } =
      file === undefined
        ? await take(await (await import('../archive/format.ts')).openArchive(archive, valueDepth))
        : await (await import('../archive/files.ts')).readArchiveFile(file, valueDepth, take);
    return { eci: uiEci, id, name, picos, ...(endedSubscriptions.length > 0 && { endedSubscriptions }) };
  },
});

/** Where each source goes: back to the file that it came from if that is in the folder, else to one named for it. */
function pathsFor({ engine }: OperationContext, codes: Code[], folder: string | undefined): string[] {
  const taken = new Set<string>();
  return codes.map(({ rid, hash, picos }) => {
    const url = engine.rulesets(picos[0]?.id ?? '').find((each) => each.rid === rid)?.url ?? '';
    const isHome =
      folder !== undefined && URL.canParse(url) && new URL(url).href.startsWith(pathToFileURL(join(folder, '/')).href);
    const usual = isHome && url.endsWith('.krl') ? fileURLToPath(url) : join(folder ?? '', `${rid}.krl`);
    // Some file systems ignore case.
    const path = taken.has(usual.toLowerCase()) ? join(folder ?? '', `${rid}.${hash.slice(0, 8)}.krl`) : usual;
    taken.add(path.toLowerCase());
    return path;
  });
}

const exportRulesets = defineOperation({
  name: 'export_rulesets',
  description:
    'Write the live source of the rulesets on a pico and its descendants to .krl files, for git. Bundled rulesets are left out.',
  effect: 'write',
  idempotent: true,
  input: {
    folder: text('Where to write. Without it the sources come in the answer.').optional(),
    ...reach,
    overwrite: z.boolean().optional().describe('Also replace a file whose content was never installed here.'),
  },
  positional: ['folder'],
  output: z.object({
    files: z.array(
      z.object({
        rid: z.string(),
        file: z.string(),
        status: z.enum(['written', 'unchanged']).optional(),
        source: z.string().optional().describe('Only without a folder.'),
        ...holders,
      }),
    ),
  }),
  show: ({ files }) =>
    files
      .map(({ file, status, source }) => (status ? `${status.padEnd(10)} ${file}` : `// ${file}\n${source}`))
      .join('\n') || 'These picos have only bundled rulesets.',
  async run({ folder, shallow, overwrite }, context) {
    if (folder !== undefined) checkPath(context, 'folder', folder);
    const codes = (await codeInReach(context, shallow)).filter(({ bundled }) => !bundled);
    const paths = pathsFor(context, codes, folder);
    const files = codes.map((code, index) => ({
      rid: code.rid,
      file: paths[index] as string,
      source: code.source,
      ...holdersOf(code),
    }));
    if (folder === undefined) return { files };
    const { decodeSource } = await import('../krl/syntax/decode.ts');
    const unchanged = new Set<string>();
    for (const { file, source } of files) {
      const bytes = await readIfThere(file);
      const present = bytes && decodeSource(bytes);
      if (present === source) unchanged.add(file);
      // What the engine has once installed, it can give back. Anything else may be someone's only copy.
      else if (present && !overwrite && !context.engine.source(createHash('sha256').update(present).digest('hex')))
        throw fileExists(`${file} holds edits that were never installed.`);
    }
    for (const { file, source } of files) if (!unchanged.has(file)) await writeWhole(file, source);
    return {
      files: files.map(({ source: _, ...each }) => ({
        ...each,
        status: unchanged.has(each.file) ? ('unchanged' as const) : ('written' as const),
      })),
    };
  },
});

export const archiveOperations = [exportPico, importPico, exportRulesets];
