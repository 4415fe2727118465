// Calling picos as tools, with no protocol.
export { channelToolbox } from './channel.ts';
export { meshToolbox } from './mesh/index.ts';
export { type ToolResult, toolResult } from './results.ts';
export { checkAgainstSchema } from './strict.ts';
export { estimateTokens } from './tokens.ts';
export type { Toolbox, ToolCaller, ToolOutcome } from './toolbox.ts';
export { isWatchable, type WatchListener, watchQuery } from './watch.ts';
