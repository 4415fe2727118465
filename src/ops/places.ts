// Places in installed code, as operations give them.
import { z } from 'zod';
import { type Code, linesOf, lineText } from '../deploy/code.ts';
import { picoEci, showNext } from './fields.ts';

const PICOS_SHOWN = 5;

export const reach = {
  eci: picoEci,
  shallow: z.boolean().optional().describe('Only that pico. Default: its descendants too.'),
};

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
