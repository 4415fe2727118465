/** A heavy rewrite is shown as one hunk, because finding the shortest diff takes time quadratic in its length. */
const MAX_EDITS = 2_000;

/** A unified diff, or empty text when nothing differs. */
export async function unifiedDiff(names: [string, string], before: string, after: string): Promise<string> {
  if (before === after) return '';
  const { structuredPatch } = await import('diff');
  const signed = (sign: string, text: string) =>
    text
      .replace(/\n$/, '')
      .split('\n')
      .map((line) => sign + line);
  const whole = () => {
    const [gone, come] = [signed('-', before), signed('+', after)];
    return { oldStart: 1, oldLines: gone.length, newStart: 1, newLines: come.length, lines: [...gone, ...come] };
  };
  const hunks = structuredPatch(...names, before, after, '', '', { context: 2, maxEditLength: MAX_EDITS })?.hunks ?? [
    whole(),
  ];
  const body = hunks.flatMap(({ oldStart, oldLines, newStart, newLines, lines }) => [
    `@@ -${oldStart},${oldLines} +${newStart},${newLines} @@`,
    ...lines,
  ]);
  return [`--- ${names[0]}`, `+++ ${names[1]}`, ...body, ''].join('\n');
}
