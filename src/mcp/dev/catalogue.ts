// Which tools an agent sees. The list stays short, and three tools of its own reach every other operation.
import type { Tool } from '@modelcontextprotocol/server';
import { z } from 'zod';
import { defineOperation, describeOperation, type Operation, summaryOf } from '../../ops/define.ts';
import { limit, record, text } from '../../ops/fields.ts';
import { findOperation, operations } from '../../ops/index.ts';
import { briefTool } from './brief.ts';

const offered = operations.filter((operation) => operation.listing !== 'hidden');

/** The words of a text without their endings, so that "timers" finds "timer" and "scheduled" finds "schedule". */
const stemsOf = (words: string) =>
  (words.toLowerCase().match(/[a-z0-9]+/g) ?? []).map((word) => word.replace(/(?<=.{5})(ing|ed|es|e)$|(?<=...)s$/, ''));

function search(query: string): Operation[] {
  const entries = offered.map((operation) => ({
    operation,
    name: stemsOf(operation.name),
    text: stemsOf([operation.name, operation.description, ...Object.keys(operation.input)].join(' ')),
    score: 0,
    words: 0,
  }));
  for (const word of stemsOf(query)) {
    const has = (stems: string[]) => stems.some((stem) => stem === word || (word.length > 3 && stem.startsWith(word)));
    const matches = entries.filter(({ text }) => has(text));
    // A word that few tools have says more than one that most have.
    for (const entry of matches) {
      entry.score += (has(entry.name) ? 3 : 1) / matches.length;
      entry.words++;
    }
  }
  return entries
    .filter(({ score }) => score > 0)
    .sort((a, b) => b.score * b.words - a.score * a.words)
    .map(({ operation }) => operation);
}

const toolName = text("The tool's name, from tool_search.");

const toolSearch = defineOperation({
  name: 'tool_search',
  description: 'Find tools beyond those listed, by what they do. Without a query it lists all that are not listed.',
  effect: 'read',
  input: {
    query: z.string().optional().describe('A few words, such as "timers" or "revoke a token".'),
    limit: limit(50, 200),
  },
  output: z.object({ tools: z.array(z.object({ name: z.string(), summary: z.string() })), total: z.int() }),
  runAlone({ query, limit }) {
    const found = query?.trim() ? search(query) : offered.filter((operation) => operation.listing !== 'everyday');
    return {
      tools: found.slice(0, limit).map((operation) => ({ name: operation.name, summary: summaryOf(operation) })),
      total: found.length,
    };
  },
});

const toolGet = defineOperation({
  name: 'tool_get',
  description: "Give a tool's full description, arguments and result.",
  effect: 'read',
  input: { name: toolName },
  output: record<ReturnType<typeof describeOperation>>('{name, description, inputSchema, outputSchema, annotations}'),
  runAlone: ({ name }) => describeOperation(findOperation(name)),
});

/** Its handler only reads the request. `callTool` then makes the call, so that the answer is the named tool's own. */
export const toolCall = defineOperation({
  name: 'tool_call',
  description: 'Run any tool by name, such as one that tool_search found. tool_get gives its arguments.',
  effect: 'destroy',
  input: { name: toolName, arguments: record("The tool's arguments.").optional() },
  output: record("The tool's result."),
  runAlone: (request) => ({ name: request.name, arguments: request.arguments ?? {} }),
});

const OWN_TOOLS = [toolSearch, toolGet, toolCall] as Operation[];

export function findTool(name: string): Operation {
  return OWN_TOOLS.find((tool) => tool.name === name) ?? findOperation(name);
}

export function listedTools(): Tool[] {
  const listed = [...offered.filter((operation) => operation.listing === 'everyday'), ...OWN_TOOLS];
  return listed.map((operation) => briefTool(describeOperation(operation)));
}
