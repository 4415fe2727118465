// The entity variables of pico-engine's bundled rulesets, in the form that ours read.
import { SUBSCRIPTION_RID, UI_RID, WRANGLER_RID } from '../../engine/platform.ts';
import { isJsonMap, type Json, type JsonMap } from '../../json.ts';
import { PDS_RID } from '../../policy/standard.ts';
import { ownerOf } from './family.ts';
import type { OldDatabase } from './old-home.ts';
import type { Note } from './report.ts';

const STATES = ['established', 'inbound', 'outbound'];
/** What pico-engine shows for a pico that has no name or no colour. */
export const UNNAMED = 'Pico';
const UNCOLOURED = '#87cefa';

const busesIn = (list: Json | undefined): JsonMap[] => (Array.isArray(list) ? list.filter(isJsonMap) : []);
const textOf = (value: Json | undefined): string => (typeof value === 'string' ? value : JSON.stringify(value ?? null));
const isByDid = ({ Tx, layer2, Tx_did }: JsonMap): boolean =>
  typeof Tx === 'string' ? Tx.startsWith('did:') : Boolean(layer2 ?? Tx_did);

function only(entities: JsonMap, ...names: string[]): JsonMap {
  return Object.fromEntries(Object.entries(entities).filter(([name]) => names.includes(name)));
}

export function nameOf(db: OldDatabase, picoId: string): string {
  return textOf(db.get('entvar', picoId, WRANGLER_RID, 'name') || db.get('entvar', picoId, UI_RID, 'name') || UNNAMED);
}

/** The channels on which the pico hears its peers. */
export function subscribedChannels(entities: JsonMap): Set<unknown> {
  const records = STATES.flatMap((state) => Object.values(entities[state] ?? {}) as JsonMap[]);
  return new Set(records.map(({ Rx }) => Rx));
}

export class BundledData {
  /** The engines that peers live on. */
  readonly peerHosts = new Set<string>();
  subscriptions = 0;
  /** By Id, the channels of the subscriptions that name their peer by a DID. */
  private didEnds: Map<string, Json[]> | undefined;

  constructor(private readonly db: OldDatabase) {}

  /** What is left out here, such as a pico's id and its relatives' ECIs, the engine itself now knows. */
  async convert(rid: string, old: JsonMap, note: Note): Promise<JsonMap> {
    switch (rid) {
      case UI_RID:
        return {
          name: UNNAMED,
          backgroundColor: UNCOLOURED,
          ...only(old, 'name', 'backgroundColor', 'x', 'y', 'width', 'height', 'testing_history', 'testing_saved'),
          ...(old.testingECI !== undefined && { testing_eci: old.testingECI }),
        };
      case PDS_RID:
        return only(old, 'general', 'profile', 'settings');
      case SUBSCRIPTION_RID: {
        const entities: JsonMap = old.autoAcceptConfig === undefined ? {} : { autoAccept: old.autoAcceptConfig };
        for (const state of STATES) {
          const records = await this.byId(state, busesIn(old[state]), note);
          if (records.size > 0) entities[state] = Object.fromEntries(records);
        }
        return entities;
      }
      default:
        return {};
    }
  }

  /** A second record with one Id, as when a pico subscribes to itself, is kept under its Rx. */
  private async byId(state: string, buses: JsonMap[], note: Note): Promise<Map<string, JsonMap>> {
    const records = new Map<string, JsonMap>();
    for (const old of buses) {
      const bus = isByDid(old) ? await this.withoutDids(state, old, note) : this.withHost(old, note);
      if (!bus) continue;
      const isRepeat = records.has(textOf(bus.Id));
      if (isRepeat && state !== 'established') {
        note('subscription_changed', `Two ${state} subscription requests had one Id. The first is kept.`);
      } else records.set(textOf(isRepeat ? bus.Rx : bus.Id), bus);
    }
    this.subscriptions += records.size;
    return records;
  }

  private withHost(bus: JsonMap, note: Note): JsonMap {
    const { Tx_host: host, ...rest } = bus;
    if (typeof host !== 'string' || host === '') return bus;
    if (ownerOf(this.db, bus.Tx ?? bus.wellKnown_Tx) === undefined) {
      this.peerHosts.add(host);
      return bus;
    }
    const why = 'so that its events do not go to the old engine';
    note('subscription_changed', `A subscription to a pico of this home loses its Tx_host ${host}, ${why}.`);
    return rest;
  }

  /** If both ends are in this home, each can use the other's channel instead. */
  private async withoutDids(state: string, bus: JsonMap, note: Note): Promise<JsonMap | undefined> {
    const ends = state === 'established' ? (this.didEnds ??= await this.readDidEnds()).get(textOf(bus.Id)) : [];
    const Tx = ends?.length === 2 ? ends.find((eci) => eci !== bus.Rx) : undefined;
    if (Tx === undefined) {
      note(
        'didcomm',
        'DIDComm is not supported, so a subscription that relied on it is left out. Subscribe again by ECI.',
      );
      return undefined;
    }
    note('subscription_changed', 'A subscription by DID between two picos of this home now uses their ECIs.');
    const { layer2: _layer, Tx_did: _theirs, Rx_did: _ours, Tx_host: _host, ...rest } = bus;
    return { ...rest, Tx };
  }

  private async readDidEnds(): Promise<Map<string, Json[]>> {
    const ends = new Map<string, Json[]>();
    for await (const [[picoId = '']] of this.db.under('pico')) {
      for (const { Id, Rx } of busesIn(this.db.get('entvar', picoId, SUBSCRIPTION_RID, 'established')).filter(
        isByDid,
      )) {
        if (Rx) ends.set(textOf(Id), [...(ends.get(textOf(Id)) ?? []), Rx]);
      }
    }
    return ends;
  }
}
