// In a cluster a route's channel may be in a mesh on another engine. Its messages go there in batches, which keeps their order.
import { type ErrorBody, type ErrorKind, foreignCode, isTransient, PicoError } from '../errors.ts';
import type { JsonMap } from '../json.ts';
import type { Deliver, Message } from './intake.ts';

type Outcome = { value: JsonMap } | { kind: ErrorKind; failure: ErrorBody };

interface Waiting {
  message: Message;
  resolve(value: JsonMap): void;
  reject(error: unknown): void;
}

/** On the engine that runs the channel's mesh. */
export function deliverBatch(deliver: Deliver, messages: Message[]): Promise<Outcome[]> {
  const failed = (error: unknown): Outcome => {
    if (error instanceof PicoError) return { kind: error.kind, failure: error.toJSON() };
    throw error;
  };
  return Promise.all(messages.map((message) => deliver(message).then((value) => ({ value }), failed)));
}

function errorIn({ kind, failure: { error, code, ...details } }: Exclude<Outcome, { value: JsonMap }>): PicoError {
  return new PicoError(kind, foreignCode(code), error, details);
}

/** `send` has `deliverBatch` called, wherever the channel is. One batch for each channel is on its way at a time. */
export function forwarder(send: (eci: string, messages: Message[]) => Promise<unknown>): Deliver {
  const queues = new Map<string, Waiting[]>();

  async function drain(eci: string, queue: Waiting[]): Promise<void> {
    while (queue.length > 0) {
      const batch = queue.splice(0);
      let lastError: unknown;
      try {
        const outcomes = (await send(
          eci,
          batch.map(({ message }) => message),
        )) as Outcome[];
        for (const [i, outcome] of outcomes.entries()) {
          if ('value' in outcome) batch[i]?.resolve(outcome.value);
          else batch[i]?.reject((lastError = errorIn(outcome)));
        }
      } catch (error) {
        for (const each of batch) each.reject((lastError = error));
      }
      // What will be sent again must not be overtaken.
      if (isTransient(lastError)) for (const each of queue.splice(0)) each.reject(lastError);
    }
    queues.delete(eci);
  }

  return (message) =>
    new Promise((resolve, reject) => {
      const queue = queues.get(message.eci) ?? [];
      queue.push({ message, resolve, reject });
      if (queues.has(message.eci)) return;
      queues.set(message.eci, queue);
      void drain(message.eci, queue);
    });
}
