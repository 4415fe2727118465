import { decodeSource, decodeWindows1252 } from '../../krl/syntax/decode.ts';

function windows1252(text: string): Buffer {
  const table = decodeWindows1252(Uint8Array.from({ length: 256 }, (_, byte) => byte));
  return Buffer.from(Array.from(text, (character) => table.indexOf(character)));
}

const UNICODE = [
  (text: string) => Buffer.from(text, 'utf8'),
  (text: string) => Buffer.from(text, 'utf16le'),
  (text: string) => Buffer.from(text, 'utf16le').swap16(),
];

const ENCODERS = [...UNICODE.flatMap((encode) => [encode, (text: string) => encode(`\uFEFF${text}`)]), windows1252];

/** `text` in the encoding that `original` has, byte-order mark included. Undefined if `original` is damaged, since a rewrite would lose bytes. */
export function encodeLike(original: Uint8Array, text: string): Uint8Array | undefined {
  const source = decodeSource(original);
  return ENCODERS.find((encode) => encode(source).equals(original))?.(text);
}
