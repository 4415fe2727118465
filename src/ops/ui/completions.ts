// The names that the UI's editors offer while one types.
import { z } from 'zod';
import type { InstalledRuleset } from '../../engine/api.ts';
import type { Declaration, Ruleset } from '../../krl/syntax/ast.ts';
import { listedNames } from '../../surface/derive/names.ts';
import { defineOperation } from '../define.ts';
import { picoEci, text } from '../fields.ts';

const completion = z.object({
  label: z.string(),
  detail: z.string().optional().describe("A function's parameters."),
  boost: z.int().optional().describe('Ranks the names of this ruleset first.'),
});

type Completion = z.output<typeof completion>;

const signature = (params: readonly string[]) => `(${params.join(', ')})`;

function declared({ name, value }: Declaration, prefix = ''): Completion {
  const callable = value.kind === 'Function' || value.kind === 'Defaction';
  const detail = callable ? signature(value.params.map((param) => param.name.text)) : undefined;
  return { label: prefix + name.text, detail, boost: 1 };
}

function provided(ast: Ruleset): Declaration[] {
  const names = listedNames(ast, 'MetaProvides');
  return ast.globals.filter(({ name }) => names.has(name.text));
}

function namesIn(rid: string | undefined, rulesets: InstalledRuleset[]): Completion[] {
  const astOf = (wanted: string | undefined) => rulesets.find((each) => each.rid === wanted)?.compiled?.ast;
  const { meta = [], globals = [] } = astOf(rid) ?? {};
  const fromMeta = meta.flatMap((item) => {
    if (item.kind === 'MetaConfigure') return item.declarations.map((each) => declared(each));
    if (item.kind !== 'MetaUse') return [];
    const module = astOf(item.rid.text);
    return module ? provided(module).map((each) => declared(each, `${(item.alias ?? item.rid).text}:`)) : [];
  });
  return [...globals.map((each) => declared(each)), ...fromMeta];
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
