import type { Node, Range } from '../syntax/ast.ts';
import { LineMap } from '../syntax/positions.ts';
import type { Report } from './report.ts';

/** The two sides of the mark that would join two lines: what it applies to, and where the text after it starts. */
function joint(node: Node): [before: Range, after: number] | undefined {
  switch (node.kind) {
    case 'Call':
      return [node.callee.range, node.args[0]?.range.start ?? node.range.end];
    case 'IndexRead':
      return [node.object.range, node.key.range.start];
    case 'PathRead':
      return [node.object.range, node.path.range.start];
    case 'Binary':
      return node.operator === '-' ? [node.left.range, node.right.range.start] : undefined;
    default:
      return undefined;
  }
}

/** Line breaks mean nothing in KRL, so a line that starts with a bracket or a sign goes on with the line before. */
export function checkContinuedLine(node: Node, source: string, report: Report): void {
  if (node.range.line === node.range.endLine) return;
  const sides = joint(node);
  if (!sides) return;
  const [before, after] = sides;
  const text = source.slice(before.end, after);
  const gap = text.replace(/\/\/[^\r\n]*|\/\*[\s\S]*?\*\//g, (comment) => comment.replace(/[^\r\n]/g, ' '));
  const at = gap.search(/[^\s)]/);
  const lead = gap.slice(gap.lastIndexOf(')', at) + 1, at);
  // A minus with a space after it is the usual way to carry a sum over.
  if (!/[\r\n]/.test(lead) || /^-\s/.test(gap.slice(at))) return;
  const local = new LineMap(gap).range(at, at + 1);
  const line = before.endLine + local.line - 1;
  const range = { ...local, start: before.end + at, end: before.end + at + 1, line, endLine: line };
  const message = `This line starts with \`${gap[at]}\`, so it continues the expression on line ${before.endLine}.`;
  report.add(
    'continued_line',
    range,
    message,
    'If it is meant to, join the lines. If not, end the line before with `;`.',
  );
}
