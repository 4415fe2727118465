import { serveDeveloperMcp } from '../../mcp/dev/index.ts';
import { OperationClient } from '../../ops/client/index.ts';
import { ensureEngine } from './background.ts';
import { configOf, type GlobalFlags } from './settings.ts';

export function mcp(flags: GlobalFlags): void {
  const { home, limits } = configOf(flags);
  serveDeveloperMcp({ client: new OperationClient(() => ensureEngine(flags)), home, resultSize: limits.mcpResultSize });
}
