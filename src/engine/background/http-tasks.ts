/** The two built-in kinds of task: an `http:` request, and an event for a pico on another engine. */
import { messageOf, PicoError } from '../../errors.ts';
import type { Json } from '../../json.ts';
import { sha256 } from '../ids.ts';
import { responseValue } from '../net/http-message.ts';
import type { KrlNetwork } from '../net/krl-network.ts';
import type { Clock, OutsideRequest, OutsideResponse, TaskAttempt, TaskOutcome, TaskRunner } from '../options.ts';
import type { Cause } from '../records.ts';
import type { Mail, Task } from '../state/documents.ts';

interface HttpInput {
  request: OutsideRequest;
  parseJson?: boolean;
}

/** From another engine, only these say that the event was not taken and may be later. */
const ENGINE_AWAY = [429, 502, 503, 504];

const isTransient = (status: number): boolean => [408, 425, 429].includes(status) || (status >= 500 && status !== 501);

/** The part of a task that makes a request. */
export function httpTask(kind: 'http' | 'send', input: HttpInput): Pick<Task, 'kind' | 'input' | 'group'> {
  const { url } = input.request;
  return { kind, input: input as unknown as Json, group: URL.canParse(url) ? new URL(url).host : '' };
}

export function httpRunners(network: KrlNetwork, clock: Clock): Record<'http' | 'send', TaskRunner> {
  /** Every attempt carries the same key, by which the receiver can tell a repeat. */
  async function exchange({ id, meshId, input, retry, signal }: TaskAttempt): Promise<OutsideResponse | PicoError> {
    const { request } = input as unknown as HttpInput;
    const headers = retry ? { 'idempotency-key': id, ...request.headers } : request.headers;
    try {
      return await network.fetch({ ...request, headers }, { meshId, signal });
    } catch (error) {
      return error instanceof PicoError ? error : new PicoError('unavailable', 'outside_failed', messageOf(error));
    }
  }

  function retryAfterMs({ headers }: OutsideResponse): number | undefined {
    const text = String(headers['retry-after'] ?? '').trim();
    return (/^\d+$/.test(text) ? Number(text) * 1000 : Date.parse(text) - clock.now()) || undefined;
  }

  const statusOf = ({ kind }: PicoError) => (['invalid', 'forbidden', 'tooLarge'].includes(kind) ? 'failed' : 'retry');

  return {
    http: {
      async run(task): Promise<TaskOutcome> {
        const answer = await exchange(task);
        if (answer instanceof PicoError)
          return { status: statusOf(answer), error: answer.toJSON(), result: { status_code: 0 } };
        const result = responseValue(answer, (task.input as unknown as HttpInput).parseJson === true);
        if (!task.retry || answer.status < 400) return { status: 'done', result };
        const error = { error: `The server answered ${answer.status}.`, code: 'delivery_failed' };
        return isTransient(answer.status)
          ? { status: 'retry', error, result, afterMs: retryAfterMs(answer) }
          : { status: 'failed', error, result };
      },
    },
    send: {
      async run(task): Promise<TaskOutcome> {
        const answer = await exchange(task);
        const undelivered = (why: string) => ({
          error: `The event was not delivered. ${why.trim()}`,
          code: 'delivery_failed',
        });
        if (answer instanceof PicoError) return { status: statusOf(answer), error: undelivered(answer.message) };
        const refusal = refusalIn(answer);
        if (answer.status < 300 && refusal === undefined) return { status: 'done' };
        const error = undelivered(`It answered ${answer.status}. ${refusal ?? ''}`);
        return ENGINE_AWAY.includes(answer.status)
          ? { status: 'retry', error, afterMs: retryAfterMs(answer) }
          : { status: 'failed', error };
      },
    },
  };
}

/** pico-engine refuses with status 200 and an `error` in the body. */
function refusalIn(response: OutsideResponse): string | undefined {
  const error = (responseValue(response, true).content as { error?: unknown } | null)?.error;
  return typeof error === 'string' ? error.slice(0, 500) : undefined;
}

/** A waiting request as store format 1 has it. */
interface FormatOneRequest {
  cause: Cause;
  createdAt: number;
  lane: string;
  title: string;
  request: OutsideRequest;
  reply?: { mail: Mail; parseJson: boolean };
}

export function upgradeTask(key: string, stored: Task | FormatOneRequest): Task {
  if ('kind' in stored) return stored;
  const { cause, createdAt, lane, title, request, reply } = stored;
  const common = { id: `c${sha256(cause.txnId + key).slice(0, 24)}`, ...cause, createdAt, lane };
  return reply
    ? { ...common, ...httpTask('http', { request, parseJson: reply.parseJson }), title, reply: reply.mail }
    : { ...common, ...httpTask('send', { request }), title: `send ${title}`, retry: true };
}
