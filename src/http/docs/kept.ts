import type { HttpContext } from '../context.ts';

/** Makes a document once for each engine. Anyone may ask for it, and making it holds up every pico for a moment. */
export function kept<T>(make: (context: HttpContext) => T): (context: HttpContext) => T {
  const made = new WeakMap<HttpContext, T>();
  return (context) => {
    if (!made.has(context)) made.set(context, make(context));
    return made.get(context)!;
  };
}
