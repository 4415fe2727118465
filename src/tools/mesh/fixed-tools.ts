// The four tools that every mesh has, under the names and arguments that pico-engine gave them.
import { PicoError } from '../../errors.ts';
import type { Json, JsonMap } from '../../json.ts';
import { type Call, type Channel, decide } from '../../policy/index.ts';
import { dispatch } from '../dispatch.ts';
import { countOf, needed, optional, ownTool } from '../own-tools.ts';
import { fittingPage } from '../results.ts';
import { checkIfStrict } from '../strict.ts';
import type { Tool, ToolCaller, ToolOutcome } from '../toolbox.ts';
import type { Exposed } from './exposure.ts';
import type { Subtree } from './subtree.ts';

export const FIXED_NAMES = ['pico_tree', 'pico_channels', 'query', 'raise_event'];

const MAX_PAGE = 1_000;
const TREE_PAGE = 100;
const CHANNELS_PAGE = 20;

export interface Paging {
  offset?: number;
  limit?: number;
}

export const pagingParams = (usual: number) => [
  optional('limit', 'Number', `The most to return. Default: ${usual}.`),
  optional('offset', 'Number', 'How many to skip. Give `next` from the page before.'),
];

export const pagingOf = ({ offset, limit }: Paging, usual: number) => ({
  offset: countOf('offset', offset, 0, 0),
  limit: countOf('limit', limit, usual, 1, MAX_PAGE),
});

/** The first picos under this one, level by level. It looks at no more than it gives. */
function breadthFirst(top: Exposed | undefined, count: number): Exposed[] {
  const found = top ? [top] : [];
  for (const pico of found) {
    for (const child of pico.children) if (found.push(child) > count) return found.slice(1);
  }
  return found.slice(1);
}

type TreeEntry = JsonMap & { children: TreeEntry[] };

/** The picos of one page, each under its ancestors. */
function treeOf(subtree: Subtree, topId: string, picos: Exposed[]): TreeEntry {
  const entries = new Map<string, TreeEntry>();
  function entryOf(id: string): TreeEntry {
    const known = entries.get(id);
    if (known) return known;
    const pico = subtree.exposure.pico(id);
    const rids = pico?.channels.flatMap(({ offer }) => offer.schema.rulesets.map(({ rid }) => rid));
    const counted: JsonMap = pico?.children.size ? { childCount: pico.children.size } : {};
    const entry: TreeEntry = {
      id,
      name: subtree.nameOf(id),
      path: subtree.pathOf(id),
      rulesets: [...new Set(rids)],
      ...counted,
      children: [],
    };
    entries.set(id, entry);
    if (id !== topId && pico?.parent) entryOf(pico.parent.id).children.push(entry);
    return entry;
  }
  for (const { id } of picos) entryOf(id);
  return entryOf(topId);
}

const picoTree = (subtree: Subtree) =>
  ownTool<Paging & { pico?: string }>(subtree.engine, {
    name: 'pico_tree',
    description:
      'List the picos that these tools reach, as a tree, nearest first. `next` is present when there are more.',
    params: [
      optional('pico', 'String', 'The path or id of the pico to start from. Default: the top.'),
      ...pagingParams(TREE_PAGE),
    ],
    async run(input) {
      const { offset, limit } = pagingOf(input, TREE_PAGE);
      const topId = input.pico === undefined ? subtree.topId : await subtree.find(input.pico);
      const rest = breadthFirst(subtree.exposure.pico(topId), offset + limit + 1).slice(offset);
      const value = fittingPage(subtree.engine.settings.limits.mcpResultSize, limit, (count) => ({
        ...(rest.length > count && { next: offset + count }),
        ...treeOf(subtree, topId, rest.slice(0, count)),
      }));
      return { status: 'value', value };
    },
  });

const picoChannels = (subtree: Subtree) =>
  ownTool<Paging & { pico: string }>(subtree.engine, {
    name: 'pico_channels',
    description: "List a pico's exposed channels, each with the events and queries that it permits.",
    params: [needed('pico', 'String', 'A path or id from pico_tree.'), ...pagingParams(CHANNELS_PAGE)],
    async run(input) {
      const { offset, limit } = pagingOf(input, CHANNELS_PAGE);
      const rest = subtree.channelsOf(await subtree.find(input.pico)).slice(offset);
      const shown = (channel: Channel) => ({
        id: channel.id,
        tags: channel.tags,
        channelSchema: subtree.engine.channelSchema(channel) as unknown as Json,
      });
      const value = fittingPage(subtree.engine.settings.limits.mcpResultSize, limit, (count) =>
        rest.slice(0, count).map(shown),
      );
      return { status: 'value', value, ...(value.length < rest.length && { next: offset + value.length }) };
    },
  });

/** The exposed channel with this ECI. For a pico's path, the oldest of its exposed channels that permits the call. */
async function channelFor(subtree: Subtree, given: string, call: Call): Promise<Channel> {
  const named = subtree.channel(given);
  if (named) return named;
  const picoId = await subtree.find(given).catch((error: unknown) => {
    if (error instanceof PicoError && error.code === 'unknown_pico') return undefined;
    throw error;
  });
  const channels = picoId === undefined ? [] : subtree.channelsOf(picoId);
  const permits = (channel: Channel) => decide(channel, call, subtree.engine.settings.globalDeny).allowed;
  return channels.find(permits) ?? channels[0] ?? subtree.requireChannel(given);
}

async function callThrough(
  subtree: Subtree,
  eci: string,
  call: Call,
  given: JsonMap,
  caller: ToolCaller,
): Promise<ToolOutcome> {
  const { engine } = subtree;
  const channel = await channelFor(subtree, eci, call);
  const values = checkIfStrict(engine, channel, call, given);
  return dispatch(engine, { eci: channel.id, call }, values, caller);
}

const ECI = needed('eci', 'String', "A channel from pico_channels, or a pico's path.");

const query = (subtree: Subtree) =>
  ownTool<{ eci: string; rid: string; name: string; args?: JsonMap }>(subtree.engine, {
    name: 'query',
    description: 'Call any function that a channel permits. Prefer its typed tool, where it has one.',
    params: [
      ECI,
      needed('rid', 'String', "The ruleset's id."),
      needed('name', 'String', "The function's name."),
      optional('args', 'Map', 'The arguments, by parameter name.'),
    ],
    run: ({ eci, rid, name, args = {} }, caller) =>
      callThrough(subtree, eci, { kind: 'query', rid, name }, args, { ...caller, readOnly: true }),
  });

const raiseEvent = (subtree: Subtree) =>
  ownTool<{ eci: string; domain: string; type: string; attrs?: JsonMap }>(subtree.engine, {
    name: 'raise_event',
    description: 'Send any event that a channel permits. Prefer its typed tool, where it has one.',
    params: [
      ECI,
      needed('domain', 'String', "The event's domain."),
      needed('type', 'String', "The event's name."),
      optional('attrs', 'Map', "The event's attributes."),
    ],
    outputSchema: { type: 'object', properties: {} },
    acts: true,
    // The developer server's tool of this name says `name`.
    prepare: ({ name = null, ...given }) => ({ type: name, ...given }),
    run: ({ eci, domain, type, attrs = {} }, caller) =>
      callThrough(subtree, eci, { kind: 'event', domain, name: type }, attrs, caller),
  });

export const fixedTools = (subtree: Subtree): Tool[] =>
  [picoTree, picoChannels, query, raiseEvent].map((toolOf) => toolOf(subtree));
