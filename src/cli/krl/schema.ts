import { existsSync, readFileSync } from 'node:fs';
import { VERSION } from '../../package.ts';
import { breakingChanges } from '../../surface/diff.ts';
import { mergeSchemas } from '../../surface/merge.ts';
import type { RulesetSchema } from '../../surface/types.ts';
import { analyzeFile, type FileResult, isError } from './analysis.ts';
import { filesUnder, findInputs, isFolder, writeFile } from './files.ts';
import { FORMATS, type FormatName, type Job, outputFiles } from './outputs.ts';
import { jsonText, prettyReport } from './reports.ts';
import { oneOf, parseOptions, plural, type Terminal, type Tool, usageError } from './tool.ts';

const HELP = `Usage: krl-schema [options] file | folder | glob ...

Makes schemas, documentation and clients from annotated KRL rulesets. A path of - is standard input.

Options:
  -f, --format FORMAT  json (the default), json-schema, markdown (md), html, llms, llms-full,
                       openapi or typescript (ts)
  -o, --output PATH    a file, or a folder for a page for each ruleset; the default is stdout
      --check          write nothing, and exit 1 if what is at --output is out of date
      --diff OLD       list what would break callers of OLD (KRL or saved JSON), and exit 1 on any
      --title TEXT     the title of a site, llms.txt or OpenAPI document
      --base-url URL   the engine's address in OpenAPI (http://localhost:3000)
      --module NAME    a module that your program adds to the engine; may be repeated
  -q, --quiet          print no warnings
  -h, --help
  -v, --version
`;

const OPTIONS = {
  format: { type: 'string', short: 'f' },
  output: { type: 'string', short: 'o' },
  check: { type: 'boolean' },
  diff: { type: 'string' },
  title: { type: 'string' },
  'base-url': { type: 'string' },
  module: { type: 'string', multiple: true },
  quiet: { type: 'boolean', short: 'q' },
  help: { type: 'boolean', short: 'h' },
  version: { type: 'boolean', short: 'v' },
} as const;

const ALIASES = new Map(
  Object.entries({
    md: 'markdown',
    ts: 'typescript',
    jsonschema: 'json-schema',
    'llms.txt': 'llms',
    'llms-full.txt': 'llms-full',
  }),
);

/** Prints each error with its code frame, and refuses to go on if there is any. */
async function load(paths: string[], terminal: Terminal, customModules?: string[]): Promise<FileResult[]> {
  const results: FileResult[] = [];
  for (const path of paths) results.push(await analyzeFile(path, terminal, { customModules }));
  const broken = results
    .map((result) => ({ ...result, diagnostics: result.diagnostics.filter(isError) }))
    .filter(({ diagnostics }) => diagnostics.length > 0);
  if (broken.length === 0) return results;
  terminal.stderr(prettyReport(broken, terminal.colour));
  throw usageError(`Stopped, because of errors in ${plural(broken.length, 'file')}.`);
}

function schemasOf(results: FileResult[]): RulesetSchema[] {
  const files = new Map<string, string>();
  return results.flatMap(({ file, schema }) => {
    if (!schema) return [];
    const other = files.get(schema.rid);
    if (other) throw usageError(`${other} and ${file} are both the ruleset ${schema.rid}. Name only one of them.`);
    files.set(schema.rid, file);
    return [schema];
  });
}

async function oldSchemas(path: string, terminal: Terminal): Promise<RulesetSchema[]> {
  let saved = /\.json$/i.test(path) ? [path] : [];
  if (isFolder(path) && filesUnder(path, '.krl').length === 0) saved = filesUnder(path, '.json');
  if (saved.length > 0) return (await import('./saved-schemas.ts')).readSavedSchemas(saved);
  const schemas = schemasOf(await load((await findInputs([path])).paths, terminal));
  if (schemas.length === 0) terminal.stderr(`${path} has no annotations, so it promised its callers nothing.\n`);
  return schemas;
}

function diff(before: RulesetSchema[], after: RulesetSchema[], asJson: boolean, terminal: Terminal): number {
  const changes = breakingChanges(mergeSchemas(before), mergeSchemas(after));
  const lines = changes.map(({ message }) => `${message}\n`).join('') || 'No breaking changes.\n';
  terminal.stdout(asJson ? jsonText(changes) : lines);
  return changes.length > 0 ? 1 : 0;
}

function checkFresh(files: Record<string, string>, terminal: Terminal): number {
  // Git may have changed the line endings on checkout.
  const holds = (path: string, content: string) =>
    !isFolder(path) && readFileSync(path, 'utf8').replaceAll('\r\n', '\n') === content.replaceAll('\r\n', '\n');
  const problems = Object.entries(files).flatMap(([path, content]) => {
    if (!existsSync(path)) return [`${path} is missing.\n`];
    return holds(path, content) ? [] : [`${path} is stale.\n`];
  });
  if (problems.length > 0) terminal.stderr(`${problems.join('')}Run the same command without --check.\n`);
  return problems.length > 0 ? 1 : 0;
}

function printWarnings(results: FileResult[], single: boolean, terminal: Terminal): void {
  for (const { file, schema, diagnostics } of results) {
    if (!schema && !single) terminal.stderr(`${file}: skipped, since it has no annotations\n`);
    for (const { message, line, column } of schema ? diagnostics : [])
      terminal.stderr(`${single ? '' : `${file}: `}${message} ${line}:${column}\n`);
  }
}

export const krlSchema: Tool = async (args, terminal) => {
  const { values, positionals } = parseOptions(args, OPTIONS);
  if (values.help || values.version) {
    terminal.stdout(values.help ? HELP : `${VERSION}\n`);
    return 0;
  }
  const { output, format: asked = 'json' } = values;
  const format = oneOf('format', ALIASES.get(asked) ?? asked, Object.keys(FORMATS) as FormatName[]);
  if (positionals.length === 0) throw usageError('Name a file, a folder or a glob. See --help.');
  if (values.check && output === undefined)
    throw usageError('--check needs --output, the generated files to compare with.');
  if (values.diff !== undefined && output !== undefined)
    throw usageError('--diff prints its list, so it takes no --output.');

  const { paths, single } = await findInputs(positionals);
  const results = await load(paths, terminal, values.module);
  const schemas = schemasOf(results);
  if (values.diff !== undefined)
    return diff(await oldSchemas(values.diff, terminal), schemas, values.format === 'json', terminal);
  if (schemas.length === 0) {
    const subject = single ? `${results[0]?.file} has` : 'These rulesets have';
    throw usageError(`${subject} no annotations. \`krl-check --fix\` adds first drafts.`);
  }
  if (!values.quiet) printWarnings(results, single, terminal);

  const title = values.title ?? (schemas.length === 1 ? schemas[0]?.rid : undefined) ?? 'Rulesets';
  const job: Job = { schemas, single, title, baseUrl: values['base-url'], output };
  if (output === undefined) {
    terminal.stdout(await FORMATS[format].whole(job));
    return 0;
  }
  if (/\.krl$/i.test(output)) throw usageError(`--output ${output} would overwrite a ruleset.`);
  const files = await outputFiles(format, job, output);
  if (values.check) return checkFresh(files, terminal);
  for (const [path, content] of Object.entries(files)) writeFile(path, content);
  return 0;
};
