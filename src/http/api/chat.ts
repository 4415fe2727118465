// The chat panel's routes. They are no operations, so that no agent finds among its tools a way to answer its own questions.
import type { ChatRequest } from '../../agents/chat/index.ts';
import { PicoError } from '../../errors.ts';
import { isJsonMap, type JsonMap } from '../../json.ts';
import type { HttpContext } from '../context.ts';
import { type Exchange, listOf, type Route, shape } from '../route.ts';

/** Shorter than the patience of most proxies. */
const WAIT_MS = 25_000;
const TOOL_KINDS = ['channel', 'subtree', 'developer'] as const;

const invalid = (message: string) => new PicoError('invalid', 'invalid_request', message);

async function bodyOf({ bodies }: HttpContext, { request }: Exchange): Promise<JsonMap> {
  const body = bodies.parseJson(await bodies.text(request));
  if (isJsonMap(body)) return body;
  throw invalid('The body must be a JSON object.');
}

function optionalText(body: JsonMap, name: string): string | undefined {
  const value = body[name];
  if (value === undefined || (typeof value === 'string' && value.trim() !== '')) return value;
  throw invalid(`"${name}" must be text that is not empty.`);
}

function chatRequest(body: JsonMap): ChatRequest {
  const [agent, model, folder] = ['agent', 'model', 'folder'].map((name) => optionalText(body, name));
  if ((agent === undefined) === (model === undefined)) throw invalid('Give either "agent" or "model".');
  const tools = isJsonMap(body.tools) ? body.tools : {};
  const kind = TOOL_KINDS.find((each) => each === tools.kind);
  const eci = optionalText(tools, 'eci');
  if (!kind) throw invalid(`"tools.kind" must be one of: ${TOOL_KINDS.join(', ')}.`);
  if (kind !== 'developer' && eci === undefined) throw invalid('"tools.eci" must name a channel.');
  return { agent, model, folder, tools: { kind, eci } };
}

async function chat(context: HttpContext, exchange: Exchange): Promise<object> {
  const chats = await context.agents.chats();
  if (exchange.request.method !== 'POST') return chats.choices(exchange.owner!);
  return (await chats.start(exchange.owner!, chatRequest(await bodyOf(context, exchange)))).summary;
}

async function conversation(context: HttpContext, exchange: Exchange): Promise<object> {
  const { request, response, owner } = exchange;
  const chats = await context.agents.chats();
  const found = chats.get(owner!, request.params.id!);
  if (request.method === 'DELETE') {
    await chats.remove(owner!, request.params.id!);
  } else if (request.method === 'POST') {
    const body = await bodyOf(context, exchange);
    const [text, option] = [optionalText(body, 'text'), optionalText(body, 'option')];
    if (text !== undefined) found.send(text);
    else if (option !== undefined) found.answer(Number(body.item), option);
    else if (body.stop === true) await found.stop();
    else throw invalid('Give "text" to say something, "item" and "option" to answer a question, or "stop": true.');
  } else {
    const over = new AbortController();
    const end = () => over.abort();
    const timer = setTimeout(end, context.stopping.aborted ? 0 : WAIT_MS);
    response.once('close', end);
    context.stopping.addEventListener('abort', end);
    const { after } = request.query;
    return found.changesAfter(Number(after) || 0, after === undefined ? undefined : over.signal).finally(() => {
      clearTimeout(timer);
      context.stopping.removeEventListener('abort', end);
    });
  }
  return found.summary;
}

const summary = { id: 'string', agent: 'string', title: 'string', state: 'string', tools: 'object' };

export const chatRoutes: Route[] = [
  {
    methods: ['get', 'post'],
    path: '/api/chat',
    credential: 'owner',
    summary: 'GET lists the agents, models and conversations. POST starts a conversation.',
    takes: shape({
      'agent?': 'string',
      'model?': 'string',
      'folder?': 'string',
      tools: shape({ kind: { type: 'string', enum: TOOL_KINDS }, 'eci?': 'string' }),
    }),
    gives: { type: 'object' },
    handle: chat,
  },
  {
    methods: ['get', 'post', 'delete'],
    path: '/api/chat/:id',
    credential: 'owner',
    summary: 'GET reads a conversation. POST says something, answers a question or stops the turn. DELETE ends it.',
    parameters: { after: 'A revision. Only what changed since is given, after a wait if nothing has.' },
    takes: shape({ 'text?': 'string', 'item?': 'integer', 'option?': 'string', 'stop?': 'boolean' }),
    gives: shape({ ...summary, 'revision?': 'integer', 'items?': listOf({ type: 'object' }) }),
    handle: conversation,
  },
];
