// Documentation for language models, in the form of llmstxt.org: a title, a summary in a quote, then lists of links.
import { groupBy } from '../src/surface/collections.ts';
import type { ChannelSchema, PicoEvent, PicoQuery } from '../src/surface/index.ts';
import { eventPath, queryPath } from './calls.ts';
import { blocks, code, firstSentence, link, list, paragraphs, text } from './markdown.ts';
import {
  argTable,
  attrTable,
  constraintText,
  deprecation,
  exampleList,
  queryNotes,
  querySignature,
  traitsOf,
} from './page.ts';

export interface LlmsHeader {
  title: string;
  summary: string;
  /** Markdown without headings. */
  details?: string;
}

export interface LlmsSection {
  title: string;
  links: { title: string; url: string; description?: string | null }[];
}

export interface ChannelAddress {
  /** Without a final slash. */
  baseUrl: string;
  eci: string;
}

const header = ({ title, summary, details }: LlmsHeader): string =>
  blocks(`# ${text(title)}`, `> ${text(summary)}`, details);

export function llmsTxt(index: LlmsHeader & { sections: LlmsSection[] }): string {
  const sections = index.sections
    .filter(({ links }) => links.length > 0)
    .map(({ title, links }) => {
      const items = links.map(
        (item) =>
          link(text(item.title), item.url) + (item.description ? `: ${text(firstSentence(item.description))}` : ''),
      );
      return `## ${text(title)}\n\n${list(items)}`;
    });
  return `${blocks(header(index), ...sections)}\n`;
}

/** `pages` are whole Markdown pages. */
export function llmsFullTxt(index: LlmsHeader & { pages: string[] }): string {
  return `${[header(index), ...index.pages.map((page) => page.trim())].join('\n\n---\n\n')}\n`;
}

function eventDetails(event: PicoEvent): string {
  const traits = traitsOf(event);
  const demands = event.constraints.length > 0 ? ` with ${event.constraints.map(constraintText).join(' and ')}` : '';
  return blocks(
    `**Event** ${code(`${event.domain}:${event.name}`)}${demands}${traits && ` (${traits})`}`,
    deprecation(event.deprecated),
    paragraphs(event.description),
    attrTable(event.attrs),
    exampleList((event.examples ?? []).map((each) => ({ name: each.name, values: each.attrs }))),
  );
}

function queryDetails(query: PicoQuery): string {
  return blocks(
    `**Query** ${code(`${query.rid}/${querySignature(query)}`)}`,
    deprecation(query.deprecated),
    paragraphs(query.description),
    argTable(query.args),
    queryNotes(query),
    exampleList((query.examples ?? []).map((each) => ({ name: each.name, values: each.args }))),
  );
}

/** All that a holder of one channel needs in order to call it. It names only what the channel permits. */
export function channelLlmsTxt(schema: ChannelSchema, { baseUrl, eci }: ChannelAddress): string {
  const events = [...groupBy(schema.events, ({ domain, name }) => `${domain}:${name}`)];
  return llmsTxt({
    title: `Channel ${eci}`,
    summary:
      'The events and queries that this channel of a pico permits. Events may change its state; queries only read.',
    details: blocks(
      "POST a JSON object of attributes or arguments to a call's address below. An event answers " +
        '`{eid, directives, ruleOutcomes}`, a query answers its value, and a failure answers `{error, code}`. ' +
        `The same calls are MCP tools at ${code(`${baseUrl}/mcp/${eci}`)}.`,
      ...schema.events.map(eventDetails),
      ...schema.queries.map(queryDetails),
    ),
    sections: [
      {
        title: 'Events',
        links: events.map(([title, [event]]) => ({
          title,
          url: baseUrl + eventPath(eci, event),
          description: event.description,
        })),
      },
      {
        title: 'Queries',
        links: schema.queries.map((query) => ({
          title: `${query.rid}/${query.name}`,
          url: baseUrl + queryPath(eci, query),
          description: query.description,
        })),
      },
    ],
  });
}
