// What the UI's editors offer while one types. The language server asks the same analysis.
import { z } from 'zod';
import type { CompiledRuleset } from '../../engine/api.ts';
import type { Suggestion, Surroundings } from '../../krl/analysis/completion.ts';
import { runJob } from '../../worker/index.ts';
import { defineOperation } from '../define.ts';
import { picoEci, text } from '../fields.ts';
import { runningCode } from '../installed.ts';

const completion = z.object({
  label: z.string(),
  detail: z.string().optional().describe("A function's parameters."),
  boost: z.int().optional().describe('Ranks the names of this ruleset first.'),
});

/** What console input sees of the ruleset that it runs in. */
function consoleScope(code: CompiledRuleset | undefined): Surroundings['console'] {
  const meta: { configure?: string[]; use?: { rid: string; alias: string }[] } = code?.program.meta ?? {};
  const globals = code?.outline.definitions.filter(({ kind }) => kind === 'function') ?? [];
  return {
    globals: [
      ...globals.map(({ name, callee }) => ({ name, callee })),
      ...(meta.configure ?? []).map((name) => ({ name })),
    ],
    aliases: (meta.use ?? []).map(({ alias, rid }) => [alias, rid]),
  };
}

const completionOf = ({ label, detail, rank }: Suggestion) => ({ label, detail, boost: 1 - rank });

export const krlCompletions = defineOperation({
  name: 'krl_completions',
  description:
    'List what could be typed at a place in KRL source or, without source, anywhere in an installed ruleset.',
  effect: 'read',
  listing: 'hidden',
  input: {
    eci: picoEci,
    rid: text('The installed ruleset that is being edited, or that the console runs in.').optional(),
    source: z.string().optional().describe("The editor's text, which may be half written."),
    offset: z.int().min(0).optional().describe('The cursor. Default: the end of the source.'),
    console: z.boolean().optional().describe('The source is console input, not a ruleset.'),
  },
  output: z.object({
    names: z.array(completion).describe('With source, those that fit at the cursor.'),
    operators: z.array(completion).describe('Without source, those that may follow a dot.'),
    from: z.int().optional().describe('With source, the offset from which a name replaces what was typed.'),
  }),
  async run({ rid, source, offset = Infinity, console: isConsole }, { engine, pico }) {
    const { surroundingsOf } = await import('../../krl/analysis/completion.ts');
    const rulesets = runningCode(engine, pico);
    const bundled = engine.bundled().filter((each) => !pico.rids.includes(each.rid));
    const around = {
      ...surroundingsOf([...rulesets, ...bundled]),
      wholeNames: true,
      entities: rid === undefined ? [] : engine.entityNames(pico.id, rid),
      console: isConsole || source === undefined ? consoleScope(rulesets.find((each) => each.rid === rid)) : undefined,
    };
    const suggest = (typed: string) =>
      runJob('suggestions', typed, Math.min(source === undefined ? Infinity : offset, typed.length), around);
    if (source !== undefined) {
      const { from, options } = await suggest(source);
      return { names: options.map(completionOf), operators: [], from };
    }
    const names = (await suggest('')).options.filter(({ kind }) => kind !== 'keyword');
    const operators = (await suggest('x.')).options.filter(({ kind }) => kind === 'operator');
    return { names: names.map(completionOf), operators: operators.map(completionOf) };
  },
});
