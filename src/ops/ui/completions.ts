// The names that the UI's editors offer while one types.
import { z } from 'zod';
import type { InstalledRuleset } from '../../engine/api.ts';
import { defineOperation } from '../define.ts';
import { picoEci, text } from '../fields.ts';

const completion = z.object({
  label: z.string(),
  detail: z.string().optional().describe("A function's parameters."),
  boost: z.int().optional().describe('Ranks the names of this ruleset first.'),
});

type Completion = z.output<typeof completion>;

const signature = (params: readonly string[]) => `(${params.join(', ')})`;

function namesIn(rid: string | undefined, rulesets: InstalledRuleset[]): Completion[] {
  const codeOf = (wanted: string | undefined) => rulesets.find((each) => each.rid === wanted)?.compiled;
  const declared = (label: string, params?: readonly string[]) => ({
    label,
    detail: params && signature(params),
    boost: 1,
  });
  const code = codeOf(rid);
  const { configure = [], use = [] } = (code?.program.meta ?? {}) as {
    configure?: string[];
    use?: { rid: string; alias: string }[];
  };
  return [
    ...(code?.outline.definitions ?? []).flatMap(({ kind, name, callee }) =>
      kind === 'rule' ? [] : declared(name, callee?.params),
    ),
    ...configure.map((name) => declared(name)),
    ...use.flatMap(({ rid: module, alias }) =>
      (codeOf(module)?.outline.provides ?? []).map(({ name, callee }) => declared(`${alias}:${name}`, callee?.params)),
    ),
  ];
}

export const krlCompletions = defineOperation({
  name: 'krl_completions',
  description: 'List the names and operators that KRL can use inside one installed ruleset.',
  effect: 'read',
  listing: 'hidden',
  input: { eci: picoEci, rid: text('Without it, only the built-in names are given.').optional() },
  output: z.object({ names: z.array(completion), operators: z.array(completion) }),
  async run({ rid }, { engine, pico }) {
    const { BUILTIN_SIGNATURES } = await import('../../krl/builtin-signatures.ts');
    const { STDLIB_SIGNATURES } = await import('../../krl/stdlib/signatures.ts');
    const standard = Object.entries(STDLIB_SIGNATURES);
    const entities = rid === undefined ? [] : engine.entityNames(pico.id, rid);
    const builtIn = Object.entries(BUILTIN_SIGNATURES).flatMap(([module, members]) =>
      Object.entries(members).map(([name, { kind, params }]) => ({
        label: `${module}:${name}`,
        detail: kind === 'property' ? undefined : signature(params),
      })),
    );
    return {
      names: [
        ...entities.map((name) => ({ label: `ent:${name}`, boost: 2 })),
        ...namesIn(rid, engine.rulesets(pico.id)),
        ...builtIn,
        ...standard
          .filter(([, { kind }]) => kind !== 'function')
          .map(([label, { params }]) => ({ label, detail: signature(params) })),
      ],
      operators: standard
        .filter(([, { kind }]) => kind === 'function')
        .map(([label, { params }]) => ({ label, detail: signature(params.slice(1)) })),
    };
  },
});
