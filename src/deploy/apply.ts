// Carries out a plan, a generation of picos at a time. Each step is one transaction and looks only at what is there,
// so the next apply finishes one that was cut short.
import type { Engine } from '../engine/api.ts';
import type { PicoInfo } from '../engine/records.ts';
import { type ErrorBody, foreignCode, PicoError } from '../errors.ts';
import { callEach, WRITE_TIMEOUT_MS } from '../tools/fan-out.ts';
import { PicoTree } from '../tools/pico-tree.ts';
import { type PicoPlan, type Plan, relationshipId } from './plan.ts';
import { type ChannelStep, matchChannels } from './plan-channels.ts';
import type { Removal } from './prune.ts';
import { endRelationship, relate } from './relationships.ts';
import { showMistake, type Place } from './yaml-file.ts';

const SHOWN_FAILURES = 5;

const queues = new WeakMap<Engine, Map<string, Promise<unknown>>>();

/** Two applies at once would each make the picos that the other is making, so those of one mesh take turns. */
export function inTurn<T>(engine: Engine, meshId: string, work: () => Promise<T>): Promise<T> {
  const meshes = queues.get(engine) ?? new Map<string, Promise<unknown>>();
  queues.set(engine, meshes);
  const result = (meshes.get(meshId) ?? Promise.resolve()).then(work);
  meshes.set(
    meshId,
    result.catch(() => {}),
  );
  return result;
}

const isPending = ({ live, differs }: { live?: object; differs: string[] }): boolean => !live || differs.length > 0;

function raise(failure: ErrorBody | undefined): void {
  if (failure) throw new PicoError('failed', foreignCode(failure.code), failure.error);
}

export class Applier {
  /** The ECIs of what has been made, by the pico's plan or the channel's step. */
  readonly ecis = new Map<object, string>();
  private readonly picos = new Map<PicoPlan, PicoInfo>();
  private readonly engine: Engine;

  constructor(private readonly plan: Plan) {
    this.engine = plan.request.engine;
    for (const pico of plan.picos) if (pico.live) this.picos.set(pico, pico.live);
  }

  /** Tries every change of code on its pico's real state. It rejects, with the lines, if one would fail. */
  async rehearse(): Promise<void> {
    const { yaml, picos } = this.plan;
    const changing = picos.filter(({ rulesets }) => rulesets.some((step) => step.live && isPending(step)));
    const rehearseOn = async (pico: PicoPlan) => {
      const steps = pico.rulesets.filter(isPending);
      const requests = steps.map(({ request, wanted }) => ({ ...request, config: wanted.config }));
      const { error } = await this.engine.rehearseInstall(this.live(pico).id, requests);
      // Only a failed upgrade leaves nothing changed. An install rule may need what this apply has yet to make.
      if (error?.code !== 'install_failed') return;
      const step = steps.find(({ request }) => request.url === error.url) ?? steps.find(({ live }) => live);
      yaml.mistake(step?.wanted.place ?? [], `On ${pico.path}: ${error.error}`);
    };
    await callEach(changing, rehearseOn, () => {}, WRITE_TIMEOUT_MS);
    yaml.check('invalid_manifest', { files: this.plan.files });
  }

  async build(): Promise<void> {
    const generations: PicoPlan[][] = [];
    const depths = new Map<PicoPlan | undefined, number>();
    for (const pico of this.plan.picos) {
      const depth = (depths.get(pico.parent) ?? -1) + 1;
      depths.set(pico, depth);
      (generations[depth] ??= []).push(pico);
    }
    for (const generation of generations) {
      await this.create(generation.filter(({ parent }) => parent));
      await this.forEach(generation, (pico) => this.equip(pico));
    }
    await this.forEach(
      this.plan.picos.filter(({ relationships }) => relationships.some(({ live }) => !live)),
      (pico) => this.connect(pico),
    );
  }

  /** `undoably` deletes a pico or a ruleset so that it can be brought back. */
  async prune(removals: Removal[], undoably: (removal: Removal) => Promise<void>): Promise<void> {
    const { engine } = this;
    const { ledger } = this.plan;
    for (const removal of removals) {
      const { pico } = removal;
      if (removal.kind === 'relationship') {
        await endRelationship(engine, pico, removal.id);
        ledger.note(pico.id, ({ relationships }) => ({
          relationships: relationships?.filter((id) => id !== removal.id),
        }));
      } else if (removal.kind === 'channel') {
        await engine.deleteChannel(removal.eci);
        ledger.note(pico.id, ({ channels: { [removal.name]: _, ...channels } = {} }) => ({ channels }));
      } else {
        await undoably(removal);
        if (removal.kind === 'ruleset')
          ledger.note(pico.id, ({ rids }) => ({ rids: rids?.filter((rid) => rid !== removal.name) }));
      }
    }
    const tree = PicoTree.of(engine);
    for (const picoId of ledger.entries.keys()) if (!tree.node(picoId)) ledger.forget(picoId);
  }

  private live(pico: PicoPlan | undefined): PicoInfo {
    const found = pico && this.picos.get(pico);
    if (found) return found;
    throw new PicoError('notFound', 'unknown_pico', 'That pico does not exist; it may have been deleted.');
  }

  /** Gives a failure the line that asked for the step. */
  private async at<T>(pico: PicoPlan, place: Place, step: Promise<T>): Promise<T> {
    try {
      return await step;
    } catch (error) {
      if (!(error instanceof PicoError)) throw error;
      const message = showMistake(this.plan.yaml.locate(place, `On ${pico.path}: ${error.message}`));
      throw new PicoError(error.kind, error.code, message);
    }
  }

  /** After a failure no further pico is begun. */
  private async forEach(picos: PicoPlan[], work: (pico: PicoPlan) => Promise<void>): Promise<void> {
    const failures: { path?: string; error: string; code: string }[] = [];
    await callEach(
      picos,
      (pico) => (failures.length === 0 ? work(pico) : undefined),
      ({ error, ...answer }, index) => {
        if (error !== undefined && 'code' in answer)
          failures.push({ path: picos[index]?.path, error, code: answer.code });
      },
      Number.POSITIVE_INFINITY,
    );
    if (failures.length === 0) return;
    const shown = failures.slice(0, SHOWN_FAILURES);
    const ending = 'The apply stopped there. What it had done stands, and the next apply goes on from it.';
    throw new PicoError('failed', 'apply_failed', [...shown.map(({ error }) => error), ending].join('\n'), {
      failures: shown,
    });
  }

  private async create(generation: PicoPlan[]): Promise<void> {
    const { engine } = this;
    const { ledger } = this.plan;
    const tree = PicoTree.of(engine);
    const coming = new Map<string, Set<string>>();
    for (const pico of generation) {
      const parent = this.live(pico.parent);
      // A rule of the parent may have made the child since the plan.
      const node = tree.node(parent.id);
      const [twin] = node && !pico.live ? tree.childrenNamed(node, pico.wanted.name) : [];
      const live = pico.live ?? (twin && engine.pico(twin.id));
      if (live) this.picos.set(pico, live);
      else coming.set(parent.id, (coming.get(parent.id) ?? new Set()).add(pico.wanted.name));
    }
    for (const parentId of new Set(generation.map(({ parent }) => this.live(parent).id))) {
      this.settleComing(parentId);
      if (coming.has(parentId)) ledger.note(parentId, () => ({ coming: [...(coming.get(parentId) ?? [])] }));
    }
    try {
      await this.forEach(
        generation.filter((pico) => !this.picos.has(pico)),
        async (pico) => {
          const { name, ceiling, place } = pico.wanted;
          const request = { name, policyCeiling: ceiling?.policies };
          const { pico: made } = await this.at(pico, place, engine.createPico(this.live(pico.parent).id, request));
          ledger.note(made.id, () => ({ isOwn: true }));
          this.picos.set(pico, made);
          this.ecis.set(pico, made.uiEci);
        },
      );
    } finally {
      for (const parentId of coming.keys()) this.settleComing(parentId);
    }
  }

  /** Writes down the children that were announced and did come, and forgets the announcement. */
  private settleComing(parentId: string): void {
    const { ledger } = this.plan;
    const { coming } = ledger.of(parentId);
    const tree = PicoTree.of(this.engine);
    const node = tree.node(parentId);
    if (!coming || !node) return;
    for (const name of coming) {
      const [child] = tree.childrenNamed(node, name);
      if (child && !ledger.of(child.id).isOwn) ledger.note(child.id, () => ({ isOwn: true }));
    }
    ledger.note(parentId, () => ({ coming: undefined }));
  }

  private async equip(pico: PicoPlan): Promise<void> {
    const { engine } = this;
    const { ledger } = this.plan;
    const { id } = this.live(pico);
    for (const { compiled, request, wanted, live } of pico.rulesets.filter(isPending)) {
      const isNew = !live && !engine.pico(id)?.rids.includes(compiled.rid);
      if (isNew) ledger.note(id, ({ rids = [] }) => ({ rids: [...new Set([...rids, compiled.rid])] }));
      const install = engine
        .install(id, { ...request, config: wanted.config })
        .then(({ report }) => raise(report.failure));
      await this.at(pico, wanted.place, install);
    }
    const isUnsettled = (step: ChannelStep) => isPending(step) || ledger.of(id).channels?.[step.wanted.name] === null;
    if (!pico.rulesets.some(isPending) && !pico.channels.some(isUnsettled)) return;
    const noteChannel = (name: string, eci: string | null) =>
      ledger.note(id, ({ channels }) => ({ channels: { ...channels, [name]: eci } }));
    // A rule that heard of its install may have made one of them since the plan.
    const found = matchChannels(
      pico.channels.map(({ wanted }) => wanted),
      engine.channels(id),
      ledger.of(id),
    );
    for (const step of pico.channels) {
      const { wanted, request } = step;
      let channel = found.get(wanted);
      if (!channel) noteChannel(wanted.name, null);
      if (!channel || isPending(step)) {
        const change = channel ? engine.updateChannel(channel.id, request) : engine.createChannel(id, request);
        ({ channel } = await this.at(pico, wanted.place, change));
        this.ecis.set(step, channel.id);
      }
      if (ledger.of(id).channels?.[wanted.name] === null) noteChannel(wanted.name, channel.id);
    }
  }

  private async connect(pico: PicoPlan): Promise<void> {
    for (const { wanted, peer } of pico.relationships.filter(({ live }) => !live)) {
      const ends: [PicoInfo, PicoInfo] = [this.live(pico), this.live(peer)];
      const id = relationshipId(...ends, wanted);
      this.plan.ledger.note(ends[0].id, ({ relationships = [] }) => ({
        relationships: [...new Set([...relationships, id])],
      }));
      await this.at(pico, wanted.place, relate(this.engine, ends, { ...wanted, id }));
    }
  }
}
