// One channel's tools.
import type { Engine } from '../engine/api.ts';
import { PicoError } from '../errors.ts';
import { type Channel, decide } from '../policy/index.ts';
import { type ChannelSchema, type ChannelTool, channelTools, type ToolDefinition } from '../surface/index.ts';
import { runTool } from './dispatch.ts';
import { type Catalogue, refusal, Toolbox, type ToolOutcome } from './toolbox.ts';

interface Toolset {
  byName: Map<string, ChannelTool>;
  definitions: ToolDefinition[];
}

const toolsets = new WeakMap<ChannelSchema, Toolset>();

/** Worked out once for each version of a schema. */
function toolsetOf(schema: ChannelSchema): Toolset {
  let toolset = toolsets.get(schema);
  if (!toolset) {
    const tools = channelTools(schema);
    const byName = new Map(tools.map((tool) => [tool.definition.name, tool]));
    toolsets.set(schema, (toolset = { byName, definitions: tools.map((tool) => tool.definition) }));
  }
  return toolset;
}

export function requireChannel(engine: Engine, eci: string): Channel {
  const channel = engine.channel(eci);
  if (channel) return channel;
  const hint = 'No channel has this ECI. Check the URL, or make a channel with `engine create_channel`.';
  throw new PicoError('notFound', 'unknown_eci', 'Unknown channel ECI', { hint });
}

/** Tells a tool that the pico has and the channel denies from one that does not exist. */
function denial(engine: Engine, channel: Channel, name: string): ToolOutcome | undefined {
  const call = toolsetOf(engine.picoSchema(channel.picoId)).byName.get(name)?.call;
  const decision = call && decide(channel, call, engine.settings.globalDeny);
  if (!call || !decision || decision.allowed) return undefined;
  const error = new PicoError('forbidden', 'policy_denied', decision.sentence);
  return { ...refusal(error), target: { eci: channel.id, call } };
}

function catalogueOf(engine: Engine, channel: Channel): Catalogue {
  const { byName, definitions } = toolsetOf(engine.channelSchema(channel));
  return {
    definitions,
    find(name) {
      const tool = byName.get(name);
      return (
        tool && {
          definition: tool.definition,
          acts: tool.call.kind === 'event',
          call: tool.call,
          run: (given, caller) => runTool(engine, channel.id, tool, given, caller),
        }
      );
    },
    denial: (name) => denial(engine, channel, name),
  };
}

/** The annotated events and queries that a channel permits. `mcpPolicy` and tokens are the edge's to check. */
export function channelToolbox(engine: Engine, eci: string): Toolbox {
  return new Toolbox(() => catalogueOf(engine, requireChannel(engine, eci)));
}
