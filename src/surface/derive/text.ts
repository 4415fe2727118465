// Source text as the schema holds it: the same however the file was saved.
import type { EventExpression, Expression, Select } from '../../krl/syntax/ast.ts';
import { printEvent, printExpression, printSelect } from '../../krl/syntax/print.ts';

export function trimLines(text: string): string {
  return text
    .split(/\r\n|\r|\n/)
    .map((line) => line.trim())
    .join('\n')
    .trim();
}

export const textOf = (node: Expression): string => trimLines(printExpression(node));
export const textOfEvent = (node: EventExpression): string => trimLines(printEvent(node));
export const textOfSelect = (node: Select): string => trimLines(printSelect(node));
