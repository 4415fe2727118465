/** Attributes travel as JSON, which has one null. An event remembers which of its nulls were of the other kind. */
import { setOwn } from '../../json.ts';
import { isMap, plainMap } from '../values/index.ts';
import type { KrlEvent, KrlMap, Value } from './types.ts';

/** The `unset` part of an event that is given these attributes. */
export function unsetIn(attributes: Value): Pick<KrlEvent, 'unset'> {
  if (!isMap(attributes)) return {};
  const map = plainMap(attributes);
  const unset = Object.keys(map).filter((name) => map[name] === undefined);
  return unset.length > 0 ? { unset } : {};
}

const restored = new WeakMap<KrlEvent, KrlMap>();

/** The attributes as KRL sees them. */
export function attributesOf(event: KrlEvent): KrlMap {
  if (!event.unset) return event.attrs;
  const known = restored.get(event);
  if (known) return known;
  const attributes: Record<string, Value> = { ...event.attrs };
  for (const name of event.unset) setOwn(attributes, name, undefined);
  restored.set(event, attributes);
  return attributes;
}

/** Undefined when it is absent. */
export function attributeOf(event: KrlEvent, name: string): Value {
  const attributes = attributesOf(event);
  return Object.hasOwn(attributes, name) ? attributes[name] : undefined;
}

/** For where only names and values matter: a query's arguments, a query string or a form. */
export function withoutUnset(fields: Value): Value {
  if (!isMap(fields)) return fields;
  return Object.fromEntries(Object.entries(plainMap(fields)).filter(([, value]) => value !== undefined));
}
