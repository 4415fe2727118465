// One channel's tools.
import type { Engine } from '../engine/api.ts';
import { PicoError } from '../errors.ts';
import { type Call, type Channel, decide } from '../policy/index.ts';
import { type ChannelSchema, type ChannelTool, channelTools, type PicoSchema } from '../surface/index.ts';
import { addedNames, catalogueOf } from './catalogue.ts';
import { runTool } from './dispatch.ts';
import { type Catalogue, refusal, type Tool, Toolbox, type ToolOutcome } from './toolbox.ts';
import { watchTool } from './watch.ts';

/** Worked out once for each version of a channel and its schema. */
const catalogues = new WeakMap<Channel, { schema: ChannelSchema; catalogue: Catalogue }>();
const callsOfPicos = new WeakMap<PicoSchema, Map<string, Call>>();

export function requireChannel(engine: Engine, eci: string): Channel {
  const channel = engine.channel(eci);
  if (channel) return channel;
  const hint = 'No channel has this ECI. Check the URL, or make a channel with `engine create_channel`.';
  throw new PicoError('notFound', 'unknown_eci', 'Unknown channel ECI', { hint });
}

/** Tells a tool that the pico has and the channel denies from one that does not exist. */
function denial(engine: Engine, channel: Channel, name: string): ToolOutcome | undefined {
  const schema = engine.picoSchema(channel.picoId);
  const calls =
    callsOfPicos.get(schema) ?? new Map(channelTools(schema).map((tool) => [tool.definition.name, tool.call]));
  callsOfPicos.set(schema, calls);
  const call = calls.get(name);
  const decision = call && decide(channel, call, engine.settings.globalDeny);
  if (!call || !decision || decision.allowed) return undefined;
  const error = new PicoError('forbidden', 'policy_denied', decision.sentence);
  return { ...refusal(error), target: { eci: channel.id, call } };
}

function bind(engine: Engine, eci: string, tool: ChannelTool): Tool {
  const { definition, call, confirm, isBundled } = tool;
  return {
    definition,
    call,
    confirm,
    isBundled,
    acts: call.kind === 'event',
    run: (given, caller) => runTool(engine, eci, tool, given, caller),
    watch: tool.watch && (async (given, caller, listener) => watchTool(engine, { eci, tool, given, caller }, listener)),
  };
}

function channelCatalogue(engine: Engine, channel: Channel): Catalogue {
  const schema = engine.channelSchema(channel);
  const known = catalogues.get(channel);
  if (known?.schema === schema) return known.catalogue;
  const tools = channelTools(schema, addedNames(schema)).map((tool) => bind(engine, channel.id, tool));
  const catalogue = { ...catalogueOf(engine, tools), denial: (name: string) => denial(engine, channel, name) };
  catalogues.set(channel, { schema, catalogue });
  return catalogue;
}

/** The annotated events and queries that a channel permits. `mcpPolicy` and tokens are the edge's to check. */
export function channelToolbox(engine: Engine, eci: string): Toolbox {
  return new Toolbox(() => {
    const catalogue = () => channelCatalogue(engine, requireChannel(engine, eci));
    return engine.prepareCode(requireChannel(engine, eci).picoId)?.then(catalogue) ?? catalogue();
  });
}
