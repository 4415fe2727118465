// Each old pico as an image, which the engine imports as it does an archive's. One pico is in memory at a time.
import type { Engine } from '../../engine/api.ts';
import type { PicoImage, RulesetImage } from '../../engine/export.generated.ts';
import type { ImageStream } from '../../engine/images.ts';
import { STANDARD_RULESETS, SUBSCRIPTION_RID } from '../../engine/platform.ts';
import { isJsonMap, type Json, type JsonMap } from '../../json.ts';
import { type Ceiling, isBundledRid, isNarrower, parseCeiling, trimToCeiling } from '../../policy/index.ts';
import { BundledData, nameOf, subscribedChannels } from './bundled.ts';
import { channelsOf } from './channels.ts';
import { type Member, membersBelow } from './family.ts';
import type { OldDatabase, OldHome } from './old-home.ts';
import type { Findings, Note } from './report.ts';
import { Sources } from './sources.ts';
import { SCHEDULE, timersIn } from './timers.ts';

const DID_RID = 'io.picolabs.did-o';
const KEPT = 'Its state and timers are kept, and it runs again once you install a working version over it.';
const EARLIEST_ID = Date.UTC(2015, 0);

/** pico-engine's ids begin with the time at which they were made. */
function createdAt(id: string): number {
  const time = /^c[a-z0-9]{24}$/.test(id) ? Number.parseInt(id.slice(1, 9), 36) : 0;
  return time > EARLIEST_ID ? Math.min(time, Date.now()) : Date.now();
}

function configOf(rid: string, given: Json | undefined, note: Note): JsonMap {
  let config: Json = given ?? {};
  try {
    if (typeof config === 'string') config = config.trim() === '' ? {} : (JSON.parse(config) as Json);
  } catch {
    // Text that is not JSON is kept below.
  }
  if (isJsonMap(config)) return config;
  note('config_wrapped', `The config of ${rid} was not a Map. It is now under the key "value" of one.`);
  return { value: given ?? null };
}

const hasContent = (value: Json): boolean => Object.keys(value ?? {}).length > 0;

export class OldPicos {
  readonly sources: Sources;
  readonly bundled: BundledData;
  /** The most that any one ruleset of a pico holds. */
  readonly largest = { timers: 0, entitySize: 0 };
  private readonly db: OldDatabase;
  /** Of the picos that have a ceiling and children. */
  private readonly ceilings = new Map<string, Ceiling>();

  constructor(
    old: OldHome,
    private readonly engine: Pick<Engine, 'compileAsync' | 'settings'>,
    private readonly findings: Findings,
    private readonly onPico: () => void,
  ) {
    this.db = old.db;
    this.sources = new Sources(old.rulesets, engine);
    this.bundled = new BundledData(old.db);
  }

  /** The engine looks at the top pico before it reads them all. That image is kept, so that it is counted once. */
  mesh(root: Member): ImageStream {
    const imageOf = (member: Member) => this.imageOf(member);
    let top: Promise<PicoImage> | undefined;
    return {
      async *picos() {
        for (const member of membersBelow(root))
          yield await (member === root ? (top ??= imageOf(root)) : imageOf(member));
      },
      source: (hash) => this.sources.text(hash),
    };
  }

  private async imageOf(member: Member): Promise<PicoImage> {
    const { id, parentId, parentEci } = member;
    const name = nameOf(this.db, id);
    const note: Note = (code, message) => this.findings.add(code, message, { id, name });
    if (member.isAdopted) note('pico_adopted', 'A pico whose parent no longer exists is now a child of the root.');
    const { own, effective } = this.ceilingOf(member);
    const rulesets = await this.rulesetsOf(member, note);
    const subscribed = subscribedChannels(rulesets.find(({ rid }) => rid === SUBSCRIPTION_RID)?.entities ?? {});
    const channels = channelsOf(this.db, member, { ceiling: effective, subscribed, note });
    this.findings.counts.picos++;
    this.findings.counts.channels += channels.length;
    this.onPico();
    return { id, parentId, name, createdAt: createdAt(id), ceiling: own, parentEci, channels, rulesets };
  }

  private ceilingOf({ id, parentId, children }: Member): { own: Ceiling | null; effective: Ceiling | null } {
    const stored = this.db.map('pico', id)?.policyCeiling;
    const given = stored ? parseCeiling(stored, `The ceiling of the pico ${id}`) : null;
    const inherited = parentId === null ? undefined : this.ceilings.get(parentId);
    const fallback = parentId === null ? this.engine.settings.defaultRootPolicyCeiling : inherited;
    const whole = given && inherited ? trimToCeiling(given, inherited) : (given ?? fallback ?? null);
    // From 1.8 on every pico has a ceiling, which mostly permits everything.
    const effective = whole && (fallback || isNarrower(whole, null)) ? whole : null;
    if (effective && children.length > 0) this.ceilings.set(id, effective);
    return { own: given && effective, effective };
  }

  /** In the order of their rids, in which pico-engine runs them after a start. */
  private async rulesetsOf(member: Member, note: Note): Promise<RulesetImage[]> {
    const states = this.statesOf(member);
    const installs = new Map<string, JsonMap>();
    for (const rid of member.rids) {
      const install = this.db.map('pico-ruleset', member.id, rid)?.config;
      installs.set(rid, isJsonMap(install) ? install : {});
    }
    if (installs.delete(DID_RID)) this.noteDids(states.get(DID_RID), note);
    states.delete(DID_RID);
    for (const { rid } of STANDARD_RULESETS) if (!installs.has(rid)) installs.set(rid, {});

    const images: RulesetImage[] = [];
    for (const [rid, install] of installs) {
      const { [SCHEDULE]: schedule, ...old } = Object.fromEntries(states.get(rid) ?? []);
      const url = typeof install.url === 'string' ? install.url : '';
      const common = { rid, installedAt: createdAt(member.id), selectors: {} };
      if (isBundledRid(rid)) {
        if (url !== '' && !(url.startsWith('file:') && url.endsWith(`/krl/${rid}.krl`))) {
          note('ruleset_replaced', `${rid} came from ${url}. This engine's own version takes its place.`);
        }
        const entities = await this.bundled.convert(rid, old, note);
        images.push({ ...common, url: `bundled:${rid}`, hash: null, config: {}, entities, timers: [] });
        continue;
      }
      const { hash, problem, uses, usesDids } = await this.sources.of(rid, url);
      const missing = uses.find((used) => !installs.has(used));
      const why = problem ?? (missing && `uses the module ${missing}, which the pico does not have`);
      if (why) note('ruleset_unavailable', `${rid}, from ${url}, ${why}. ${KEPT}`);
      else if (usesDids) note('didcomm', `${rid} calls dido: or ursa:. DIDComm is not supported, so those calls fail.`);
      const timers = timersIn(this.db, rid, schedule, note);
      images.push({ ...common, url, hash, config: configOf(rid, install.config, note), entities: old, timers });
      this.findings.counts.entityVariables += Object.keys(old).length;
      this.findings.counts.timers += timers.length;
      this.largest.timers = Math.max(this.largest.timers, timers.length);
    }
    for (const rid of states.keys()) {
      if (!installs.has(rid))
        note('left_behind', `The entity variables of ${rid}, which is not installed, are left out.`);
    }
    return images;
  }

  /** By rid and name. */
  private statesOf({ id, variables }: Member): Map<string, Map<string, Json>> {
    const states = new Map<string, Map<string, Json>>();
    for (const [rid, name] of variables) {
      const { value = null, size = 0 } = this.db.sized('entvar', id, rid, name) ?? {};
      if (value !== null) states.set(rid, (states.get(rid) ?? new Map<string, Json>()).set(name, value));
      this.largest.entitySize = Math.max(this.largest.entitySize, size);
    }
    return states;
  }

  /** Every pico has that ruleset and its routes, whether or not it was used. */
  private noteDids(state: Map<string, Json> | undefined, note: Note): void {
    const wasUsed = [...(state ?? [])].some(([name, value]) => name !== 'routes' && hasContent(value));
    const what = wasUsed ? 'with the DIDs and keys that it held' : 'where it held no DID';
    note('didcomm', `DIDComm is not supported, so ${DID_RID} is left out ${what}.`);
  }
}
