// A tool call: run the operation, and give a result that fits in a model's context.
import { randomUUID } from 'node:crypto';
import { join } from 'node:path';
import type { CallToolResult } from '@modelcontextprotocol/server';
import type { Json, JsonMap } from '../../json.ts';
import { errorBody } from '../../ops/client/connection.ts';
import type { OperationClient } from '../../ops/client/index.ts';
import { describeOperation, inputSchemaOf, type Operation } from '../../ops/define.ts';
import { errorResult, objectResult, type ResultOptions, valueResult } from '../../tools/results.ts';
import { findTool, toolCall } from './catalogue.ts';

export interface DeveloperSession {
  client: OperationClient;
  home: string;
  /** The most characters in one result. */
  resultSize: number;
}

const STEERING = ['PICO_ENGINE_BASE_URL', 'PICO_ENGINE_UI_ECI', 'PICO_ENGINE_HOME', 'PICO_ENGINE_CONFIG'];

/** Some clients send every argument as text. Text that is JSON is read where the tool wants something else. */
function withTypedValues(operation: Operation, input: JsonMap): JsonMap {
  const { properties = {} } = inputSchemaOf(operation);
  const typed = (name: string, value: Json): Json => {
    if (typeof value !== 'string' || (properties[name]?.type ?? 'string') === 'string') return value;
    try {
      return JSON.parse(value) as Json;
    } catch {
      return value;
    }
  };
  return Object.fromEntries(Object.entries(input).map(([name, value]) => [name, typed(name, value)]));
}

/** A page that is too large is asked for again with fewer items, so that `next` skips none. An archive goes to a file. */
async function fittingOutput(session: DeveloperSession, operation: Operation, input: JsonMap): Promise<JsonMap> {
  const output = await session.client.run(operation, input);
  if (output.archive !== undefined && JSON.stringify(output).length > session.resultSize) {
    const file = join(session.home, 'exports', `${randomUUID()}.json`);
    const note = 'The archive is too large for a tool result, so it is in `file`. import_pico takes that path.';
    return { ...(await session.client.run(operation, { ...input, file })), note };
  }
  const limit = Number(input.limit ?? inputSchemaOf(operation).properties?.limit?.default ?? 1);
  if (operation.effect !== 'read' || limit <= 1 || JSON.stringify(output).length <= session.resultSize) return output;
  return fittingOutput(session, operation, { ...input, limit: Math.floor(limit / 2) });
}

/** The text is the bare `result` where there is one, as pico-engine's tools give it. */
function resultOf(operation: Operation, output: JsonMap, options: ResultOptions): CallToolResult {
  if (operation.failed?.(output)) return errorResult(output, options);
  const { result, ...position } = output;
  if (result === undefined) return objectResult(output, options);
  const answer = valueResult(result, options);
  const kept = answer.structuredContent as JsonMap;
  const isDocument =
    describeOperation(operation).outputSchema.properties?.result?.type === 'string' && kept.truncated === undefined;
  const note = position.next === undefined ? position.hint : `There is more: ${JSON.stringify(position)}`;
  const more = typeof note === 'string' ? [{ type: 'text' as const, text: note }] : [];
  return {
    content: [...(isDocument ? [{ type: 'text' as const, text: result as string }] : answer.content), ...more],
    structuredContent: { ...kept, ...position },
  };
}

export async function callTool(session: DeveloperSession, name: string, given: JsonMap): Promise<CallToolResult> {
  const options = { limit: session.resultSize };
  try {
    const operation = findTool(name);
    const output = await fittingOutput(session, operation, withTypedValues(operation, given));
    if (name === toolCall.name) return await callTool(session, output.name as string, output.arguments as JsonMap);
    if (name !== 'engine_status') return resultOf(operation, output, options);
    const env = Object.fromEntries(STEERING.map((variable) => [variable, process.env[variable] ?? null]));
    return objectResult(
      { ...output, uiEci: env.PICO_ENGINE_UI_ECI || (output.uiEci as string), home: session.home, env },
      options,
    );
  } catch (error) {
    return errorResult(errorBody(error) as JsonMap, options);
  }
}
