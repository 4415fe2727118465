// Keeps keys out of whatever an outside server says.

/** Anything shorter is a stand-in such as "none", and masking it would spoil honest text. */
const SHORTEST_KEY = 8;

export function masker(secrets: readonly (string | undefined)[]): (text: string) => string {
  const keys = secrets.filter((secret): secret is string => secret !== undefined && secret.length >= SHORTEST_KEY);
  return (text) => keys.reduce((masked, key) => masked.replaceAll(key, '[key]'), text);
}

/** A copy as plain JSON, with every text in it masked. */
export function maskedJson<Value>(value: Value, mask: (text: string) => string): Value {
  return JSON.parse(JSON.stringify(value, (_name, each: unknown) => (typeof each === 'string' ? mask(each) : each)));
}
