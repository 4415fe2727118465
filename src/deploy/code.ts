// The code installed on a pico and its descendants.
import type { CompiledRuleset, Engine } from '../engine/api.ts';
import type { PicoInfo } from '../engine/records.ts';
import { PicoError } from '../errors.ts';
import { LineMap } from '../krl/syntax/positions.ts';

const LINE_SHOWN = 200;

export interface OnPico {
  engine: Engine;
  pico: PicoInfo;
}

/** A pico and its descendants, depth first. */
export function* subtree(engine: Engine, tops: PicoInfo[]): Generator<PicoInfo> {
  const pending = tops.toReversed();
  for (let pico = pending.pop(); pico; pico = pending.pop()) {
    yield pico;
    for (const child of engine.children(pico.id).toReversed()) pending.push(child);
  }
}

/** The pico's rulesets that compile, in install order. */
export const runningCode = (engine: Engine, pico: PicoInfo): CompiledRuleset[] =>
  engine.rulesets(pico.id).flatMap(({ compiled }) => compiled ?? []);

/** One source, however many picos run it. */
export interface Code extends Pick<CompiledRuleset, 'rid' | 'hash' | 'source' | 'bundled' | 'outline'> {
  picos: PicoInfo[];
}

export function picosInReach({ engine, pico }: OnPico, shallow?: boolean): PicoInfo[] {
  return shallow ? [pico] : [...subtree(engine, [pico])];
}

/** The owner's own rulesets come before the bundled ones. */
export async function codeInReach(context: OnPico, shallow?: boolean): Promise<Code[]> {
  const found = new Map<string, Code>();
  for (const pico of picosInReach(context, shallow)) {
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
