// A form over something that can also be changed from elsewhere.
import { useDraft } from './hooks.ts';

/** What the user made of a field, and what the field held when they did. */
type Edited<Fields> = { [Name in keyof Fields]?: { value: Fields[Name]; base: Fields[Name] } };

/** The user's lines, without those that were removed from `base` elsewhere and with those that were added. */
export function mergeLines(base: string, mine: string, theirs: string): string {
  const linesOf = (text: string) => (text === '' ? [] : text.split('\n'));
  const [was, typed, now] = [linesOf(base), linesOf(mine), linesOf(theirs)];
  const kept = typed.filter((line) => now.includes(line.trim()) || !was.includes(line.trim()));
  return [...kept, ...now.filter((line) => !was.includes(line) && !typed.includes(line))].join('\n');
}

/**
 * Keeps only the fields that the user changed, so the others follow `saved` and need not be sent. In the fields named
 * by `lists`, which hold an item on each line, changes from elsewhere are merged with the user's.
 */
export function useEdits<Fields extends Record<string, string | boolean>>(
  key: string,
  saved: Fields,
  lists: (keyof Fields)[] = [],
) {
  const [edited, setEdited] = useDraft<Edited<Fields>>(key, () => ({}));
  const names = Object.keys(saved) as (keyof Fields)[];
  const edits: Partial<Fields> = {};
  for (const name of names) {
    const { value, base } = edited[name] ?? { value: saved[name], base: saved[name] };
    const merges = lists.includes(name) && base !== saved[name];
    const wanted = merges ? (mergeLines(String(base), String(value), String(saved[name])) as typeof value) : value;
    if (wanted !== saved[name]) edits[name] = wanted;
  }
  const draft = { ...saved, ...edits };
  return {
    draft,
    edits,
    changed: Object.keys(edits).length > 0,
    edit: (changes: Partial<Fields>) => {
      const [wanted, next]: [Fields, Edited<Fields>] = [{ ...draft, ...changes }, {}];
      for (const name of names)
        if (wanted[name] !== saved[name]) next[name] = { value: wanted[name], base: saved[name] };
      setEdited(next);
    },
    discard: () => setEdited({}),
  };
}
