// One judgement without tools: a value that fits a JSON Schema.
import { runInNewContext } from 'node:vm';
import { Ajv2020 } from 'ajv/dist/2020.js';
import { messageOf, PicoError } from '../../errors.ts';
import { isJsonMap, type Json, type JsonMap } from '../../json.ts';
import type { Message, ModelMessage, Usage } from '../transcript.ts';
import type { ModelRequest } from './call.ts';

const TRIES = 3;
const CHECK_MS = 2_000;

/** KRL wrote the schema, and a pattern or a reference in it can take any time. */
const bounded = <Result>(work: () => Result): Result => runInNewContext('work()', { work }, { timeout: CHECK_MS });

/** Gives a function that says what is wrong with a value, if anything. */
function checkerOf({ $schema: _draft, $async: _async, ...schema }: JsonMap): (value: Json) => string | undefined {
  const refusal = (error: unknown) =>
    new PicoError('invalid', 'invalid_schema', `The schema given to model:ask cannot be used: ${messageOf(error)}`);
  // An instance of its own, since Ajv keeps every schema that it has compiled.
  const ajv = new Ajv2020({ strict: false, logger: false, validateSchema: false, meta: false });
  try {
    const fits = bounded(() => ajv.compile(schema));
    return (value) => {
      try {
        return bounded(() => fits(value)) ? undefined : ajv.errorsText(fits.errors, { dataVar: 'the value' });
      } catch (error) {
        throw refusal(error);
      }
    };
  } catch (error) {
    throw refusal(error);
  }
}

/** Small models wrap their JSON in a code fence, whatever they are told. */
function parse(text: string): Json | undefined {
  for (const json of [text, /```(?:json)?([^]*?)```/.exec(text)?.[1] ?? '']) {
    try {
      return JSON.parse(json) as Json;
    } catch {
      continue;
    }
  }
  return undefined;
}

/** A value that does not fit goes back to the model with the reason. Without a schema the value is its text. */
export async function askForValue(
  call: (request: ModelRequest) => Promise<ModelMessage>,
  prompt: string,
  schema: JsonMap | undefined,
): Promise<{ value: Json; usage: Usage }> {
  const messages: Message[] = [{ role: 'user', text: prompt }];
  if (!schema) return call({ messages }).then(({ text, usage }) => ({ value: text, usage }));
  const problemOf = checkerOf(schema);
  // Providers take only an object at the top.
  const isWrapped = schema.type !== 'object';
  const { $defs, ...inner } = schema;
  const wrapper = { type: 'object', properties: { value: inner }, required: ['value'], additionalProperties: false };
  const asked: JsonMap = isWrapped ? { ...wrapper, ...($defs !== undefined && { $defs }) } : schema;
  const system = `Answer with nothing but JSON that fits this JSON Schema:\n${JSON.stringify(asked)}`;

  const usage = { inputTokens: 0, outputTokens: 0, cost: 0 };
  for (let tries = 1; ; tries++) {
    const reply = await call({ system, messages, schema: asked });
    for (const part of ['inputTokens', 'outputTokens', 'cost'] as const) usage[part] += reply.usage[part];
    const parsed = parse(reply.text);
    const value = isWrapped && isJsonMap(parsed) && 'value' in parsed ? parsed.value : parsed;
    const problem = value === undefined ? 'the answer is not JSON' : problemOf(value);
    if (problem === undefined) return { value: value!, usage };
    if (tries === TRIES) {
      const message = `In ${TRIES} tries the model gave no value that fits the schema: ${problem}.`;
      throw new PicoError('failed', 'model_value_invalid', message, { usage });
    }
    messages.push({ ...reply, calls: [] }, { role: 'user', text: `That does not fit: ${problem}. Answer again.` });
  }
}
