// What was said in a task, in the form that is stored. It is plain JSON, and the same for every provider.
import type { JsonMap } from '../json.ts';

export type ToolRequest = {
  id: string;
  name: string;
  args: JsonMap;
  /** What the model wrote, when that was no JSON object. `args` is then empty. */
  malformed?: string;
  /** What the provider wants back with this part, such as a signature. */
  provider?: JsonMap;
};

export type Usage = {
  inputTokens: number;
  outputTokens: number;
  /** In the currency of the model's `price`; 0 without one. */
  cost: number;
};

export type UserMessage = { role: 'user'; text: string };

export type ModelMessage = {
  role: 'assistant';
  text: string;
  thoughts: { text: string; provider?: JsonMap }[];
  calls: ToolRequest[];
  usage: Usage;
  /** Set when the model stopped before it was done. */
  cut?: 'length' | 'content-filter';
};

export type ToolMessage = { role: 'tool'; callId: string; name: string; text: string; isError: boolean };

export type Message = UserMessage | ModelMessage | ToolMessage;

export const sizeOfMessages = (messages: readonly Message[]): number => JSON.stringify(messages).length;

/** For providers that report no usage, and for calls that have not ended yet. */
export const roughTokens = (characters: number): number => Math.ceil(characters / 4);

const SHORTEST_RESULT = 300;
const LEFT_OUT = 'Earlier steps were left out here, because the context is full.';

function shortened<Each extends Message>(message: Each, length: number): Each {
  if (message.role !== 'tool' || message.text.length <= length) return message;
  const kept = message.text.slice(0, length).replace(/[\ud800-\udbff]$/, '');
  return { ...message, text: `${kept}… [cut, because the context is full]` };
}

/**
 * The transcript in about `room` characters. Old tool results are cut first, then old steps go, and last the newest
 * results are cut. What the person said always stays, and a call never parts from its result.
 */
export function fitMessages(messages: readonly Message[], room: number): Message[] {
  const fitted = [...messages];
  const newest = fitted.findLastIndex(({ role }) => role === 'assistant');
  let excess = sizeOfMessages(fitted) - room;
  for (let index = 0; index < newest && excess > 0; index++) {
    const before = fitted[index]!;
    fitted[index] = shortened(before, SHORTEST_RESULT);
    excess -= sizeOfMessages([before]) - sizeOfMessages([fitted[index]!]);
  }
  if (excess <= 0) return fitted;

  const said: Message[] = [];
  let from = 0;
  for (; from < newest && (excess > 0 || fitted[from]!.role === 'tool'); from++) {
    const message = fitted[from]!;
    if (message.role === 'user') said.push(message);
    else excess -= sizeOfMessages([message]);
  }
  const rest = fitted.slice(from);
  const results = rest.filter(({ role }) => role === 'tool');
  const share = Math.max(SHORTEST_RESULT, Math.floor((sizeOfMessages(results) - excess) / results.length));
  const note: Message[] = said.length < from ? [{ role: 'user', text: LEFT_OUT }] : [];
  return [...said, ...note, ...(excess > 0 ? rest.map((message) => shortened(message, share)) : rest)];
}
