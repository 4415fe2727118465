import { signal } from '@preact/signals';

export interface Route {
  path: string[];
  params: URLSearchParams;
  /** Counts the links followed, also those to the address already open. */
  visit: number;
}

export type Params = Record<string, string | undefined>;

function decode(segment: string): string {
  try {
    return decodeURIComponent(segment);
  } catch {
    return segment;
  }
}

function read(visit: number): Route {
  const [path = '', ...query] = location.hash.slice(1).split('?');
  return { path: path.split('/').filter(Boolean).map(decode), params: new URLSearchParams(query.join('?')), visit };
}

export const route = signal(read(0));

function arrive(): void {
  route.value = read(route.value.visit + 1);
}

addEventListener('hashchange', arrive);
// The browser says nothing when a link leads to where the page already is.
addEventListener('click', ({ target, defaultPrevented }) => {
  if (!defaultPrevented && target instanceof Element && target.closest('a')?.href === location.href) arrive();
});

export function href(path: string[], params: Params = {}): string {
  const query = new URLSearchParams();
  for (const [key, value] of Object.entries(params)) if (value) query.set(key, value);
  return `#/${path.map(encodeURIComponent).join('/')}${query.size > 0 ? `?${query}` : ''}`;
}

export function picoHref(eci: string, rest: string[] = ['testing'], params?: Params): string {
  return href(['pico', eci, ...rest], params);
}

export function navigate(target: string): void {
  if (location.hash === target) arrive();
  else location.hash = target;
}

/** Changes the address without adding a step to the browser's history. */
export function redirect(target: string): void {
  history.replaceState(null, '', target);
  route.value = read(route.value.visit);
}

export function setParams(changes: Params): void {
  const { path, params } = route.value;
  redirect(href(path, { ...Object.fromEntries(params), ...changes }));
}

export function param(name: string): string | undefined {
  return route.value.params.get(name) ?? undefined;
}
