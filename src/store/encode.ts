let last: { document: unknown; text: string } | undefined;
const prepared = new WeakMap<object, string>();

/** A document's text, for one who must know it before the commit. The document must not be changed afterwards. */
export function encodeEarly(document: object): string {
  last = { document, text: JSON.stringify(document) };
  return last.text;
}

/** Spares a commit the encoding of a large document. The document must not be changed afterwards. */
export function prepareText(document: object, text: string): void {
  prepared.set(document, text);
}

/** `JSON.stringify`, unless that has been done already. */
export function encode(document: unknown): string | undefined {
  if (last && last.document === document) return last.text;
  const text = prepared.get(document as object);
  if (text === undefined) return JSON.stringify(document);
  prepared.delete(document as object);
  return text;
}
