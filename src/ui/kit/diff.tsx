const KINDS: Record<string, string> = { '+': 'diff-added', '-': 'diff-removed', '@': 'diff-hunk' };

/** A unified diff, without its two lines of file names. */
export function Diff({ label, diff }: { label: string; diff: string }) {
  const lines = diff.trimEnd().split('\n').slice(2);
  return (
    <pre class="card diff" role="group" aria-label={label}>
      {lines.map((line, index) => (
        <span key={index} class={KINDS[line.charAt(0)]}>
          {line}
        </span>
      ))}
    </pre>
  );
}
