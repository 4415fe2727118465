// What krl-check and krl-schema share. Both run on every save and in every commit hook, so nothing heavy loads at start.
import { buffer } from 'node:stream/consumers';
import { type ParseArgsConfig, parseArgs } from 'node:util';
import { setFlagsFromString } from 'node:v8';
import { messageOf, PicoError } from '../../errors.ts';
import { didYouMean } from '../../krl/suggest.ts';

export interface Terminal {
  /** Null when standard input is a keyboard, where nobody means to type a ruleset. */
  stdin: (() => Promise<Uint8Array>) | null;
  stdout(text: string): void;
  stderr(text: string): void;
  /** Whether standard error shows colour. */
  colour: boolean;
}

/** Gives the exit status. A `PicoError` is a problem with the command itself. */
export type Tool = (args: string[], terminal: Terminal) => Promise<number>;

export const usageError = (message: string): PicoError => new PicoError('invalid', 'bad_usage', message);

export const plural = (count: number, noun: string): string => `${count} ${noun}${count === 1 ? '' : 's'}`;

export function parseOptions<const Options extends NonNullable<ParseArgsConfig['options']>>(
  args: string[],
  options: Options,
): ReturnType<typeof parseArgs<{ args: string[]; options: Options; allowPositionals: true }>> {
  try {
    return parseArgs({ args, options, allowPositionals: true });
  } catch (error) {
    const unknown = /^Unknown option '(.*?)'/.exec(messageOf(error))?.[1];
    if (unknown === undefined) throw usageError(messageOf(error));
    const hint = didYouMean(unknown.replace(/^-+/, ''), Object.keys(options), '--') ?? 'See --help.';
    throw usageError(`There is no option ${unknown}. ${hint}`);
  }
}

export function oneOf<Name extends string>(what: string, value: string, names: readonly Name[]): Name {
  const name = names.find((each) => each === value);
  if (name === undefined) throw usageError(`Unknown ${what} "${value}". Use one of: ${names.join(', ')}.`);
  return name;
}

export async function runTool(name: string, tool: Tool): Promise<void> {
  const writer = (stream: NodeJS.WriteStream) => {
    // A reader such as `head` may leave early, which changes nothing about the verdict.
    stream.on('error', (error: NodeJS.ErrnoException) => {
      if (error.code !== 'EPIPE') throw error;
    });
    return (text: string) => void stream.write(text);
  };
  const terminal: Terminal = {
    get stdin() {
      return process.stdin.isTTY ? null : () => buffer(process.stdin);
    },
    stdout: writer(process.stdout),
    stderr: writer(process.stderr),
    colour: process.stderr.isTTY && process.stderr.hasColors(),
  };
  // A run ends in about a second, and inlining the parser's many small functions costs a third of that without paying it back.
  // It is set last because built-in modules that load after a flag changes miss their code cache.
  setFlagsFromString('--no-turbo-inlining');
  try {
    process.exitCode = await tool(process.argv.slice(2), terminal);
  } catch (error) {
    if (!(error instanceof PicoError)) throw error;
    terminal.stderr(`${name}: ${error.message}\n`);
    process.exitCode = 1;
  }
}
