// A browser may refuse storage, or run out of it. Nothing kept here is needed, so both are ignored.

export function recall(key: string, area: 'localStorage' | 'sessionStorage' = 'localStorage'): string | undefined {
  try {
    return window[area].getItem(`picomesh:${key}`) ?? undefined;
  } catch {
    return undefined;
  }
}

export function remember(
  key: string,
  value: string | undefined,
  area: 'localStorage' | 'sessionStorage' = 'localStorage',
): void {
  try {
    if (value === undefined) window[area].removeItem(`picomesh:${key}`);
    else window[area].setItem(`picomesh:${key}`, value);
  } catch {
    return;
  }
}
