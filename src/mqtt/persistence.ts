// aedes speaks the protocol, but routes nothing: each channel is a world of its own, in which only the pico publishes.
// These stand in for its message bus and its storage.
import { Readable } from 'node:stream';
import type { Device } from './device.ts';
import type { Kept, Subscription } from './kept.ts';

type Done = (() => void) | undefined;
type Named = { id: string };
type Packet = { messageId: number; brokerCounter?: number };

export const NO_BUS = {
  on: (_topic: string, _listener: unknown, done: Done) => done?.(),
  removeListener: (_topic: string, _listener: unknown, done: Done) => done?.(),
  emit: (_packet: unknown, done: Done) => done?.(),
  close: (done: Done) => done?.(),
};

/** The QoS 2 messages that were taken and not yet released, by aedes's client id and then by packet id. */
export type Unreleased = Map<string, Map<number, Promise<boolean>>>;

const nothing = async (): Promise<void> => {};
const noStream = () => Readable.from([]);

/** `deviceOf` gives the device that has signed in with one of aedes's client ids. */
export function persistenceOn(kept: Kept, unreleased: Unreleased, deviceOf: (id: string) => Device | undefined) {
  const withDevice =
    <Args extends unknown[], T>(run: (device: Device, ...args: Args) => T) =>
    async ({ id }: Named, ...args: Args) => {
      const device = deviceOf(id);
      if (!device) throw new Error('The client has gone.');
      return run(device, ...args);
    };
  return {
    setup: nothing,
    storeRetained: nothing,
    createRetainedStreamCombi: noStream,
    subscriptionsByTopic: async () => [],
    outgoingEnqueueCombi: nothing,
    outgoingStream: noStream,
    // A will is an event, and aedes holds that of each connected client.
    putWill: nothing,
    delWill: nothing,
    streamWill: noStream,

    subscriptionsByClient: withDevice((device) => kept.subscriptions(device).map((each) => ({ ...each }))),
    addSubscriptions: withDevice((device, wanted: (Subscription & { isGranted?: boolean })[]) => {
      const added = wanted.flatMap(({ topic, qos, isGranted }) => (isGranted ? { topic, qos } : []));
      const topics = added.map(({ topic }) => topic);
      return kept.resubscribe(device, topics, added);
    }),
    removeSubscriptions: withDevice((device, topics: string[]) => kept.resubscribe(device, topics, [])),
    cleanSubscriptions: withDevice((device) => kept.end(device)),

    outgoingUpdate: withDevice((device, { messageId, brokerCounter }: Packet) => {
      if (brokerCounter !== undefined) device.inFlight.set(messageId, brokerCounter);
    }),
    outgoingClearMessageId: withDevice((device, { messageId }: Packet) => {
      const number = device.inFlight.get(messageId);
      if (number === undefined) return;
      device.inFlight.delete(messageId);
      device.unacknowledged--;
      kept.acknowledge(device, number);
    }),

    // aedes asks only after a message was taken. Told that it is known, it answers PUBREC and stores nothing.
    incomingGetPacket: async (_client: Named, packet: Packet) => packet,
    async incomingDelPacket({ id }: Named, { messageId }: Packet) {
      const packets = unreleased.get(id);
      if (packets?.delete(messageId) && packets.size === 0) unreleased.delete(id);
    },
    cleanIncoming: async ({ id }: Named) => void unreleased.delete(id),
  };
}
