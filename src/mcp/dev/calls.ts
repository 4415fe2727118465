// A tool call: run the operation, and give a result that fits in a model's context.
import { randomUUID } from 'node:crypto';
import { join } from 'node:path';
import type { CallToolResult } from '@modelcontextprotocol/server';
import type { Json, JsonMap } from '../../json.ts';
import { errorBody } from '../../ops/client/connection.ts';
import type { OperationClient } from '../../ops/client/index.ts';
import { describeOperation, inputSchemaOf, type Operation } from '../../ops/define.ts';
import { inexactNumberIn } from '../../surface/exact-numbers.ts';
import { isAddedByClients } from '../../surface/tool-arguments.ts';
import {
  errorResult,
  fitsInResult,
  fittingPage,
  objectResult,
  type ResultOptions,
  type ToolResult,
  valueResult,
  withNote,
} from '../../tools/results.ts';
import { briefOutput } from './brief.ts';
import { findTool, toolCall } from './catalogue.ts';

export interface DeveloperSession {
  client: OperationClient;
  home: string;
  /** The most characters in one result. */
  resultSize: number;
}

const STEERING = ['PICO_ENGINE_BASE_URL', 'PICO_ENGINE_UI_ECI', 'PICO_ENGINE_HOME', 'PICO_ENGINE_CONFIG'];

/**
 * Some clients send every argument as text, and some add their own. Text that is JSON is read where the tool wants
 * something else. Any other unknown argument is still refused, since ignoring one could act on the wrong pico.
 */
function inputFor(operation: Operation, given: JsonMap): JsonMap {
  const { properties = {} } = inputSchemaOf(operation);
  const typed = (name: string, value: Json): Json => {
    if (typeof value !== 'string' || (properties[name]?.type ?? 'string') === 'string') return value;
    try {
      const parsed = JSON.parse(value) as Json;
      return inexactNumberIn(value) ? value : parsed;
    } catch {
      return value;
    }
  };
  const meant = Object.entries(given).filter(([name]) => name in operation.input || !isAddedByClients(name));
  return Object.fromEntries(meant.map(([name, value]) => [name, typed(name, value)]));
}

/**
 * A page that is too large is asked for again with fewer items, so that `next` skips none. An archive goes to a file.
 */
async function fittingOutput(session: DeveloperSession, operation: Operation, input: JsonMap): Promise<JsonMap> {
  const output = await session.client.run(operation, input);
  if (fitsInResult(output, session.resultSize)) return output;
  if (output.archive !== undefined) {
    const file = join(session.home, 'exports', `${randomUUID()}.json`);
    const note = 'The archive is too large for a tool result, so it is in `file`. import_pico takes that path.';
    return { ...(await session.client.run(operation, { ...input, file })), note };
  }
  const rows = input.select && Array.isArray(output.results) ? output.results.length : undefined;
  const limit = rows ?? Number(input.limit ?? inputSchemaOf(operation).properties?.limit?.default ?? 1);
  if (operation.effect !== 'read' || limit <= 1) return output;
  if (rows === undefined) return fittingOutput(session, operation, { ...input, limit: Math.floor(limit / 2) });
  // Rows are simply left for the next page, so that no pico is asked twice.
  const offset = Number(input.offset ?? 0);
  const pageOf = (count: number) => ({
    ...output,
    results: (output.results as Json[]).slice(0, count),
    next: offset + count,
  });
  return fittingPage(session.resultSize, rows - 1, pageOf);
}

/** The text is the bare `result` where there is one, as pico-engine's tools give it. */
function resultOf(operation: Operation, output: JsonMap, options: ResultOptions): ToolResult {
  const { result, ...position } = output;
  if (result === undefined) return objectResult(output, options);
  const answer = valueResult(result, options);
  const kept = answer.structuredContent;
  const isDocument =
    describeOperation(operation).outputSchema.properties?.result?.type === 'string' && kept?.truncated === undefined;
  const note = position.next === undefined ? position.hint : `There is more: ${JSON.stringify(position)}`;
  const content = isDocument ? [{ type: 'text' as const, text: result as string }] : answer.content;
  return withNote(
    { content, structuredContent: { ...kept, ...position } },
    typeof note === 'string' ? note : undefined,
  );
}

/**
 * A model reads the text, which says each thing once. A program reads the structured content, which has every field.
 */
function answerOf(operation: Operation, output: JsonMap, options: ResultOptions): ToolResult {
  const brief = briefOutput(operation.name, output) as JsonMap;
  if (operation.failed?.(output)) return errorResult(brief, options);
  const whole = resultOf(operation, output, options);
  return brief === output ? whole : { ...whole, content: resultOf(operation, brief, options).content };
}

export async function callTool(session: DeveloperSession, name: string, given: JsonMap): Promise<CallToolResult> {
  const options = { limit: session.resultSize };
  try {
    const operation = findTool(name);
    const output = await fittingOutput(session, operation, inputFor(operation, given));
    if (name === toolCall.name) return await callTool(session, output.name as string, output.arguments as JsonMap);
    if (name !== 'engine_status') return answerOf(operation, output, options);
    const env = Object.fromEntries(STEERING.map((variable) => [variable, process.env[variable] ?? null]));
    return objectResult(
      { ...output, uiEci: env.PICO_ENGINE_UI_ECI || (output.uiEci as string), home: session.home, env },
      options,
    );
  } catch (error) {
    return errorResult(briefOutput(name, errorBody(error) as JsonMap) as JsonMap, options);
  }
}
