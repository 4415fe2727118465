// Each channel's tools, worked out once for each version of its schema.
import type { Directory } from '../../engine/api.ts';
import type { Channel } from '../../policy/index.ts';
import {
  type ChannelSchema,
  type ChannelTool,
  channelTools,
  type PicoSchema,
  type ToolDefinition,
} from '../../surface/index.ts';

export interface Toolset {
  byName: Map<string, ChannelTool>;
  definitions: ToolDefinition[];
  /** The definitions as JSON, to tell whether a change matters to clients. */
  text: string;
}

function toolset(tools: ChannelTool[]): Toolset {
  const definitions = tools.map((tool) => tool.definition);
  return {
    byName: new Map(tools.map((tool) => [tool.definition.name, tool])),
    definitions,
    text: JSON.stringify(definitions),
  };
}

export class Toolsets {
  private readonly ofChannels = new WeakMap<ChannelSchema, Toolset>();
  private readonly ofPicos = new WeakMap<PicoSchema, Toolset>();

  constructor(private readonly directory: Directory) {}

  of(channel: Channel): Toolset {
    const schema = this.directory.channelSchema(channel);
    const found = this.ofChannels.get(schema) ?? toolset(channelTools(schema));
    this.ofChannels.set(schema, found);
    return found;
  }

  /** What the pico would offer with no policy in the way. It tells a denied tool from an unknown one. */
  unfiltered(channel: Channel): Toolset {
    const schema = this.directory.picoSchema(channel.picoId);
    const found = this.ofPicos.get(schema) ?? toolset(channelTools(schema));
    this.ofPicos.set(schema, found);
    return found;
  }
}
