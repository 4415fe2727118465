// The `engine` command. Each command's code is loaded only when it runs, which keeps every one of them quick to start.
import { Command, InvalidArgumentError, Option } from 'commander';
import { VERSION } from '../../package.ts';
import { fail, print } from './output.ts';
import type { GlobalFlags } from './settings.ts';

function parsePort(text: string): number {
  if (/^\d+$/.test(text) && Number(text) <= 65_535) return Number(text);
  throw new InvalidArgumentError('A port is a whole number from 0 to 65535.');
}

function parsePercent(text: string): number {
  if (/^\d+(\.\d+)?%?$/.test(text) && Number.parseFloat(text) <= 100) return Number.parseFloat(text);
  throw new InvalidArgumentError('A percentage is a number from 0 to 100.');
}

function parseCount(text: string): number {
  if (/^[1-9]\d{0,2}$/.test(text)) return Number(text);
  throw new InvalidArgumentError('Give a whole number from 1 to 999.');
}

function withGlobalFlags(program: Command): Command {
  return program
    .option('-c, --config <file>', 'the config file')
    .option('--home <folder>', 'where the engine keeps its data (default: ~/.pico-engine)')
    .option('--port <n>', 'the port to listen on; 0 picks a free one (default: 3000)', parsePort)
    .option('--host <address>', 'the address to listen on (default: 127.0.0.1)')
    .option('--store <url>', 'a PostgreSQL database to keep the data in (default: the home)')
    .option('--json', 'print results and errors as JSON');
}

function addCommands(program: Command): void {
  const flags = <Own>(own?: Own) => ({ ...program.opts<GlobalFlags>(), ...(own as Own) });
  const command = (name: string, summary: string) => program.command(name).description(summary);

  command('start', 'Run the engine. This is the default command.')
    .option('--background', 'leave it running in the background, and return')
    .option('--workers <n>', 'run this many engines on the one port; needs --store', parseCount)
    .option('--cluster-url <url>', 'where other engines reach this one (default: where it listens)')
    .option('--any-port', 'if the port is busy, take another')
    .addOption(new Option('--report').hideHelp())
    .action(async (own: object) => (await import('./start.ts')).start(flags(own)));
  command('demo', 'Run the freezer example in a home of its own, and say how to connect an agent.').action(async () =>
    (await import('./demo.ts')).demo(flags()),
  );
  command('status', "Say whether the home's engine is running. Exits 1 if not.").action(async () =>
    (await import('./status.ts')).status(flags()),
  );
  command('stop', "Stop the home's engine, and wait until it has.").action(async () =>
    (await import('./background.ts')).stop(flags()),
  );
  command('open', 'Open the UI with a link that signs you in once. This also recovers a lost passkey.')
    .option('--print', 'only print the link')
    .action(async (own: object) => (await import('./status.ts')).open(flags(own)));
  command('init', 'Add a starter ruleset and manifest, AGENTS.md, MCP settings and a CI workflow to a project.')
    .argument('[folder]', 'the project', '.')
    .action(async (folder: string) => (await import('./init.ts')).init(folder, flags()));
  command('dev', 'Apply a manifest or install rulesets, and again at each save. Starts the engine if need be.')
    .argument('[files...]', 'a manifest, or KRL files, folders or globs (default: mesh.yaml)')
    .option('--eci <text>', 'the pico: its path, or any channel of it (default: the root)')
    .action(async (files: string[], own: object) => (await import('./dev.ts')).dev(files, flags(own)));
  command('test', 'Run scenarios and the @example lines of rulesets, in a throw-away engine. Exits 1 if one fails.')
    .argument('[files...]', 'KRL and *.scenario.yaml files, folders or globs (default: this folder)')
    .option('--junit <file>', 'also write the report as JUnit XML')
    .option('--coverage', 'list every branch that no test took')
    .option('--min-coverage <percent>', 'fail if the tests together take fewer of the branches', parsePercent)
    .option('--require-tests', 'fail if there is no test to run')
    .option('--answers <json>', 'results for HTTP calls: [{call?, url?, result}], or @file.json')
    .option('--ruleset-config <json>', 'what the rulesets read as meta:rulesetConfig')
    .action(async (files: string[], own: object) => (await import('./test.ts')).test(files, flags(own)));
  command('ask', 'Hand a goal to the configured model, and show its progress. Starts the engine if need be.')
    .argument('<goal...>', 'what it is to build, do or find out')
    .option('--eci <text>', 'the subtree that it builds in: a path, or a channel of its pico (default: the root)')
    .option('--channel <eci>', "give it only this channel's tools")
    .option('--model <name>', 'a model in the config (default: "default")')
    .option('--max-steps <n>', 'how many times the model may be called (default: 25)', Number)
    .option('--continue <id>', 'say this to an earlier task')
    .action(async (goal: string[], own: object) => (await import('./ask.ts')).ask(goal.join(' '), flags(own)));
  command('mcp', 'Serve the operations to a coding agent over MCP. Starts the engine if need be.')
    .option('--stdio', 'over standard input and output (the only way, and the default)')
    .option('--delegate', 'offer only pico_task, which hands each goal to your configured model')
    .option('--url <url>', "instead relay a channel's MCP URL, with the token in PICO_ENGINE_TOKEN")
    .action(async (own: object) => (await import('./mcp.ts')).mcp(flags(own)));
  command('bundle', 'Pack the developer MCP server as a desktop extension.')
    .argument('[file]', 'default: picomesh-<version>.mcpb')
    .action(async (file?: string) => (await import('./bundle.ts')).bundle(file, flags()));
  command('lsp', 'Serve KRL to an editor as a language server. It needs no engine.')
    .option('--stdio', 'over standard input and output (the only way, and the default)')
    .option('--module <name...>', 'a module that your embedding program adds')
    .addOption(new Option('--clientProcessId <pid>').hideHelp())
    .action(async (own: { module?: string[] }) =>
      (await import('../../lsp/server.ts')).serveLanguage(process.stdin, process.stdout, own.module ?? []),
    );
  command('backup', 'Write everything the engine stores to a file, whether or not it is running.')
    .argument('[file]', 'default: picomesh-<time>.backup')
    .action(async (file?: string) => (await import('./backup.ts')).backup(file, flags()));
  command('restore', 'Fill a home from a backup. Its engine must not be running.')
    .argument('<file>')
    .option('--force', 'if the home holds data, move that aside first')
    .action(async (file: string, own: object) => (await import('./backup.ts')).restore(file, flags(own)));
  command('import_home', "Fill a new home with a pico-engine home's picos, ECIs, rulesets, state and timers.")
    .argument('<folder>', "pico-engine's home, which is copied and never changed")
    .option('--dry-run', 'only report what would be imported, and what would not')
    .option('--force', 'if the new home holds data, move that aside first')
    .action(async (folder: string, own: object) => (await import('./import-home.ts')).importHome(folder, flags(own)));
  command('verify', "Check that the home's store, or a backup, is whole. Exits 1 if it is damaged.")
    .argument('[path]', 'a backup file or a home (default: the home)')
    .action(async (path?: string) => (await import('./backup.ts')).verify(path, flags()));
  command('config', 'Show where the configuration comes from.')
    .command('path')
    .description("Print the config file's path, whether or not the file exists.")
    .action(async () => {
      const path = (await import('../../config/index.ts')).configPath(flags().config);
      print(flags(), { path }, path);
    });
}

async function run(program: Command, args: string[]): Promise<unknown> {
  const { operands, unknown } = withGlobalFlags(new Command()).parseOptions(args);
  const [first, second] = operands;
  const wantsHelp = unknown.includes('-h') || unknown.includes('--help');
  // An operation may have an argument called version.
  if (first === undefined) program.version(VERSION, '-v, --version', 'print the version');
  if (first === undefined && !wantsHelp) return program.parseAsync(['start', ...args], { from: 'user' });
  if (program.commands.some((command) => command.name() === first)) return program.parseAsync(args, { from: 'user' });
  const { addOperations } = await import('./operations.ts');
  return program.parseAsync(addOperations(program, first === 'help' ? second : first, args), { from: 'user' });
}

export async function main(args: string[]): Promise<void> {
  // A reader such as `head` may close the pipe early. That must stop neither a command nor an engine.
  for (const stream of [process.stdout, process.stderr]) stream.on('error', () => {});
  const program = withGlobalFlags(new Command('engine'))
    .description('Runs picos, and works on those of a running engine.')
    .configureHelp({ showGlobalOptions: true, subcommandTerm: (command) => command.name() });
  addCommands(program);
  try {
    await run(program, args);
  } catch (error) {
    fail(program.opts(), error);
  }
}
