// Answers a request as a model would, in the request's wire format. It needs no test runner, so a benchmark can use it.
import type { ServerResponse } from 'node:http';
import type { MockRequest } from './mock-server.ts';
import { type Format, formats, type ModelAsk, type ModelReply } from './model-formats.ts';

export type Script = (ask: ModelAsk) => ModelReply | string | Promise<ModelReply | string>;

function refuse(response: ServerResponse, format: Format, error: NonNullable<ModelReply['error']>) {
  response.writeHead(error.status, { 'content-type': 'application/json', ...error.headers });
  response.end(JSON.stringify(error.flat ? { code: 'Invalid argument', error: error.message } : format.error(error)));
}

export async function answerAsModel(
  script: Script,
  request: Pick<MockRequest, 'path' | 'headers' | 'body'>,
  response: ServerResponse,
): Promise<void> {
  const format = formats.find(({ path }) => request.path === `/v1${path}`);
  if (!format) return void response.writeHead(404).end('404 page not found');
  const body = JSON.parse(request.body);
  const read = format.read(body);
  const results = read.turns.filter(({ role }) => role === 'tool').map(({ text }) => text);
  const step = read.turns.filter(({ role }) => role === 'assistant').length;
  const ask = { ...read, results, step, body, headers: request.headers, path: request.path };

  const called = read.turns.flatMap(({ calls = [] }) => calls);
  const answered = read.turns.flatMap(({ answers }) => answers ?? []);
  const badName = read.tools.find((name) => !/^[\w-]{1,64}$/.test(name));
  if (badName) return refuse(response, format, { status: 400, message: `Invalid tool name: ${badName}` });
  if (called.join() !== answered.join()) {
    return refuse(response, format, { status: 400, message: 'Each tool call must be followed by its result.' });
  }

  const given = await script(ask);
  const reply = typeof given === 'string' ? { text: given } : given;
  if (reply.error) return refuse(response, format, reply.error);
  const calls = (reply.calls ?? []).map(([name, args = {}], index) => ({
    id: `call_${step}_${index}_${called.length}`,
    name,
    json: typeof args === 'string' ? args : JSON.stringify(args),
  }));
  const answer = { usage: [100, 10] as [number, number], text: '', ...reply, calls };
  if (!body.stream || reply.whole) {
    return void response
      .writeHead(200, { 'content-type': 'application/json' })
      .end(JSON.stringify(format.whole(answer)));
  }
  response.writeHead(200, { 'content-type': 'text/event-stream' });
  const events = format.stream(answer, body);
  const frame = (event: any) =>
    `${event.type ? `event: ${event.type}\n` : ''}data: ${typeof event === 'string' ? event : JSON.stringify(event)}\n\n`;
  const half = Math.ceil(events.length / 2);
  response.write(events.slice(0, half).map(frame).join(''));
  await reply.pause;
  if (reply.breaks === 'error') response.end(frame(format.streamError));
  else response.end(reply.breaks ? '' : events.slice(half).map(frame).join(''));
}
