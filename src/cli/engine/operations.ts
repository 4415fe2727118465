// Each operation as a command.
import { type Command, Option } from 'commander';
import { PicoError } from '../../errors.ts';
import { isJsonMap, type Json, type JsonMap } from '../../json.ts';
import { OperationClient } from '../../ops/client/index.ts';
import { readLocalFile } from '../../ops/client/local-arguments.ts';
import { inputSchemaOf, type Operation, type PropertySchema, summaryOf } from '../../ops/define.ts';
import { findOperation, operations } from '../../ops/index.ts';
import { invalidArguments } from '../../ops/input.ts';
import { print, withoutForgedLines } from './output.ts';
import { type GlobalFlags, requireEngine } from './settings.ts';

const PROGRESS_MS = 500;

const dashed = (name: string) =>
  name.replace(/_/g, '-').replace(/(?<=[a-z])[A-Z]/g, (capital) => `-${capital.toLowerCase()}`);

/** `--config` names the engine's config file, so a ruleset's goes by another name. */
const flagOf = (argument: string) => (argument === 'config' ? '--ruleset-config' : `--${dashed(argument)}`);

const readText = async (path: string) => (await import('../../krl/syntax/decode.ts')).decodeSource(readLocalFile(path));

export async function parseJson(name: string, text: string): Promise<Json> {
  const json = text === '-' || text.startsWith('@') ? await readText(text.replace(/^@/, '')) : text;
  try {
    return JSON.parse(json) as Json;
  } catch {
    const message = `"${name}" is not valid JSON: ${json.slice(0, 80)}\nWrite it like '{"key": "value"}', with straight double quotes, or give @file.json.`;
    throw new PicoError('invalid', 'invalid_arguments', message);
  }
}

/** Text from the command line as the type that the argument has. What does not fit is left for the operation to name. */
async function valueOf(name: string, text: string, { type }: PropertySchema): Promise<Json> {
  if (name === 'source' && /^(-$|@)/.test(text)) return readText(text.replace(/^@/, ''));
  // So that a secret need not be in the shell's history.
  if (name === 'value' && type === 'string' && /^(-$|@)/.test(text))
    return (await readText(text.replace(/^@/, ''))).replace(/\r?\n$/, '');
  if (type === 'string') return text;
  if (type === 'number' || type === 'integer')
    return text.trim() === '' || Number.isNaN(Number(text)) ? text : Number(text);
  if (type === 'array' && !/^[[@]/.test(text)) return text.split(',').flatMap((item) => item.trim() || []);
  return parseJson(name, text);
}

async function outline(output: JsonMap): Promise<string> {
  if ('result' in output)
    return typeof output.result === 'string' ? output.result : JSON.stringify(output.result, null, 2);
  const { stringify } = await import('yaml');
  return stringify(output, { lineWidth: 0 });
}

/** Prints on standard error how far a long operation has come, until the function that it gives is called. */
function showProgress({ progress }: Operation, client: OperationClient): (() => void) | undefined {
  if (!progress) return undefined;
  let last: string | undefined;
  let isOver = false;
  const timer = setInterval(async () => {
    const line = await client.run(findOperation(progress.from), {}).then(progress.line, () => undefined);
    if (line !== undefined && line !== last && !isOver) console.error((last = line));
  }, PROGRESS_MS);
  return () => {
    isOver = true;
    clearInterval(timer);
  };
}

async function run(operation: Operation, properties: Record<string, PropertySchema>, command: Command): Promise<void> {
  const flags = command.optsWithGlobals<GlobalFlags>();
  const options = command.opts<Record<string, string | boolean | undefined>>();
  const input = typeof options.input === 'string' ? await parseJson('input', options.input) : {};
  if (!isJsonMap(input))
    throw invalidArguments(operation.name, [{ argument: 'input', problem: 'must be a JSON object' }]);
  const optionOf = (name: string) => options[new Option(flagOf(name)).attributeName()];
  // Bare words fill, in order, the positional arguments that no flag has given.
  const open = (operation.positional ?? []).filter((name) => optionOf(name) === undefined);
  if (command.args.length > open.length)
    command.error(`error: "${command.args[open.length]}" is given twice, or is one argument too many`);
  for (const [name, schema] of Object.entries(properties)) {
    const given = optionOf(name) ?? command.args[open.indexOf(name)];
    if (given !== undefined) input[name] = typeof given === 'string' ? await valueOf(name, given, schema) : given;
  }
  const client = new OperationClient(() => requireEngine(flags));
  const endProgress = flags.json ? undefined : showProgress(operation, client);
  const output = await client.run(operation, input).finally(endProgress);
  const shown = flags.json ? '' : operation.show?.(withoutForgedLines(output));
  print(flags, output, shown ?? (await outline(output)));
  if (shown === undefined && 'result' in output && typeof output.hint === 'string') console.error(output.hint);
  if (operation.failed?.(output) || (input.select && output.failed)) process.exitCode = 1;
}

function addArguments(command: Command, operation: Operation): void {
  const { properties = {}, required = [] } = inputSchemaOf(operation);
  for (const name of operation.positional ?? []) command.argument(`[${name}]`, `the same as ${flagOf(name)}`);
  for (const [name, { type, description, default: usual, enum: choices }] of Object.entries(properties)) {
    const kind = Array.isArray(choices)
      ? choices.join('|')
      : { string: 'text', number: 'n', integer: 'n', array: 'list' }[type ?? ''];
    const notes = [
      description,
      required.includes(name) && '(required)',
      usual !== undefined && `(default: ${JSON.stringify(usual)})`,
    ];
    command.option(
      type === 'boolean' ? flagOf(name) : `${flagOf(name)} <${kind ?? 'json'}>`,
      notes.filter(Boolean).join(' '),
    );
    if (usual === true) command.option(`--no-${dashed(name)}`);
  }
  command.option(
    '--input <json>',
    'All the arguments as one JSON object. Any JSON may be given as @file, or - for standard input.',
  );
  command.action(() => run(operation, properties, command));
}

/** Rewrites flags given as the operation spells them (`--dryRun true`, `--config '{…}'`) into those of the command. */
function respell(args: string[], operation: Operation): string[] {
  const { properties = {} } = inputSchemaOf(operation);
  const flags = new Map(Object.entries(properties).map(([name, { type }]) => [`--${dashed(name)}`, { name, type }]));
  const rest = args.flatMap((arg) => /^(--[\w-]+)=(.*)$/s.exec(arg)?.slice(1) ?? arg);
  const result: string[] = [];
  for (let arg = rest.shift(); arg !== undefined; arg = rest.shift()) {
    const argument = flags.get(dashed(arg));
    const value = rest[0] ?? '';
    if (!argument || (argument.name === 'config' && !/^\s*[{@]/.test(value))) result.push(arg);
    else if (argument.type !== 'boolean' || !/^(true|false)$/.test(value) || rest.shift() === 'true')
      result.push(flagOf(argument.name));
    else if (properties[argument.name]?.default === true) result.push(`--no-${dashed(argument.name)}`);
  }
  return result;
}

/** Adds every operation to the program, in full only the one named. Gives the arguments to parse. */
export function addOperations(program: Command, chosen: string | undefined, args: string[]): string[] {
  let toParse = args;
  for (const operation of operations) {
    if (operation.listing === 'hidden') continue;
    const { name, description } = operation;
    const command = program
      .command(name)
      .summary(summaryOf(operation))
      .description(description)
      .helpGroup('Operations:');
    if (dashed(name) !== name) command.alias(dashed(name));
    if (chosen === undefined || dashed(chosen) !== dashed(name)) continue;
    addArguments(command, operation);
    toParse = respell(args, operation);
  }
  return toParse;
}
