/** `mqtt:publish`. It only commits a task, which is run by what the engine was given for the kind `mqtt`. */
import type { Json, JsonMap } from '../../json.ts';
import type { Value } from '../../krl/runtime/types.ts';
import { isNull, str, toJson, valueError } from '../../krl/values/index.ts';
import { normalizeTags } from '../../policy/index.ts';
import { addTask, requireOutside } from '../run/outside.ts';
import type { Turn } from '../run/turn.ts';
import { channelsOf, readChannel } from '../state/channels.ts';
import { type Implementation, text } from './arguments.ts';
import { replyFor } from './http.ts';

const CALL = 'mqtt:publish';
const MAX_TOPIC_BYTES = 65_535;

/** The input of its task. Without a broker it is for the clients of these channels, on the embedded one. */
export interface Publication {
  topic: string;
  payload: string;
  qos: 0 | 1;
  retain: boolean;
  broker?: string;
  ecis: string[];
}

/** Whether it can be published to. A broker hangs up on a client that sends anything else. */
export const isTopic = (topic: string): boolean =>
  /^[^$]/.test(topic) && !/[+#\p{Cc}\p{Cs}\p{NChar}]/u.test(topic) && Buffer.byteLength(topic) <= MAX_TOPIC_BYTES;

/** `channel` is an ECI or a tag. Only the pico's own channels count. */
function ecisFor({ commit, picoId, eci }: Turn, channel: Value): string[] {
  if (isNull(channel)) return eci === undefined ? [] : [eci];
  const name = text(channel, `${CALL}'s channel`);
  if (readChannel(commit, name)?.picoId === picoId) return [name];
  const [tag = ''] = normalizeTags([name]);
  const ecis = [...channelsOf(commit, picoId)].flatMap(({ id, tags }) => (tags.includes(tag) ? id : []));
  if (ecis.length > 0) return ecis;
  throw valueError(`${CALL}'s channel must be the ECI or a tag of one of this pico's own channels.`);
}

export const mqttModule: Implementation<'mqtt'> = {
  publish(turn, _scope, givenTopic, value, givenBroker, channel, qos, retain, autosend) {
    const { dryRun } = turn.mode;
    if (!dryRun) requireOutside(turn, CALL);
    turn.requireWrites(CALL);
    const topic = text(givenTopic, `${CALL}'s topic`);
    if (!isTopic(topic))
      throw valueError(`${CALL}'s topic may have no +, # or control character, and no $ at its start.`);
    if (!isNull(qos) && qos !== 0 && qos !== 1) throw valueError(`${CALL}'s qos must be 0 or 1, not ${str(qos)}.`);
    const broker = isNull(givenBroker) ? undefined : text(givenBroker, `${CALL}'s broker`);
    if (broker !== undefined && !isNull(channel)) throw valueError(`${CALL} takes a broker or a channel, not both.`);
    const payload = typeof value === 'string' ? value : isNull(value) ? '' : JSON.stringify(toJson(turn.meter, value));
    const { mqttPacketBytes } = turn.runtime.limits;
    if (Buffer.byteLength(payload) > mqttPacketBytes) {
      throw valueError(`${CALL}'s payload is too large (limits.mqttPacketBytes is ${mqttPacketBytes}).`);
    }
    const target = broker === undefined ? { ecis: ecisFor(turn, channel) } : { broker, ecis: [] };
    const input: Publication = { topic, payload, qos: qos === 0 ? 0 : 1, retain: retain === true, ...target };
    dryRun?.outsideCalls.push({ call: CALL, url: topic, args: input as unknown as JsonMap, answered: false });
    return addTask(turn, {
      kind: 'mqtt',
      title: `${CALL} ${topic.slice(0, 200)}`,
      input: input as unknown as Json,
      group: broker,
      // One pico's messages for one broker keep their order.
      lane: `mqtt ${turn.picoId} ${broker ?? ''}`,
      retry: true,
      reply: isNull(autosend) ? undefined : replyFor(turn, autosend),
    });
  },
};
