import { bundledMembers } from '../../bundled-modules.ts';
import { PicoError } from '../../errors.ts';
import type { Diagnostic } from '../../krl/diagnostics.ts';
import { decodeSource } from '../../krl/syntax/decode.ts';
import { analyze } from '../../surface/analyze.ts';
import type { RulesetSchema } from '../../surface/types.ts';
import { readBytes, STDIN } from './files.ts';
import { type Terminal, usageError } from './tool.ts';

export interface FileResult {
  file: string;
  source: string;
  rid: string | null;
  schema: RulesetSchema | null;
  diagnostics: Diagnostic[];
}

export interface FileOptions {
  customModules?: string[];
  /** May change the file before it is checked, and gives the source to check. */
  prepare?: (path: string, bytes: Uint8Array) => string;
}

export const isError = ({ severity }: Diagnostic): boolean => severity === 'error';

async function read(path: string, terminal: Terminal): Promise<Uint8Array> {
  if (path !== STDIN) return readBytes(path);
  if (!terminal.stdin) throw usageError('Name a file, a folder or a glob, or pipe a ruleset in. See --help.');
  return terminal.stdin();
}

/** A file that cannot be read or written gives a diagnostic like any other, so that the rest are still checked. */
export async function analyzeFile(
  path: string,
  terminal: Terminal,
  { customModules, prepare }: FileOptions,
): Promise<FileResult> {
  const file = path === STDIN ? '<stdin>' : path;
  try {
    const bytes = await read(path, terminal);
    const source = prepare ? prepare(path, bytes) : decodeSource(bytes);
    const { rid, schema, diagnostics } = analyze(source, { moduleMembers: bundledMembers, customModules });
    return { file, source, rid, schema, diagnostics };
  } catch (error) {
    if (!(error instanceof PicoError) || error.code === 'bad_usage') throw error;
    const { code, message } = error;
    const diagnostic: Diagnostic = { severity: 'error', code, message, line: 1, column: 0, endLine: 1, endColumn: 0 };
    return { file, source: '', rid: null, schema: null, diagnostics: [diagnostic] };
  }
}
