import { PicoError } from '../../errors.ts';
import { decodeSource } from '../../krl/syntax/decode.ts';
import { VERSION } from '../../package.ts';
import { annotationSkeletons } from '../../surface/skeletons.ts';
import { analyzeFile, type FileResult, isError } from './analysis.ts';
import { encodeLike } from './encode.ts';
import { findInputs, STDIN, writeFile } from './files.ts';
import { githubReport, jsonReport, prettyReport, sarifReport } from './reports.ts';
import { oneOf, parseOptions, plural, type Terminal, type Tool, usageError } from './tool.ts';

const HELP = `Usage: krl-check [options] [file | folder | glob ...]

Checks KRL rulesets and their annotations. With no path, or with -, it reads standard input.
It is silent when all is well, and exits 1 on an error.

Options:
  -f, --format FORMAT   pretty (the default, on stderr), json, sarif or github (on stdout)
      --json, --schema  the same as --format json, which includes each ruleset's schema
      --max-warnings N  also exit 1 when there are more than N warnings
      --fix             add a first doc comment to each shared function and rule that has none
      --module NAME     a module that your program adds to the engine; may be repeated
  -h, --help
  -v, --version
`;

const OPTIONS = {
  format: { type: 'string', short: 'f' },
  json: { type: 'boolean' },
  schema: { type: 'boolean' },
  'max-warnings': { type: 'string' },
  fix: { type: 'boolean' },
  module: { type: 'string', multiple: true },
  help: { type: 'boolean', short: 'h' },
  version: { type: 'boolean', short: 'v' },
} as const;

const FORMATS = ['pretty', 'json', 'sarif', 'github'] as const;

function fixFile(path: string, bytes: Uint8Array, terminal: Terminal): string {
  const source = decodeSource(bytes);
  const fixed = annotationSkeletons(source);
  if (path === STDIN) terminal.stdout(fixed);
  else if (fixed !== source) {
    const encoded = encodeLike(bytes, fixed);
    if (!encoded)
      throw new PicoError(
        'invalid',
        'unwritable_file',
        `Left ${path} alone: some of its bytes are not valid text, and would be lost.`,
      );
    writeFile(path, encoded);
    terminal.stderr(`Added annotations to ${path}. Replace their placeholder text and types.\n`);
  }
  return fixed;
}

function warningLimit(value: string | undefined): number {
  if (value !== undefined && !/^\d+$/.test(value))
    throw usageError(`--max-warnings takes a whole number, not "${value}".`);
  return value === undefined ? Infinity : Number(value);
}

export const krlCheck: Tool = async (args, terminal) => {
  const { values, positionals } = parseOptions(args, OPTIONS);
  if (values.help || values.version) {
    terminal.stdout(values.help ? HELP : `${VERSION}\n`);
    return 0;
  }
  const format = oneOf('format', values.format ?? (values.json || values.schema ? 'json' : 'pretty'), FORMATS);
  const maxWarnings = warningLimit(values['max-warnings']);
  const { paths, single } = await findInputs(positionals.length > 0 ? positionals : [STDIN]);
  if (values.fix && format !== 'pretty' && paths.includes(STDIN)) {
    throw usageError(
      `--fix prints standard input back on stdout, where the ${format} report would go too. Name a file instead.`,
    );
  }

  const prepare = values.fix ? (path: string, bytes: Uint8Array) => fixFile(path, bytes, terminal) : undefined;
  const results: FileResult[] = [];
  for (const path of paths) results.push(await analyzeFile(path, terminal, { customModules: values.module, prepare }));

  const all = results.flatMap(({ diagnostics }) => diagnostics);
  const errors = all.filter(isError).length;
  const warnings = all.length - errors;
  const ok = errors === 0 && warnings <= maxWarnings;
  if (format === 'json') terminal.stdout(jsonReport(results, single, ok));
  else if (format === 'sarif') terminal.stdout(sarifReport(results));
  else if (format === 'github') terminal.stdout(githubReport(results));
  else if (all.length > 0) {
    const counts = [errors > 0 && plural(errors, 'error'), warnings > 0 && plural(warnings, 'warning')]
      .filter(Boolean)
      .join(' and ');
    const summary = single ? '' : `\nFound ${counts} in ${plural(results.length, 'file')}.\n`;
    terminal.stderr(prettyReport(results, terminal.colour) + summary);
  }
  if (warnings > maxWarnings)
    terminal.stderr(`Too many warnings: ${warnings}, and --max-warnings is ${maxWarnings}.\n`);
  return ok ? 0 : 1;
};
