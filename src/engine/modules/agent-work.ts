/** The kinds of task that reach a model or an outside tool: how each is filed, and what a canned answer stands for. */
import { isJsonMap, type Json, type JsonMap } from '../../json.ts';
import type { RehearseOptions } from '../api.ts';
import { findAnswer } from '../net/canned.ts';
import type { OutsideCall } from '../records.ts';

interface Work {
  /** What `url` in a canned answer is compared with. It also groups the tasks in flight. */
  target(input: JsonMap): string;
  /** What a dry run or a scenario shows of it. */
  args(input: JsonMap): JsonMap;
  /** The attributes of the answering event, from a canned result. */
  canned(result: Json, input: JsonMap): JsonMap;
  /** Its runner must know if it was under way when the engine died. */
  noteStart?(input: JsonMap): boolean;
}

const NO_USAGE = { inputTokens: 0, outputTokens: 0, cost: 0 };

const mapOf = (value: Json | undefined): JsonMap => (isJsonMap(value) ? value : {});
const listOf = (value: Json | undefined): Json[] => (Array.isArray(value) ? value : []);
const textOf = (value: Json | undefined): string => (typeof value === 'string' ? value : JSON.stringify(value ?? null));
const modelOf = ({ model }: JsonMap): string => textOf(model ?? 'default');

/** A list gives the reply for each step, and its last for any further one. A reply is text, or `{text, calls}`. */
function cannedReply(result: Json, { messages }: JsonMap): JsonMap {
  const step = listOf(messages).filter((message) => mapOf(message).role === 'assistant').length;
  const reply = Array.isArray(result) ? (result[step] ?? result.at(-1)) : result;
  const { text = '', calls: given } = isJsonMap(reply) ? reply : { text: reply, calls: [] };
  const calls = listOf(given)
    .map(mapOf)
    .map(({ name, args }, index) => ({ id: `call_${step}_${index}`, name: textOf(name), args: mapOf(args) }));
  return { reply: { role: 'assistant', text: textOf(text), thoughts: [], calls, usage: NO_USAGE } };
}

const toolCall: Work = {
  target: ({ call }) => textOf(mapOf(call).name ?? ''),
  args: ({ call }) => mapOf(mapOf(call).args),
  canned: (result) => ({ text: textOf(result), isError: false }),
};

export const AGENT_WORK = {
  'model:ask': {
    target: modelOf,
    args: (input) => input,
    canned: (value) => ({ value, usage: NO_USAGE }),
  },
  'mcp:call': {
    target: ({ server, tool }) => `${textOf(server)}/${textOf(tool)}`,
    args: ({ args }) => mapOf(args),
    canned: (result) => ({ result, text: textOf(result) }),
    noteStart: () => true,
  },
  'agent:model': {
    target: modelOf,
    args: ({ messages }) => ({ latest: listOf(messages).at(-1) ?? null }),
    canned: cannedReply,
  },
  'agent:tool': { ...toolCall, noteStart: ({ access }) => Boolean(mapOf(access).builder ?? mapOf(access).lend) },
  'agent:approval': toolCall,
  'agent:withdraw': toolCall,
} satisfies Record<string, Work>;

export type WorkKind = keyof typeof AGENT_WORK;

export const workOf = (kind: WorkKind): Work => AGENT_WORK[kind];

/** The call as a dry run or a scenario records it, and its result if an answer names this kind and fits. */
export function cannedWork(
  kind: WorkKind,
  input: JsonMap,
  answers: RehearseOptions['answers'] = [],
): { call: OutsideCall; attrs?: JsonMap } {
  const work = workOf(kind);
  const url = work.target(input);
  const answer = findAnswer(
    answers.filter((each) => each.call === kind),
    kind,
    url,
  );
  const call = { call: kind, url, args: work.args(input), answered: answer !== undefined };
  return { call, attrs: answer && work.canned(answer.result, input) };
}
