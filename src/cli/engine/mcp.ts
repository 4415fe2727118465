import { PicoError } from '../../errors.ts';
import { serveDeveloperMcp } from '../../mcp/dev/index.ts';
import { OperationClient } from '../../ops/client/index.ts';
import { ensureEngine } from './background.ts';
import { configOf, type GlobalFlags } from './settings.ts';

async function relay(url: string): Promise<void> {
  const token = process.env.PICO_ENGINE_TOKEN;
  if (!URL.canParse(url) || !token) {
    const message = 'Give --url the `url` from create_token, and set PICO_ENGINE_TOKEN to its `access_token`.';
    throw new PicoError('invalid', 'invalid_arguments', message);
  }
  await (await import('../../mcp/relay.ts')).relayMcp(new URL(url), token);
}

export async function mcp(flags: GlobalFlags & { url?: string; delegate?: boolean }): Promise<void> {
  if (flags.url !== undefined) return relay(flags.url);
  const { home, limits } = configOf(flags);
  const session = { client: new OperationClient(() => ensureEngine(flags)), home, resultSize: limits.mcpResultSize };
  // A desktop app can set a variable from a check box, but cannot leave out a flag.
  const delegates = flags.delegate ?? /^(true|1|yes)$/i.test(process.env.PICO_ENGINE_DELEGATE ?? '');
  serveDeveloperMcp(session, delegates);
}
