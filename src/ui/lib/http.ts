import type { ErrorBody } from '../../errors.ts';
import { forPeople } from './wording.ts';

/** A refusal from the engine, or the failure to reach it. */
class Refusal extends Error {
  constructor(readonly body: ErrorBody) {
    super(body.error);
  }
}

export function errorBody(error: unknown): ErrorBody {
  if (error instanceof Refusal) return error.body;
  return { error: error instanceof Error ? error.message : String(error), code: 'ui_error' };
}

/** Paths are relative to the page, so the UI also works under a proxy's path prefix. */
export async function request<Result>(
  method: string,
  path: string,
  body?: unknown,
  signal?: AbortSignal,
): Promise<Result> {
  const json =
    body === undefined ? {} : { headers: { 'content-type': 'application/json' }, body: JSON.stringify(body) };
  const response = await fetch(path, { method, signal, ...json }).catch(() => {
    throw new Refusal({ error: 'The engine did not answer. Check that it is running.', code: 'unreachable' });
  });
  const { ok, status } = response;
  const answer: unknown = await response.json().catch(() => undefined);
  if (ok && answer !== undefined) return answer as Result;
  if (typeof answer === 'object' && answer !== null && 'error' in answer)
    throw new Refusal(forPeople(answer as ErrorBody));
  throw new Refusal({ error: `The engine's answer could not be read (HTTP ${status}).`, code: 'bad_answer' });
}
