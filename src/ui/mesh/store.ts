// The whole mesh, kept current for the map, the sidebar and every link to a pico.
import { signal } from '@preact/signals';
import { useEffect, useRef } from 'preact/hooks';
import type { Notice } from '../../engine/records.ts';
import type { ErrorBody } from '../../errors.ts';
import { coalesce, type Loaded, useOnce } from '../lib/hooks.ts';
import { errorBody } from '../lib/http.ts';
import { epoch, onNotice } from '../lib/live.ts';
import { type Output, op } from '../lib/ops.ts';

const MAX_PICOS = 50_000;
const PAGE = 5000;

export type MeshPico = Output<'mesh_map'>['picos'][number];

export interface Mesh {
  root: MeshPico | undefined;
  picos: Map<string, MeshPico>;
  children: Map<string | null, MeshPico[]>;
  relationships: Output<'mesh_map'>['relationships'];
  /** More than `picos` holds when the mesh is very large. */
  total: number;
}

export const mesh = signal<Mesh | undefined>(undefined);
export const meshError = signal<ErrorBody | undefined>(undefined);
/** The pico whose page is open. Its address may name it by any of its channels. */
export const currentPicoId = signal<string | null>(null);

async function loadPages(): Promise<Output<'mesh_map'>> {
  const all = await op('mesh_map', { limit: PAGE });
  while (all.next !== undefined && all.next < MAX_PICOS) {
    const { picos, relationships, next } = await op('mesh_map', { limit: PAGE, offset: all.next });
    Object.assign(all, {
      picos: all.picos.concat(picos),
      relationships: all.relationships.concat(relationships),
      next,
    });
  }
  return all;
}

/** It can be megabytes, so it follows the notices that concern it and not every pulse. */
export const reloadMesh = coalesce(async () => {
  try {
    const { picos, relationships, total } = await loadPages();
    const children = new Map<string | null, MeshPico[]>([[null, []], ...picos.map(({ id }): [string, []] => [id, []])]);
    for (const pico of picos) children.get(pico.parentId)?.push(pico);
    mesh.value = {
      root: picos[0],
      picos: new Map(picos.map((pico) => [pico.id, pico])),
      children,
      relationships,
      total,
    };
    meshError.value = undefined;
  } catch (error) {
    meshError.value = errorBody(error);
  }
});

/** Whether a pico came, went, or changed its box, its rulesets or its relationships. */
export function reshapesMesh(notice: Notice): boolean {
  if (notice.type !== 'log') return notice.type === 'pico' || notice.type === 'rulesets';
  const { call, wrote = [] } = notice.entry;
  return (
    (call?.kind === 'event' && call.domain === 'engine_ui' && call.name === 'box') ||
    wrote.some((name) => name.startsWith('io.picolabs.subscription/'))
  );
}

export function watchMesh(): () => void {
  const stops = [epoch.subscribe(reloadMesh), onNotice((notice) => reshapesMesh(notice) && reloadMesh())];
  return () => stops.forEach((stop) => stop());
}

/** `useLoad` for what the engine must walk every pico to find: it loads again when the mesh does, not at each pulse. */
export function useWholeMesh<Data>(load: () => Promise<Data>, keys: unknown[]): Loaded<Data> {
  const loaded = useOnce(load, keys);
  const atMount = useRef(mesh.peek());
  useEffect(() => {
    if (mesh.value !== atMount.current) loaded.reload();
  }, [mesh.value]);
  return loaded;
}

export function childrenOf(id: string): MeshPico[] {
  return mesh.value?.children.get(id) ?? [];
}

/** From the root down to this pico. */
export function lineage(id: string | null): MeshPico[] {
  const line = [];
  for (let pico = mesh.value?.picos.get(id ?? ''); pico; pico = mesh.value?.picos.get(pico.parentId ?? ''))
    line.push(pico);
  return line.reverse();
}

/** As operations take it: from the mesh's root, which is `/`. */
export function pathOf(id: string): string {
  return mesh.value?.picos.get(id)?.path ?? '';
}

/** A path for people. A lone `/` is easily missed, so the root goes by its name. */
export function nameOfPath(path: string): string {
  return path === '/' ? (mesh.value?.root?.name ?? path) : path;
}

const wordsOf = (text: string) => text.split(/[\s/]+/).filter(Boolean);

/**
 * Picos by id, or by words in their path, of which the last must be in the pico's own name: `north temp` finds
 * `/North/Room 1/Temperature` and not the rest of `/North`. An exact name or ending of the path comes first,
 * then whole words (`site 3` before `Site 31`), then names that hold every word.
 */
export function findPicos(search: string): MeshPico[] {
  const wanted = search.trim();
  const words = wordsOf(wanted.toLowerCase());
  const ending = `/${wanted.toLowerCase().replace(/^\//, '')}`;
  const [exact, whole, named, others]: [MeshPico[], MeshPico[], MeshPico[], MeshPico[]] = [[], [], [], []];
  const allIn = (text: string | string[]) => words.every((word) => text.includes(word));
  for (const pico of mesh.value?.picos.values() ?? []) {
    if (wanted === pico.eci || wanted === pico.id) return [pico];
    const name = pico.name.toLowerCase();
    if (!name.includes(words.at(-1) ?? '')) continue;
    const path = pico.parentId === null ? `/${name}` : pico.path.toLowerCase();
    if (path.endsWith(ending)) exact.push(pico);
    else if (allIn(path)) (allIn(wordsOf(path)) ? whole : allIn(name) ? named : others).push(pico);
  }
  return [...exact, ...whole, ...named, ...others];
}
