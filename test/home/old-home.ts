// Writes a home in pico-engine's format.
import { createHash } from 'node:crypto';
import { join } from 'node:path';
import charwise from 'charwise';
import { Level } from 'level';
import { PERMIT_ALL, STANDARD_CHANNELS } from '../../src/policy/index.ts';

export const UI = 'io.picolabs.pico-engine-ui';
export const WRANGLER = 'io.picolabs.wrangler';
export const SUBSCRIPTION = 'io.picolabs.subscription';
export const PDS = 'io.picolabs.pds';
export const DID = 'io.picolabs.did-o';

type Entries = Map<string, string>;

export class OldHome {
  readonly db: Entries = new Map();
  readonly sources: Entries = new Map();
  private made = 0;

  /** As there, ids sort by age. */
  newId(): string {
    return `c${(Date.UTC(2023, 0) + this.made++).toString(36)}0000abcdefghijkl`;
  }

  put(key: string[], value: unknown, into = this.db): void {
    into.set(charwise.encode(key), JSON.stringify(value));
  }

  remove(key: string[], from = this.db): void {
    from.delete(charwise.encode(key));
  }

  root(name = 'Pico', record: object = {}): OldPico {
    const root = new OldPico(this, name, record);
    if (!this.db.has(charwise.encode(['root-pico']))) this.put(['root-pico'], root.id);
    return root;
  }

  readonly picos: OldPico[] = [];

  async write(folder: string): Promise<string> {
    for (const { record } of this.picos) this.put(['pico', record.id], record);
    for (const [name, entries] of [
      ['db', this.db],
      ['rulesets-db', this.sources],
    ] as const) {
      const db = new Level(join(folder, name));
      const puts = [...entries].map(([key, value]) => ({ type: 'put', key, value }) as const);
      await db.open();
      while (puts.length > 0) await db.batch(puts.splice(-2_000));
      await db.close();
    }
    return folder;
  }
}

export class OldPico {
  readonly id: string;
  readonly record: { id: string; parent: string | null; children: string[] };
  readonly uiEci: string;
  readonly wellKnown: string;
  /** A channel that permits everything. */
  readonly eci: string;
  familyEci: string;

  constructor(
    private readonly home: OldHome,
    name: string,
    record: object,
  ) {
    this.familyEci = this.id = home.newId();
    this.record = { id: this.id, parent: null, children: [], ...record };
    home.picos.push(this);
    this.uiEci = this.channel(['engine', 'ui'], {
      eventPolicy: { allow: [{ domain: 'engine_ui', name: 'box' }], deny: [] },
    });
    this.wellKnown = this.channel(['wellknown_rx', 'tx_rx'], STANDARD_CHANNELS.wellKnown);
    this.eci = this.channel(['app']);
    for (const rid of [UI, WRANGLER, SUBSCRIPTION, DID, PDS]) {
      this.installFrom(rid, `file:///usr/lib/node_modules/pico-engine/krl/${rid}.krl`);
    }
    this.set(WRANGLER, { name, id: this.id })
      .set(UI, { name })
      .set(DID, { routes: { ping: {} } });
  }

  channel(tags: string[], fields: object = {}): string {
    const id = this.home.newId();
    this.home.put(['pico-channel', id], {
      id,
      picoId: this.id,
      ...PERMIT_ALL,
      familyChannelPicoID: null,
      ...fields,
      tags,
    });
    return id;
  }

  child(name: string, record: object = {}): OldPico {
    const child = new OldPico(this.home, name, record);
    child.record.parent = this.channel(['system', 'parent'], { familyChannelPicoID: child.id });
    child.familyEci = child.channel(['system', 'child'], { familyChannelPicoID: this.id });
    this.record.children.push(child.familyEci);
    return child;
  }

  installFrom(rid: string, url: string, config: unknown = {}): this {
    this.home.put(['pico-ruleset', this.id, rid], { rid, config: { url, config } });
    return this;
  }

  install(krl: string, config: unknown = {}, folder = 'https://rulesets.invalid'): this {
    const rid = /ruleset\s+([\w.-]+)/.exec(krl)![1]!;
    const url = `${folder}/${rid}.krl`;
    const hash = createHash('sha256').update(krl).digest('hex');
    this.home.put(
      ['url', url],
      { url, krl, hash, rid, compiler: { version: '1.4.0', warnings: [] } },
      this.home.sources,
    );
    return this.installFrom(rid, url, config);
  }

  set(rid: string, entities: object): this {
    for (const [name, value] of Object.entries(entities)) this.home.put(['entvar', this.id, rid, name], value);
    return this;
  }

  /** Each job is `{time}` or `{timespec}`, with the fields of its event that differ from `app:ring` on `eci`. */
  schedule(rid: string, ...jobs: { time?: number; timespec?: unknown; event?: object }[]): this {
    const records = jobs.map(({ event, ...when }) => ({
      id: this.home.newId(),
      type: 'time' in when ? 'at' : 'repeat',
      ...when,
      event: { eci: this.eci, domain: 'app', name: 'ring', data: {}, time: 0, ...event },
    }));
    return this.set(rid, { _schedule: Object.fromEntries(records.map((record) => [record.id, record])) });
  }

  /** The two records of a subscription, this pico's first. Neither is stored yet. */
  busesWith(peer: OldPico, Id: string): [Record<string, unknown>, Record<string, unknown>] {
    const [Rx, Tx] = [this.channel(['link', 'tx_rx']), peer.channel(['link', 'tx_rx'])];
    return [
      { Rx_role: 'hub', Tx_role: 'sensor', Id, Rx, Tx },
      { Rx_role: 'sensor', Tx_role: 'hub', Id, Rx: Tx, Tx: Rx },
    ];
  }
}
