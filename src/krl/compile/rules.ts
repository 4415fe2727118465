/** A rule's filters and body. In both, `s` holds the selector's settings and `r` the `Verdict`. */
import { quoted } from '../runtime/explain.ts';
import type { RulePlan } from '../runtime/rules.ts';
import { planSelector } from '../select/plan.ts';
import type { AttributeMatch, Expression, Foreach, Rule, Statement, TimeUnit, Within } from '../syntax/ast.ts';
import { findAll, selectorNames } from '../syntax/walk.ts';
import { actionBlock } from './actions.ts';
import { explainedCondition, expression, NULL, operands } from './expressions.ts';
import { type Context, Frame } from './frame.ts';
import { declarations } from './functions.ts';
import type { Owner } from './link.ts';
import { statements } from './postlude.ts';
import { literal, type Unit } from './unit.ts';
import type { Variable } from './variables.ts';

/** What the parts of one rule share. */
interface RuleContext {
  unit: Unit;
  owner: Owner;
  /** The position in `s` of each name that the selector sets. */
  slots: ReadonlyMap<string, number>;
}

const DAY_MS = 86_400_000;
const UNIT_MS: Record<TimeUnit, number> = {
  second: 1_000,
  minute: 60_000,
  hour: 3_600_000,
  day: DAY_MS,
  week: 7 * DAY_MS,
  month: 30 * DAY_MS,
  year: 365 * DAY_MS,
};

/** `code` gives a `RuleCode`, and runs once the globals have their values. */
export function rule(globals: Context, node: Rule): { plan: RulePlan; code: string } {
  const { select } = node;
  const { unit } = globals.frame;
  const name = node.name.text;
  const { plan, events = [], slots = new Map() } = select?.kind === 'SelectWhen' ? planSelector(select) : {};
  const rx: RuleContext = { unit, owner: { rid: unit.rid, rule: name }, slots };
  const conditions = select?.kind === 'SelectWhere' ? [select.condition] : events.map(({ where }) => where);

  const filters = conditions.map((condition) => (condition ? filter(rx, condition) : NULL));
  const isComputed = events.some(({ matches }) => matches.some(({ pattern }) => pattern.kind !== 'RegExp'));
  const patterns = isComputed
    ? `patterns:[${events.map(({ matches }) => `[${matches.map((match) => pattern(rx, match)).join()}]`).join()}],`
    : '';
  const withinMs = select?.kind === 'SelectWhen' && select.within ? within(globals, select.within) : NULL;
  const { line, column } = node.range;
  return {
    plan: { name, selector: plan, site: { ...rx.owner, line, column } },
    code: `{filters:[${filters.join()}],${patterns}withinMs:${withinMs},body:${body(rx, node)}}`,
  };
}

/** A function for one expression of a selector, which may have many of them and many names. It gets those it reads. */
function selectorFrame({ unit, owner, slots }: RuleContext, node: Expression): Frame {
  const frame = new Frame(unit, owner, node.range);
  for (const binding of new Set(findAll(node, 'Identifier').map((name) => unit.bindings.uses.get(name))))
    if (binding?.origin === 'selector') frame.place(binding, `s[${slots.get(binding.name)}]`);
  return frame;
}

function filter(rx: RuleContext, condition: Expression): string {
  const frame = selectorFrame(rx, condition);
  const test = explainedCondition({ frame }, condition, (source) => `the \`where\` condition ${source} was false`);
  return frame.generator(['s', 'r'], `${frame.charge()}return ${test}`);
}

function pattern(rx: RuleContext, { pattern: node }: AttributeMatch): string {
  if (node.kind === 'RegExp') return NULL;
  const frame = selectorFrame(rx, node);
  const code = operands({ frame }, [node], ([value]) => `${frame.at(node)},attributePattern(${value})`);
  return frame.generator(['s'], `${frame.charge()}return ${code}`);
}

function within(cx: Context, node: Within): string {
  return operands(cx, [node.amount], ([amount]) => `${cx.frame.at(node)},duration(${amount},${UNIT_MS[node.unit]})`);
}

function body({ unit, owner, slots }: RuleContext, node: Rule): string {
  const frame = new Frame(unit, owner, node.range);
  const cx: Context = { frame };
  const names = node.select ? selectorNames(node.select) : [];
  const settings = Array.from(new Set(names.map((name) => unit.bindings.definedBy(name))), (binding) => {
    const variable = frame.place(binding);
    return `${variable.code}=s[${slots.get(binding.name)}];${frame.traceBinding(variable, (node.select ?? node).range)}`;
  });
  const loops = node.foreach.map((loop) => foreach(cx, loop));
  const isFinal = frame.newVariable();
  const once = `${isFinal}=${loops.map((loop) => loop.isLast).join('&&') || 'true'};${pass(cx, node, isFinal)}`;
  const charge = frame.charge();
  const heads = loops.map(({ head }) => head + charge).join('');
  return frame.generator(['s', 'r'], `${settings.join('')}${charge}${heads}${once}${'}'.repeat(loops.length)}`);
}

/** `head` leaves the loop's brace open. */
function foreach(cx: Context, node: Foreach): { head: string; isLast: string } {
  const { frame } = cx;
  const [items, index] = [frame.newVariable(), frame.newVariable()];
  const collection = expression(cx, node.collection);
  const values = [`loopValue(${items},${index})`, `loopKey(${items},${index})`];
  const assignments = node.setting.map((name, position) => {
    const variable = frame.variableFor(name);
    return `${variable.code}=${values[position] ?? NULL};${frame.traceBinding(variable, name.range)}`;
  });
  const size = `${items}.values.length`;
  const reason = literal(`\`foreach\` found nothing in ${quoted(node.collection)}`);
  const start = `${items}=loopItems(h,${collection});if(${size}===0)r.emptyLoop??=${reason};`;
  return {
    head: `${start}for(${index}=0;${index}<${size};${index}++){${assignments.join('')}`,
    isLast: `${index}===${size}-1`,
  };
}

function pass(cx: Context, node: Rule, isFinal: string): string {
  const { frame } = cx;
  const { actions, postlude } = node;
  let code = declarations(cx, node.pre);

  const fires = frame.newVariable();
  const condition = actions?.condition;
  code += `${fires}=${condition ? explainedCondition(cx, condition, (source) => `the condition ${source} was false`) : 'true'};`;
  const range = (condition ?? node).range;
  code += `if(${fires})${frame.traceBranch(range, () => 'fired')}r.fired=true;`;
  if (condition && frame.unit.traced) code += `else ${frame.traceBranch(range, () => 'not fired')}0;`;
  if (actions) code += actionBlock(cx, actions, fires);

  if (postlude) {
    const jobs = new Set<Variable>();
    const block = (nodes: Statement[]) => statements(cx, nodes, isFinal, jobs);
    const branches = `if(${fires}){${block(postlude.fired)}}else{${block(postlude.notFired)}}`;
    code += [...jobs].map((job) => `${job.code}=${NULL};`).join('') + branches + block(postlude.always);
  }
  return `${code}${frame.at(node)};h.checkpoint();`;
}
