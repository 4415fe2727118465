// The code installed on a pico and its descendants.
import type { CompiledRuleset, Engine } from '../engine/api.ts';
import type { PicoInfo } from '../engine/records.ts';
import { PicoError } from '../errors.ts';
import { timeSlices } from '../time-slices.ts';
import { PicoTree } from '../tools/pico-tree.ts';
import { LineMap } from '../krl/syntax/positions.ts';

const LINE_SHOWN = 200;

export interface OnPico {
  engine: Engine;
  pico: PicoInfo;
}

/** A pico and its descendants, depth first. */
export async function* subtree(engine: Engine, tops: PicoInfo[]): AsyncGenerator<PicoInfo> {
  const pause = timeSlices();
  const pending: Iterator<string>[] = [tops.map(({ id }) => id).values()];
  for (let siblings = pending.at(-1); siblings; siblings = pending.at(-1)) {
    const next = siblings.next();
    const pico = next.done ? undefined : engine.pico(next.value);
    if (next.done) pending.pop();
    if (!pico) continue;
    pending.push(engine.childIds(pico.id)[Symbol.iterator]());
    yield pico;
    await pause();
  }
}

/** Their paths are then at hand. */
export async function listSubtree(engine: Engine, tops: PicoInfo[]): Promise<PicoInfo[]> {
  const picos: PicoInfo[] = [];
  for await (const pico of subtree(engine, tops)) picos.push(pico);
  await PicoTree.of(engine).loadPaths(picos.map(({ id }) => id));
  return picos;
}

/** The pico's rulesets that compile, in install order. */
export const runningCode = (engine: Engine, pico: PicoInfo): CompiledRuleset[] =>
  engine.rulesets(pico.id).flatMap(({ compiled }) => compiled ?? []);

/** One source, however many picos run it. */
export interface Code extends Pick<CompiledRuleset, 'rid' | 'hash' | 'source' | 'bundled' | 'outline'> {
  picos: PicoInfo[];
}

export async function picosInReach({ engine, pico }: OnPico, shallow?: boolean): Promise<PicoInfo[]> {
  return shallow ? [pico] : listSubtree(engine, [pico]);
}

/** The owner's own rulesets come before the bundled ones. */
export async function codeInReach(context: OnPico, shallow?: boolean): Promise<Code[]> {
  const found = new Map<string, Code>();
  for await (const pico of shallow ? [context.pico] : subtree(context.engine, [context.pico])) {
    const compiling = context.engine.prepareCode(pico.id);
    if (compiling) await compiling;
    // It may have been deleted during a wait.
    if (!context.engine.pico(pico.id)) continue;
    for (const compiled of runningCode(context.engine, pico)) {
      const { rid, hash, source, bundled } = compiled;
      const key = bundled ? rid : hash;
      if (!found.has(key)) found.set(key, { rid, hash, source, bundled, outline: compiled.outline, picos: [] });
      found.get(key)?.picos.push(pico);
    }
  }
  return [...found.values()].sort((a, b) => Number(a.bundled) - Number(b.bundled));
}

/** Every version of one ruleset, or an error that lists what there is. */
export function versionsIn(codes: Code[], rid: string): Code[] {
  const versions = codes.filter((code) => code.rid === rid);
  if (versions.length > 0) return versions;
  const known = [...new Set(codes.map((code) => code.rid))].slice(0, 30).join(', ');
  throw new PicoError('notFound', 'unknown_ruleset', `None of these picos runs ${rid}. They have: ${known}.`);
}

const lineMaps = new WeakMap<object, LineMap>();

export function linesOf({ outline, source }: Pick<Code, 'outline' | 'source'>): LineMap {
  if (!lineMaps.has(outline)) lineMaps.set(outline, new LineMap(source));
  return lineMaps.get(outline) as LineMap;
}

export function lineText(code: Code, line: number, column = 0): string {
  const text = linesOf(code).lineText(line) ?? '';
  const start = text.length > LINE_SHOWN ? Math.max(0, column - LINE_SHOWN / 4) : 0;
  return text.slice(start, start + LINE_SHOWN).trim();
}
