// Diagnostics as operations give them.
import { z } from 'zod';
import { codeFrame, type DiagnosticJson, diagnosticJson } from '../krl/diagnostic-format.ts';
import type { Diagnostic } from '../krl/diagnostics.ts';
import { record } from './fields.ts';

export type FramedDiagnostic = DiagnosticJson & { frame?: string };

const FRAMED = 20;

export const diagnostics = (description: string) =>
  z.array(record<FramedDiagnostic>('{code, message, line, column, file, hint?, frame?}')).describe(description);

/** The first few get a code frame, which spares a caller from counting lines in source that it sent as text. */
export function framed(found: Diagnostic[], source: string, file: string | null): FramedDiagnostic[] {
  return found.map((each, index) => ({
    ...diagnosticJson(each, file),
    ...(index < FRAMED && { frame: codeFrame(source, each) }),
  }));
}

export function showDiagnostics(found: FramedDiagnostic[]): string[] {
  return found.flatMap(({ severity, message, code, file, frame, hint }) => [
    `${severity}: ${message}${file ? ` in ${file}` : ''} [${code}]`,
    ...(frame ? [frame] : []),
    ...(hint ? [`  hint: ${hint}`] : []),
  ]);
}
