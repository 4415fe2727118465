// The reference page of diagnostic codes, from their catalogues.
import { blocks, table } from '../../docs-gen/markdown.ts';
import { CHECK_CODES, FILE_CODES, SYNTAX_CODES } from '../../src/krl/diagnostic-codes.ts';
import { ANNOTATION_CODES } from '../../src/surface/annotations/codes.ts';

const INTRODUCTION = `# Diagnostics

<!-- Generated from the catalogues of codes by \`npm run generate\`. Do not edit. -->

Every message from [\`krl-check\`](../tools.md) or an install carries one of these codes. A code keeps its meaning; the
wording of a message may change. An error fails \`krl-check\` and refuses an install, and a warning does neither.`;

function codeTable(codes: Record<string, { severity: string; summary: string }>): string {
  const rows = Object.entries(codes).map(([code, { severity, summary }]) => [
    `\`${code}\``,
    severity,
    summary.replaceAll('|', '\\|'),
  ]);
  return table(['Code', 'Severity', 'Meaning'], rows);
}

export default function diagnostics(): Record<string, string> {
  const page = blocks(
    INTRODUCTION,
    '## Syntax',
    codeTable(SYNTAX_CODES),
    '## Names and structure',
    codeTable(CHECK_CODES),
    '## Annotations',
    'At install these errors are only warnings, because older rulesets hold prose in `/** */` comments.',
    codeTable(ANNOTATION_CODES),
    '## Files',
    codeTable(FILE_CODES),
  );
  return { 'docs/reference/diagnostics.md': `${page}\n` };
}
