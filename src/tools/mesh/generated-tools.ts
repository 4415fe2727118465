// A ruleset's event or query as one tool for the whole mesh: `{pico, args}`, or a choice of many picos.
import { PicoError } from '../../errors.ts';
import { isJsonMap, type JsonMap } from '../../json.ts';
import { type ChannelTool, type ObjectSchema, queryArgsSchema } from '../../surface/index.ts';
import { runTool } from '../dispatch.ts';
import { PAGE_SIZE } from '../fan-out.ts';
import { argumentReader, badArguments, optional } from '../own-tools.ts';
import type { Tool } from '../toolbox.ts';
import { watchTool } from '../watch.ts';
import { pagingParams } from './fixed-tools.ts';
import { type ManyInput, queryMany, sendToMany, watchMany } from './many.ts';
import type { Subtree, Target } from './subtree.ts';

type Input = ManyInput & { pico?: string };

const ARGS = optional('args', 'Map', '');

const QUERY_PARAMS = [
  optional('pico', 'String', "One pico's path. Leave it out to ask every pico that has this query."),
  ARGS,
  optional('under', 'String', 'Ask only this pico and its descendants.'),
  optional('where', 'String', 'KRL over `result`: keep the picos for which it is true.'),
  optional('orderBy', 'String', 'KRL over `result`, such as result{"celsius"}.'),
  optional('descending', 'Boolean', 'Largest first.'),
  ...pagingParams(PAGE_SIZE),
];

const EVENT_PARAMS = [
  optional('pico', 'String', "The pico's path."),
  ARGS,
  optional('under', 'String', 'In place of `pico`: this pico and its descendants. The first call only previews them.'),
  optional('confirm', 'String', 'With `under`: the code from the preview, which sends the event.'),
];

const MANY_OUTPUT: ObjectSchema['properties'] = {
  total: { type: 'number', description: 'For many picos: how many rows there are in all.' },
  results: { type: 'array', items: {}, description: 'For many picos: {path, eci, result or error}.' },
};

function definitionOf({ definition, call }: ChannelTool): Tool['definition'] {
  const { inputSchema: own, outputSchema } = definition;
  const { properties } = queryArgsSchema(call.kind === 'event' ? EVENT_PARAMS : QUERY_PARAMS);
  return {
    ...definition,
    inputSchema: {
      type: 'object',
      properties: { ...properties, args: own },
      ...(own.required && { required: ['args'] }),
    },
    outputSchema: { type: 'object', properties: { ...outputSchema.properties, ...MANY_OUTPUT } },
  };
}

async function targetOf(subtree: Subtree, pico: string, { identity, definition }: ChannelTool): Promise<Target> {
  const picoId = await subtree.find(pico);
  const target = subtree.target(picoId, identity);
  if (target && subtree.channel(target.eci)) return target;
  const message = `${subtree.pathOf(picoId)} does not offer ${definition.name}. pico_channels lists what it does.`;
  throw new PicoError('forbidden', 'policy_denied', message);
}

export function generatedTool(subtree: Subtree, tool: ChannelTool): Tool {
  const { engine } = subtree;
  const { call, confirm, isBundled, definition } = tool;
  const params = call.kind === 'event' ? EVENT_PARAMS : QUERY_PARAMS;
  const readArguments = argumentReader<Input>(engine, definition.name, params);
  const innerNames = new Set(tool.fields.flatMap(({ name, property }) => [name, property]));

  /** The ruleset's own arguments are often given beside `pico` rather than in `args`. */
  function read(given: JsonMap) {
    const outerNames = given.pico ? ['pico', 'args'] : params.map((param) => param.name);
    const isInner = (name: string) => innerNames.has(name) && !outerNames.includes(name);
    const entries = Object.entries(given);
    const { input, ignored } = readArguments(Object.fromEntries(entries.filter(([name]) => !isInner(name))));
    const { pico, args, ...choice } = input;
    const [other] = Object.keys(choice);
    if (pico !== undefined && other !== undefined)
      throw badArguments(
        `${definition.name} did not run: "pico" names one pico, and "${other}" is for many. Give one of them. ` +
          `The ruleset's own arguments go in "args".`,
      );
    const beside = Object.fromEntries(entries.filter(([name]) => isInner(name)));
    return { pico, input: { ...choice, args: { ...beside, ...(isJsonMap(args) && args) } }, ignored };
  }

  const watch: Tool['watch'] = async (given, caller, listener) => {
    const { pico, input } = read(given);
    if (pico === undefined) return watchMany({ subtree, tool, input, caller }, listener);
    const target = await targetOf(subtree, pico, tool);
    if (!target.tool.watch)
      throw badArguments(`${definition.name} cannot be watched on ${subtree.pathOf(target.picoId)}.`);
    const check = () => subtree.requireChannel(target.eci);
    return watchTool(engine, { ...target, given: input.args, caller, check }, listener);
  };

  return {
    definition: definitionOf(tool),
    call,
    confirm,
    isBundled,
    acts: call.kind === 'event',
    watch: tool.watch && watch,
    async run(given, caller) {
      const { pico, input, ignored } = read(given);
      if (pico === undefined && call.kind === 'event' && input.under === undefined)
        throw badArguments(
          `${definition.name} did not run: give "pico", the path of one pico, or "under" to reach many.`,
        );
      const target = pico === undefined ? undefined : await targetOf(subtree, pico, tool);
      const outcome = target
        ? await runTool(engine, target.eci, target.tool, input.args, caller)
        : await (call.kind === 'event' ? sendToMany : queryMany)({ subtree, tool, input, caller });
      return { ...outcome, ignored: [...ignored, ...(outcome.ignored ?? [])] };
    },
  };
}
