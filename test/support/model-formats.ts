// The providers' wire formats: how each reads a request, and writes an answer, a stream and an error.

export interface ModelTurn {
  role: string;
  text: string;
  /** The ids of the tool calls that it makes, and of the one that it answers. */
  calls?: string[];
  answers?: string;
}

/** A request, in the same terms for every format. */
export interface ModelAsk {
  system: string;
  turns: ModelTurn[];
  tools: string[];
  /** The text of each tool result so far. */
  results: string[];
  /** How many times the model has spoken in this conversation. */
  step: number;
  body: any;
  headers: any;
  path: string;
}

export interface ModelReply {
  text?: string;
  thought?: string;
  /** Arguments given as text are sent as they are. */
  calls?: [name: string, args?: object | string][];
  usage?: [input: number, output: number];
  /** It ran into the limit on output. */
  cut?: boolean;
  /** `flat` is the form `{code, error}` that xAI and some local servers use. */
  error?: { status: number; message: string; code?: string; headers?: Record<string, string>; flat?: boolean };
  /** Halfway, the stream ends, or sends an error. */
  breaks?: 'end' | 'error';
  /** Halfway, the stream waits for this. */
  pause?: Promise<unknown>;
  /** It answers in one piece, whatever was asked. */
  whole?: boolean;
}

type Answer = Omit<ModelReply, 'calls'> & {
  text: string;
  usage: [number, number];
  calls: { id: string; name: string; json: string }[];
};

export interface Format {
  path: string;
  read(body: any): Pick<ModelAsk, 'system' | 'turns' | 'tools'>;
  whole(answer: Answer): object;
  stream(answer: Answer, body: any): (object | string)[];
  error(error: NonNullable<ModelReply['error']>): object;
  streamError: object;
}

const textOf = (content: any): string =>
  typeof content === 'string' ? content : (content ?? []).map((part: any) => part.text ?? '').join('');
const pieces = (text = '') => text.match(/[^]{1,8}/gu) ?? [];
const isSystem = ({ role }: any) => role === 'system' || role === 'developer';
const systemOf = (messages: any[]) => textOf(messages.find(isSystem)?.content);

const openAiError: Format['error'] = ({ message, code = null }) => ({
  error: { message, type: 'invalid_request_error', param: null, code },
});

const chatHead = { id: 'chatcmpl-1', created: 1, model: 'test-model' };
const chatReason = ({ cut, calls }: Answer) => (cut ? 'length' : calls.length > 0 ? 'tool_calls' : 'stop');
const chatUsage = ({ usage: [input, output] }: Answer) => ({
  prompt_tokens: input,
  completion_tokens: output,
  total_tokens: input + output,
});
const chatCall = (id: string, name: string, json: string) => ({
  id,
  type: 'function',
  function: { name, arguments: json },
});

const chat: Format = {
  path: '/chat/completions',
  read: ({ messages, tools = [] }) => ({
    system: systemOf(messages),
    tools: tools.map((tool: any) => tool.function.name),
    turns: messages
      .filter((message: any) => !isSystem(message))
      .map(({ role, content, tool_calls, tool_call_id }: any) => ({
        role,
        text: textOf(content),
        calls: tool_calls?.map(({ id }: any) => id),
        answers: tool_call_id,
      })),
  }),
  whole(answer) {
    const calls = answer.calls.map(({ id, name, json }) => chatCall(id, name, json));
    const message = { role: 'assistant', content: answer.text || null, ...(calls.length > 0 && { tool_calls: calls }) };
    const choices = [{ index: 0, message, finish_reason: chatReason(answer) }];
    return { ...chatHead, object: 'chat.completion', choices, usage: chatUsage(answer) };
  },
  stream(answer, { model, stream_options }) {
    const head = { ...chatHead, object: 'chat.completion.chunk' };
    const chunk = (delta: object, reason: string | null = null) => ({
      ...head,
      choices: [{ index: 0, delta, finish_reason: reason }],
    });
    return [
      chunk({ role: 'assistant', content: '' }),
      ...pieces(answer.thought).map((piece) => chunk({ reasoning_content: piece })),
      ...pieces(answer.text).map((piece) => chunk({ content: piece })),
      // xAI sends each call whole, and the others in pieces.
      ...answer.calls.flatMap(({ id, name, json }, index) =>
        model.startsWith('grok')
          ? [chunk({ tool_calls: [{ index, ...chatCall(id, name, json) }] })]
          : [
              chunk({ tool_calls: [{ index, ...chatCall(id, name, '') }] }),
              ...pieces(json).map((piece) => chunk({ tool_calls: [{ index, function: { arguments: piece } }] })),
            ],
      ),
      chunk({}, chatReason(answer)),
      ...(stream_options?.include_usage ? [{ ...head, choices: [], usage: chatUsage(answer) }] : []),
      '[DONE]',
    ];
  },
  error: openAiError,
  streamError: { error: { message: 'The server is overloaded.', type: 'server_error', param: null, code: null } },
};

const messageHead = { id: 'msg_1', type: 'message', role: 'assistant', model: 'test-model', stop_sequence: null };
const stopReason = ({ cut, calls }: Answer) => (cut ? 'max_tokens' : calls.length > 0 ? 'tool_use' : 'end_turn');
const ANTHROPIC_ERRORS: Record<number, string> = {
  400: 'invalid_request_error',
  401: 'authentication_error',
  404: 'not_found_error',
  429: 'rate_limit_error',
  529: 'overloaded_error',
};

const anthropic: Format = {
  path: '/messages',
  read: ({ system, messages, tools = [] }) => ({
    system: textOf(system),
    tools: tools.map(({ name }: any) => name),
    turns: messages.flatMap(({ role, content }: any) => {
      const blocks = typeof content === 'string' ? [{ type: 'text', text: content }] : content;
      const calls = blocks.flatMap((block: any) => (block.type === 'tool_use' ? block.id : []));
      if (role === 'assistant') return { role, text: textOf(blocks), calls };
      return blocks.map((block: any) =>
        block.type === 'tool_result'
          ? { role: 'tool', text: textOf(block.content), answers: block.tool_use_id }
          : { role, text: block.text },
      );
    }),
  }),
  whole: (answer) => ({
    ...messageHead,
    content: [
      ...(answer.text ? [{ type: 'text', text: answer.text }] : []),
      ...answer.calls.map(({ id, name, json }) => ({ type: 'tool_use', id, name, input: JSON.parse(json) })),
    ],
    stop_reason: stopReason(answer),
    usage: { input_tokens: answer.usage[0], output_tokens: answer.usage[1] },
  }),
  stream(answer) {
    const { thought, text, calls, usage } = answer;
    const blocks: [start: object, deltas: object[]][] = [];
    const deltas = (whole: string, type: string, field: string) =>
      pieces(whole).map((each) => ({ type, [field]: each }));
    if (thought) {
      const signature = { type: 'signature_delta', signature: 'signed' };
      blocks.push([{ type: 'thinking', thinking: '' }, [...deltas(thought, 'thinking_delta', 'thinking'), signature]]);
    }
    if (text) blocks.push([{ type: 'text', text: '' }, deltas(text, 'text_delta', 'text')]);
    for (const { id, name, json } of calls) {
      blocks.push([{ type: 'tool_use', id, name, input: {} }, deltas(json, 'input_json_delta', 'partial_json')]);
    }
    const opening = { content: [], stop_reason: null, usage: { input_tokens: usage[0], output_tokens: 1 } };
    return [
      { type: 'message_start', message: { ...messageHead, ...opening } },
      { type: 'ping' },
      ...blocks.flatMap(([start, parts], index) => [
        { type: 'content_block_start', index, content_block: start },
        ...parts.map((delta) => ({ type: 'content_block_delta', index, delta })),
        { type: 'content_block_stop', index },
      ]),
      {
        type: 'message_delta',
        delta: { stop_reason: stopReason(answer), stop_sequence: null },
        usage: { output_tokens: usage[1] },
      },
      { type: 'message_stop' },
    ];
  },
  error: ({ status, message }) => ({
    type: 'error',
    error: { type: ANTHROPIC_ERRORS[status] ?? 'api_error', message },
  }),
  streamError: { type: 'error', error: { type: 'overloaded_error', message: 'Overloaded' } },
};

function responseOf({ text, calls, cut, usage: [input, output] }: Answer) {
  const content = [{ type: 'output_text', text, annotations: [] }];
  const items: any[] = [
    ...(text ? [{ type: 'message', id: 'msg_1', role: 'assistant', status: 'completed', content }] : []),
    ...calls.map(({ id, name, json }) => {
      return { type: 'function_call', id: `fc_${id}`, call_id: id, name, arguments: json, status: 'completed' };
    }),
  ];
  return {
    id: 'resp_1',
    object: 'response',
    created_at: 1,
    model: 'test-model',
    status: cut ? 'incomplete' : 'completed',
    incomplete_details: cut ? { reason: 'max_output_tokens' } : null,
    output: items,
    usage: { input_tokens: input, output_tokens: output, total_tokens: input + output },
  };
}

const responses: Format = {
  path: '/responses',
  read({ input, tools = [] }) {
    const turns: ModelTurn[] = [];
    for (const item of input.filter((each: any) => !isSystem(each))) {
      if (item.type === 'function_call') {
        if (turns.at(-1)?.role !== 'assistant') turns.push({ role: 'assistant', text: '', calls: [] });
        turns.at(-1)!.calls!.push(item.call_id);
      } else if (item.type === 'function_call_output') {
        turns.push({ role: 'tool', text: textOf(item.output), answers: item.call_id });
      } else turns.push({ role: item.role, text: textOf(item.content), calls: [] });
    }
    return { system: systemOf(input), tools: tools.map(({ name }: any) => name), turns };
  },
  whole: responseOf,
  stream(answer) {
    const response = responseOf(answer);
    const events = response.output.flatMap((item, output_index) => {
      const isText = item.type === 'message';
      const type = isText ? 'response.output_text.delta' : 'response.function_call_arguments.delta';
      const empty = { ...item, status: 'in_progress', ...(isText ? { content: [] } : { arguments: '' }) };
      const place = { item_id: item.id, output_index, ...(isText && { content_index: 0 }) };
      return [
        { type: 'response.output_item.added', output_index, item: empty },
        ...(isText ? [{ type: 'response.content_part.added', ...place, part: { ...item.content[0], text: '' } }] : []),
        ...pieces(isText ? answer.text : item.arguments).map((delta) => ({ type, ...place, delta })),
        { type: 'response.output_item.done', output_index, item },
      ];
    });
    return [
      { type: 'response.created', response: { ...response, status: 'in_progress', output: [], usage: null } },
      ...events,
      { type: `response.${response.status}`, response },
    ].map((event, sequence_number) => ({ ...event, sequence_number }));
  },
  error: openAiError,
  streamError: { type: 'error', sequence_number: 9, code: 'server_error', message: 'Overloaded', param: null },
};

export const formats = [chat, anthropic, responses];
