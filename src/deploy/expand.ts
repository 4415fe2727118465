// From a manifest's templates and counts to the picos that it wants, each part with its place in the file.
import { isJsonMap, type Json, type JsonMap } from '../json.ts';
import { nearest } from '../nearest.ts';
import type { Ceiling } from '../policy/index.ts';
import { escapeName } from '../tools/paths.ts';
import { timeSlices } from '../time-slices.ts';
import {
  type ChannelEntry,
  type Manifest,
  MAX_PICOS,
  type PicoEntry,
  type RelationshipEntry,
} from './manifest-format.ts';
import type { Place, YamlFile } from './yaml-file.ts';

const MAX_DEPTH = 100;
const MAX_NAME_LENGTH = 1_000;

type Placed<T> = T & { place: Place };

export type WantedRuleset = Placed<{ source: string; config?: JsonMap }>;
export type WantedChannel = Placed<ChannelEntry & { name: string }>;
export type WantedRelationship = Placed<RelationshipEntry>;

export interface WantedPico {
  name: string;
  /** From the top of the manifest. */
  path: string;
  place: Place;
  parent?: WantedPico;
  ceiling?: Placed<{ policies: Ceiling }>;
  rulesets: WantedRuleset[];
  channels: WantedChannel[];
  relationships: WantedRelationship[];
  children: WantedPico[];
}

/** A pico is written in layers: its templates first, and its own entry last. */
type Layer = { entry: PicoEntry; place: Place };

function numbered<T extends Json | undefined>(value: T, n: number | undefined): T {
  if (n === undefined) return value;
  if (typeof value === 'string') return value.replaceAll('{n}', String(n)) as T;
  if (Array.isArray(value)) return value.map((item) => numbered(item, n)) as T;
  if (!isJsonMap(value)) return value;
  return Object.fromEntries(Object.entries(value).map(([key, item]) => [key, numbered(item, n)])) as T;
}

function contentsOf(layers: Layer[], n: number | undefined) {
  const rulesets = new Map<string, WantedRuleset>();
  const channels = new Map<string, WantedChannel>();
  const relationships: WantedRelationship[] = [];
  for (const { entry, place } of layers) {
    for (const [index, item] of (entry.rulesets ?? []).entries()) {
      const { source, config } = typeof item === 'string' ? { source: item, config: undefined } : item;
      const inherited = rulesets.get(source)?.config;
      const merged = (config ?? inherited) && { ...inherited, ...numbered(config, n) };
      rulesets.set(source, { source, config: merged, place: [...place, 'rulesets', index] });
    }
    for (const [name, own] of Object.entries(entry.channels ?? {})) {
      const merged = { ...channels.get(name), ...own };
      channels.set(name, { ...merged, id: numbered(merged.id, n), name, place: [...place, 'channels', name] });
    }
    for (const [index, each] of (entry.relationships ?? []).entries())
      relationships.push({ ...each, to: numbered(each.to, n), place: [...place, 'relationships', index] });
  }
  return { rulesets: [...rulesets.values()], channels: [...channels.values()], relationships };
}

class Expansion {
  private count = 0;
  private readonly slice = timeSlices();

  constructor(
    private readonly templates: Record<string, PicoEntry | null>,
    private readonly file: YamlFile,
  ) {}

  /** `within` names the templates that this layer is part of, to which it may not lead back. */
  private withTemplates(layer: Layer, within: string[] = []): Layer[] {
    const name = layer.entry.template;
    if (name === undefined) return [layer];
    const place = [...layer.place, 'template'];
    if (within.includes(name)) {
      this.file.mistake(place, `The template "${name}" is made from itself.`);
    } else if (!Object.hasOwn(this.templates, name)) {
      const meant = nearest(name, Object.keys(this.templates));
      this.file.mistake(place, `There is no template "${name}".${meant ? ` Did you mean "${meant}"?` : ''}`);
    } else {
      const template = { entry: this.templates[name] ?? {}, place: ['templates', name] };
      return [...this.withTemplates(template, [...within, name]), layer];
    }
    return [layer];
  }

  /** Each child's layers by its name. A name such as f3 beside a counted f{n} adds to that one pico. */
  private childrenIn(families: [PicoEntry['children'], Place][], n?: number) {
    const written = new Map<string, Layer[]>();
    for (const [children, place] of families) {
      for (const [name, entry] of Object.entries(children ?? {})) {
        const layers = this.withTemplates({ entry: entry ?? {}, place: [...place, name] });
        written.set(name, [...(written.get(name) ?? []), ...layers]);
      }
    }
    const counted = new Map<string, { layers: Layer[]; n?: number }>();
    const single: [string, Layer[]][] = [];
    for (const [name, layers] of written) {
      const count = layers.findLast(({ entry }) => entry.count !== undefined)?.entry.count;
      if (count === undefined) single.push([numbered(name, n), layers]);
      const pattern = name.includes('{n}') ? name : `${name}{n}`;
      for (let i = 1; i <= (count ?? 0); i++) counted.set(numbered(pattern, i), { layers, n: i });
    }
    for (const [name, layers] of single) {
      const known = counted.get(name);
      counted.set(name, { layers: [...(known?.layers ?? []), ...layers], n: known?.n ?? n });
    }
    return counted;
  }

  async addChildren(parent: WantedPico, families: [PicoEntry['children'], Place][], depth: number, n?: number) {
    for (const [name, { layers, n: own }] of this.childrenIn(families, n)) {
      const place = layers.at(-1)?.place ?? [];
      const problem = this.problemWith(name, depth);
      if (problem) this.file.mistake(place, problem);
      if (depth > MAX_DEPTH) this.count = MAX_PICOS;
      if (++this.count > MAX_PICOS) return;
      const limited = layers.findLast(({ entry }) => entry.ceiling);
      const policies = limited?.entry.ceiling;
      const pico: WantedPico = {
        name,
        path: `${parent.parent ? parent.path : ''}/${escapeName(name)}`,
        place,
        parent,
        ceiling: policies && { policies, place: [...limited.place, 'ceiling'] },
        ...contentsOf(layers, own),
        children: [],
      };
      parent.children.push(pico);
      await this.slice();
      const below = layers.map(({ entry, place }): (typeof families)[number] => [
        entry.children,
        [...place, 'children'],
      ]);
      await this.addChildren(pico, below, depth + 1, own);
    }
  }

  private problemWith(name: string, depth: number): string | undefined {
    if (name.trim() === '' || name.length > MAX_NAME_LENGTH)
      return `A pico's name has 1 to ${MAX_NAME_LENGTH} characters.`;
    if (name.includes('{n}')) return `The name ${name} has {n}, and so needs a count.`;
    if (depth > MAX_DEPTH) return `Picos nest more than ${MAX_DEPTH} deep here. Does a template hold itself?`;
    return this.count === MAX_PICOS ? `A manifest makes at most ${MAX_PICOS} picos.` : undefined;
  }
}

/** The pico that the manifest is applied to, with all that it wants below. */
export async function expandManifest({ templates, root, picos }: Manifest, file: YamlFile): Promise<WantedPico> {
  const own = contentsOf([{ entry: root ?? {}, place: ['root'] }], undefined);
  const top: WantedPico = { name: '', path: '/', place: ['root'], ...own, children: [] };
  await new Expansion(templates ?? {}, file).addChildren(top, [[picos, ['picos']]], 1);
  return top;
}

/** Parents come before their children. */
export function everyPico(top: WantedPico): WantedPico[] {
  const all = [top];
  for (const pico of all) for (const child of pico.children) all.push(child);
  return all;
}
