// Compares a manifest with the live mesh. It changes nothing, and finds every mistake that can be known beforehand.
import { createHash } from 'node:crypto';
import { basename } from 'node:path';
import { isDeepStrictEqual } from 'node:util';
import type { InstalledRuleset } from '../engine/api.ts';
import { badReferenceIn, secretsIn, unsetWarning } from '../engine/net/placeholders.ts';
import { STANDARD_RULESETS } from '../engine/platform.ts';
import type { PicoInfo } from '../engine/records.ts';
import { PicoError } from '../errors.ts';
import type { JsonMap } from '../json.ts';
import { type Ceiling, exceedsCeiling } from '../policy/index.ts';
import type { Store } from '../store/store.ts';
import { escapeName, pathOf } from '../tools/paths.ts';
import { PicoTree } from '../tools/pico-tree.ts';
import { timeSlices } from '../time-slices.ts';
import { everyPico, expandManifest, type WantedPico, type WantedRelationship, type WantedRuleset } from './expand.ts';
import { Ledger } from './ledger.ts';
import { type Manifest, manifestFormat } from './manifest-format.ts';
import { type ChannelStep, channelStep, matchChannels, tagsOf } from './plan-channels.ts';
import { type Relationship, relationshipsOf } from './relationships.ts';
import { type Code, type SourceOptions, Sources } from './sources.ts';
import { type Mistake, type Place, YamlFile } from './yaml-file.ts';

export interface PlanRequest extends SourceOptions {
  store: Store;
  /** The pico that the manifest is applied to. */
  top: PicoInfo;
  text: string;
  isSecretSet(name: string): boolean;
}

export interface RulesetStep extends Code {
  wanted: WantedRuleset;
  live?: InstalledRuleset;
  differs: ('source' | 'config')[];
}

export interface RelationshipStep {
  wanted: WantedRelationship;
  peer: PicoPlan;
  live?: Relationship;
}

export interface PicoPlan {
  wanted: WantedPico;
  /** From the mesh's root. */
  path: string;
  parent?: PicoPlan;
  /** Absent until the pico is made. */
  live?: PicoInfo;
  ceiling: Ceiling | null;
  /** Modules before their users. */
  rulesets: RulesetStep[];
  channels: ChannelStep[];
  relationships: RelationshipStep[];
}

export interface Plan {
  request: PlanRequest;
  manifest: Manifest;
  yaml: YamlFile;
  ledger: Ledger;
  /** The top first, and parents before their children. */
  picos: PicoPlan[];
  warnings: Mistake[];
  /** The local files that it rests on. */
  files: string[];
}

export const relationshipId = (from: PicoInfo, to: PicoInfo, { role, peerRole }: WantedRelationship): string =>
  createHash('sha256')
    .update(JSON.stringify([from.id, to.id, role, peerRole]))
    .digest('hex')
    .slice(0, 24);

function modulesFirst(steps: RulesetStep[]): RulesetStep[] {
  const seen = new Set<RulesetStep>();
  const ordered = (step: RulesetStep): RulesetStep[] => {
    if (seen.has(step)) return [];
    seen.add(step);
    const modules = steps.filter(({ compiled }) => step.compiled.program.uses.includes(compiled.rid));
    return [...modules.flatMap(ordered), step];
  };
  return steps.flatMap(ordered);
}

class Planner {
  readonly warnings = new Map<string, Mistake>();
  readonly plans = new Map<WantedPico, PicoPlan>();
  private readonly byPath = new Map<string, PicoPlan>();
  private readonly channelIds = new Set<string>();

  constructor(
    private readonly request: PlanRequest,
    private readonly yaml: YamlFile,
    private readonly ledger: Ledger,
    private readonly sources: Sources,
  ) {}

  private warn(place: Place, message: string): void {
    if (!this.warnings.has(message)) this.warnings.set(message, this.yaml.locate(place, message));
  }

  async addPico(wanted: WantedPico): Promise<void> {
    const { engine, top } = this.request;
    const parent = wanted.parent && this.plans.get(wanted.parent);
    const live = parent ? this.liveChild(parent, wanted) : top;
    const path = live ? pathOf(engine, live.id) : `${parent?.path.replace(/\/$/, '')}/${escapeName(wanted.name)}`;
    const ceiling = this.ceilingOf(wanted, live, parent?.ceiling ?? null);
    const plan: PicoPlan = { wanted, path, parent, live, ceiling, rulesets: [], channels: [], relationships: [] };
    this.plans.set(wanted, plan);
    this.byPath.set(wanted.path, plan);
    plan.rulesets = await this.rulesetSteps(plan);
    plan.channels = this.channelSteps(plan);
  }

  private liveChild(parent: PicoPlan, { name, place }: WantedPico): PicoInfo | undefined {
    const tree = PicoTree.of(this.request.engine);
    const node = parent.live && tree.node(parent.live.id);
    const named = node ? tree.childrenNamed(node, name) : [];
    const own = named.length > 1 ? named.filter(({ id }) => this.ledger.entries.has(id)) : named;
    if (named.length > 1 && own.length !== 1)
      this.yaml.mistake(place, `${parent.path} has ${named.length} children named "${name}". Rename all but one.`);
    return own[0] && this.request.engine.pico(own[0].id);
  }

  private ceilingOf({ ceiling }: WantedPico, live: PicoInfo | undefined, inherited: Ceiling | null): Ceiling | null {
    if (!ceiling) return live ? live.ceiling : inherited;
    const mcpPolicy = ceiling.policies.mcpPolicy ?? inherited?.mcpPolicy;
    const policies = { ...ceiling.policies, ...(mcpPolicy && { mcpPolicy }) };
    const excess = inherited && exceedsCeiling(policies, inherited, 'child');
    if (excess) this.yaml.mistake(ceiling.place, excess.sentence);
    if (live && !isDeepStrictEqual(live.ceiling, policies)) {
      const message =
        `The pico "${live.name}" was made with another ceiling, and a ceiling cannot change. ` +
        `Give the one it has (describe_pico shows it), or make a new pico.`;
      this.yaml.mistake(ceiling.place, message);
    }
    return policies;
  }

  private async rulesetSteps({ wanted: pico, live }: PicoPlan): Promise<RulesetStep[]> {
    if (live) await this.request.engine.prepareCode(live.id);
    const installed = live && pico.rulesets.length > 0 ? this.request.engine.rulesets(live.id) : [];
    const steps: RulesetStep[] = [];
    for (const wanted of pico.rulesets) {
      const code = await this.sources.load(wanted);
      if (!code) continue;
      const { rid, hash, bundled } = code.compiled;
      if (steps.some(({ compiled }) => compiled.rid === rid))
        this.yaml.mistake(wanted.place, `Another source of this pico is the ruleset ${rid} too. Keep one.`);
      const misfit = badReferenceIn(wanted.config);
      if (misfit) this.yaml.mistake(wanted.place, misfit);
      for (const name of secretsIn(wanted.config).filter((each) => !this.request.isSecretSet(each)))
        this.warn(wanted.place, unsetWarning(name));
      const current = installed.find((each) => each.rid === rid);
      const differs: RulesetStep['differs'] = [];
      if (current && current.hash !== hash && !(bundled && current.compiled?.bundled)) differs.push('source');
      if (current && wanted.config && !isSameConfig(current.config, wanted.config)) differs.push('config');
      steps.push({ ...code, wanted, live: current, differs });
    }
    const present = live?.rids ?? STANDARD_RULESETS.map(({ rid }) => rid);
    const rids = [...present, ...steps.map(({ compiled }) => compiled.rid)];
    for (const { compiled, wanted } of steps.length === pico.rulesets.length ? steps : []) {
      const missing = compiled.program.uses.find((rid) => !rids.includes(rid));
      const message = `${compiled.rid} uses the module ${missing}. Add that to the rulesets of this pico.`;
      if (missing) this.yaml.mistake(wanted.place, message);
    }
    return modulesFirst(steps);
  }

  private channelSteps({ wanted: pico, live, ceiling }: PicoPlan): ChannelStep[] {
    const { engine } = this.request;
    const tried = <T>(place: Place, work: () => T): T[] => {
      try {
        return [work()];
      } catch (error) {
        if (!(error instanceof PicoError)) throw error;
        this.yaml.mistake(place, error.message);
        return [];
      }
    };
    const limits = { ceiling, ids: this.channelIds };
    const sound = pico.channels.filter((each) => tried(each.place, () => tagsOf(each)).length > 0);
    const found =
      live && sound.length > 0 ? matchChannels(sound, engine.channels(live.id), this.ledger.of(live.id)) : undefined;
    return sound.flatMap((wanted) => {
      const missing = (['eventPolicy', 'queryPolicy'] as const).filter((policy) => !wanted[policy]);
      if (missing.length > 0 && !found?.has(wanted)) {
        const message = `The channel "${wanted.name}" has no ${missing.join(' or ')}, and so permits all that the pico may. {allow: []} permits nothing.`;
        this.warn(wanted.place, message);
      }
      return tried(wanted.place, () => channelStep(engine, wanted, found?.get(wanted), limits));
    });
  }

  addRelationships(plan: PicoPlan): void {
    const { wanted: pico, live } = plan;
    const present = live && pico.relationships.length > 0 ? relationshipsOf(this.request.engine, live) : [];
    const key = (peer: unknown, role?: string | null, peerRole?: string | null) =>
      JSON.stringify([peer, role ?? null, peerRole ?? null]);
    const established = new Map(
      present.flatMap((each) =>
        each.status === 'established' ? [[key(each.peerId, each.role, each.peerRole), each]] : [],
      ),
    );
    const seen = new Set<string>();
    for (const wanted of pico.relationships) {
      const { to, role, peerRole, place } = wanted;
      const peer = this.byPath.get(joinPath(pico.path, to));
      if (!peer) this.yaml.mistake([...place, 'to'], `From ${pico.path}, ${to} leads to no pico of this manifest.`);
      else if (peer === plan) this.yaml.mistake([...place, 'to'], `${to} is this pico itself. Name another.`);
      else if ((role === undefined) !== (peerRole === undefined))
        this.yaml.mistake(place, 'Give both role and peerRole, or neither.');
      else if (!seen.has(key(peer.path, role, peerRole))) {
        seen.add(key(peer.path, role, peerRole));
        plan.relationships.push({
          wanted,
          peer,
          live: peer.live && established.get(key(peer.live.id, role, peerRole)),
        });
      }
    }
  }
}

/** Key order does not count. */
const isSameConfig = (a: JsonMap, b: JsonMap): boolean => isDeepStrictEqual(JSON.parse(JSON.stringify(a)), b);

function joinPath(from: string, to: string): string {
  const parts: string[] = [];
  for (const part of (/^\.\.?(\/|$)/.test(to) ? `${from}/${to}` : to).split('/')) {
    if (part === '..' && parts.pop() === undefined) return '';
    if (!['', '.', '..'].includes(part)) parts.push(part);
  }
  return `/${parts.join('/')}`;
}

/** Rejects with `invalid_manifest`, whose details have `errors`, each with its line, and `files`. */
export async function planManifest(request: PlanRequest): Promise<Plan> {
  const { file, text, store, top } = request;
  const yaml = new YamlFile(file === undefined ? 'manifest' : basename(file), text);
  const manifest = yaml.read(manifestFormat) ?? { picos: null };
  yaml.check('invalid_manifest');
  const wanted = everyPico(await expandManifest(manifest, yaml));
  const ledger = await Ledger.open(store, top, manifest.name, file);
  const sources = new Sources(request, manifest.sources ?? {}, yaml);
  const planner = new Planner(request, yaml, ledger, sources);
  const slice = timeSlices();
  for (const pico of wanted) {
    await planner.addPico(pico);
    await slice();
  }
  const picos = [...planner.plans.values()];
  for (const plan of picos) {
    planner.addRelationships(plan);
    await slice();
  }
  const files = [...sources.files];
  yaml.check('invalid_manifest', { files });
  return { request, manifest, yaml, ledger, picos, warnings: [...planner.warnings.values()], files };
}
