let last: { document: unknown; text: string } | undefined;

/** A document's text, for one who must know it before the commit. The document must not be changed afterwards. */
export function encodeEarly(document: object): string {
  last = { document, text: JSON.stringify(document) };
  return last.text;
}

/** `JSON.stringify`, unless `encodeEarly` has just done that. */
export function encode(document: unknown): string | undefined {
  return last && last.document === document ? last.text : JSON.stringify(document);
}
