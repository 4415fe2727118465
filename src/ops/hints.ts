// The engine takes any event with any attributes. Most surprises in development are slips of that kind, so the owner is told.
import { callsOf } from '../deploy/ruleset-calls.ts';
import type { InstalledRuleset } from '../engine/api.ts';
import type { JsonMap } from '../json.ts';
import { globalNamed } from '../krl/analysis/outline.ts';
import type { KrlEvent } from '../krl/runtime/types.ts';
import { nearest } from '../nearest.ts';
import { hasType } from '../surface/constraints.ts';
import { loadPath, type OperationContext, pathIn } from './context.ts';
import { runningCode } from './installed.ts';

async function unselected(context: OperationContext, { domain, name }: KrlEvent): Promise<string[]> {
  const { engine, pico } = context;
  const rulesets = runningCode(engine, pico);
  if (rulesets.some(({ program }) => program.listensTo(domain, name))) return [];
  const own = rulesets.filter(({ bundled }) => !bundled).flatMap(callsOf);
  const known = [...new Set(own.flatMap((call) => (call.kind === 'event' ? `${call.domain}:${call.name}` : [])))];
  const advice =
    known.length > 0 ? `Its rules select ${known.slice(0, 20).join(', ')}.` : 'Is `eci` the pico you meant?';
  await loadPath(context);
  return [`No rule on the pico ${pathIn(context)} selects ${domain}:${name}. ${advice}`];
}

/** One event name may have several documented forms, and fitting any of them is enough. */
function misfits({ engine, pico }: OperationContext, { domain, name, attrs }: KrlEvent): string[] {
  const forms = engine.picoSchema(pico.id).events.filter((event) => event.domain === domain && event.name === name);
  const problems = forms.map((form) =>
    form.attrs.flatMap((attr) => {
      const value = Object.hasOwn(attrs, attr.name) ? (attrs[attr.name] ?? null) : null;
      if (value !== null)
        return hasType(value, attr.type)
          ? []
          : [`The attribute "${attr.name}" is documented as a ${attr.type}, and this is not one.`];
      if (!attr.required) return [];
      const spare = Object.keys(attrs).filter((given) => !form.attrs.some((known) => known.name === given));
      const meant = nearest(attr.name, spare, attr.name.length);
      return [`The required attribute "${attr.name}" is missing.${meant ? ` Was "${meant}" meant for it?` : ''}`];
    }),
  );
  return problems.toSorted((a, b) => a.length - b.length)[0] ?? [];
}

export async function hintFor(context: OperationContext, event: KrlEvent): Promise<{ hint?: string }> {
  const problems = misfits(context, event);
  const hint = [...(await unselected(context, event)), ...problems].join(' ');
  return hint ? { hint } : {};
}

/** A function ignores an argument that it has no parameter for, and that parameter is then null or its default. */
export async function queryHint(
  ruleset: InstalledRuleset | undefined,
  name: string,
  args: JsonMap,
): Promise<{ hint?: string }> {
  if (!ruleset?.compiled || Object.keys(args).length === 0) return {};
  const params = globalNamed(ruleset.compiled.outline, name)?.callee?.params;
  const ignored = Object.keys(args).filter((given) => params && !params.includes(given));
  if (!params || ignored.length === 0) return {};
  return {
    hint: `Ignored: ${ignored.slice(0, 20).join(', ')}. The function is ${name}(${params.slice(0, 100).join(', ')}).`,
  };
}
