// The tools of a channel or a mesh: the rulesets' own, and those that the engine adds when they need them.
import type { Engine } from '../engine/api.ts';
import type { ChannelSchema } from '../surface/index.ts';
import { GET_APPROVAL, getApprovalTool } from './approvals.ts';
import type { Catalogue, Tool } from './toolbox.ts';
import { WAIT_FOR, waitForTool } from './wait-for.ts';

/** The names that the engine's tools will take beside those of this schema. */
export function addedNames({ events, queries }: Pick<ChannelSchema, 'events' | 'queries'>): string[] {
  return [
    ...(queries.some((query) => query.watch) ? [WAIT_FOR] : []),
    ...(events.some((event) => event.confirm) ? [GET_APPROVAL] : []),
  ];
}

export function catalogueOf(engine: Engine, tools: Tool[]): Catalogue {
  const watchable = tools.filter((tool) => tool.watch);
  const added = watchable.length > 0 ? [waitForTool(engine, watchable)] : [];
  if (tools.some((tool) => tool.confirm)) added.push(getApprovalTool(engine));
  // Some clients keep only the first so many tools, and the bundled rulesets' matter least.
  const all = [...tools.filter((tool) => !tool.isBundled), ...added, ...tools.filter((tool) => tool.isBundled)];
  return {
    definitions: all.map((tool) => tool.definition),
    tools: new Map(all.map((tool) => [tool.definition.name, tool])),
  };
}
