// Images in a query's value. They go to a model as pictures, since their base64 would only fill its context.
import { isJsonMap, type Json } from '../json.ts';

export interface ImageContent {
  type: 'image';
  /** Base64. */
  data: string;
  mimeType: string;
}

/** The formats that every model API takes, and the most that they take of one picture. */
const MIME_TYPE = /^image\/(png|jpeg|gif|webp)$/;
const MAX_BASE64_LENGTH = 5_000_000;
const MAX_IMAGES = 8;
const MAX_DEPTH = 4;

function imageOf(value: Json): ImageContent | undefined {
  let [mimeType, data]: (Json | undefined)[] = [];
  if (isJsonMap(value)) ({ mimeType, data } = value);
  else if (typeof value === 'string' && value.startsWith('data:image/'))
    [, mimeType, data] = /^data:([^;,]+);base64,(.*)$/s.exec(value) ?? [];
  if (typeof mimeType !== 'string' || typeof data !== 'string' || !MIME_TYPE.test(mimeType)) return undefined;
  const isBase64 = data.length % 4 === 0 && /^[A-Za-z0-9+/]+={0,2}$/.test(data);
  return isBase64 && data.length <= MAX_BASE64_LENGTH ? { type: 'image', data, mimeType } : undefined;
}

/** Finds `data:` URLs and `{mimeType, data}` maps. `rest` is the value with a note in the place of each one's data. */
export function takeImages(value: Json): { rest: Json; images: ImageContent[] } {
  const images: ImageContent[] = [];
  function visit(part: Json, depth: number): Json {
    const image = images.length < MAX_IMAGES ? imageOf(part) : undefined;
    if (image) {
      const note = `[attached image ${images.push(image)}: ${image.mimeType}]`;
      return isJsonMap(part) ? { ...part, data: note } : note;
    }
    if (typeof part !== 'object' || part === null || depth === MAX_DEPTH) return part;
    if (Array.isArray(part)) return part.map((item) => visit(item, depth + 1));
    return Object.fromEntries(Object.entries(part).map(([key, item]) => [key, visit(item, depth + 1)]));
  }
  const rest = visit(value, 0);
  return { rest, images };
}
