// The archive around a subtree's image: its version, its checksum and its schema. See docs/archive-format.md.
// It is written and read a pico at a time, so its size is bounded by the disk and not by memory.
import { createHash } from 'node:crypto';
import { readFileSync } from 'node:fs';
import { Ajv2020, type ValidateFunction } from 'ajv/dist/2020.js';
import type { ImageStream } from '../engine/images.ts';
import type { Archive, PicoImage } from '../engine/export.generated.ts';
import { damaged } from '../engine/subtrees/parts.ts';
import { PicoError } from '../errors.ts';
import { isJsonMap } from '../json.ts';
import type { JsonText } from '../large-json/parse.ts';
import { jsonPieces, PIECE } from '../large-json/write.ts';
import { packagePath } from '../package.ts';
import { inSlices, timeSlices } from '../time-slices.ts';

const FORMAT = 'picomesh-archive';
const VERSION = 1;

/** The levels that the archive puts around a KRL value. */
const WRAPPING = 10;
/** A pico's channels are checked against the schema this many at a time. */
const CHANNELS_AT_ONCE = 2_000;

type Pause = ReturnType<typeof timeSlices>;

/** An archive whose picos may be too many to hold at once. */
interface Contents {
  /** Everything but `picos`, unless that is no array. */
  fields: Record<string, unknown>;
  picos?: () => Iterable<unknown> | AsyncIterable<unknown>;
}

/** The SHA-256 of an archive's canonical JSON. It is fed the fields in the order of their names. */
class Checksum {
  private readonly hash = createHash('sha256');
  private pending = '';

  constructor(private readonly pause: Pause) {}

  async add(before: string, value?: unknown): Promise<void> {
    this.pending += before;
    for (const piece of value === undefined ? [] : jsonPieces(value, 'canonical')) {
      if ((this.pending += piece).length < PIECE) continue;
      this.hash.update(this.pending);
      this.pending = '';
      await this.pause();
    }
  }

  digest(): string {
    return this.hash.update(this.pending).digest('hex');
  }
}

/** Gives each pico to `take` as it is read, and then the rest of the archive. */
export async function sealArchive(
  image: ImageStream,
  exportedAt: number,
  take: (pico: PicoImage) => Promise<void>,
): Promise<Omit<Archive, 'picos'>> {
  const checksum = new Checksum(timeSlices());
  const sources: Archive['sources'] = {};
  let before = `{"exportedAt":${exportedAt},"format":"${FORMAT}","picos":[`;
  for await (const pico of image.picos()) {
    for (const { hash } of pico.rulesets) if (hash !== null) sources[hash] ??= image.source(hash) ?? '';
    await checksum.add(before, pico);
    await take(pico);
    before = ',';
  }
  await checksum.add('],"sources":', sources);
  await checksum.add(`,"version":${VERSION}}`);
  return { format: FORMAT, version: VERSION, exportedAt, checksum: checksum.digest(), sources };
}

/** Writes the archive's text through `write`. Gives the number of picos. */
export async function writeArchive(
  image: ImageStream,
  exportedAt: number,
  write: (text: string) => Promise<unknown>,
): Promise<number> {
  let pending = `{"format":"${FORMAT}","version":${VERSION},"exportedAt":${exportedAt},"picos":[`;
  let picos = 0;
  async function add(before: string, value: unknown): Promise<void> {
    pending += before;
    for (const piece of jsonPieces(value)) {
      if ((pending += piece).length < PIECE) continue;
      await write(pending);
      pending = '';
    }
  }
  const { sources, checksum } = await sealArchive(image, exportedAt, (pico) => add(picos++ > 0 ? ',\n' : '\n', pico));
  await add('\n],"sources":', sources);
  await write(`${pending},"checksum":"${checksum}"}\n`);
  return picos;
}

const tooDeep = () => damaged('a value in it nests deeper than limits.valueDepth allows');

function* checkDepth(value: unknown, left: number): Generator<void, void> {
  const pending: [unknown, number][] = [[value, left]];
  for (let visits = 1, next = pending.pop(); next; next = pending.pop(), visits++) {
    const [item, levels] = next;
    if (levels < 0) throw tooDeep();
    for (const inner of Object.values(item as object))
      if (typeof inner === 'object' && inner !== null) pending.push([inner, levels - 1]);
    if (visits % 1_000 === 0) yield;
  }
}

/** Nothing in an archive may be used before it has come through here. The whole result of export_pico will do too. */
export async function openArchive(given: unknown, valueDepth: number): Promise<ImageStream> {
  const archive = isJsonMap(given) && isJsonMap(given.archive) ? given.archive : given;
  if (!isJsonMap(archive)) return checked({ fields: {} });
  await inSlices(checkDepth(archive, valueDepth + WRAPPING));
  const { picos, ...fields } = archive;
  return checked(Array.isArray(picos) ? { fields, picos: () => picos } : { fields: archive });
}

/** `openArchive` for text, which must stay readable while the image is in use. Bad JSON throws a `SyntaxError`. */
export async function openArchiveText(text: JsonText, valueDepth: number): Promise<ImageStream> {
  const pause = timeSlices();
  if (text.kind !== 'map') return openArchive(await inSlices(text.value(), pause), valueDepth);
  const entries = new Map((await inSlices(text.members(), pause)).map((member) => text.entry(member)));
  if (text.depth > valueDepth + WRAPPING + 1) throw tooDeep();
  const [inner, list] = [entries.get('archive'), entries.get('picos')];
  if (inner?.kind === 'map') return openArchiveText(inner, valueDepth);
  if (list?.kind === 'array') entries.delete('picos');
  const values: [string, unknown][] = [];
  for (const [name, value] of entries) values.push([name, await inSlices(value.value(), pause)]);
  const fields = Object.fromEntries(values);
  if (list?.kind !== 'array') return checked({ fields });
  const members = await inSlices(list.members(), pause);
  return checked({
    fields,
    async *picos() {
      for (const member of members) yield await inSlices(list.item(member).value(), pause);
    },
  });
}

async function checked({ fields, picos }: Contents): Promise<ImageStream> {
  const { checksum: given, ...content } = fields;
  if (content.format !== FORMAT) throw damaged(`its "format" is not "${FORMAT}"`);
  if (content.version !== VERSION) {
    const found = JSON.stringify(content.version ?? null).slice(0, 40);
    const message = `The archive has version ${found}, and this release reads version ${VERSION}. Upgrade picomesh; nothing was changed.`;
    throw new PicoError('invalid', 'archive_version', message);
  }
  const pause = timeSlices();
  const checksum = new Checksum(pause);
  // A mistake in a pico is told only if the checksum fits, since otherwise damage is the likelier cause.
  let problem: string | undefined;
  let count = 0;
  for (const [i, name] of [...Object.keys(content), ...(picos ? ['picos'] : [])].sort().entries()) {
    const label = `${i > 0 ? ',' : '{'}${JSON.stringify(name)}:`;
    if (name !== 'picos' || !picos) {
      await checksum.add(label, content[name]);
      continue;
    }
    await checksum.add(`${label}[`);
    for await (const pico of picos()) {
      await checksum.add(count > 0 ? ',' : '', pico);
      problem ??= await inSlices(problemInPico(pico, count), pause);
      count++;
      await pause();
    }
    await checksum.add(']');
  }
  await checksum.add('}');
  if (given !== checksum.digest()) throw damaged('its checksum does not fit its content');
  problem ??= problemIn(
    'Archive',
    picos && count > 0 ? { ...fields, picos: [SOME_PICO] } : { picos: [], ...fields },
    '',
  );
  if (problem !== undefined) throw damaged(problem);
  const sources = content.sources as Archive['sources'];
  return {
    picos: picos as ImageStream['picos'],
    source: (hash) => (Object.hasOwn(sources, hash) ? sources[hash] : undefined),
  };
}

/** Stands for the picos, which are checked one by one, when the rest of the archive is checked. */
const SOME_PICO: PicoImage = {
  id: 'a-pico-that-is-valid',
  parentId: null,
  name: '',
  createdAt: 0,
  ceiling: null,
  parentEci: null,
  channels: [],
  rulesets: [],
};

function* problemInPico(pico: unknown, index: number): Generator<void, string | undefined> {
  // Reading the schemas, compiling one and its first run are three long steps.
  if (index === 0) {
    yield void schemas();
    yield void validatorOf('PicoImage');
  }
  const path = `/picos/${index}`;
  const channels = isJsonMap(pico) && Array.isArray(pico.channels) ? pico.channels : [];
  if (channels.length <= CHANNELS_AT_ONCE) return problemIn('PicoImage', pico, path);
  for (const [i, channel] of channels.entries()) {
    const problem = problemIn('ChannelImage', channel, `${path}/channels/${i}`);
    if (problem !== undefined) return problem;
    yield;
  }
  return problemIn('PicoImage', { ...(pico as object), channels: [] }, path);
}

let ajv: Ajv2020 | undefined;

function schemas(): Ajv2020 {
  const read = (name: string) => JSON.parse(readFileSync(packagePath('schema', name), 'utf8')) as object;
  // Checking the package's own schemas and polishing their code would be the longest step of an import.
  return (ajv ??= new Ajv2020({ allowUnionTypes: true, validateSchema: false, meta: false, code: { optimize: false } })
    .addSchema(read('policy.schema.json'))
    .addSchema(read('export.schema.json'), 'archive'));
}

type Part = 'Archive' | 'PicoImage' | 'ChannelImage';

const validatorOf = (part: Part) =>
  schemas().getSchema(part === 'Archive' ? 'archive' : `archive#/$defs/${part}`) as ValidateFunction;

function problemIn(part: Part, value: unknown, path: string): string | undefined {
  const validate = validatorOf(part);
  if (validate(value)) return undefined;
  const [problem] = validate.errors ?? [];
  const key: unknown = problem?.propertyName ?? problem?.params.additionalProperty;
  const place = `${path}${problem?.instancePath}`.slice(0, 200) || 'it';
  return `${place} ${problem?.message}${typeof key === 'string' ? ` (${key.slice(0, 80)})` : ''}`;
}
