// Which engine runs which mesh. The tables `engines` and `meshes` are the only truth; this reads and changes them.
import { PicoError } from '../errors.ts';
import type { Batch } from '../store/store.ts';
import { NOTICES, textArray } from './postgres/database.ts';
import type { Link } from './postgres/link.ts';
import { FIRST_MESH, fullKey, IS_INBOX, storedKey } from './postgres/schema.ts';

export interface EngineRow {
  id: string;
  url: string;
  /** It is stopping, and takes no more meshes. */
  leaving: boolean;
  expired: boolean;
}

export interface MeshRow {
  number: number;
  /** The id of its root pico. */
  id: string;
  /** The root's UI channel. */
  eci: string;
  engine: string | null;
  movingTo: string | null;
  /** Where an operator put it. It stays there for as long as that engine runs. */
  pinnedTo: string | null;
}

export interface Placement {
  /** Oldest first, as are the meshes. */
  engines: EngineRow[];
  meshes: Map<string, MeshRow>;
  sharedVersion: number;
  /** The numbers of the meshes that have mail from others. */
  withMail: number[];
}

const ANNOUNCE = `select pg_notify('${NOTICES}', 'placement')`;

/** Deleting an engine's row frees its meshes, and from then on the fence refuses its writes. */
const DELETE_EXPIRED = 'delete from engines where lease_until < clock_timestamp()';

export async function readPlacement(link: Link): Promise<Placement> {
  const [row] = await link.query<Omit<Placement, 'meshes'> & { meshes: MeshRow[] }>({
    name: 'placement',
    text: `select
      array (select to_json(e) from (
        select id, url, leaving, lease_until < clock_timestamp() as expired from engines order by joined_at) e) as engines,
      array (select to_json(m) from (
        select number, id, eci, engine, moving_to as "movingTo", pinned_to as "pinnedTo" from meshes order by number) m
      ) as meshes,
      (select shared_version::float8 from cluster) as "sharedVersion",
      array (select distinct mesh from documents where ${IS_INBOX}) as "withMail"`,
  });
  return { ...row!, meshes: new Map(row!.meshes.map((mesh) => [mesh.id, mesh])) };
}

/** The engine that places meshes and serves sign-in: the one that has run longest. */
export const seniorOf = ({ engines }: Placement): EngineRow | undefined => engines.find(({ leaving }) => !leaving);

/** Gives the engine its row. An earlier row of its own is from a lease that lapsed. */
export async function enrol({ database, engineId, leaseMs }: Link, url: string, baseUrl: string): Promise<void> {
  await database.query({ text: `${DELETE_EXPIRED} or id = $1`, values: [engineId] });
  await database.query({
    text: `with added as (
             insert into engines (id, url, base_url, lease_until)
             values ($1, $2, $3, clock_timestamp() + $4 * interval '1 ms')) ${ANNOUNCE}`,
    values: [engineId, url, baseUrl, leaseMs],
  });
}

/** Makes the change and tells every engine. */
async function change(link: Link, text: string, ...values: unknown[]): Promise<void> {
  await link.query({ text: `with changed as (${text}) ${ANNOUNCE}`, values });
}

export const removeExpired = (link: Link) => change(link, DELETE_EXPIRED);

export const markLeaving = (link: Link) =>
  change(link, 'update engines set leaving = true where id = $1', link.engineId);

export const resign = (link: Link) => change(link, 'delete from engines where id = $1', link.engineId);

/** Gives up a mesh that this engine has stopped running. */
export function release(link: Link, mesh: number, isLeaving: boolean): Promise<void> {
  const text = `update meshes set engine = moving_to, moving_to = null
                where number = $1 and engine = $2 and (moving_to is not null or $3)`;
  return change(link, text, mesh, link.engineId, isLeaving);
}

export function pin(link: Link, mesh: number, engineId: string): Promise<void> {
  const text = `update meshes set pinned_to = $2, engine = coalesce(engine, $2), moving_to = nullif($2, coalesce(engine, $2))
                where number = $1`;
  return change(link, text, mesh, engineId);
}

/** Gives each mesh without an engine to the one with the fewest, and evens out the meshes that nobody pinned. */
export async function spread(link: Link, { engines, meshes }: Placement): Promise<void> {
  const loads = engines.flatMap(({ id, leaving }) => (leaving ? [] : { id, count: 0, movable: [] as MeshRow[] }));
  const fewest = (size: (load: (typeof loads)[number]) => number) => loads.toSorted((a, b) => size(a) - size(b))[0]!;
  const moves = new Map<MeshRow, string>();
  for (const mesh of meshes.values()) {
    const load = loads.find(({ id }) => id === (mesh.movingTo ?? mesh.engine));
    if (load) load.count++;
    if (mesh.pinnedTo !== load?.id) load?.movable.push(mesh);
  }
  for (const mesh of meshes.values()) {
    if (mesh.engine !== null) continue;
    const load = loads.find(({ id }) => id === mesh.movingTo) ?? fewest(({ count }) => count);
    if (mesh.movingTo !== load.id) load.count++;
    moves.set(mesh, load.id);
  }
  const isSettled = moves.size === 0 && [...meshes.values()].every(({ movingTo }) => movingTo === null);
  while (isSettled) {
    const [from, to] = [fewest(({ movable }) => -movable.length), fewest(({ count }) => count)];
    if (from.movable.length - to.count < 2) break;
    moves.set(from.movable.pop()!, to.id);
    from.count--;
    to.count++;
  }
  if (moves.size === 0) return;
  // A mesh that has changed hands since it was read is left alone.
  const text = `
    update meshes set engine = coalesce(engine, target), moving_to = case when engine is not null then target end
    from unnest($1::int[], $2::text[], $3::text[]) moves (mesh, seen, target) join engines on engines.id = target
    where number = mesh and engine is not distinct from seen and (engine is null or moving_to is null)`;
  const chosen = [...moves.keys()];
  await change(
    link,
    text,
    chosen.map(({ number }) => number),
    chosen.map(({ engine }) => engine),
    [...moves.values()],
  );
}

/** Adds a mesh with all its documents, on the engine with the fewest. Of two first meshes, the earlier stands. */
export async function addMesh(link: Link, root: { id: string; uiEci: string }, documents: Batch, isFirst: boolean) {
  const keys = [...documents.keys()];
  const columns = [keys.map(storedKey), keys.map(fullKey), keys.map((key) => documents.get(key) ?? null)];
  const number = isFirst ? FIRST_MESH : `nextval(pg_get_serial_sequence('meshes', 'number'))`;
  await link.query({
    text: `
      with mesh as (
        insert into meshes (number, id, eci, engine) values (${number}, $1, $2, (
          select id from engines where not leaving
          order by (select count(*) from meshes where coalesce(moving_to, engine) = engines.id), joined_at
          limit 1 for key share))
        on conflict do nothing returning number),
      put as (insert into documents select number, batch.* from mesh, unnest($3::text[], $4::text[], $5::text[]) batch)
      ${ANNOUNCE}`,
    values: [root.id, root.uiEci, ...columns.map(textArray)],
  });
}

export function requireEngine({ engines }: Placement, idOrUrl: string): EngineRow {
  const open = engines.filter(({ leaving }) => !leaving);
  const engine = open.findLast(({ id, url }) => id === idOrUrl || url === idOrUrl);
  if (engine) return engine;
  const message = `No running engine has the id "${idOrUrl}". These do run: ${open.map(({ id }) => id).join(', ')}.`;
  throw new PicoError('notFound', 'unknown_engine', message);
}

/** The name of each mesh's root, by its id. */
export async function rootNames(link: Link): Promise<Map<string, string>> {
  const rows = await link.query<{ id: string; text: string }>({
    text: `select id, (select text from documents where mesh = number and key = 'p/' || id || '/') from meshes`,
  });
  return new Map(rows.map(({ id, text }) => [id, (JSON.parse(text) as { name: string }).name]));
}
