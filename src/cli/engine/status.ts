// `engine status` and `engine open`.
import { spawn } from 'node:child_process';
import { post } from '../../ops/client/connection.ts';
import type { Operations } from '../../ops/index.ts';
import { print } from './output.ts';
import { configOf, type GlobalFlags, requireEngine, runningEngine } from './settings.ts';

export async function status(flags: GlobalFlags): Promise<void> {
  const { home } = configOf(flags);
  const connection = await runningEngine(flags);
  if (!connection) {
    process.exitCode = 1;
    return print(flags, { running: false, home }, `No engine is running on the home ${home}.`);
  }
  const { version, baseUrl, uiEci } = (await post(
    connection,
    'engine_status',
    {},
  )) as Operations['engine_status']['output'];
  const { pid } = connection;
  const text = `picomesh ${version} is running at ${baseUrl}\nHome       ${home}\nProcess    ${pid ?? 'elsewhere'}\nRoot pico  ${uiEci}`;
  print(flags, { running: true, version, baseUrl, home, pid, uiEci }, text);
}

const OPENERS: Record<string, string[]> = { darwin: ['open'], win32: ['rundll32', 'url.dll,FileProtocolHandler'] };

export async function open(flags: GlobalFlags & { print?: boolean }): Promise<void> {
  const link = (await post(await requireEngine(flags), 'create_sign_in_link', {})) as { url: string };
  print(flags, link, link.url);
  if (flags.print || flags.json) return;
  const [opener = 'xdg-open', ...args] = OPENERS[process.platform] ?? [];
  spawn(opener, [...args, link.url], { detached: true, stdio: 'ignore' })
    .on('error', () => process.stderr.write('No browser could be started. Open the link yourself; it works once.\n'))
    .unref();
}
