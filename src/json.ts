export type Json = null | boolean | number | string | Json[] | JsonMap;

export interface JsonMap {
  [key: string]: Json;
}

/** A value on one short line. */
export const briefJson = (value: unknown) => JSON.stringify(value).replace(/(?<=^.{200}).+/, '…');

/** True for a JSON object, as opposed to an array, null or a scalar. */
export function isJsonMap(value: unknown): value is JsonMap {
  return typeof value === 'object' && value !== null && !Array.isArray(value);
}

/** Adds a key to a map that is still being built. Plain assignment of `__proto__` would change its prototype. */
export function setOwn<T>(map: Record<string, T>, key: string, value: T): void {
  if (key !== '__proto__') map[key] = value;
  else Object.defineProperty(map, key, { value, writable: true, enumerable: true, configurable: true });
}
