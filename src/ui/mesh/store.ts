// The whole mesh, kept current for the map, the sidebar and every link to a pico.
import { signal } from '@preact/signals';
import type { Notice } from '../../engine/records.ts';
import type { ErrorBody } from '../../errors.ts';
import { matches } from '../lib/format.ts';
import { coalesce } from '../lib/hooks.ts';
import { errorBody } from '../lib/http.ts';
import { epoch, onNotice } from '../lib/live.ts';
import { type Output, op } from '../lib/ops.ts';

const MOST_PICOS = 10_000;
const REST_MS = 400;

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

export const reloadMesh = coalesce(async () => {
  try {
    const { picos, relationships, total } = await op('mesh_map', { limit: MOST_PICOS });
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
}, REST_MS);

/** Whether a pico came, went, or changed its box, its rulesets or its relationships. */
export function reshapesMesh(notice: Notice): boolean {
  if (notice.type !== 'log') return notice.type !== 'channel';
  const { title, wrote = [] } = notice.entry;
  return title === 'engine_ui:box' || wrote.some((name) => name.startsWith('io.picolabs.subscription/'));
}

export function watchMesh(): () => void {
  const stops = [epoch.subscribe(reloadMesh), onNotice((notice) => reshapesMesh(notice) && reloadMesh())];
  return () => stops.forEach((stop) => stop());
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

export function isNamed({ name }: MeshPico, search: string): boolean {
  return name.toLowerCase() === search.trim().toLowerCase();
}

/** Picos by name or id, an exact name first. */
export function findPicos(search: string): MeshPico[] {
  const wanted = search.trim();
  return [...(mesh.value?.picos.values() ?? [])]
    .filter(({ name, eci, id }) => matches(name, wanted) || wanted === eci || wanted === id)
    .sort((a, b) => Number(isNamed(b, wanted)) - Number(isNamed(a, wanted)));
}
