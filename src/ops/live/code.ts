// The code installed on a pico and its descendants, and places in it.
import { z } from 'zod';
import type { CompiledRuleset } from '../../engine/api.ts';
import type { PicoInfo } from '../../engine/records.ts';
import { PicoError } from '../../errors.ts';
import { LineMap } from '../../krl/syntax/positions.ts';
import { type OperationContext, subtree } from '../context.ts';
import { picoEci, showNext } from '../fields.ts';
import { runningCode } from '../installed.ts';

const PICOS_SHOWN = 5;
const LINE_SHOWN = 200;

export const reach = {
  eci: picoEci,
  shallow: z.boolean().optional().describe('Only that pico. Default: its descendants too.'),
};

/** One source, however many picos run it. */
export interface Code extends Pick<CompiledRuleset, 'rid' | 'hash' | 'source' | 'bundled' | 'outline'> {
  picos: PicoInfo[];
}

export function picosInReach({ engine, pico }: OperationContext, shallow?: boolean): PicoInfo[] {
  return shallow ? [pico] : [...subtree(engine, [pico])];
}

/** The owner's own rulesets come before the bundled ones. */
export function codeInReach(context: OperationContext, shallow?: boolean): Code[] {
  const found = new Map<string, Code>();
  for (const pico of picosInReach(context, shallow)) {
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

export const holders = {
  picos: z
    .array(z.object({ eci: z.string(), name: z.string() }))
    .describe(`The first ${PICOS_SHOWN} that run this source.`),
  picoCount: z.int(),
};

export const holdersOf = ({ picos }: Code) => ({
  picos: picos.slice(0, PICOS_SHOWN).map(({ uiEci, name }) => ({ eci: uiEci, name })),
  picoCount: picos.length,
});

export const place = z.object({
  rid: z.string(),
  rule: z.string().optional().describe('The rule that it is in.'),
  function: z.string().optional().describe('The global that it is in.'),
  line: z.int(),
  column: z.int(),
  text: z.string().describe('That line of the source.'),
  ...holders,
});

export type Place = z.output<typeof place>;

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

/** `start` is an offset into the source. */
export function placeOf(code: Code, start: number): Place {
  const { line, column } = linesOf(code).range(start, start);
  const holder = code.outline.definitions.find((each) => each.start <= start && start < each.end);
  return {
    rid: code.rid,
    rule: holder?.kind === 'rule' ? holder.name : undefined,
    function: holder?.kind === 'function' ? holder.name : undefined,
    line,
    column,
    text: lineText(code, line, column),
    ...holdersOf(code),
  };
}

function showPlace({ rid, rule, function: global, line, text, picos, picoCount }: Place, note?: string): string {
  const others = picoCount > 1 ? ` and ${picoCount - 1} more` : '';
  const parts = [`${rid}:${line}`, rule ? `rule ${rule}` : global, note, `on ${picos[0]?.name}${others}`];
  return `${parts.filter(Boolean).join('  ')}\n    ${text}`;
}

export function showPlaces<Found extends Place>(
  found: Found[],
  next?: number,
  noteOf?: (each: Found) => string,
): string {
  return (
    [...found.map((each) => showPlace(each, noteOf?.(each))), ...showNext(next)].join('\n') || 'Nothing was found.'
  );
}
