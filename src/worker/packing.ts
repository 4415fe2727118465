// A message from a thread is unpacked in one step. A large answer travels as several packets instead, which the main
// thread opens one at a time, or not at all.
import type { Artifact } from '../krl/compile/index.ts';

/** JSON, which opens several times as fast as a structured clone. */
export type Packet<T> = string & { readonly holds?: T };

export const pack = <T>(value: T): Packet<T> => JSON.stringify(value);

export const unpack = <T>(packet: Packet<T>): T => JSON.parse(packet) as T;

/** Lets everything that is waiting run first. */
export async function unpackLater<T>(packet: Packet<T>): Promise<T> {
  await new Promise(setImmediate);
  return unpack(packet);
}

export type PackedArtifact = ReturnType<typeof packArtifact>;

export const packArtifact = ({ script, plans, ...rest }: Artifact) => ({
  script,
  plans: pack(plans),
  rest: pack(rest),
});

export async function unpackArtifact({ script, plans, rest }: PackedArtifact): Promise<Artifact> {
  const artifact = { script, plans: await unpackLater(plans), ...(await unpackLater(rest)) };
  await new Promise(setImmediate);
  return artifact;
}
