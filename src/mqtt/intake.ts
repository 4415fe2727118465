// A message from any broker becomes an event or a query on a channel.
import { isUtf8 } from 'node:buffer';
import { setTimeout as pause } from 'node:timers/promises';
import type { Caller, Engine } from '../engine/api.ts';
import { errorOf, eventResponse } from '../engine/index.ts';
import { isTransient, PicoError } from '../errors.ts';
import { BodyReader } from '../http/body.ts';
import { isJsonMap, type JsonMap } from '../json.ts';
import type { Call } from '../policy/index.ts';
import { checkIfStrict } from '../tools/strict.ts';

const RETRY_MS = 50;

/** It is JSON, so that it can travel to another engine of a cluster. */
export interface Message {
  eci: string;
  call: Call;
  attrs: JsonMap;
  caller: Omit<Caller, 'signal'>;
  /** Somebody waits for the result. Otherwise an event is only queued. */
  isRequest?: boolean;
}

export type Deliver = (message: Message) => Promise<JsonMap>;

/** Resolves once the message's effect is durable. A request's result is the event response, or `{result}`. */
export async function deliver(engine: Engine, { eci, call, attrs: given, caller, isRequest }: Message) {
  const attrs = checkIfStrict(engine, engine.channel(eci), call, given);
  if (call.kind === 'query') {
    return { result: await engine.query({ eci, rid: call.rid, name: call.name, args: attrs }, caller) };
  }
  const event = { eci, domain: call.domain, name: call.name, attrs };
  if (!isRequest) return { eid: await engine.post(event, caller) };
  const result = await engine.run(event, caller);
  if (result.status !== 'done') throw errorOf(result, caller);
  return eventResponse(result.report, caller) as JsonMap;
}

export class Intake {
  /** The channels whose messages must wait, in order, until a promise resolves. */
  private readonly holds = new Map<string, Promise<unknown>>();
  private readonly bodies: BodyReader;

  constructor(
    private readonly engine: Engine,
    private readonly send: Deliver,
  ) {
    this.bodies = new BodyReader(engine.settings.limits);
  }

  /** A JSON object is the attributes. Anything else is the attribute `value`. */
  read(payload: Buffer): { attrs: JsonMap; key?: string } {
    if (!isUtf8(payload)) return { attrs: { value: payload.toString('base64'), encoding: 'base64' } };
    const text = payload.toString().replace(/^\uFEFF/, '');
    const value = this.parse(text);
    if (!isJsonMap(value)) return { attrs: { value } };
    if (!('_idempotencyKey' in value || '_headers' in value)) return { attrs: value };
    // Rules trust `_headers` to come from the engine.
    const { _idempotencyKey: key = null, _headers: _, ...attrs } = value;
    if (typeof key === 'string' || typeof key === 'number' || key === null) return { attrs, key: key?.toString() };
    throw new PicoError('invalid', 'bad_idempotency_key', '_idempotencyKey must be a string or a number.');
  }

  private parse(text: string) {
    try {
      const value = this.bodies.parseJson(text);
      return value === undefined || (typeof value === 'number' && !Number.isFinite(value)) ? text : value;
    } catch (error) {
      if (error instanceof PicoError && error.code === 'invalid_json') return text;
      throw error;
    }
  }

  /**
   * Messages for one channel are taken in the order of these calls. MQTT has no "try again", so an event for a full
   * mailbox waits for room. It gives nothing if `isAbandoned` ends that wait.
   */
  async take(message: Message, isAbandoned: () => boolean): Promise<JsonMap | undefined> {
    const { eci, isRequest } = message;
    const channel = this.holds.has(eci) ? undefined : this.engine.channel(eci);
    const compiling = channel?.strict ? this.engine.prepareCode(channel.picoId) : undefined;
    if (compiling) this.hold(eci, compiling);
    for (;;) {
      for (let hold = this.holds.get(eci); hold; hold = this.holds.get(eci)) await hold;
      try {
        return await this.send(message);
      } catch (error) {
        if (isTransient(error) && isAbandoned()) return undefined;
        if (!isTransient(error) || isRequest) throw error;
        if (!this.holds.has(eci)) this.hold(eci, pause(RETRY_MS));
      }
    }
  }

  private hold(eci: string, until: Promise<unknown>): void {
    const release = () => this.holds.delete(eci);
    this.holds.set(eci, until.then(release, release));
  }
}
