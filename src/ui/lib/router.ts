import { signal } from '@preact/signals';

export interface Route {
  path: string[];
  params: URLSearchParams;
}

export type Params = Record<string, string | undefined>;

function decode(segment: string): string {
  try {
    return decodeURIComponent(segment);
  } catch {
    return segment;
  }
}

function read(): Route {
  const [path = '', ...query] = location.hash.slice(1).split('?');
  return { path: path.split('/').filter(Boolean).map(decode), params: new URLSearchParams(query.join('?')) };
}

export const route = signal(read());
addEventListener('hashchange', () => {
  route.value = read();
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
  location.hash = target;
}

/** Changes parameters of this view without adding a step to the browser's history. */
export function setParams(changes: Params): void {
  const { path, params } = route.value;
  history.replaceState(null, '', href(path, { ...Object.fromEntries(params), ...changes }));
  route.value = read();
}

export function param(name: string): string | undefined {
  return route.value.params.get(name) ?? undefined;
}
