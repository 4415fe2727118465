const prepared = new WeakMap<object, string>();

/**
 * Stands in a commit for a document that is seldom read, such as an entry of a log, so the store does not keep it in
 * memory. The commit that holds it must not read it back.
 */
export class Encoded {
  constructor(readonly text: string) {}
}

/** Spares a commit the encoding of a large document. The document must not be changed afterwards. */
export function prepareText(document: object, text: string): void {
  prepared.set(document, text);
}

/** `JSON.stringify`, unless that has been done already. */
export function encode(document: unknown): string | undefined {
  if (document instanceof Encoded) return document.text;
  const text = prepared.get(document as object);
  if (text === undefined) return JSON.stringify(document);
  prepared.delete(document as object);
  return text;
}
