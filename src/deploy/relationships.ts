// A pico's relationships (subscriptions): reading them, and making one from both ends.
import { setTimeout as sleep } from 'node:timers/promises';
import type { Caller, Engine } from '../engine/api.ts';
import type { PicoInfo } from '../engine/records.ts';
import { SUBSCRIPTION_RID } from '../engine/platform.ts';
import { PicoError } from '../errors.ts';
import { isJsonMap, type Json, type JsonMap } from '../json.ts';

const OWNER: Caller = { kind: 'owner', anyCall: true };
const STATUSES = ['established', 'inbound', 'outbound'] as const;
const ARRIVAL_TRIES = 100;
const ARRIVAL_PAUSE_MS = 50;

export interface Relationship {
  id: string;
  status: (typeof STATUSES)[number];
  picoId: string;
  /** Null when the peer is in another mesh, or gone. */
  peerId: string | null;
  role: string | null;
  peerRole: string | null;
  peerHost: string | null;
}

/** Read from stored state, so that a busy pico holds up nobody. */
export function relationshipsOf(engine: Engine, pico: PicoInfo): Relationship[] {
  const textOf = (value: Json | undefined) => (typeof value === 'string' ? value : null);
  return STATUSES.flatMap((status) => {
    const stored = engine.entity(pico.id, SUBSCRIPTION_RID, status);
    const records = typeof stored === 'object' && stored !== null ? Object.values(stored).filter(isJsonMap) : [];
    return records.map((bus) => {
      const channel = engine.channel(textOf(bus.Tx) ?? textOf(bus.wellKnown_Tx) ?? '');
      const peer = channel && engine.pico(channel.picoId);
      return {
        id: textOf(bus.Id) ?? '',
        status,
        picoId: pico.id,
        peerId: peer?.meshId === pico.meshId ? peer.id : null,
        role: textOf(bus.Rx_role),
        peerRole: textOf(bus.Tx_role),
        peerHost: textOf(bus.Tx_host),
      };
    });
  });
}

const tell = (engine: Engine, pico: PicoInfo, name: string, attrs: JsonMap) =>
  engine.event({ eci: pico.uiEci, domain: 'wrangler', name, attrs }, OWNER);

/** It waits its turn, and so sees what was sent to the pico before. */
const statusOn = (engine: Engine, pico: PicoInfo, id: string): Promise<Json> =>
  engine.evaluate(pico.id, SUBSCRIPTION_RID, 'states.filter(function(state) { stored(state, id) }).head()', {
    id,
    states: [...STATUSES],
  });

async function awaitStatus(engine: Engine, pico: PicoInfo, id: string, ...wanted: Json[]): Promise<Json> {
  for (let tries = 0; tries < ARRIVAL_TRIES; tries++) {
    const status = await statusOn(engine, pico, id);
    if (wanted.includes(status)) return status;
    await sleep(ARRIVAL_PAUSE_MS);
  }
  const message =
    `The pico "${pico.name}" did not complete the relationship. ` +
    `Is it paused, or does its ceiling or a rule refuse it? tail_events shows its log.`;
  throw new PicoError('failed', 'apply_failed', message);
}

/** Asks and approves, going on from wherever an earlier attempt with this Id stopped. */
export async function relate(
  engine: Engine,
  [asker, asked]: [PicoInfo, PicoInfo],
  { id, role, peerRole }: { id: string; role?: string; peerRole?: string },
): Promise<void> {
  if ((await statusOn(engine, asker, id)) === null) {
    const wellKnown_Tx = await engine.evaluate(asked.id, SUBSCRIPTION_RID, 'wellKnown_Rx(){"id"}');
    const roles = role !== undefined && peerRole !== undefined && { Rx_role: role, Tx_role: peerRole };
    await tell(engine, asker, 'subscription', { Id: id, wellKnown_Tx, name: 'relationship', ...roles });
  }
  if ((await awaitStatus(engine, asked, id, 'inbound', 'established')) === 'inbound') {
    await tell(engine, asked, 'pending_subscription_approval', { Id: id }).catch((error: unknown) => {
      // One of the pico's own rules has approved it meanwhile.
      if (!relationshipsOf(engine, asked).some((each) => each.id === id && each.status === 'established')) throw error;
    });
  }
  await awaitStatus(engine, asker, id, 'established');
}

export async function endRelationship(engine: Engine, pico: PicoInfo, id: string): Promise<void> {
  const status = await statusOn(engine, pico, id);
  if (status !== null)
    await tell(engine, pico, status === 'outbound' ? 'outbound_cancellation' : 'subscription_cancellation', { Id: id });
}
