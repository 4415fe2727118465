// The archive around a subtree's image: its version, its checksum and its schema. See docs/archive-format.md.
import { createHash, type Hash } from 'node:crypto';
import { readFileSync } from 'node:fs';
import { Ajv2020, type ValidateFunction } from 'ajv/dist/2020.js';
import type { Archive } from '../engine/export.generated.ts';
import { damaged } from '../engine/subtrees/rebuilder.ts';
import type { SubtreeImage } from '../engine/records.ts';
import { PicoError } from '../errors.ts';
import { isJsonMap } from '../json.ts';
import { packagePath } from '../package.ts';

const FORMAT = 'picomesh-archive';
const VERSION = 1;

/** The levels that the archive puts around a KRL value. */
const WRAPPING = 10;
const CHUNK = 65_536;

/** RFC 8785, so that neither layout nor the order of keys matters. It also bounds the depth for the validator. */
function checksumOf(content: object, deepest: number): string {
  const hash: Hash = createHash('sha256');
  let pending = '';
  function put(value: unknown, depth: number): void {
    if (pending.length > CHUNK) {
      hash.update(pending);
      pending = '';
    }
    if (typeof value !== 'object' || value === null) return void (pending += JSON.stringify(value));
    if (depth > deepest) throw damaged('a value in it nests deeper than limits.valueDepth allows');
    const isList = Array.isArray(value);
    const entries = Object.entries(value).filter(([, item]) => item !== undefined);
    if (!isList) entries.sort(([a], [b]) => (a < b ? -1 : 1));
    pending += isList ? '[' : '{';
    for (const [index, [key, item]] of entries.entries()) {
      pending += `${index > 0 ? ',' : ''}${isList ? '' : `${JSON.stringify(key)}:`}`;
      put(item, depth + 1);
    }
    pending += isList ? ']' : '}';
  }
  put(content, 0);
  return hash.update(pending).digest('hex');
}

export function sealArchive({ picos, sources }: SubtreeImage, exportedAt: number): Archive {
  const head = { format: FORMAT, version: VERSION, exportedAt } as const;
  return { ...head, checksum: checksumOf({ ...head, picos, sources }, Infinity), picos, sources };
}

let validator: ValidateFunction<Archive> | undefined;

function compileSchema(): ValidateFunction<Archive> {
  const read = (name: string) => JSON.parse(readFileSync(packagePath('schema', name), 'utf8')) as object;
  return new Ajv2020({ allowUnionTypes: true })
    .addSchema(read('policy.schema.json'))
    .compile<Archive>(read('export.schema.json'));
}

/** Nothing in an archive may be used before it has come through here. The whole result of export_pico will do too. */
export function openArchive(given: unknown, valueDepth: number): Archive {
  const archive = isJsonMap(given) && isJsonMap(given.archive) ? given.archive : given;
  if (!isJsonMap(archive) || archive.format !== FORMAT) throw damaged(`its "format" is not "${FORMAT}"`);
  const { checksum, ...content } = archive;
  if (content.version !== VERSION) {
    const found = JSON.stringify(content.version ?? null).slice(0, 40);
    const message = `The archive has version ${found}, and this release reads version ${VERSION}. Upgrade picomesh; nothing was changed.`;
    throw new PicoError('invalid', 'archive_version', message);
  }
  if (checksum !== checksumOf(content, valueDepth + WRAPPING)) throw damaged('its checksum does not fit its content');
  validator ??= compileSchema();
  if (validator(archive)) return archive;
  const [problem] = validator.errors ?? [];
  const key = problem?.propertyName ?? problem?.params.additionalProperty;
  throw damaged(
    `${problem?.instancePath.slice(0, 200) || 'it'} ${problem?.message}${key ? ` (${String(key).slice(0, 80)})` : ''}`,
  );
}
